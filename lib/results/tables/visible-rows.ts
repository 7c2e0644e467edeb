import { fromRaw } from '../files/json-line.ts';
import { openFiles, soundFiles, type StoredFile } from '../files/lines.ts';
import { type CrawlPlace, listFiles } from '../files/names.ts';
import type { Reading } from '../files/reading.ts';
import type { Table } from './tables.ts';
import { decodeFields, type Fields } from './values.ts';

/** Some of one crawl's tables. */
export interface CrawlResults extends Reading {
  readonly crawl: CrawlPlace;
  readonly tables: readonly Table[];
  /** Raw lines to give in place of all that the crawl stored. */
  readonly lines?: (table: Table) => AsyncIterable<string[]>;
  /** Rows to give in place of those that the crawl stored, such as its changes. */
  readonly rows?: (table: Table) => AsyncIterable<Fields[]>;
  /** What to call those rows. */
  readonly title?: string;
}

const ID_START = '{"request_id":"'.length;
const PROVENANCE = /^\{"request_id":"([^"]*)","write_id":"([^"]*)"/;

/** A write is known by its file too: two workers may each have copied it to Parquet. */
function writeOf(line: string, { key }: StoredFile): [request: string, write: string] {
  // A line that damage has garbled matches nothing, and its file is left out once the checksum shows that.
  const [, request = '', write] = PROVENANCE.exec(line) ?? [];
  return [request, `${write} ${key}`];
}

/** Gives `visit` the first line of each write. One write's lines are side by side in one file. */
async function eachWrite(file: StoredFile, visit: (line: string) => void): Promise<void> {
  let start = '\n';
  for await (const lines of file.lines('latin1')) {
    for (const line of lines) {
      if (line.startsWith(start)) continue;
      start = line.slice(0, line.indexOf('"crawl_id"'));
      visit(line);
    }
  }
}

/** A request's id is a hash, and its first digits nearly tell it from all others. */
const shortId = (line: string): number => Number.parseInt(line.slice(ID_START, ID_START + 13), 16) || 0;

/**
 * The stored lines that the view shows, in the order that they were stored: of a request that was written twice, those of
 * the lowest write. Any other request costs eight bytes of memory. Damage is found before the first line is given.
 * By then `survey` has had the first line of each write, as raw text.
 */
export async function* visibleLines(
  results: CrawlResults,
  table: Table,
  encoding?: 'latin1',
  survey?: (line: string) => void,
): AsyncGenerator<string[]> {
  const listed = (await listFiles(results.store, table.name, results.crawl)).map(({ key }) => key);
  const ids: number[] = [];
  const keys = await soundFiles(results, listed, (file) =>
    eachWrite(file, (line) => {
      ids.push(shortId(line));
      survey?.(line);
    }),
  );
  const sorted = Float64Array.from(ids).sort();
  const repeated = new Set(sorted.filter((id, at) => id === sorted[at + 1]));
  const lowest = new Map<string, string>();
  for await (const file of openFiles(results.store, repeated.size > 0 ? keys : [])) {
    await eachWrite(file, (line) => {
      if (!repeated.has(shortId(line))) return;
      // A slice of a line would keep its whole page in memory.
      const [request, write] = structuredClone(writeOf(line, file));
      if (write <= (lowest.get(request) ?? write)) lowest.set(request, write);
    });
  }
  for await (const file of openFiles(results.store, keys)) {
    const isShown = (line: string): boolean => {
      const [request, write] = writeOf(line, file);
      return (lowest.get(request) ?? write) === write;
    };
    for await (const lines of file.lines(encoding)) yield lowest.size > 0 ? lines.filter(isShown) : lines;
  }
}

/** The lines of results that have no `rows`, as raw text. */
export const rawLines = (results: CrawlResults, table: Table): AsyncIterable<string[]> =>
  results.lines?.(table) ?? visibleLines(results, table, 'latin1');

/** A raw line's row, with the item's own fields and no others. */
export const rowOf = ({ columns }: Table, line: string): Fields =>
  decodeFields(columns, JSON.parse(fromRaw(line)) as Fields);

export async function* visibleRows(results: CrawlResults, table: Table): AsyncGenerator<Fields[]> {
  if (results.rows) return yield* results.rows(table);
  for await (const lines of rawLines(results, table)) yield lines.map((line) => rowOf(table, line));
}
