import { setTimeout } from 'node:timers/promises';
import {
  AthenaClient,
  GetQueryExecutionCommand,
  GetQueryResultsCommand,
  InvalidRequestException,
  paginateListTableMetadata,
  type QueryExecution,
  StartQueryExecutionCommand,
  StopQueryExecutionCommand,
  type TableMetadata,
} from '@aws-sdk/client-athena';
import { UsageError } from '../../base/errors.ts';
import { DEFINITION_PARAMETER } from '../../results/sql/glue.ts';
import { floatValue, integerValue, jsonValue, type QueryResult, type Value } from '../../results/sql/query-result.ts';
import type { Table } from '../../results/tables/tables.ts';
import { CLIENT_OPTIONS } from './client.ts';
import type { StackConfig } from './config.ts';

type Place = Pick<StackConfig, 'database' | 'workGroup'>;

const CATALOG = 'AwsDataCatalog';
const FIRST_POLL_MS = 100;
const MAX_POLL_MS = 2000;

export const openAthena = (): AthenaClient => new AthenaClient(CLIENT_OPTIONS);

async function start(client: AthenaClient, { database, workGroup }: Place, sql: string): Promise<string> {
  const input = {
    QueryString: sql,
    WorkGroup: workGroup,
    QueryExecutionContext: { Catalog: CATALOG, Database: database },
  };
  try {
    return (await client.send(new StartQueryExecutionCommand(input))).QueryExecutionId!;
  } catch (error) {
    if (!(error instanceof InvalidRequestException)) throw error;
    throw new UsageError(`Athena refused the query: ${error.message}`, { cause: error });
  }
}

/** Only these three states are final: a running query can go back to QUEUED. */
async function untilSucceeded(client: AthenaClient, id: string, signal?: AbortSignal): Promise<QueryExecution> {
  for (let delayMs = FIRST_POLL_MS; ; delayMs = Math.min(delayMs * 1.5, MAX_POLL_MS)) {
    // A query that is left running goes on being billed.
    if (signal?.aborted) await client.send(new StopQueryExecutionCommand({ QueryExecutionId: id }));
    signal?.throwIfAborted();
    const { QueryExecution: execution } = await client.send(new GetQueryExecutionCommand({ QueryExecutionId: id }));
    const { State: state, StateChangeReason: reason, AthenaError: error } = execution?.Status ?? {};
    if (state === 'SUCCEEDED') return execution!;
    if (state === 'FAILED' || state === 'CANCELLED') {
      const why = reason ?? error?.ErrorMessage ?? 'Athena gave no reason.';
      throw new UsageError(`Query ${id} ${state === 'FAILED' ? 'failed' : 'was cancelled'}: ${why}`);
    }
    await setTimeout(delayMs);
  }
}

/** Athena sends every value as text, and a null as no text at all. */
function toValue(text: string | undefined, type: string): Value {
  if (text === undefined) return null;
  if (['tinyint', 'smallint', 'integer', 'bigint'].includes(type)) return integerValue(BigInt(text));
  if (['float', 'real', 'double', 'decimal'].includes(type)) return floatValue(Number(text));
  if (type === 'boolean') return text === 'true';
  return type === 'json' ? jsonValue(text) : text;
}

async function execute(client: AthenaClient, place: Place, sql: string, signal?: AbortSignal) {
  const id = await start(client, place, sql);
  const { StatementType: statement, Statistics: statistics } = await untilSucceeded(client, id, signal);
  const read = (NextToken?: string) => client.send(new GetQueryResultsCommand({ QueryExecutionId: id, NextToken }));
  const first = await read();
  const { Rows: rows = [], ResultSetMetadata: { ColumnInfo: infos = [] } = {} } = first.ResultSet ?? {};
  const columns = infos.map(({ Name }) => Name!);
  const types = infos.map(({ Type }) => Type ?? '');
  // A SELECT's first row repeats the columns' names. SHOW and DESCRIBE have no such row.
  if (statement === 'DML' && columns.every((name, at) => rows[0]?.Data?.[at]?.VarCharValue === name)) rows.shift();
  async function* pages(): AsyncGenerator<Value[][]> {
    for (let page = first; ; page = await read(page.NextToken)) {
      const { Rows = [] } = page.ResultSet ?? {};
      yield Rows.map(({ Data }) => types.map((type, at) => toValue(Data?.[at]?.VarCharValue, type)));
      if (!page.NextToken) return;
    }
  }
  const result = { columns, types, pages: pages(), bytesScanned: statistics?.DataScannedInBytes ?? 0 };
  return { result, hasRows: rows.length > 0 || Boolean(first.NextToken) };
}

const isNested = (type: string): boolean => /^(?:array|map|row)\b/.test(type);

const QUOTED_OR_COMMENT = /('[^']*'|"[^"]*")|--.*|\/\*[^]*?\*\//g;

/** The same query, with its arrays, maps and rows as JSON. */
function withNestedAsJson(sql: string, types: readonly string[]): string {
  const query = sql
    .replace(QUOTED_OR_COMMENT, (_match, quoted?: string) => quoted ?? ' ')
    .trimEnd()
    .replace(/;$/, '');
  // A subquery's ORDER BY is ignored unless it has a limit.
  const limit = /\b(?:limit\s+\w+|rows?\s+only|with\s+ties)\s*$/i.test(query) ? '' : ' LIMIT ALL';
  const values = types.map((type, at) => (isNested(type) ? `CAST(c${at} AS JSON)` : `c${at}`));
  return `SELECT ${values.join(', ')} FROM (${query}${limit}) AS q (${types.map((_, at) => `c${at}`).join(', ')})`;
}

/** Runs SQL in a stack's workgroup. Aborting `signal` stops the query. */
export async function queryAthena(
  client: AthenaClient,
  place: Place,
  sql: string,
  signal?: AbortSignal,
): Promise<QueryResult> {
  const { result, hasRows } = await execute(client, place, sql, signal);
  if (!hasRows || !result.types.some(isNested)) return result;
  // Athena spells both ['a, b'] and ['a', 'b'] as [a, b], so such values can only be had by asking again.
  const { pages, bytesScanned } = (await execute(client, place, withNestedAsJson(sql, result.types), signal)).result;
  return { ...result, pages, bytesScanned: result.bytesScanned + bytesScanned };
}

export async function listTables(client: AthenaClient, { database, workGroup }: Place): Promise<TableMetadata[]> {
  const tables: TableMetadata[] = [];
  const input = { CatalogName: CATALOG, DatabaseName: database, WorkGroup: workGroup };
  for await (const { TableMetadataList = [] } of paginateListTableMetadata({ client }, input))
    tables.push(...TableMetadataList);
  return tables;
}

/** The tables as they were last deployed. */
export async function readStackTables(client: AthenaClient, place: Place): Promise<Table[]> {
  const definitions = (await listTables(client, place)).map(({ Parameters }) => Parameters?.[DEFINITION_PARAMETER]);
  return definitions.flatMap((definition) => (definition ? (JSON.parse(definition) as Table) : []));
}
