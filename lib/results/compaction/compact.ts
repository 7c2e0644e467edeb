import { isPlainObject } from '../../base/json.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import type { Store } from '../../ports/store.ts';
import { openFiles, soundFiles } from '../files/lines.ts';
import {
  covers,
  type CrawlPlace,
  digestOf,
  type FileName,
  listFiles,
  listNames,
  resultsPrefix,
} from '../files/names.ts';
import { REST_COLUMN } from '../files/parquet-lines.ts';
import {
  type Column,
  type ColumnType,
  COPY_COLUMN,
  fileType,
  ownColumn,
  sqlName,
  storedColumns,
} from '../tables/columns.ts';
import { ParquetFile } from '../tables/parquet-file.ts';
import type { Table } from '../tables/tables.ts';
import type { Fields } from '../tables/values.ts';

// A Parquet file is a copy of a run of one crawl's JSON files, and its name says which. The views take one copy of each
// line, so they are right from its first put to their last deletion, and the listing alone says what is left to do.

/** It is read whole for an export. */
const FILE_BYTES = 2 ** 25;

/** Of many small files, even a turn with no time takes those that are read together, or it would make a copy of each. */
const SMALL_FILES = { count: 16, share: 1 / 8, length: 2 ** 20 };

const SCALARS: Partial<Record<ColumnType['kind'], string>> = { string: 'string', float: 'number', boolean: 'boolean' };

/** As much of a value as its column can hold. `lose` is told if it could not be read back as it is. */
function fit(type: ColumnType, value: unknown, lose: () => void): unknown {
  if (value === null || value === undefined) return null;
  if (type.kind === 'array' && Array.isArray(value)) return value.map((element) => fit(type.element, element, lose));
  if (type.kind === 'object' && isPlainObject(value)) return fitFields(type.fields, value, lose);
  if (typeof value === SCALARS[type.kind]) return value;
  lose();
  return type.kind === 'string' ? JSON.stringify(value) : null;
}

function fitFields(columns: readonly Column[], stored: Fields, lose: (name: string) => void): Fields {
  for (const name in stored) if (stored[name] === null || !columns.some((column) => column.name === name)) lose(name);
  const fields: Fields = {};
  for (const { name, type } of columns)
    fields[name] = Object.hasOwn(stored, name) ? fit(type, stored[name], () => lose(name)) : null;
  return fields;
}

function toRow(columns: readonly Column[], line: string, copy: string): Fields {
  const stored = JSON.parse(line) as Fields;
  let rest: Fields | undefined;
  const row = fitFields(columns, stored, (name) => ((rest ??= {})[name] = stored[name]));
  return Object.assign(row, { [COPY_COLUMN.name]: copy, [REST_COLUMN]: rest && JSON.stringify(rest) });
}

/** Copies to Parquet what it lacks of a crawl's table. False if time ran out with some left. */
export async function compactTable(
  { store, clock }: Pick<Ports, 'store' | 'clock'>,
  crawl: CrawlPlace,
  table: Table,
  isOutOfTime: () => boolean,
): Promise<boolean> {
  const columns = storedColumns(table.columns).map((column) => ({
    name: sqlName(column),
    type: fileType(column.type),
  }));
  let left = (await listFiles(store, table.name, crawl)).filter(({ digest }) => digest === undefined);
  while (left.length > 0) {
    const parquet = new ParquetFile([...columns, COPY_COLUMN, ownColumn(REST_COLUMN)]);
    // Two workers that start from one file may stop at different ones, so what tells their copies apart is drawn by lot.
    const copy = uniqueToken(clock).slice(-8);
    const files = openFiles(store, keysOf(left));
    const fewest = Math.min(SMALL_FILES.count, left.length * SMALL_FILES.share);
    let [count, length] = [0, 0];
    for (;;) {
      // What has been read is kept when a read fails. Of a crawl with many files, no try might get through them all.
      const { value: file } = await files.next().catch((error: unknown) => {
        if (count === 0) throw error;
        return { value: undefined };
      });
      if (!file) break;
      try {
        for await (const lines of file.lines()) {
          for (const line of lines) {
            parquet.add(toRow(columns, line, copy), line.length);
            length += line.length;
          }
        }
      } catch (error) {
        // A large file's garbled line comes before its checksum, which is what names the damage.
        await file.verify();
        throw error;
      }
      const isWorthEnding = ++count >= fewest || length >= SMALL_FILES.length;
      if (parquet.size >= FILE_BYTES || (isWorthEnding && isOutOfTime())) break;
    }
    const bytes = parquet.end();
    const name = `${left[0]!.first}-${left[count - 1]!.last}-${digestOf(bytes)}.parquet`;
    await store.put(resultsPrefix(table.name, crawl, 'parquet') + name, bytes);
    left = left.slice(count);
    if (left.length > 0 && isOutOfTime()) return false;
  }
  return true;
}

const keysOf = (files: readonly FileName[]): string[] => files.map(({ key }) => key);

/** Deletes the JSON files of which a sound Parquet file is a copy. False if time ran out with some left. */
export async function removeCopied(
  store: Store,
  crawl: CrawlPlace,
  table: string,
  isOutOfTime: () => boolean,
): Promise<boolean> {
  const lines = await listNames(store, resultsPrefix(table, crawl));
  for (const parquet of lines.length > 0 ? await listNames(store, resultsPrefix(table, crawl, 'parquet')) : []) {
    const copied = lines.filter((file) => covers(parquet, file));
    if (copied.length === 0) continue;
    await soundFiles({ store }, [parquet.key]);
    await store.delete(keysOf(copied));
    if (isOutOfTime()) return false;
  }
  return true;
}
