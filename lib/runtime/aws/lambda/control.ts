import { allFinished } from '../../../base/concurrency.ts';
import { describeError, toError } from '../../../base/errors.ts';
import { isUpToDate, migrate } from '../../../migrations/index.ts';
import { takeSeed } from '../../../stages/seed/index.ts';
import type { Undelivered } from '../../../stages/shared/deliver.ts';
import { compactDue } from '../../../stages/sweep/compaction.ts';
import { deliverDue } from '../../../stages/sweep/delivery.ts';
import { sweep, sweepCrawls } from '../../../stages/sweep/index.ts';
import { listActive } from '../../../state/crawls.ts';
import { DELIVERIES } from '../../../delivery/bookings.ts';
import type { Project, Worker } from '../../../worker/worker.ts';
import { SWEEP_ALL, SWEEP_MARK } from '../config.ts';
import { type Handler, queueHandler, type Work } from './handlers.ts';
import { restMappings } from './resting.ts';
import { isStartsMessage, seedsOfStarts } from './starts.ts';

let isKnownMigrated = false;

async function isMigrated({ ports, graceMs }: Worker): Promise<boolean> {
  return (isKnownMigrated ||= await isUpToDate(ports, 'The stack', graceMs));
}

async function sweepAsked(work: Work): Promise<void> {
  const { worker, invocation, records } = work;
  // One that has come before may be what killed a worker, and the next is a minute away.
  if (records.some(({ body, attributes }) => body === SWEEP_ALL && attributes.ApproximateReceiveCount === '1'))
    return sweepAll(work);
  if (!(await isMigrated(worker))) return;
  const isAsked = (id: string): boolean => records.some(({ body }) => body === SWEEP_MARK + id);
  const crawls = (await listActive(worker.ports.ledger)).map(({ id }) => id).filter(isAsked);
  invocation.worksFor(crawls);
  await allFinished<unknown>([sweepCrawls(worker, crawls), ...(isAsked(DELIVERIES) ? [deliverDue(worker)] : [])]);
}

async function takeSeeds(work: Work): Promise<Undelivered[]> {
  const { worker, queues, invocation, records } = work;
  const seeds = records.filter(({ body }) => !body.startsWith(SWEEP_MARK) && body !== SWEEP_ALL);
  const undelivered: Undelivered[] = [];
  // One at a time, as they mostly change the same crawl.
  for (const { messageId: id, body } of seeds) {
    try {
      if (isStartsMessage(body)) await queues.sendSeeds(seedsOfStarts(body, Date.now()));
      else await takeSeed(worker, { id, body });
    } catch (error) {
      undelivered.push({ ids: [id], error });
    }
  }
  // A failure is only logged: the schedule tries again, and raises the alarm if it fails too.
  if (seeds.length < records.length)
    await sweepAsked(work).catch((error: unknown) =>
      invocation.log('ERROR', `A sweep failed. ${describeError(toError(error))}`, invocation.soleCrawl),
    );
  return undelivered;
}

async function sweepAll({ worker, meter, invocation }: Work): Promise<void> {
  // Crawls go on meanwhile, but only a sweep finishes and publishes one. The invocation that ends it may have no time left.
  if (!(await isMigrated(worker))) {
    await migrate(worker);
    return invocation.count('Sweeps');
  }
  const active = await listActive(worker.ports.ledger);
  // What an idle stack uses is no crawl's.
  if (active.length === 0) meter.take();
  invocation.worksFor(active.map(({ id }) => id));
  const delivering = deliverDue(worker).then((isFailing) => isFailing && invocation.count('DeliveriesFailing'));
  const sweeping = sweep(worker);
  await allFinished<unknown>([restMappings(active.length === 0), sweeping, delivering]);
  const stuck = await sweeping;
  for (const crawl of stuck) invocation.log('ERROR', 'The sweep makes no progress with this crawl.', { crawl });
  // The alarm goes off when these stop, whatever the cause.
  if (stuck.length === 0) invocation.count('Sweeps');
  await compactDue(worker);
}

/** The handler for the seeds queue and the scheduled sweep. */
export function controlHandler(project: Project): Handler {
  return queueHandler({ name: 'control', queue: 'seeds' }, project, undefined, (work) =>
    work.records.length > 0 ? takeSeeds(work) : sweepAll(work).then(() => []),
  );
}
