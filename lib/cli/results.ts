import { join, resolve } from 'node:path';
import type { AthenaClient } from '@aws-sdk/client-athena';
import { CLIENT_OPTIONS } from '../aws/client.ts';
import { UsageError } from '../base/errors.ts';
import { checkFile, type FileExport, writeFile } from '../export/file.ts';
import { type Output, parseOutput, STDOUT } from '../export/output.ts';
import type { Crawl } from '../protocol/crawls.ts';
import { readCrawlTables, readTables } from '../results/catalog.ts';
import type { QueryResult } from '../results/query-result.ts';
import type { Table } from '../results/tables.ts';
import type { CrawlResults } from '../results/visible-rows.ts';
import { type Backend, STATE_FOLDER } from './backend.ts';
import type { OutputValues } from './options.ts';
import { write } from './terminal.ts';

async function openAthena(): Promise<{ client: AthenaClient } & typeof import('../aws/athena.ts')> {
  const { AthenaClient } = await import('@aws-sdk/client-athena');
  return { client: new AthenaClient(CLIENT_OPTIONS), ...(await import('../aws/athena.ts')) };
}

/** Every table that a query can name. */
export async function listTables(backend: Backend): Promise<Table[]> {
  if (backend.stack === undefined) return readTables(backend.ports.store);
  const { client, readStackTables } = await openAthena();
  return readStackTables(client, backend.config);
}

export async function runQuery(backend: Backend, sql: string, signal?: AbortSignal): Promise<QueryResult> {
  if (backend.stack === undefined) return (await import('../local/query.ts')).queryLocally(backend.ports, sql);
  const { client, queryAthena } = await openAthena();
  return queryAthena(client, backend.config, sql, signal);
}

/** A crawl's item tables. */
export async function itemResults(backend: Backend, crawl: Crawl): Promise<CrawlResults> {
  const { store } = backend.ports;
  const tables =
    backend.stack === undefined
      ? await readCrawlTables(store, crawl.id)
      : (await listTables(backend)).filter(({ spiders }) => spiders.includes(crawl.spider));
  return { store, crawl, tables };
}

/** Which rows an export holds. A crawl that has no id yet is in no file. */
interface Source {
  readonly stack?: string;
  readonly crawl?: string;
  readonly table?: string;
}

function fileExport(output: Output, { stack = '', crawl = '', table = '' }: Source): FileExport {
  return { ...output, owner: `${stack}/${crawl}/${table}`, records: join(STATE_FOLDER, 'exports') };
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
    if (output.path !== STDOUT) await checkFile(fileExport(output, source), tables);
  }
  return outputs;
}

/** Writes a crawl's items, or only one `table`, and gives the number of rows. Doing it again repeats none in a file. */
export async function writeOutput(backend: Backend, crawl: Crawl, output: Output, table?: Table): Promise<number> {
  const results = table ? { store: backend.ports.store, crawl, tables: [table] } : await itemResults(backend, crawl);
  if (output.path !== STDOUT) {
    return writeFile(fileExport(output, { stack: backend.stack, crawl: crawl.id, table: table?.name }), results);
  }
  await write(output.format.header?.(results) ?? '');
  return output.format.write(results, { write });
}
