import { createReadStream, createWriteStream, existsSync, mkdirSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { UsageError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import { suggest } from '../../base/suggest.ts';
import { DocumentRow, isModeTable, MODE_TYPES } from '../../model/document.ts';
import { checkFile, type FileExport, writeFile } from '../../results/export/file.ts';
import { isRemote, type Output, parseOutput, STDOUT } from '../../results/export/output.ts';
import { listFiles } from '../../results/files/names.ts';
import type { Reading } from '../../results/files/reading.ts';
import type { QueryResult } from '../../results/sql/query-result.ts';
import { readCrawlTables, readDeclaredTables, readTables } from '../../results/tables/catalog.ts';
import { withoutCopies } from '../../results/tables/copies.ts';
import { withRecordColumns } from '../../results/tables/records.ts';
import { aliasesOf, type Table, tablesOf } from '../../results/tables/tables.ts';
import type { CrawlResults } from '../../results/tables/visible-rows.ts';
import { readCrawl } from '../../state/crawls.ts';
import type { OutputValues } from '../input/options.ts';
import { note, write } from '../output/terminal.ts';
import { STATE_FOLDER } from './backend.ts';
import { canWrite, type Results, type StoredCrawl } from './open-results.ts';

/** A definition is kept twice, so a damaged one is named and gone without. */
const forDefinitions = ({ store }: Results): Reading => ({ store, onDamage: ({ message }) => note(message, 'yellow') });

/** Every table that a query can name. */
export async function listTables(results: Results): Promise<Table[]> {
  if (!results.config) return readTables(forDefinitions(results));
  const { openAthena, readStackTables } = await import('../../runtime/aws/athena.ts');
  return readStackTables(openAthena(), results.config);
}

/** Each item table, with every column that it has had. Unlike `listTables`, it asks nothing of Athena. */
export async function everyItemTable(results: Results): Promise<Table[]> {
  return results.stack === undefined ? listTables(results) : readDeclaredTables(results);
}

/** The tables of the built-in spider's modes. */
export const MODE_TABLES = MODE_TYPES.map(({ table }) => tablesOf([]).find(({ name }) => name === table)!);

export async function runQuery(
  results: Results,
  sql: string,
  { signal, isConfined }: { signal?: AbortSignal; isConfined?: boolean } = {},
): Promise<QueryResult> {
  if (!results.config) {
    const { queryLocally } = await import('../../runtime/local/query.ts');
    return queryLocally({ ...results, folder: STATE_FOLDER, tables: await listTables(results) }, sql, isConfined);
  }
  const { openAthena, queryAthena } = await import('../../runtime/aws/athena.ts');
  return queryAthena(openAthena(), results.config, sql, signal);
}

/** For a crawl with no record of its own: its spider's tables, or failing that those in which it has files. */
async function likelyTables(results: Results, crawl: StoredCrawl): Promise<Table[]> {
  const tables: Table[] = [];
  for (const table of await listTables(results)) {
    if (table.spiders.length === 0) continue;
    if (
      crawl.spider
        ? table.spiders.includes(crawl.spider)
        : (await listFiles(results.store, table.name, crawl)).length > 0
    )
      tables.push(table);
  }
  return tables;
}

/** A crawl's item tables, as they were declared when it ran. */
export async function itemResults(results: Results, crawl: StoredCrawl): Promise<CrawlResults> {
  const tables = (await readCrawlTables(forDefinitions(results), crawl.id)) ?? (await likelyTables(results, crawl));
  return { store: results.store, onDamage: results.onDamage, crawl, tables };
}

/** Every table whose rows the crawl counts as items: its spider's, and those of the modes that it has rows in. */
export async function countedResults(results: Results, crawl: StoredCrawl): Promise<CrawlResults> {
  const items = await itemResults(results, crawl);
  const files = await Promise.all(MODE_TABLES.map(({ name }) => listFiles(results.store, name, crawl)));
  return { ...items, tables: [...items.tables, ...MODE_TABLES.filter((_, at) => files[at]!.length > 0)] };
}

/** What an export holds unless it names a table: the rows that the crawl's mode is for, even if it found none, or its items. */
export async function forExport(results: Results, all: CrawlResults, crawl: StoredCrawl): Promise<CrawlResults> {
  const asked = (results.ports && (await readCrawl(results.ports.ledger, crawl.id)))?.plan?.tables ?? [];
  const table =
    MODE_TABLES.find(({ name }) => name !== DocumentRow.table && asked.some((declared) => declared.table === name)) ??
    all.tables.find(({ name }) => isModeTable(name));
  if (!table) return all;
  return table.name === DocumentRow.table ? withoutCopies({ ...all, tables: [table] }) : { ...all, tables: [table] };
}

export async function exportedResults(results: Results, crawl: StoredCrawl): Promise<CrawlResults> {
  return withRecordColumns(await forExport(results, await countedResults(results, crawl), crawl));
}

/** The one of these tables that `--table` names. */
export function pickTable(tables: readonly Table[], name: string, whose: string): Table {
  const table =
    tables.find((each) => each.name === name.toLowerCase()) ??
    aliasesOf(tables).find((alias) => alias.name === name.toLowerCase())?.table;
  if (table) return table;
  const names = tables.map((each) => each.name);
  throw new UsageError(`${whose} has no table ${name}.${suggest(name, names) || ` It has: ${names.join(', ')}.`}`);
}

/** Which rows an export holds. A crawl that has no id yet is in no file. */
export interface Source {
  readonly stack?: string;
  readonly crawl?: string;
  readonly table?: string;
}

function fileExport(output: Output, { stack = '', crawl = '', table = '' }: Source): FileExport {
  const canRecord = canWrite(existsSync(STATE_FOLDER) ? STATE_FOLDER : '.');
  if (!canRecord && !output.overwrite && statSync(output.path, { throwIfNoEntry: false })?.size) {
    throw new UsageError(
      `Rows cannot be added to ${output.path} from a read-only folder, which cannot record whose they are. Use -O to replace it, or name another file.`,
    );
  }
  return {
    ...output,
    owner: `${stack}/${crawl}/${table}`,
    records: canRecord ? join(STATE_FOLDER, 'exports') : undefined,
  };
}

/** An object in S3 is written by way of a file, always the same one, so that the record of whose rows it has applies. */
async function withFile<T>(output: Output, act: (file: Output) => Promise<T>, isWritten: boolean): Promise<T> {
  if (!isRemote(output.path)) return act(output);
  const { putObject, readObject } = await import('../../runtime/aws/objects.ts');
  const folder = canWrite(STATE_FOLDER)
    ? join(STATE_FOLDER, 'uploads', sha1(output.path))
    : mkdtempSync(join(tmpdir(), 'dragline-'));
  const path = join(folder, basename(output.path).replace(/[^\w.-]|^\.+$/g, '_'));
  try {
    rmSync(path, { force: true });
    mkdirSync(folder, { recursive: true });
    const earlier = !output.overwrite && (await readObject(output.path));
    if (earlier) await pipeline(earlier, createWriteStream(path));
    const result = await act({ ...output, path });
    if (isWritten) await putObject(output.path, createReadStream(path));
    return result;
  } catch (error) {
    throw error instanceof UsageError
      ? new UsageError(error.message.replaceAll(path, output.path), { cause: error })
      : error;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The outputs that -o and -O name. Throws a `UsageError` for any that could not be written after the crawl. */
export async function checkOutputs(values: OutputValues, source: Source, tables?: readonly Table[]): Promise<Output[]> {
  const outputs = [
    ...values.output.map((target) => parseOutput(target, false)),
    ...values['overwrite-output'].map((target) => parseOutput(target, true)),
  ];
  for (const [at, output] of outputs.entries()) {
    if (outputs.slice(0, at).some(({ path }) => resolve(path) === resolve(output.path))) {
      throw new UsageError(`${output.path} was given twice as an output. Give it once.`);
    }
    if (output.path !== STDOUT) await withFile(output, (file) => checkFile(fileExport(file, source), tables), false);
  }
  return outputs;
}

/** Writes these rows, and gives their number. Doing it again for the same source repeats none in a file. */
export async function writeOutput(results: CrawlResults, output: Output, source: Source): Promise<number> {
  if (output.path !== STDOUT) return withFile(output, (file) => writeFile(fileExport(file, source), results), true);
  await write(output.format.header?.(results) ?? '');
  return output.format.write(results, { write });
}
