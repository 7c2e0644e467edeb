import { groupBy } from '../base/collections.ts';
import { readCrawl } from '../protocol/crawls.ts';
import type { Delivery } from '../ports/queues.ts';
import type { Report } from '../protocol/jobs.ts';
import type { Message, QueueName, StageQueue } from '../protocol/messages.ts';
import { openRun, type Run } from './run.ts';
import type { Worker } from './worker.ts';

/** A function of a batch of one crawl's messages. If it throws, they are all delivered again. */
export interface Stage<M extends Message> {
  readonly queue: StageQueue;
  handle(run: Run, messages: readonly M[]): Promise<void>;
  /** Records a message as failed, running none of the user's code. */
  abandon(run: Run, message: M, report: Report): Promise<void>;
}

export interface Undelivered {
  readonly ids: readonly string[];
  readonly error: unknown;
}

/** The receive, on a solo queue, at which a message is taken to be what kills its worker. */
const LAST_SOLO_RECEIVE = 3;

async function deliverToCrawl<M extends Message>(
  worker: Worker,
  stage: Stage<M>,
  solo: boolean,
  deliveries: readonly Delivery[],
): Promise<void> {
  const crawl = await readCrawl(worker.ports.ledger, deliveries[0]!.message.crawl);
  if (!crawl || crawl.finish) return;
  const run = openRun(worker, crawl);
  const isSuspect = ({ receives }: Delivery): boolean => receives >= (solo ? LAST_SOLO_RECEIVE : 2);
  const suspects = deliveries.filter(isSuspect).map(({ message }) => message as M);
  if (solo) {
    const error = `It ended or hung its worker each time that it was taken from the ${stage.queue} queue.`;
    for (const message of suspects) {
      await stage.abandon(run, message, {
        outcome: 'failed',
        reason: 'killed its worker',
        error,
        at: run.ports.clock.now(),
      });
    }
  } else if (suspects.length > 0) {
    // One of a batch that came back may have killed the worker. Alone, it can take no other page with it.
    await run.ports.queues.send(
      `${stage.queue}-solo`,
      suspects.map((message) => ({ message })),
    );
  }
  const rest = deliveries.filter((delivery) => !isSuspect(delivery));
  if (rest.length > 0)
    await stage.handle(
      run,
      rest.map(({ message }) => message as M),
    );
}

/** Hands a batch from `queue` to its stage, and gives the deliveries that must not be acknowledged. */
export async function deliver<M extends Message>(
  worker: Worker,
  stage: Stage<M>,
  queue: QueueName,
  deliveries: readonly Delivery[],
): Promise<Undelivered[]> {
  const undelivered: Undelivered[] = [];
  await Promise.all(
    Array.from(groupBy(deliveries, ({ message }) => message.crawl).values(), (group) =>
      deliverToCrawl(worker, stage, queue !== stage.queue, group).catch((error: unknown) => {
        undelivered.push({ ids: group.map(({ id }) => id), error });
      }),
    ),
  );
  return undelivered;
}
