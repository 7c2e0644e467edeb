import { describeError, toError } from '../../../base/errors.ts';
import type { QueueName, StageQueue } from '../../../model/messages.ts';
import { MAX_DELAY_MS } from '../../../ports/queues.ts';
import { deliver, type Stage, type Undelivered } from '../../../stages/shared/deliver.ts';
import type { Browser } from '../../../worker/browser.ts';
import type { Project } from '../../../worker/worker.ts';
import { thawSockets } from '../client.ts';
import { sqsRequests } from '../meter.ts';
import { Invocation, type LambdaContext } from './invocation.ts';
import { inPortions, type SqsRecord } from './portions.ts';
import { openRuntime, type Runtime } from './runtime.ts';

/** A Lambda handler. An event with no records is the schedule's. */
export type Handler = (
  event: { readonly Records?: readonly SqsRecord[] },
  context: LambdaContext,
) => Promise<{ readonly batchItemFailures: readonly { readonly itemIdentifier: string }[] }>;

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

/** The least that Lambda's pollers can have spent on receiving and deleting these. */
function pollingOf(records: readonly SqsRecord[]): number {
  const calls = Math.ceil(records.length / POLL_SIZE);
  const bytes = records.reduce((sum, { body }) => sum + body.length, 0);
  return calls && Math.max(calls, sqsRequests(bytes)) + calls;
}

/** One invocation's work. */
export interface Work extends Runtime {
  readonly invocation: Invocation;
  readonly queue: QueueName | 'seeds';
  readonly records: readonly SqsRecord[];
}

/**
 * A function that reads the queue `own` and its solo queue. `take` gives the messages that are to stay there.
 * Work that overruns is left for Lambda to kill. Were it abandoned by an early return, it would thaw in a later
 * invocation, and could write after the finish had stopped waiting for it.
 */
export function queueHandler(
  { name, queue: own }: { readonly name: string; readonly queue: StageQueue | 'seeds' },
  project: Project,
  browser: Browser | undefined,
  take: (work: Work) => Promise<readonly Undelivered[]>,
): Handler {
  let [made, endedAt] = [undefined as Runtime | undefined, Date.now()];
  let invocation: Invocation;
  return async ({ Records: records = [] }, context) => {
    const runtime = (made ??= openRuntime(name, project, () => invocation, browser));
    const { config, ledger, meter, queues } = runtime;
    thawSockets(Date.now() - endedAt);
    invocation = new Invocation(name, config.name, ledger, meter, context);
    meter.add('sqs_requests', pollingOf(records));
    // A queue's ARN and its URL both end in its name.
    const source = records[0]?.eventSourceARN.split(':').at(-1);
    const isSolo = own !== 'seeds' && config.queues[`${own}-solo`].endsWith(`/${source}`);
    const queue = isSolo ? (`${own}-solo` as const) : own;
    const hide = (some: readonly SqsRecord[], forMs: (record: SqsRecord) => number): Promise<void> =>
      queues.hide(
        queue,
        some.map((record) => ({ receipt: record.receiptHandle, forMs: forMs(record) })),
      );
    try {
      // A solo queue hides messages for long, so that throttling is not taken for a death. This one was not throttled.
      if (isSolo) await hide(records, () => context.getRemainingTimeInMillis() + DELETING_MS);
      const left = await take({ ...runtime, invocation, queue, records });
      for (const failure of left) report(invocation, failure);
      const ids = new Set(left.flatMap(({ ids }) => ids));
      const staying = records.filter(({ messageId }) => ids.has(messageId));
      // On a solo queue a receive counts as a death, so they must not be used up within one short outage.
      if (!isSolo) await hide(staying, backoffMs);
      return { batchItemFailures: staying.map(({ messageId }) => ({ itemIdentifier: messageId })) };
    } finally {
      await invocation.end(records.length > 0 ? { queue, messages: records.length } : { sweep: true });
      endedAt = Date.now();
    }
  };
}

export function stageHandler(stage: Stage, project: Project, browser?: Browser): Handler {
  return queueHandler(stage, project, browser, ({ worker, invocation, queue, records }) =>
    inPortions(worker, records, (deliveries) => {
      invocation.worksFor(deliveries.map(({ message }) => message.crawl));
      return deliver(worker, stage, queue as QueueName, deliveries, (failure) => report(invocation, failure));
    }),
  );
}
