import { describeError, toError } from '../../../base/errors.ts';
import type { QueueName } from '../../../model/messages.ts';
import { MAX_DELAY_MS } from '../../../ports/queues.ts';
import type { Stage, Undelivered } from '../../../stages/shared/deliver.ts';
import { deliverOrPutBack } from '../../../stages/shared/put-back.ts';
import type { Browser } from '../../../worker/browser.ts';
import type { Project } from '../../../worker/worker.ts';
import { sqsRequests } from '../meter.ts';
import type { Invocation, LambdaContext } from './invocation.ts';
import { inPortions } from './portions.ts';
import { Runtime } from './runtime.ts';

export interface SqsRecord {
  readonly messageId: string;
  readonly receiptHandle: string;
  readonly body: string;
  readonly eventSourceARN: string;
  readonly attributes: { readonly ApproximateReceiveCount: string };
}

export interface BatchResponse {
  readonly batchItemFailures: readonly { readonly itemIdentifier: string }[];
}

/** A Lambda handler. An event with no records is the schedule's. */
export type Handler = (
  event: { readonly Records?: readonly SqsRecord[] },
  context: LambdaContext,
) => Promise<BatchResponse>;

/** The most messages that one of the pollers' receives or deletes takes. */
const POLL_SIZE = 10;
/** Time for Lambda to delete a batch whose handler ended at the last moment. */
const DELETING_MS = 15_000;

/** The wait before a message comes again by itself. It grows fast, as each try brings it nearer the dead letters. */
function backoffMs({ attributes }: SqsRecord): number {
  return Math.min(2000 * 3 ** (Number(attributes.ApproximateReceiveCount) - 1), MAX_DELAY_MS);
}

function report(invocation: Invocation, { ids, error }: Undelivered): void {
  invocation.count('Undelivered', ids.length);
  const fields = { ids, ...invocation.soleCrawl };
  invocation.log('ERROR', `These messages will be delivered again. ${describeError(toError(error))}`, fields);
}

/** Leaves these messages on their queue, to come again without waiting out its timeout. */
export async function respond(
  { config, hide }: Runtime,
  invocation: Invocation,
  queue: QueueName | 'seeds',
  records: readonly SqsRecord[],
  undelivered: readonly Undelivered[],
): Promise<BatchResponse> {
  for (const failure of undelivered) report(invocation, failure);
  const ids = new Set(undelivered.flatMap(({ ids }) => ids));
  // On a solo queue a receive counts as a death, so they must not be used up within one short outage.
  const hurried = queue.endsWith('-solo') ? [] : records.filter(({ messageId }) => ids.has(messageId));
  await hide(
    config.queues[queue],
    hurried.map((record) => ({ receipt: record.receiptHandle, forMs: backoffMs(record) })),
  );
  return { batchItemFailures: Array.from(ids, (itemIdentifier) => ({ itemIdentifier })) };
}

/** The least that Lambda's pollers can have spent on receiving and deleting these. */
export function meterPolling({ meter }: Runtime, records: readonly SqsRecord[]): void {
  const calls = Math.ceil(records.length / POLL_SIZE);
  const bytes = records.reduce((sum, { body }) => sum + body.length, 0);
  meter.add('sqs_requests', Math.max(calls, sqsRequests(bytes)) + calls);
}

/** The handler for a stage's queue and its solo queue. */
export function stageHandler(stage: Stage, project: Project, browser?: Browser): Handler {
  let made: Runtime | undefined;
  return async ({ Records: records = [] }, context) => {
    const runtime = (made ??= new Runtime(stage.name, project, browser));
    const solo = `${stage.queue}-solo` as const;
    // A queue's ARN and its URL both end in its name.
    const source = records[0]?.eventSourceARN.split(':').at(-1);
    const queue = runtime.config.queues[solo].endsWith(`/${source}`) ? solo : stage.queue;
    return runtime.invoke(context, { queue, messages: records.length }, async (invocation) => {
      meterPolling(runtime, records);
      // A solo queue hides messages for long, so that throttling is not taken for a death. This one was not throttled.
      if (queue === solo) {
        const forMs = context.getRemainingTimeInMillis() + DELETING_MS;
        await runtime.hide(
          runtime.config.queues[solo],
          records.map(({ receiptHandle: receipt }) => ({ receipt, forMs })),
        );
      }
      const received = records.map(({ messageId: id, body, attributes }) => ({
        id,
        body,
        receives: Number(attributes.ApproximateReceiveCount),
      }));
      const left = await inPortions(runtime.worker, received, (deliveries) => {
        invocation.worksFor(deliveries.map(({ message }) => message.crawl));
        return deliverOrPutBack(runtime.worker, stage, queue, deliveries, (failure) => report(invocation, failure));
      });
      return respond(runtime, invocation, queue, records, left);
    });
  };
}
