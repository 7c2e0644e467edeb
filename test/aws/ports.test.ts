import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { type StackConfig, TABLE_ATTRIBUTES } from '../../lib/runtime/aws/config.ts';
import { contentOf, fromContent } from '../../lib/runtime/aws/message-body.ts';
import { openAwsPorts } from '../../lib/runtime/aws/ports.ts';
import { portsContract, type Subject } from '../ports/contract.ts';
import { useMoto } from './support/moto.ts';

let opened = 0;

async function open(): Promise<Subject> {
  await useMoto();
  const name = `contract-${++opened}`;
  const sqs = new SQSClient({ useQueueUrlAsEndpoint: false });
  const queues: Record<string, string> = {};
  for (const queue of ['seeds', 'requests', 'requests-solo', 'responses', 'items']) {
    const command = new CreateQueueCommand({
      QueueName: `${name}-${queue}`,
      Attributes: { VisibilityTimeout: '3600' },
    });
    queues[queue] = (await sqs.send(command)).QueueUrl!;
  }
  await new S3Client().send(new CreateBucketCommand({ Bucket: name }));
  const { partition, sort } = TABLE_ATTRIBUTES;
  await new DynamoDBClient().send(
    new CreateTableCommand({
      TableName: name,
      BillingMode: 'PAY_PER_REQUEST',
      AttributeDefinitions: [partition, sort].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
      KeySchema: [
        { AttributeName: partition, KeyType: 'HASH' },
        { AttributeName: sort, KeyType: 'RANGE' },
      ],
    }),
  );
  const ports = openAwsPorts({ queues, table: name, bucket: name, prefix: 'crawler/' } as StackConfig);
  return {
    ports,
    async take(_crawl, queue) {
      const { Messages = [] } = await sqs.send(
        new ReceiveMessageCommand({ QueueUrl: queues[queue], MaxNumberOfMessages: 10 }),
      );
      return Promise.all(Messages.map(async ({ Body }) => fromContent(await contentOf(ports.store, Body!)).message));
    },
  };
}

portsContract(open);

test('the queues are backlogged while a message waits for a worker', async () => {
  const subject = await open();
  const { queues } = subject.ports;
  expect(await queues.backlogged()).toBe(false);
  await queues.send('responses', [
    { message: { type: 'expand', crawl: 'c', job: { kind: 'seed', id: 'a', owner: 'a' } } },
  ]);
  expect(await queues.backlogged()).toBe(true);
  await subject.take('c', 'responses');
  expect(await queues.backlogged()).toBe(false);
});
