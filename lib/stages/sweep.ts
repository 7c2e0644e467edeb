import { allFinished } from '../base/concurrency.ts';
import { forgetParked, wakeParked } from '../gate/parking.ts';
import { uniqueToken } from '../ports/clock.ts';
import { readCounters } from '../protocol/counters.ts';
import { type Crawl, listActive, updateCrawl } from '../protocol/crawls.ts';
import { beginRenewalIfDue, completeRenewal, removeExpired } from '../protocol/retention.ts';
import { isSettled, readRows } from '../protocol/rows.ts';
import type { Stats } from '../spider/context.ts';
import { takeCensus } from './census.ts';
import { closeIfQuiet, notify } from './finish.ts';
import { enforceLimits } from './limits.ts';
import { repair, resendOpen } from './repair.ts';
import { openRun, type Run } from './run.ts';
import type { Worker } from './worker.ts';

/** Changes whenever a stage gets anything done. Usage is left out, as the sweep's own calls raise it. */
function activityOf(counters: Stats): number {
  return Object.entries(counters).reduce((sum, [name, n]) => sum + (name.startsWith('usage/') ? 0 : Math.abs(n)), 0);
}

/** Whether the row that ended the last pass still waits. One read then spares a pass, for as long as a pause lasts. */
async function isStillWaiting({ ports, crawl: { id, waitingFor } }: Run): Promise<boolean> {
  if (waitingFor === undefined) return false;
  const row = (await readRows(ports.ledger, id, [waitingFor])).get(waitingFor);
  return row !== undefined && !isSettled(row);
}

/** Does the one thing that the crawl's state asks for, and gives what to note for the next visit. */
async function visit(run: Run): Promise<Partial<Crawl> | undefined> {
  const { worker, ports, crawl } = run;
  if (crawl.finish) return notify(run, crawl.finish).then(() => undefined);

  const now = ports.clock.now();
  const counters = await readCounters(ports.ledger, crawl.id);
  const total = activityOf(counters);
  const active = (): Partial<Crawl> => ({ activity: { total, at: ports.clock.now() } });
  await beginRenewalIfDue(ports, crawl, worker.retentionMs);
  if (crawl.renewal && now - crawl.renewal.at > worker.graceMs) {
    await completeRenewal(ports, crawl.id, crawl.renewal.expiresAt);
    return undefined;
  }
  if (crawl.resend !== undefined) {
    await forgetParked(run);
    await resendOpen(run);
    await updateCrawl(ports, crawl.id, ({ resend }) => (resend === crawl.resend ? { resend: undefined } : undefined));
    return active();
  }
  // Their hosts may be paused for hours.
  if (crawl.stopping) await wakeParked(run);
  // A pass reads every row, so it waits until the counters are still.
  if (crawl.activity?.total !== total) return active();
  if (crawl.quiet?.epoch === crawl.epoch && now - crawl.quiet.at <= worker.graceMs) return undefined;

  const census = (await isStillWaiting(run)) ? crawl.waitingFor! : await takeCensus(run);
  if (typeof census !== 'string') return closeIfQuiet(run, now, census, counters).then(() => undefined);
  await enforceLimits(run, counters);
  // A crash may have left children claimed but unsent, and the stop then skipped the repeat that would have sent them.
  // No claim is made after a stop, so one resend will do, and it downloads nothing.
  if (crawl.stopping && !crawl.flushed && now - crawl.activity.at > worker.graceMs) {
    await resendOpen(run);
    return { flushed: true };
  }
  if (crawl.paused || now - crawl.activity.at < worker.stallMs) return { waitingFor: census };
  // A backlog may hold its messages, so the wait starts again.
  if (await ports.queues.backlogged()) return { waitingFor: census, ...active() };
  // Noted first: a repair that keeps dying part-way must not use up its rows' attempts within one stall window.
  await updateCrawl(ports, crawl.id, active);
  // A parked request is not lost, though its wake-up may be. Repair waits until none is parked.
  if (!(await wakeParked(run))) await repair(run);
  return undefined;
}

/**
 * Visits one crawl: applies its time limit, and resumes, repairs, closes or announces it as its state asks.
 * Sweeps overlap, so each takes a lease. It keeps a finish from being announced twice, and a pass from being paid for twice.
 */
export async function sweepCrawl(worker: Worker, id: string): Promise<void> {
  const { ports, graceMs } = worker;
  const token = uniqueToken(ports.clock);
  const crawl = await updateCrawl(ports, id, ({ sweeping }) => {
    const now = ports.clock.now();
    return sweeping && sweeping.until > now ? undefined : { sweeping: { token, until: now + graceMs } };
  });
  if (crawl.sweeping?.token !== token) return;
  const noted = await visit(openRun(worker, crawl));
  await updateCrawl(ports, id, ({ sweeping }) =>
    sweeping?.token === token ? { ...noted, sweeping: undefined } : noted,
  );
}

/** The scheduled visit to every crawl whose finish has not been announced, and the removal of those that have expired. */
export async function sweep(worker: Worker): Promise<void> {
  const visits = (await listActive(worker.ports.ledger)).map(({ id }) => sweepCrawl(worker, id));
  await allFinished(worker.retentionMs === undefined ? visits : [...visits, removeExpired(worker.ports)]);
}
