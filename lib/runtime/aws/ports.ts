import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import { systemClock as clock } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import type { StackConfig } from './config.ts';
import { dynamoLedger } from './ledger.ts';
import { Meter } from './meter.ts';
import { type Hider, type Sender, sqsHider, sqsQueues, sqsSender } from './queues.ts';
import { LASTING_CLIENT_OPTIONS } from './sockets.ts';
import { s3Store } from './store.ts';

/** The ports on a stack's resources, with the meter of their use and the sender under their queues. */
export function openAwsPorts(config: StackConfig): { ports: Ports; meter: Meter; send: Sender; hide: Hider } {
  const meter = new Meter();
  // Otherwise the SDK sends to the host in a queue's URL, whatever endpoint it was given.
  const sqs = new SQSClient({ ...LASTING_CLIENT_OPTIONS, useQueueUrlAsEndpoint: false });
  const send = sqsSender(sqs, clock, meter);
  const store = s3Store(new S3Client(LASTING_CLIENT_OPTIONS), config, meter);
  const ledger = dynamoLedger(new DynamoDBClient(LASTING_CLIENT_OPTIONS), config.table, clock, meter);
  return {
    ports: { clock, store, ledger, queues: sqsQueues(sqs, send, config.queues, store, meter) },
    meter,
    send,
    hide: sqsHider(sqs, meter),
  };
}
