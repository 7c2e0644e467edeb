import { extended } from '../base/extended.ts';
import { allFinished } from '../base/concurrency.ts';
import type { Condition, Entry, Key, Ledger, Write } from '../ports/ledger.ts';
import type { Crawl } from './crawls.ts';
import { listPages } from './entries.ts';
import type { Job, Report } from './jobs.ts';
import { shardPartition, shardPartitions } from './partitions.ts';
import { expiryOf } from './retention.ts';

/**
 * `open` → `parsed` → settled, and settled is final.
 * `parsed` is what stops one repeated message from repeating its whole subtree.
 */
export type RowState = 'open' | 'parsed' | Report['outcome'];

/** One job's row in the ledger. */
export interface Row {
  readonly state: RowState;
  readonly job: Job;
  readonly report?: Report;
  /** Once settled: the number of items stored, by table, and of those that were invalid. */
  readonly tables?: Readonly<Record<string, number>>;
  readonly invalid?: number;
}
type RowValue = Omit<Row, 'state'>;

export const UNSETTLED: readonly RowState[] = ['open', 'parsed'];

export function isSettled(row: Row | undefined): boolean {
  return row !== undefined && !UNSETTLED.includes(row.state);
}

function rowKey(crawl: string, id: string): Key {
  return { partition: shardPartition(crawl, 'rows', id), sort: id };
}

function toRow(entry: Entry<RowValue>): Row {
  return { state: entry.tag as RowState, ...entry.value };
}

export function rowWrite(crawl: Crawl, { state, ...value }: Row, condition: Condition): Write<RowValue> {
  const expiresAt = UNSETTLED.includes(state) ? undefined : expiryOf(crawl);
  return extended(rowKey(crawl.id, value.job.id), { tag: state, value, expiresAt, if: condition });
}

/** The rows that exist, by id. They may be stale, so a missing one may only be new. */
export async function readRows(ledger: Ledger, crawl: string, ids: Iterable<string>): Promise<Map<string, Row>> {
  const entries = await ledger.get<RowValue>(Array.from(new Set(ids), (id) => rowKey(crawl, id)));
  const rows = new Map<string, Row>();
  for (const entry of entries) if (entry) rows.set(entry.sort, toRow(entry));
  return rows;
}

/** Creates each row whose job has none, and gives the row that stands for each. */
export async function claimRows(ledger: Ledger, crawl: Crawl, rows: readonly Row[]): Promise<Row[]> {
  const results = await ledger.put(rows.map((row) => rowWrite(crawl, row, 'absent')));
  return results.map((result, index) => (result.written ? rows[index]! : toRow(result.current!)));
}

/** Writes each row whose stored state is one of `from`, and gives those that were written. */
export async function moveRows<T extends Row>(
  ledger: Ledger,
  crawl: Crawl,
  from: readonly RowState[],
  rows: readonly T[],
): Promise<T[]> {
  const results = await ledger.put(rows.map((row) => rowWrite(crawl, row, from)));
  return rows.filter((_, index) => results[index]!.written);
}

/** Every row of a crawl, a page at a time, each read consistently. */
export async function* scanRows(ledger: Ledger, crawl: string): AsyncGenerator<Row[]> {
  for (const partition of shardPartitions(crawl, 'rows')) {
    for await (const page of listPages<RowValue>(ledger, partition)) yield page.map(toRow);
  }
}

/** Like `scanRows`, but all shards at once, so that a large crawl fits in one invocation. A visit can end its shard's scan. */
export async function visitRows(
  ledger: Ledger,
  crawl: string,
  visit: (rows: Row[]) => Promise<'enough' | void>,
): Promise<void> {
  await allFinished(
    shardPartitions(crawl, 'rows').map(async (partition) => {
      for await (const page of listPages<RowValue>(ledger, partition)) if (await visit(page.map(toRow))) return;
    }),
  );
}
