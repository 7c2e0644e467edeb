import { gunzipSync } from 'node:zlib';
import { sha1 } from '../base/hash.ts';
import type { Store } from '../ports/store.ts';
import type { Crawl } from '../protocol/crawls.ts';
import { resultsPrefix } from './stored-rows.ts';
import type { Table } from './tables.ts';
import { decodeFields, type Fields } from './values.ts';

/** Some of one crawl's tables. */
export interface CrawlResults {
  readonly store: Store;
  readonly crawl: Pick<Crawl, 'id' | 'startedAt'>;
  readonly tables: readonly Table[];
}

/** Hides S3's latency. A file is one batch's rows, so this also bounds memory. */
const FILES_AHEAD = 16;
const PROVENANCE = /^\{"request_id":"(.*?)","write_id":"(.*?)"/;

async function* readFiles(store: Store, keys: readonly string[]): AsyncGenerator<string[]> {
  for (let start = 0; start < keys.length; start += FILES_AHEAD) {
    const files = await Promise.all(keys.slice(start, start + FILES_AHEAD).map((key) => store.get(key)));
    for (const bytes of files) if (bytes) yield gunzipSync(bytes).toString().split('\n').slice(0, -1);
  }
}

function writeOf(line: string): [request: string, write: string] {
  const [, request, write] = PROVENANCE.exec(line)!;
  return [request!, write!];
}

async function eachWrite(
  store: Store,
  keys: readonly string[],
  visit: (request: string, write: string) => void,
): Promise<void> {
  for await (const lines of readFiles(store, keys)) {
    // One write's rows are all in one file.
    for (const [write, request] of new Map(lines.map((line) => writeOf(line).reverse() as [string, string]))) {
      visit(request, write);
    }
  }
}

const shortHash = (request: string): number => Number.parseInt(sha1(request).slice(0, 13), 16);

/** The lowest write of each request that was written twice. Any other request costs eight bytes of memory. */
async function findRepeats(store: Store, keys: readonly string[]): Promise<Map<string, string>> {
  const hashes: number[] = [];
  await eachWrite(store, keys, (request) => hashes.push(shortHash(request)));
  const repeated = new Set(
    Float64Array.from(hashes)
      .sort()
      .filter((hash, at, all) => hash === all[at + 1]),
  );
  const lowest = new Map<string, string>();
  if (repeated.size === 0) return lowest;
  await eachWrite(store, keys, (request, write) => {
    if (!repeated.has(shortHash(request)) || (lowest.get(request) ?? write) < write) return;
    // A slice of a string would keep its whole file in memory.
    lowest.set(structuredClone(request), structuredClone(write));
  });
  return lowest;
}

/** The stored lines that the view shows, a file at a time, in the order that they were stored. */
export async function* visibleLines({ store, crawl }: CrawlResults, table: Table): AsyncGenerator<string[]> {
  const keys: string[] = [];
  for await (const key of store.list(resultsPrefix(table.name, crawl))) keys.push(key);
  const lowest = await findRepeats(store, keys);
  for await (const lines of readFiles(store, keys)) {
    yield lines.filter((line) => {
      const [request, write] = writeOf(line);
      return (lowest.get(request) ?? write) === write;
    });
  }
}

/** The same rows with the item's own fields, and no others. */
export async function* visibleRows(results: CrawlResults, table: Table): AsyncGenerator<Fields[]> {
  for await (const lines of visibleLines(results, table)) {
    yield lines.map((line) => decodeFields(table.columns, JSON.parse(line) as Fields));
  }
}
