import { allFinished } from '../base/concurrency.ts';
import { readCounters } from '../protocol/counters.ts';
import { listActive, readCrawl, updateCrawl } from '../protocol/crawls.ts';
import type { Stats } from '../spider/context.ts';
import { type Census, finishOf, notify, takeCensus } from './finish.ts';
import { enforceLimits } from './limits.ts';
import { repair, resendOpen } from './repair.ts';
import { openRun, type Run } from './run.ts';
import type { Worker } from './worker.ts';

/**
 * One pass proves nothing: it reads shard after shard, and a worker with a repeated message may still claim a child.
 * Two equal passes, further apart than any worker lives, do. A seed in between shows in the epoch.
 */
async function closeIfQuiet(run: Run, begunAt: number, census: Census, counters: Stats): Promise<void> {
  const { ports, worker, crawl } = run;
  const { epoch, quiet } = crawl;
  const isConfirmed = quiet?.rows === census.rows && quiet.epoch === epoch && begunAt - quiet.at > worker.graceMs;
  if (!isConfirmed && worker.graceMs > 0) {
    const pass = { rows: census.rows, epoch, at: ports.clock.now() };
    await updateCrawl(ports, crawl.id, (current) => (current.finish ? undefined : { quiet: pass }));
    return;
  }
  const finish = finishOf(run, census, counters);
  const closed = await updateCrawl(ports, crawl.id, (current) =>
    current.finish || current.epoch !== epoch ? undefined : { finish },
  );
  if (closed.finish?.at === finish.at) await notify({ ...run, crawl: closed }, closed.finish);
}

/** Visits one crawl: applies its time limit, and resumes, repairs, closes or announces it as its state asks. */
export async function sweepCrawl(worker: Worker, id: string): Promise<void> {
  const { ports } = worker;
  const crawl = await readCrawl(ports.ledger, id);
  if (!crawl) return;
  const run = openRun(worker, crawl);
  if (crawl.finish) return notify(run, crawl.finish);

  const now = ports.clock.now();
  const counters = await readCounters(ports.ledger, id);
  const total = Object.entries(counters).reduce(
    (sum, [name, n]) => sum + (name.startsWith('usage/') ? 0 : Math.abs(n)),
    0,
  );
  const markActive = (): Promise<unknown> =>
    updateCrawl(ports, id, () => ({ activity: { total, at: ports.clock.now() } }));
  if (crawl.resend !== undefined) {
    await resendOpen(run);
    await updateCrawl(ports, id, (current) => (current.resend === crawl.resend ? { resend: undefined } : undefined));
    await markActive();
    return;
  }
  // A pass reads every row, so it waits until the counters are still.
  if (crawl.activity?.total !== total) {
    await markActive();
    return;
  }
  if (crawl.quiet?.epoch === crawl.epoch && now - crawl.quiet.at <= worker.graceMs) return;

  const census = await takeCensus(run);
  if (census) return closeIfQuiet(run, now, census, counters);
  await enforceLimits(run, {});
  if (crawl.paused || now - crawl.activity.at < worker.stallMs || (await ports.queues.backlogged())) return;
  await markActive();
  await repair(run);
}

/** The scheduled visit to every crawl whose finish has not been announced. */
export async function sweep(worker: Worker): Promise<void> {
  await allFinished((await listActive(worker.ports.ledger)).map(({ id }) => sweepCrawl(worker, id)));
}
