import {
  ChangeMessageVisibilityBatchCommand,
  GetQueueAttributesCommand,
  SendMessageBatchCommand,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import { slices } from '../../base/collections.ts';
import { allFinished, Semaphore } from '../../base/concurrency.ts';
import { UsageError } from '../../base/errors.ts';
import type { Clock } from '../../ports/clock.ts';
import { MAX_DELAY_MS, type Queues } from '../../ports/queues.ts';
import type { Store } from '../../ports/store.ts';
import { CALLS_AT_ONCE, untilAllDone } from './client.ts';
import { type StackConfig, SWEEP_MARK } from './config.ts';
import { escapeForSqs, toBody } from './message-body.ts';
import { type Meter, sqsRequests } from './meter.ts';

/** The limit of one message, and also of one batch. */
export const MAX_SQS_BYTES = 1_048_576;
const MAX_BATCH = 10;

interface Body {
  readonly text: string;
  readonly delayMs?: number;
}

/** The port, and what only a stack's handlers and the command line ask of SQS. */
export interface SqsQueues extends Queues {
  /** Sends each body to the seeds queue as one message. If one is too large, none is sent. */
  sendSeeds(bodies: readonly Body[]): Promise<void>;
  /** Sets when messages in hand come again, if not deleted first. If that fails, they come at their queue's timeout. */
  hide(queue: keyof StackConfig['queues'], messages: readonly { receipt: string; forMs: number }[]): Promise<void>;
}

function pack(bodies: readonly Body[]): Body[][] {
  const batches: Body[][] = [];
  let room = 0;
  for (const body of bodies) {
    const bytes = Buffer.byteLength(body.text);
    if (bytes > room || batches.at(-1)!.length === MAX_BATCH) {
      batches.push([]);
      room = MAX_SQS_BYTES;
    }
    batches.at(-1)!.push(body);
    room -= bytes;
  }
  return batches;
}

export function sqsQueues(
  client: SQSClient,
  urls: StackConfig['queues'],
  store: Store,
  clock: Clock,
  meter: Meter,
): SqsQueues {
  const calls = new Semaphore(CALLS_AT_ONCE);

  async function sendBatch(QueueUrl: string, batch: readonly Body[]): Promise<Body[]> {
    const Entries = batch.map(({ text, delayMs = 0 }, index) => ({
      Id: String(index),
      MessageBody: text,
      // Rounded up, so that nothing comes early.
      DelaySeconds: delayMs > 0 ? Math.ceil(Math.min(delayMs, MAX_DELAY_MS) / 1000) : undefined,
    }));
    meter.add('sqs_requests', sqsRequests(batch.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0)));
    const { Failed = [] } = await calls.run(() => client.send(new SendMessageBatchCommand({ QueueUrl, Entries })));
    const refused = Failed.find(({ SenderFault }) => SenderFault);
    if (refused) throw new Error(`SQS refused a message for ${QueueUrl}: ${refused.Code}: ${refused.Message}`);
    return Failed.map(({ Id }) => batch[Number(Id)]!);
  }

  async function send(url: string, bodies: readonly Body[]): Promise<void> {
    await allFinished(pack(bodies).map((batch) => untilAllDone(clock, 'SQS', batch, (left) => sendBatch(url, left))));
  }

  return {
    delayStepMs: 1000,
    tinyCrawl: 20,
    async send(queue, messages) {
      const bodies = messages.map(async ({ message, delayMs }) => ({ text: await toBody(store, message), delayMs }));
      await send(urls[queue], await allFinished(bodies));
    },

    sweepSoon: (crawl, delayMs) => send(urls.seeds, [{ text: SWEEP_MARK + crawl, delayMs }]),

    async sendSeeds(bodies) {
      const seeds = bodies.map(({ text, delayMs }) => ({ text: escapeForSqs(text), delayMs }));
      if (seeds.some(({ text }) => Buffer.byteLength(text) > MAX_SQS_BYTES))
        throw new UsageError('A seed is over the 1 MiB that a message can hold. Send fewer URLs in each.');
      await send(urls.seeds, seeds);
    },

    async hide(queue, messages) {
      const changes = slices(messages, MAX_BATCH).map((slice) => {
        meter.add('sqs_requests');
        const Entries = slice.map(({ receipt, forMs }, index) => ({
          Id: String(index),
          ReceiptHandle: receipt,
          VisibilityTimeout: Math.ceil(forMs / 1000),
        }));
        return client.send(new ChangeMessageVisibilityBatchCommand({ QueueUrl: urls[queue], Entries }));
      });
      await Promise.allSettled(changes);
    },

    async backlogged() {
      const { seeds: _, ...stageUrls } = urls;
      const counts = Object.values(stageUrls).map(async (QueueUrl) => {
        meter.add('sqs_requests');
        const { Attributes } = await client.send(
          new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['ApproximateNumberOfMessages'] }),
        );
        return Number(Attributes?.ApproximateNumberOfMessages);
      });
      return (await allFinished(counts)).some((count) => count > 0);
    },
  };
}
