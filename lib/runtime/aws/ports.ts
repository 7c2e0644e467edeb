import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import { systemClock as clock } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { CLIENT_OPTIONS } from './client.ts';
import type { StackConfig } from './config.ts';
import { dynamoLedger } from './ledger.ts';
import { Meter } from './meter.ts';
import { type SqsQueues, sqsQueues } from './queues.ts';
import { s3Store } from './store.ts';

/** The ports on a stack's resources. `meter` counts their use. */
export function openAwsPorts(config: StackConfig, meter = new Meter()): Ports & { readonly queues: SqsQueues } {
  // Otherwise the SDK sends to the host in a queue's URL, whatever endpoint it was given.
  const sqs = new SQSClient({ ...CLIENT_OPTIONS, useQueueUrlAsEndpoint: false });
  const store = s3Store(new S3Client(CLIENT_OPTIONS), config, meter);
  const ledger = dynamoLedger(new DynamoDBClient(CLIENT_OPTIONS), config.table, clock, meter);
  return { clock, store, ledger, queues: sqsQueues(sqs, config.queues, store, clock, meter) };
}
