import { hash } from 'node:crypto';
import { groupBy } from '../../base/collections.ts';
import type { Store } from '../../ports/store.ts';
import { listKeys } from './reading.ts';

export const RESULTS_PREFIX = 'results/';

/** A table's files are JSON Lines as they are written, and Parquet once compacted. The last two follow from them. */
export type Form = 'lines' | 'parquet' | 'current' | 'changes';

/** Enough of a crawl to find its files. */
export interface CrawlPlace {
  readonly id: string;
  readonly startedAt: number;
}

/** Where a table's files of one form are in the store. No table's name has a dot. */
export function tablePrefix(table: string, form: Form = 'lines'): string {
  return `${RESULTS_PREFIX}${table}${form === 'lines' ? '' : `.${form}`}/`;
}

/** The partition for a time: its day in UTC. */
export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** Where the files of one crawl's table start. They are partitioned by the day on which the crawl began. */
export function resultsPrefix(table: string, crawl: CrawlPlace, form?: Form): string {
  return `${tablePrefix(table, form)}crawl_day=${dayOf(crawl.startedAt)}/${crawl.id}=`;
}

const OWN_FILE =
  /^results\/[\w.]+\/crawl_day=(\d{4}-\d\d-\d\d)\/([A-Za-z\d][\w.-]*)=(?:([a-z\d-]+)\.jsonl\.gz|([a-z\d]+)-([a-z\d]+)-([\da-f]{16})\.parquet)$/;

/** What a file's name tells. A Parquet file holds the lines of the crawl's files from `first` to `last`. */
export interface FileName {
  readonly key: string;
  readonly day: string;
  readonly crawl: string;
  readonly first: string;
  readonly last: string;
  /** Of a Parquet file, which unlike gzip has no checksum of its own. */
  readonly digest?: string;
}

/** Undefined for a file that is not ours. */
export function parseName(key: string): FileName | undefined {
  const [, day, crawl, token, first = token, last = token, digest] = OWN_FILE.exec(key) ?? [];
  return day === undefined ? undefined : { key, day, crawl: crawl!, first: first!, last: last!, digest };
}

export const digestOf = (bytes: Uint8Array): string => hash('sha1', bytes).slice(0, 16);

export async function listNames(store: Store, prefix: string): Promise<FileName[]> {
  return (await listKeys(store, prefix)).flatMap((key) => parseName(key) ?? []);
}

export const covers = (parquet: FileName, { first }: FileName): boolean =>
  parquet.first <= first && first <= parquet.last;

/** The files that hold a table's lines, or one crawl's, in the order of their writing. Those that Parquet has replaced are left out. */
export async function listFiles(store: Store, table: string, crawl?: CrawlPlace): Promise<FileName[]> {
  const list = (form: Form): Promise<FileName[]> =>
    listNames(store, crawl ? resultsPrefix(table, crawl, form) : tablePrefix(table, form));
  // In this order, a file that is deleted in between has its Parquet in the second listing.
  const [lines, parquet] = [await list('lines'), await list('parquet')];
  const byCrawl = groupBy(parquet, (file) => file.crawl);
  const left = lines.filter((file) => !byCrawl.get(file.crawl)?.some((other) => covers(other, file)));
  return [...parquet, ...left].sort((a, b) => (a.first < b.first ? -1 : Number(a.first > b.first)));
}

/** The crawls that have stored anything, the latest first. It needs no ledger, and knows only the day of each start. */
export async function storedCrawls(store: Store): Promise<CrawlPlace[]> {
  const byCrawl = groupBy(await listFiles(store, 'requests'), ({ crawl }) => crawl);
  return Array.from(byCrawl, ([id, [first]]) => ({ id, startedAt: Date.parse(first!.day) })).reverse();
}
