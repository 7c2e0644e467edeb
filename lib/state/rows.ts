import { firstOfEach } from '../base/collections.ts';
import type { Crawl } from '../model/crawl.ts';
import type { Job, Report } from '../model/jobs.ts';
import type { Condition, Entry, Key, Ledger, Write } from '../ports/ledger.ts';
import type { Ports, WorkerPorts } from '../ports/ports.ts';
import { listPages } from './entries.ts';
import { shardPartition, shardPartitions, SHARDS } from './partitions.ts';
import { expiryOf } from './retention.ts';
import { scan, type Scan } from './scan.ts';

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
  /** The `write_id` of the lines that these numbers count. */
  readonly write?: string;
}
type RowValue = Omit<Row, 'state'>;

export const UNSETTLED: readonly RowState[] = ['open', 'parsed'];

export function isSettled(row: Row | undefined): boolean {
  return row !== undefined && !UNSETTLED.includes(row.state);
}

/** The last crawl's partitions. A row is reached six times, and a name that is put together anew is slow to compare. */
let last = { crawl: '', partitions: [] as string[] };

function rowKey(crawl: string, id: string): Key {
  if (crawl !== last.crawl) last = { crawl, partitions: shardPartitions(crawl, 'rows') };
  return { partition: last.partitions[SHARDS.indexOf(id[0]!)] ?? shardPartition(crawl, 'rows', id), sort: id };
}

function toRow(entry: Entry<RowValue>): Row {
  return { state: entry.tag as RowState, ...entry.value };
}

export function rowWrite(crawl: Crawl, { state, ...value }: Row, condition: Condition): Write<RowValue> {
  const expiresAt = UNSETTLED.includes(state) ? undefined : expiryOf(crawl);
  const { partition, sort } = rowKey(crawl.id, value.job.id);
  return { partition, sort, tag: state, value, expiresAt, if: condition };
}

/** The rows that exist, by id. Unless `consistent`, they may be stale, so a missing one may only be new. */
export async function readRows(
  ledger: Ledger,
  crawl: string,
  ids: Iterable<string>,
  options?: { consistent?: boolean },
): Promise<Map<string, Row>> {
  const entries = await ledger.get<RowValue>(
    Array.from(new Set(ids), (id) => rowKey(crawl, id)),
    options,
  );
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
  if (rows.length === 0) return [];
  const results = await ledger.put(rows.map((row) => rowWrite(crawl, row, from)));
  return rows.filter((_, index) => results[index]!.written);
}

/** A crawl's rows, a page at a time, for a process with no time limit. */
export async function* listRows(ledger: Ledger, crawl: string): AsyncGenerator<Row[]> {
  for (const partition of shardPartitions(crawl, 'rows'))
    for await (const page of listPages<RowValue>(ledger, partition)) yield page.map(toRow);
}

/** Hex digits that place an id finely enough among all ids. */
const PLACE_DIGITS = 10;

/**
 * About `size` of a crawl's rows, or all if it has fewer, and how many rows each stands for. Ids are hashes, so the first
 * rows of each shard are a fair sample, and the last one's id tells what share of the shard they are.
 */
export async function sampleRows(
  ledger: Ledger,
  crawl: string,
  size: number,
): Promise<{ rows: Row[]; weight: number }> {
  const partitions = shardPartitions(crawl, 'rows');
  const limit = Math.ceil(size / partitions.length);
  const pages = await Promise.all(partitions.map((partition) => ledger.list<RowValue>(partition, { limit })));
  const shares = pages.map((page) =>
    page.length < limit ? 1 : parseInt(page.at(-1)!.sort.slice(1, 1 + PLACE_DIGITS), 16) / 16 ** PLACE_DIGITS,
  );
  return { rows: pages.flat().map(toRow), weight: pages.length / shares.reduce((sum, share) => sum + share) };
}

/** A scan of the rows of the crawl `of`, which defaults to the one that keeps its place. */
export function scanRows<T>(
  { ports, crawl }: { ports: WorkerPorts; crawl: Crawl },
  { of = crawl.id, ...options }: Pick<Scan<Row, T>, 'name' | 'token' | 'totals' | 'step'> & { of?: string },
  visit: (rows: Row[], totals: T) => Promise<boolean | void> | boolean,
): Promise<T | undefined> {
  const partitions = shardPartitions(of, 'rows');
  return scan<RowValue, T>(ports, crawl.id, {
    ...options,
    partitions,
    visit: (page, totals) => visit(page.map(toRow), totals),
  });
}

/**
 * One message for each job whose row is in one of these states. The rest are repeats of work that is already further on.
 * A row that a stale read misses is new, and so open.
 */
export async function inState<M extends { readonly job: Job }>(
  { ports, crawl }: { ports: Ports; crawl: Crawl },
  states: readonly RowState[],
  messages: readonly M[],
): Promise<M[]> {
  const firsts = messages.length > 1 ? firstOfEach(messages, ({ job }) => job.id) : messages;
  const rows = await ports.ledger.get<RowValue>(firsts.map(({ job }) => rowKey(crawl.id, job.id)));
  const wanted: M[] = [];
  firsts.forEach((message, index) => {
    const { job } = message;
    if (!states.includes((rows[index]?.tag ?? 'open') as RowState)) return;
    // Rows are written whole from the job, and a late message must not wind back the count of repairs.
    const repairs = rows[index]?.value.job.repairs ?? 0;
    wanted.push(repairs > (job.repairs ?? 0) ? { ...message, job: { ...job, repairs } } : message);
  });
  return wanted;
}
