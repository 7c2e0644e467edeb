import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { MAX_ROW_BYTES } from '../../model/item.ts';
import { currentPrefix, latestKey, readLatest, versionOf } from '../../results/files/latest.ts';
import { soundFiles } from '../../results/files/lines.ts';
import { listFiles, listNames } from '../../results/files/names.ts';
import { listKeys, type Reading } from '../../results/files/reading.ts';
import { quotedColumn, quoteName, quoteText, sqlType } from '../../results/sql/dialects.ts';
import { LATEST, type Source, sourcesOf, viewsOf } from '../../results/sql/relations.ts';
import { PARTITION_COLUMN, sqlName } from '../../results/tables/columns.ts';
import type { Table } from '../../results/tables/tables.ts';

/** A state folder's results. Reading them needs no state file, and writes nothing. */
export interface ResultsFolder extends Reading {
  readonly folder: string;
  /** A folder whose files stand in for those of the same names. */
  readonly scratch?: string;
  readonly tables: readonly Table[];
}

/** Room for what a file of current rows adds to a line. */
const MAX_LINE_BYTES = 2 * MAX_ROW_BYTES;

const pathOf = ({ folder, scratch }: ResultsFolder, key: string): string =>
  join(scratch && existsSync(join(scratch, key)) ? scratch : folder, key);

/** Gives the files of a source. DuckDB checks no checksum and would pass damage off as rows, so each is read here first. */
function fileFinder(results: ResultsFolder): (source: Source) => Promise<string[]> {
  const { store, tables } = results;
  // One listing serves both forms, so that a compaction between two could hide no file.
  const stored = new Map<Table, Promise<string[]>>();
  const sound = (files: readonly { key: string }[]): Promise<string[]> =>
    soundFiles(
      results,
      files.map(({ key }) => key),
    );
  return async ({ form, prefix, table }) => {
    if (form === 'changes') return sound(await listNames(store, prefix));
    if (form === 'crawl') return (await listKeys(store, prefix)).filter((key) => key.endsWith('.json'));
    if (table && form !== 'current') {
      if (!stored.has(table)) stored.set(table, listFiles(store, table.name).then(sound));
      return (await stored.get(table)!).filter((key) => key.startsWith(prefix));
    }
    const latest = await readLatest(store, table?.spiders ?? [...new Set(tables.flatMap(({ spiders }) => spiders))]);
    if (!table) return latest.map(({ spider }) => latestKey(spider));
    const live = new Set(latest.flatMap(({ versions }) => versions));
    const keys = await Promise.all(latest.map(({ spider }) => listKeys(store, currentPrefix(table.name, spider))));
    return soundFiles(
      results,
      keys.flat().filter((key) => live.has(versionOf(key)!)),
    );
  };
}

function sourceSql({ form, columns, isByDay }: Source, paths: readonly string[]): string {
  const all = isByDay ? [...columns, PARTITION_COLUMN] : columns;
  const select = (value: (name: string) => string): string =>
    `SELECT ${all.map((c) => `CAST(${value(quotedColumn(c))} AS ${sqlType(c.type, 'duckdb')}) AS ${quotedColumn(c)}`).join(', ')}`;
  const noRows = `${select(() => 'NULL')} WHERE false`;
  if (paths.length === 0) return noRows;
  // A path is a pattern to DuckDB.
  const files = `[${paths.map((path) => quoteText(path.replace(/[*?[]/g, '[$&]'))).join(', ')}]`;
  const days = isByDay
    ? "hive_partitioning = true, hive_types = {'crawl_day': 'varchar'}"
    : 'hive_partitioning = false';
  if (form === 'parquet') {
    // The union supplies the columns that no file has yet.
    const rows = `SELECT * FROM read_parquet(${files}, union_by_name = true, ${days})`;
    return `${select((name) => name)} FROM (${noRows} UNION ALL BY NAME ${rows})`;
  }
  const types = columns.map((c) => `${quoteText(sqlName(c))}: ${quoteText(sqlType(c.type, 'duckdb'))}`);
  // Without ignore_errors, a key that has no column fails a nested object.
  return `SELECT * FROM read_json(${files}, format = 'newline_delimited', columns = {${types.join(', ')}},
    maximum_object_size = ${MAX_LINE_BYTES}, ignore_errors = true, ${days})`;
}

/**
 * Makes the views that Athena has. Only those that `sql` names get their files, so damage elsewhere is not in its way.
 * A file appears whole or not at all, so they can be read while a crawl runs. Gives the paths that they read.
 */
export async function createViews(
  connection: DuckDBConnection,
  results: ResultsFolder,
  sql: string,
): Promise<string[]> {
  const words = new Set(sql.toLowerCase().match(/\w+/g));
  const all = viewsOf(results.tables);
  const named = all.filter(({ name }) => words.has(name));
  const every = [LATEST, ...sourcesOf(all).filter((source) => source !== LATEST)];
  const read = new Set([...words, ...sourcesOf(named).map(({ name }) => name)]);
  // A query that names none may be asking what there is.
  const isAboutAll = named.length === 0 || /information_schema|duckdb_/i.test(sql);
  const filesOf = fileFinder(results);
  const opened: string[][] = [];
  for (const source of every.filter(({ name }) => isAboutAll || read.has(name))) {
    const paths = (read.has(source.name) ? await filesOf(source) : []).map((key) => pathOf(results, key));
    opened.push(paths);
    await connection.run(`CREATE VIEW ${quoteName(source.name)} AS ${sourceSql(source, paths)}`);
  }
  for (const view of isAboutAll ? all : named)
    await connection.run(`CREATE VIEW ${quoteName(view.name)} AS ${view.sql('duckdb')}`);
  return opened.flat();
}
