import { gzipSync } from 'node:zlib';
import { allFinished } from '../base/concurrency.ts';
import { groupBy } from '../base/collections.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { Ports } from '../ports/ports.ts';
import { FORMAT } from '../protocol/messages.ts';
import type { AnyItemType } from '../spider/item.ts';
import { columnsOf } from './columns.ts';
import { systemTables } from './tables.ts';
import { encodeFields, encodeWhatFits, timestampText } from './values.ts';

/** What ties a row to the handling of one message. Of a request's rows, users see those of the lowest `writeId`. */
export interface Provenance {
  readonly crawl: string;
  readonly request: string;
  readonly writeId: string;
  readonly fetchedAt: number;
}

export interface StoredRow {
  readonly table: string;
  readonly line: string;
}

/** Half of Athena's limit for a row. */
export const MAX_ROW_BYTES = 16_000_000;
/** Some readers take these for the end of a line or of the file, though JSON allows them unescaped. */
const RISKY_CHARACTERS = /[\u0085\u2028\u2029\uffff]/g;

const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/**
 * A row's line in its table's files. One mistyped value would fail every query of the table, and pipelines can change
 * an item after its validation, so this throws if the columns cannot hold the data. For a system table it never does.
 */
export function toStoredRow(type: AnyItemType, data: unknown, from: Provenance): StoredRow {
  const columns = columnsOf(type);
  const line = JSON.stringify({
    // These come first, where `visibleLines` finds them without parsing the line.
    request_id: from.request,
    write_id: from.writeId,
    crawl_id: from.crawl,
    fetched_at: timestampText(new Date(from.fetchedAt)),
    format_version: FORMAT,
    ...(systemTables.includes(type) ? encodeWhatFits(columns, data) : encodeFields(columns, data, type.table)),
  }).replace(RISKY_CHARACTERS, escape);
  const bytes = Buffer.byteLength(line);
  if (bytes > MAX_ROW_BYTES) {
    throw new RangeError(`The ${type.table} item takes ${bytes} bytes, and a row may take ${MAX_ROW_BYTES}`);
  }
  return { table: type.table, line };
}

export const RESULTS_PREFIX = 'results/';

/** Where a table's files are in the store. */
export function tablePrefix(table: string): string {
  return `${RESULTS_PREFIX}${table}/`;
}

/** The partition for a time: its day in UTC. */
export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** Where the files of one crawl's table start. They are partitioned by the day on which the crawl began. */
export function resultsPrefix(table: string, crawl: { id: string; startedAt: number }): string {
  return `${tablePrefix(table)}crawl_day=${dayOf(crawl.startedAt)}/${crawl.id}=`;
}

/** Writes one file for each table that has rows. */
export async function writeRows(
  { store, clock }: Ports,
  crawl: { id: string; startedAt: number },
  rows: readonly StoredRow[],
): Promise<void> {
  const name = `${uniqueToken(clock)}.jsonl.gz`;
  await allFinished(
    Array.from(
      groupBy(rows, ({ table }) => table),
      ([table, group]) =>
        store.put(resultsPrefix(table, crawl) + name, gzipSync(group.map(({ line }) => `${line}\n`).join(''))),
    ),
  );
}
