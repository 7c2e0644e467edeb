import { gzipSync } from 'node:zlib';
import { allFinished } from '../base/concurrency.ts';
import { groupBy } from '../base/collections.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { Ports } from '../ports/ports.ts';
import { FORMAT } from '../protocol/messages.ts';
import type { AnyItemType } from '../spider/item.ts';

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

/** A row's line in its table's files. Throws if the table cannot hold the data. */
export function toStoredRow(type: AnyItemType, data: unknown, from: Provenance): StoredRow {
  const line = JSON.stringify({
    ...(data as object),
    crawl_id: from.crawl,
    request_id: from.request,
    write_id: from.writeId,
    fetched_at: new Date(from.fetchedAt).toISOString().replace('T', ' ').slice(0, -1),
    format_version: FORMAT,
  });
  return { table: type.table, line };
}

/** Where the files of one crawl's table start. They are partitioned by the day on which the crawl began. */
export function resultsPrefix(table: string, crawl: { id: string; startedAt: number }): string {
  return `results/${table}/crawl_day=${new Date(crawl.startedAt).toISOString().slice(0, 10)}/${crawl.id}=`;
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
