import { isSettled, type Row, visitRows } from '../protocol/rows.ts';
import { isError } from './failures.ts';
import type { Run } from './run.ts';

/** What a pass over a crawl's rows found, when every one was settled. */
export interface Census {
  rows: number;
  /** Each request counts once here, unlike in the counters of the same names. */
  readonly stats: Record<
    'scheduled' | 'done' | 'failed' | 'skipped' | 'errors' | 'items' | 'items_invalid' | 'items_unchanged',
    number
  >;
  /** Requests that reached their callback and ended well, or had done so in an earlier crawl. */
  pages: number;
  /** By table, the items that were stored or found unchanged. */
  readonly found: Map<string, number>;
  readonly startErrors: Set<string>;
}

const MAX_START_ERRORS = 5;

function enter(census: Census, { job, report, tables = {}, invalid = 0 }: Row): void {
  const { stats, found, startErrors } = census;
  const { outcome, reason, error, unchanged } = report!;
  census.rows++;
  if (job.kind !== 'page') {
    if (outcome === 'failed' && startErrors.size < MAX_START_ERRORS) startErrors.add(error ?? reason ?? outcome);
    return;
  }
  stats.scheduled++;
  stats[outcome]++;
  stats.items_invalid += invalid;
  if (isError(report!)) stats.errors++;
  if (unchanged || (outcome === 'done' && reason !== 'redirect')) census.pages++;
  for (const [table, count] of Object.entries(unchanged ?? tables)) {
    stats[unchanged ? 'items_unchanged' : 'items'] += count;
    found.set(table, (found.get(table) ?? 0) + count);
  }
}

/** Reads every row. As soon as it meets one that is not settled, it gives that row's id instead. */
export async function takeCensus({ ports, crawl }: Run): Promise<Census | string> {
  const census: Census = {
    rows: 0,
    stats: { scheduled: 0, done: 0, failed: 0, skipped: 0, errors: 0, items: 0, items_invalid: 0, items_unchanged: 0 },
    pages: 0,
    found: new Map(),
    startErrors: new Set(),
  };
  let unsettled: string | undefined;
  await visitRows(ports.ledger, crawl.id, async (rows) => {
    unsettled ??= rows.find((row) => !isSettled(row))?.job.id;
    if (unsettled !== undefined) return 'enough';
    for (const row of rows) enter(census, row);
    return undefined;
  });
  return unsettled ?? census;
}
