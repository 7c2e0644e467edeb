import { allFinished } from '../../base/concurrency.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { Store } from '../../ports/store.ts';
import { currentPrefix, isCurrentFile, type Latest } from '../files/latest.ts';
import { type CrawlPlace, listFiles } from '../files/names.ts';
import { listKeys } from '../files/reading.ts';
import { InvalidItem, RequestRow } from '../tables/tables.ts';
import type { Fact } from './rules.ts';

/** What a comparison reads. */
export interface Sources {
  readonly crawl: Crawl;
  /** The version of the current rows to start from. */
  readonly from: string;
  readonly keys: Latest['keys'];
  /** The spider's unfinished crawls, which may have stored the rows of a page that this one found unchanged. */
  readonly lenders: readonly CrawlPlace[];
}

export interface Input {
  readonly key: string;
  readonly table: string;
  readonly kind: Fact['kind'];
  readonly day?: string;
}

/** Whether a page is large is known from its current rows or its request, so those come before its other lines. */
const ORDER: readonly Fact['kind'][] = ['held', 'request', 'invalid', 'item', 'borrowed'];

export const placeOf = ({ kind, key }: Input): string => `${ORDER.indexOf(kind)} ${key}`;

/** The files to read, in the order of `placeOf`. */
export async function listInputs(store: Store, { crawl, from, keys, lenders }: Sources): Promise<Input[]> {
  const inputs: Input[] = [];
  const stored = async (table: string, kind: Input['kind'], of: CrawlPlace = crawl): Promise<void> => {
    for (const { key, day } of await listFiles(store, table, of)) inputs.push({ key, table, kind, day });
  };
  const current = async (table: string): Promise<void> => {
    const files = from ? await listKeys(store, currentPrefix(table, crawl.spider, from)) : [];
    for (const key of files.filter(isCurrentFile)) inputs.push({ key, table, kind: 'held' });
  };
  await allFinished([
    stored(RequestRow.table, 'request'),
    ...(crawl.finish!.stats.items_invalid ? [stored(InvalidItem.table, 'invalid')] : []),
    ...Object.keys(keys).flatMap((table) => [
      current(table),
      stored(table, 'item'),
      ...lenders.map((lender) => stored(table, 'borrowed', lender)),
    ]),
  ]);
  return inputs.sort((a, b) => (placeOf(a) < placeOf(b) ? -1 : 1));
}
