import { groupBy } from '../../base/collections.ts';
import { describeError, toError, UsageError } from '../../base/errors.ts';
import type { Report } from '../../model/jobs.ts';
import type { Message, QueueName, StageName, StageQueue } from '../../model/messages.ts';
import type { Delivery, Outgoing } from '../../ports/queues.ts';
import { readCrawl } from '../../state/crawls.ts';
import { type BatchContext, openBatch } from '../../worker/context.ts';
import { prepareSpider, type Worker } from '../../worker/worker.ts';

/** All that the local runner, the Lambda handlers and the construct need to know of a stage. */
export interface Stage<M extends Message = Message> {
  /** Names its function and its counters. */
  readonly name: StageName;
  readonly queue: StageQueue;
  /** The types of message that it reads. */
  readonly types: readonly M['type'][];
  /** The most messages in a batch from SQS. */
  readonly batchSize: number;
  /** How long SQS's messages may wait for a batch to fill. With any window, a quiet queue may wait 20 s at each hop. */
  readonly batchWindowMs?: number;
  /** Times that a message is tried in a batch before it is tried on the solo queue. Defaults to 1. */
  readonly batchTries?: number;
  /** Takes a batch of one crawl's messages. If it throws, they are all delivered again. */
  handle(batch: BatchContext, messages: readonly M[], solo: boolean): Promise<void>;
  /** Records a message as failed, running none of the user's code. */
  abandon(batch: BatchContext, message: M, report: Report): Promise<void>;
}

export interface Undelivered {
  readonly ids: readonly string[];
  readonly error: unknown;
}

/** The receive, on a solo queue, at which a message is taken to be what kills its worker. */
const LAST_SOLO_RECEIVE = 3;
/** With the wait doubling up to SQS's longest delay, an outage of 45 minutes fails nothing. */
const MAX_SETBACKS = 12;
/** A minute of tries. An error that lasts longer may be one message's doing, so they are then tried alone. */
const SETBACKS_TOGETHER = 6;
const FIRST_SETBACK_MS = 1000;

/** Undefined for a message that has outlived its crawl. */
async function batchOf(worker: Worker, message: Message): Promise<BatchContext | undefined> {
  const crawl = await readCrawl(worker.ports.ledger, message.crawl);
  if (!crawl || crawl.finish) return undefined;
  await prepareSpider(worker.project, crawl.spider);
  return openBatch(worker, crawl);
}

/** Hands one crawl's messages to their stage. */
export function deliverBatch(batch: BatchContext, stage: Stage, deliveries: readonly Delivery[]): Promise<void> {
  const suspects: Outgoing[] = [];
  const rest: Message[] = [];
  for (const { receives, message } of deliveries)
    if (receives > (stage.batchTries ?? 1)) suspects.push({ message });
    else rest.push(message);
  if (suspects.length === 0) return stage.handle(batch, rest, false);
  // One of a batch that came back may have killed the worker. Alone, it can take no other page with it.
  const sent = batch.ports.queues.send(`${stage.queue}-solo`, suspects);
  return sent.then(() => (rest.length > 0 ? stage.handle(batch, rest, false) : undefined));
}

/** The worker has outlived an error, so copies come back after a wait that doubles, under no suspicion of having killed it. */
async function putBack({ ports }: Worker, stage: Stage, deliveries: readonly Delivery[], solo: boolean): Promise<void> {
  const queueOf = ({ receives, message: { setbacks = 0 } }: Delivery): QueueName =>
    solo || receives > (stage.batchTries ?? 1) || setbacks >= SETBACKS_TOGETHER ? `${stage.queue}-solo` : stage.queue;
  const setBack = ({ message, message: { setbacks = 0 } }: Delivery): Outgoing => ({
    message: { ...message, setbacks: setbacks + 1 },
    delayMs: FIRST_SETBACK_MS * 2 ** setbacks,
  });
  for (const [queue, some] of groupBy(deliveries, queueOf))
    await ports.queues.send(queue as QueueName, some.map(setBack));
}

async function deliverAlone(worker: Worker, stage: Stage, delivery: Delivery): Promise<void> {
  const { message, receives } = delivery;
  const abandon = (batch: BatchContext, reason: string, error: string): Promise<void> =>
    stage.abandon(batch, message, { outcome: 'failed', reason, error, at: worker.ports.clock.now() });
  let batch: BatchContext | undefined;
  try {
    if (!(batch = await batchOf(worker, message))) return;
    if (receives < LAST_SOLO_RECEIVE) return await stage.handle(batch, [message], true);
    const error = `It ended or hung its worker each time that it was taken from the ${stage.queue} queue.`;
    await abandon(batch, 'killed its worker', error);
  } catch (thrown) {
    if (receives >= LAST_SOLO_RECEIVE) throw thrown;
    const error = describeError(toError(thrown));
    if (batch && (message.setbacks ?? 0) >= MAX_SETBACKS) return abandon(batch, 'stage error', error);
    batch?.context.log.warning(`A message on the ${stage.queue} queue will be tried again. ${error}`);
    await putBack(worker, stage, [delivery], true);
  }
}

/**
 * Hands a batch from `queue` to its stage, and gives the deliveries that must not be acknowledged. A queue that hides a
 * failed message for minutes, and counts its receives, gives `onPutBack`: what throws is then put back if it can be.
 */
export async function deliver(
  worker: Worker,
  stage: Stage,
  queue: QueueName,
  deliveries: readonly Delivery[],
  onPutBack?: (failure: Undelivered) => void,
): Promise<Undelivered[]> {
  const solo = queue !== stage.queue;
  const undelivered: Undelivered[] = [];
  // A later version may have sent it. Left unacknowledged, it waits for that version, in the end among the dead letters.
  const known = deliveries.filter(({ id, message }) => {
    if (stage.types.includes(message.type)) return true;
    const error = new UsageError(
      `This version of Dragline does not know the message "${message.type}" on the ${queue} queue.`,
    );
    return !undelivered.push({ ids: [id], error });
  });
  await Promise.all(
    Array.from(groupBy(known, ({ id, message }) => (solo ? id : message.crawl)).values(), (group) =>
      (solo
        ? deliverAlone(worker, stage, group[0]!)
        : batchOf(worker, group[0]!.message).then((batch) => batch && deliverBatch(batch, stage, group))
      ).catch(async (error: unknown) => {
        const failure = { ids: group.map(({ id }) => id), error };
        const leave = (): void => void undelivered.push(failure);
        if (solo || !onPutBack) leave();
        else await putBack(worker, stage, group, false).then(() => onPutBack(failure), leave);
      }),
    ),
  );
  return undelivered;
}
