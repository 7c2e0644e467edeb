import { withSeed } from '../../model/crawl.ts';
import { countOf } from '../../results/edition/scope.ts';
import { counterName } from '../../state/counters.ts';
import { isSettled, type Row, scanRows } from '../../state/rows.ts';
import type { BatchContext } from '../../worker/context.ts';
import { isError } from '../shared/failures.ts';

const NIL = { scheduled: 0, done: 0, failed: 0, skipped: 0, errors: 0, items: 0, items_invalid: 0, items_unchanged: 0 };

/** What a pass over a crawl's rows found, up to the first that is not settled. */
export interface RowTotals {
  /** The id of the row that is not settled. */
  unsettled?: string;
  /** Each request counts once here, unlike in the counters of the same names. */
  readonly stats: typeof NIL & Partial<Record<`${'failed' | 'skipped'}/${string}`, number>>;
  /** Requests that reached their callback and ended well, or had done so in an earlier crawl. */
  pages: number;
  /** By table, the items that were stored or found unchanged. */
  readonly found: Record<string, number>;
  readonly startErrors: string[];
  start?: string;
}

const MAX_START_ERRORS = 5;
/** A reason may be a user's text, and the totals have to fit in one entry. Further ones keep their counters. */
const MAX_NAMES = 50;

function enter(totals: RowTotals, { job, report, tables = {}, invalid = 0 }: Row): void {
  const { stats, found, startErrors } = totals;
  const { outcome, reason, error, unchanged } = report!;
  if (job.kind !== 'page') {
    if (report!.start) totals.start = withSeed(totals.start ?? '', report!.start);
    const text = error ?? reason ?? outcome;
    if (outcome === 'failed' && startErrors.length < MAX_START_ERRORS && !startErrors.includes(text))
      startErrors.push(text);
    return;
  }
  stats.scheduled++;
  stats[outcome]++;
  if (outcome !== 'done') {
    const name = counterName(`${outcome}/${reason}`) as `failed/${string}`;
    if (name in stats || Object.keys(stats).length < MAX_NAMES) stats[name] = (stats[name] ?? 0) + 1;
  }
  stats.items_invalid += invalid;
  if (isError(report!)) stats.errors++;
  if (unchanged || (outcome === 'done' && reason !== 'redirect')) totals.pages++;
  for (const [table, count] of Object.entries(unchanged ?? tables)) {
    stats[unchanged ? 'items_unchanged' : 'items'] += count;
    found[table] = countOf(found, table) + count;
  }
}

/** Reads every row, or up to one that is not settled. Undefined if the pass has to go on at the next visit. */
export function totalRows(batch: BatchContext, closing: string): Promise<RowTotals | undefined> {
  const totals: RowTotals = { stats: { ...NIL }, pages: 0, found: {}, startErrors: [] };
  // A closing that is called off between two parts of the pass starts it again.
  return scanRows(batch, { name: 'finish', token: closing, totals }, (rows, totals) => {
    totals.unsettled ??= rows.find((row) => !isSettled(row))?.job.id;
    if (totals.unsettled === undefined) for (const row of rows) enter(totals, row);
    return totals.unsettled !== undefined;
  });
}
