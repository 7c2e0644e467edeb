import { sha1 } from '../../base/hash.ts';
import { openFiles, soundFiles, type StoredFile } from '../files/lines.ts';
import { type CrawlPlace, listFiles } from '../files/names.ts';
import type { Reading } from '../files/reading.ts';
import type { Table } from './tables.ts';
import { decodeFields, type Fields } from './values.ts';

/** Some of one crawl's tables. */
export interface CrawlResults extends Reading {
  readonly crawl: CrawlPlace;
  readonly tables: readonly Table[];
  /** Rows to give in place of those that the crawl stored, such as its changes. */
  readonly rows?: (table: Table) => AsyncIterable<Fields[]>;
  /** What to call those rows. */
  readonly title?: string;
}

const PROVENANCE = /^\{"request_id":"(.*?)","write_id":"(.*?)"/;

/** A write is known by its file too: two workers may each have copied it to Parquet. */
function writeOf(line: string, { key }: StoredFile): [request: string, write: string] {
  // A line that damage has garbled matches nothing, and its file is left out once the checksum shows that.
  const [, request = '', write] = PROVENANCE.exec(line) ?? [];
  return [request, `${write} ${key}`];
}

/** The writes in a file, each with its request. A slice of a line would keep its whole page in memory, so they are copies. */
async function writesIn(file: StoredFile): Promise<Map<string, string>> {
  const writes = new Map<string, string>();
  for await (const lines of file.lines()) {
    for (const line of lines) {
      const [request, write] = writeOf(line, file);
      if (!writes.has(write)) writes.set(structuredClone(write), structuredClone(request));
    }
  }
  return writes;
}

const shortHash = (request: string): number => Number.parseInt(sha1(request).slice(0, 13), 16);

/**
 * The sound files, and the lowest write of each request that was written twice. Any other request costs eight bytes of memory.
 * One write's rows are all in one file.
 */
async function survey(results: CrawlResults, table: Table): Promise<{ keys: string[]; lowest: Map<string, string> }> {
  const listed = (await listFiles(results.store, table.name, results.crawl)).map(({ key }) => key);
  const hashes: number[] = [];
  const keys = await soundFiles(results, listed, async (file) => {
    for (const request of (await writesIn(file)).values()) hashes.push(shortHash(request));
  });
  const repeated = new Set(
    Float64Array.from(hashes)
      .sort()
      .filter((hash, at, all) => hash === all[at + 1]),
  );
  const lowest = new Map<string, string>();
  for await (const file of openFiles(results.store, repeated.size > 0 ? keys : [])) {
    for (const [write, request] of await writesIn(file))
      if (repeated.has(shortHash(request)) && write <= (lowest.get(request) ?? write)) lowest.set(request, write);
  }
  return { keys, lowest };
}

/** The stored lines that the view shows, in the order that they were stored. Damage is found before the first is given. */
export async function* visibleLines(results: CrawlResults, table: Table): AsyncGenerator<string[]> {
  const { keys, lowest } = await survey(results, table);
  for await (const file of openFiles(results.store, keys)) {
    for await (const lines of file.lines()) {
      yield lines.filter((line) => {
        const [request, write] = writeOf(line, file);
        return (lowest.get(request) ?? write) === write;
      });
    }
  }
}

/** The same rows with the item's own fields, and no others. */
export async function* visibleRows(results: CrawlResults, table: Table): AsyncGenerator<Fields[]> {
  if (results.rows) return yield* results.rows(table);
  for await (const lines of visibleLines(results, table)) {
    yield lines.map((line) => decodeFields(table.columns, JSON.parse(line) as Fields));
  }
}
