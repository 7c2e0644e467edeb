import { forgetParked, wakeParked } from '../../frontier/parking.ts';
import type { Crawl, Stats } from '../../model/crawl.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { readCounters } from '../../state/counters.ts';
import { updateCrawl } from '../../state/crawls.ts';
import { beginRenewalIfDue, completeRenewal } from '../../state/retention.ts';
import { isSettled, readRows } from '../../state/rows.ts';
import { hasBegun } from '../../state/scan.ts';
import type { BatchContext } from '../../worker/context.ts';
import { enforceLimits } from '../shared/limits.ts';
import { isBalanced } from '../shared/settling.ts';
import { beginClosing, close, notify } from './finish.ts';
import { repair, resendOpen } from './repair.ts';
import { totalRows } from './totals.ts';

/** What to note in the crawl's entry for the next visit. */
export interface Visited extends Partial<Crawl> {
  /** A scan ran out of time, so the next visit should come at once. */
  readonly hasMore?: boolean;
}

/** Changes whenever a stage gets anything done. Usage is left out, as the sweep's own calls raise it. */
function activityOf(counters: Stats): number {
  return Object.entries(counters).reduce((sum, [name, n]) => sum + (name.startsWith('usage/') ? 0 : Math.abs(n)), 0);
}

/** Whether the row that ended the last pass still waits. One read then spares a pass, for as long as a pause lasts. */
async function isStillWaiting({ ports, crawl: { id, waitingFor } }: BatchContext): Promise<boolean> {
  if (waitingFor === undefined) return false;
  const row = (await readRows(ports.ledger, id, [waitingFor])).get(waitingFor);
  return row !== undefined && !isSettled(row);
}

/** Sends again what a pause let go of. False if some is left. */
async function resume(batch: BatchContext, token: string): Promise<boolean> {
  const { ports, crawl } = batch;
  // Only before the first part of the scan: what is parked after that may be a request that it has already sent.
  if (!(await hasBegun(ports.ledger, crawl.id, 'resend', token)) && !(await forgetParked(batch))) return false;
  if (!(await resendOpen(batch, token))) return false;
  await updateCrawl(ports, crawl.id, ({ resend }) => (resend === token ? { resend: undefined } : undefined));
  return true;
}

/** Gets a stalled crawl going. False if some is left to do. */
async function mend(batch: BatchContext, token: string): Promise<boolean> {
  const { ports, crawl } = batch;
  // A parked request is not lost, though its wake-up may be. Repair waits until none is parked.
  const hasParked = (await hasBegun(ports.ledger, crawl.id, 'repair', token)) ? false : await wakeParked(batch);
  return hasParked !== undefined && (hasParked || (await repair(batch, token)) === true);
}

/** Does the one thing that the crawl's state asks for. */
export async function visit(batch: BatchContext): Promise<Visited | void> {
  const { worker, ports, crawl } = batch;
  if (crawl.finish) return notify(batch, crawl.finish);

  const now = ports.clock.now();
  const counters = await readCounters(ports.ledger, crawl.id);
  const total = activityOf(counters);
  const active = (): Visited => ({ activity: { total, at: ports.clock.now() } });
  const mended = async (token: string): Promise<Visited> =>
    (await mend(batch, token)) ? active() : { ...active(), repairing: token, hasMore: true };
  await beginRenewalIfDue(ports, crawl, worker.retentionMs);
  if (crawl.renewal && now - crawl.renewal.at > worker.graceMs)
    return { hasMore: !(await completeRenewal(ports, crawl.id, crawl.renewal.expiresAt)) };
  if (crawl.resend !== undefined) return { hasMore: !(await resume(batch, crawl.resend)), ...active() };
  if (crawl.repairing !== undefined) return { repairing: undefined, ...(await mended(crawl.repairing)) };
  // Their hosts may be paused for hours.
  if (crawl.stopping && (await wakeParked(batch)) === undefined) return { hasMore: true };
  // A pass reads every row, so it waits until the counters are balanced, or else still.
  const isStill = crawl.activity?.total === total;
  if (!isStill && !isBalanced(counters)) return active();

  let { waitingFor } = crawl;
  if (!(await isStillWaiting(batch))) {
    const closing = await beginClosing(batch);
    if (!closing) return isStill ? undefined : active();
    const totals = await totalRows(batch, closing.token);
    if (!totals) return { ...(!isStill && active()), hasMore: true };
    if (totals.unsettled === undefined) return close(batch, closing, totals);
    waitingFor = totals.unsettled;
  }
  await enforceLimits(batch, counters);
  if (!isStill) return { waitingFor, ...active() };
  const stillMs = now - crawl.activity.at;
  // A crash may have left children claimed but unsent, and the stop then skipped the repeat that would have sent them.
  // No claim is made after a stop, so one resend will do, and it downloads nothing. An open row's items may be in a backlog.
  if (crawl.stopping && !crawl.flushed && stillMs >= worker.graceMs && !(await ports.queues.backlogged())) {
    const flushed = await resendOpen(batch, 'stop');
    return { waitingFor, flushed, hasMore: !flushed };
  }
  if (crawl.paused || stillMs < worker.stallMs) return { waitingFor };
  // A backlog may hold its messages, so the wait starts again.
  if (await ports.queues.backlogged()) return { waitingFor, ...active() };
  // Noted first: a repair that keeps dying part-way must not use up its rows' attempts within one stall window.
  await updateCrawl(ports, crawl.id, active);
  return mended(uniqueToken(ports.clock));
}
