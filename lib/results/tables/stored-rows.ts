import { allFinished } from '../../base/concurrency.ts';
import { GzippedLines } from '../../base/gzipped-lines.ts';
import { MODE_TYPES } from '../../model/document.ts';
import { FORMATS } from '../../model/formats.ts';
import { type AnyItemType, MAX_ROW_BYTES } from '../../model/item.ts';
import type { Trace } from '../../model/messages.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { jsonLine } from '../files/json-line.ts';
import { type CrawlPlace, resultsPrefix } from '../files/names.ts';
import { columnsOf } from './columns.ts';
import { RequestRow, systemTables } from './tables.ts';
import { encodeFields, encodeWhatFits, timestampText } from './values.ts';

/** What ties a row to the handling of one message. Of a request's rows, users see those of the lowest `writeId`. */
export interface Provenance {
  readonly crawl: string;
  readonly request: string;
  readonly writeId: string;
  readonly fetchedAt: number;
  /** What is known of the page, for finding what has changed. SQL does not see it. */
  readonly trace?: Trace;
  /** Digests of the keys for which `dropDuplicates` kept a row that has no key of its own. */
  readonly firsts?: readonly string[];
}

export interface StoredRow {
  readonly table: string;
  readonly line: string;
}

/**
 * A row's line in its table's files. One mistyped value would fail every query of the table, and pipelines can change
 * an item after its validation, so this throws if the columns cannot hold the data. For a system table it never does,
 * save those such as `documents`, whose text must not be cut.
 */
export function toStoredRow(type: AnyItemType, data: unknown, from: Provenance): StoredRow {
  const columns = columnsOf(type);
  const line = jsonLine({
    // These come first, in this order, where readers find them without parsing the line.
    request_id: from.request,
    write_id: from.writeId,
    crawl_id: from.crawl,
    fetched_at: timestampText(new Date(from.fetchedAt)),
    format_version: FORMATS.row,
    dragline_page: from.trace?.page,
    dragline_first: from.firsts?.join(),
    dragline_memory: type === RequestRow ? from.trace?.memory : undefined,
    dragline_stored: from.trace?.storedAt,
    ...(systemTables.includes(type) && !MODE_TYPES.includes(type)
      ? encodeWhatFits(columns, data)
      : encodeFields(columns, data, type.table)),
  });
  // No unit of a string takes more than three bytes.
  const bytes = 3 * line.length > MAX_ROW_BYTES ? Buffer.byteLength(line) : 0;
  if (bytes > MAX_ROW_BYTES) {
    throw new RangeError(`The ${type.table} item takes ${bytes} bytes, and a row may take ${MAX_ROW_BYTES}`);
  }
  return { table: type.table, line };
}

/** Rows on their way to one file for each table. */
export class RowFiles {
  readonly #tables = new Map<string, GzippedLines>();
  readonly #name: string;
  readonly #crawl: CrawlPlace;

  constructor(crawl: CrawlPlace, name: string) {
    [this.#crawl, this.#name] = [crawl, name];
  }

  add({ table, line }: StoredRow): void {
    if (!this.#tables.has(table)) this.#tables.set(table, new GzippedLines());
    this.#tables.get(table)!.add(line);
  }

  #keyOf(table: string): string {
    return `${resultsPrefix(table, this.#crawl)}${this.#name}.jsonl.gz`;
  }

  get keys(): string[] {
    return Array.from(this.#tables.keys(), (table) => this.#keyOf(table));
  }

  async write({ store }: Ports): Promise<void> {
    await allFinished(Array.from(this.#tables, ([table, lines]) => store.put(this.#keyOf(table), lines.end())));
  }
}

export function writeRows(ports: Ports, crawl: CrawlPlace, rows: readonly StoredRow[]): Promise<void> {
  const files = new RowFiles(crawl, uniqueToken(ports.clock));
  for (const row of rows) files.add(row);
  return files.write(ports);
}
