import { groupBy } from '../base/collections.ts';
import { describeError, toError } from '../base/errors.ts';
import type { Delivery } from '../ports/queues.ts';
import { readCrawl } from '../protocol/crawls.ts';
import type { Report } from '../protocol/jobs.ts';
import type { Message, QueueName, StageQueue } from '../protocol/messages.ts';
import { openRun, type Run } from './run.ts';
import type { Worker } from './worker.ts';

/** A function of a batch of one crawl's messages. If it throws, they are all delivered again. */
export interface Stage<M extends Message> {
  readonly queue: StageQueue;
  /** Times that a message is tried in a batch before it is tried alone. Defaults to 1. */
  readonly batchTries?: number;
  handle(run: Run, messages: readonly M[], solo: boolean): Promise<void>;
  /** Records a message as failed, running none of the user's code. */
  abandon(run: Run, message: M, report: Report): Promise<void>;
}

export interface Undelivered {
  readonly ids: readonly string[];
  readonly error: unknown;
}

/** The receive, on a solo queue, at which a message is taken to be what kills its worker. */
const LAST_SOLO_RECEIVE = 3;
/** With the wait doubling up to SQS's longest delay, an outage of 45 minutes fails nothing. */
const MAX_SETBACKS = 12;
const FIRST_SETBACK_MS = 1000;

/** Undefined for a message that has outlived its crawl. */
async function runOf(worker: Worker, message: Message): Promise<Run | undefined> {
  const crawl = await readCrawl(worker.ports.ledger, message.crawl);
  return crawl && !crawl.finish ? openRun(worker, crawl) : undefined;
}

async function deliverBatch<M extends Message>(
  worker: Worker,
  stage: Stage<M>,
  deliveries: readonly Delivery[],
): Promise<void> {
  const run = await runOf(worker, deliveries[0]!.message);
  if (!run) return;
  const suspects = deliveries.filter(({ receives }) => receives > (stage.batchTries ?? 1));
  // One of a batch that came back may have killed the worker. Alone, it can take no other page with it.
  if (suspects.length > 0) {
    await run.ports.queues.send(
      `${stage.queue}-solo`,
      suspects.map(({ message }) => ({ message })),
    );
  }
  const rest = deliveries.filter((delivery) => !suspects.includes(delivery)).map(({ message }) => message as M);
  if (rest.length > 0) await stage.handle(run, rest, false);
}

async function deliverAlone<M extends Message>(worker: Worker, stage: Stage<M>, delivery: Delivery): Promise<void> {
  const { queues, clock } = worker.ports;
  const message = delivery.message as M;
  const isKiller = delivery.receives >= LAST_SOLO_RECEIVE;
  const abandon = async (run: Run, reason: string, error: string): Promise<void> =>
    stage.abandon(run, message, { outcome: 'failed', reason, error, at: clock.now() });
  let run: Run | undefined;
  try {
    run = await runOf(worker, message);
    if (!run) return;
    if (!isKiller) return await stage.handle(run, [message], true);
    const error = `It ended or hung its worker each time that it was taken from the ${stage.queue} queue.`;
    await abandon(run, 'killed its worker', error);
  } catch (thrown) {
    if (isKiller) throw thrown;
    // The worker lives, so this receive must not count against the message: a copy starts again from none.
    const { setbacks = 0 } = message;
    const error = describeError(toError(thrown));
    if (run && setbacks >= MAX_SETBACKS) return abandon(run, 'stage error', error);
    run?.context.log.warning(`A message on the ${stage.queue} queue will be tried again. ${error}`);
    await queues.send(`${stage.queue}-solo`, [
      { message: { ...message, setbacks: setbacks + 1 }, delayMs: FIRST_SETBACK_MS * 2 ** setbacks },
    ]);
  }
}

/** Hands a batch from `queue` to its stage, and gives the deliveries that must not be acknowledged. */
export async function deliver<M extends Message>(
  worker: Worker,
  stage: Stage<M>,
  queue: QueueName,
  deliveries: readonly Delivery[],
): Promise<Undelivered[]> {
  const solo = queue !== stage.queue;
  const undelivered: Undelivered[] = [];
  await Promise.all(
    Array.from(groupBy(deliveries, ({ id, message }) => (solo ? id : message.crawl)).values(), (group) =>
      (solo ? deliverAlone(worker, stage, group[0]!) : deliverBatch(worker, stage, group)).catch((error: unknown) => {
        undelivered.push({ ids: group.map(({ id }) => id), error });
      }),
    ),
  );
  return undelivered;
}
