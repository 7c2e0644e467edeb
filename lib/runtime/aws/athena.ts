import { setTimeout } from 'node:timers/promises';
import {
  AthenaClient,
  type ColumnInfo,
  GetQueryExecutionCommand,
  GetQueryResultsCommand,
  type GetQueryResultsOutput,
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

interface Execution {
  readonly id: string;
  readonly bytesScanned: number;
  readonly columns: readonly ColumnInfo[];
  readonly firstPage: GetQueryResultsOutput;
}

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

async function execute(client: AthenaClient, place: Place, sql: string, signal?: AbortSignal): Promise<Execution> {
  const id = await start(client, place, sql);
  const { StatementType: statement, Statistics: statistics } = await untilSucceeded(client, id, signal);
  const firstPage = await client.send(new GetQueryResultsCommand({ QueryExecutionId: id }));
  const { Rows: rows = [], ResultSetMetadata: { ColumnInfo: columns = [] } = {} } = firstPage.ResultSet ?? {};
  // A SELECT's first row repeats the columns' names. SHOW and DESCRIBE have no such row.
  if (statement === 'DML' && columns.every(({ Name }, at) => rows[0]?.Data?.[at]?.VarCharValue === Name)) rows.shift();
  return { id, columns, firstPage, bytesScanned: statistics?.DataScannedInBytes ?? 0 };
}

/** Athena sends every value as text, and a null as no text at all. */
function toValue(text: string | undefined, type: string | undefined): Value {
  if (text === undefined) return null;
  switch (type) {
    case 'boolean':
      return text === 'true';
    case 'tinyint':
    case 'smallint':
    case 'integer':
    case 'bigint':
      return integerValue(BigInt(text));
    case 'float':
    case 'real':
    case 'double':
    case 'decimal':
      return floatValue(Number(text));
    case 'json':
      return jsonValue(text);
    default:
      return text;
  }
}

async function* pagesOf(client: AthenaClient, { id, columns, firstPage }: Execution): AsyncGenerator<Value[][]> {
  for (let page = firstPage; ;) {
    const rows = page.ResultSet?.Rows ?? [];
    yield rows.map(({ Data }) => columns.map(({ Type }, at) => toValue(Data?.[at]?.VarCharValue, Type)));
    if (!page.NextToken) return;
    page = await client.send(new GetQueryResultsCommand({ QueryExecutionId: id, NextToken: page.NextToken }));
  }
}

const isNested = ({ Type = '' }: ColumnInfo): boolean => /^(?:array|map|row)\b/.test(Type);

const QUOTED_OR_COMMENT = /('[^']*'|"[^"]*")|--.*|\/\*[^]*?\*\//g;

/** The same query, with its arrays, maps and rows as JSON. */
function withNestedAsJson(sql: string, columns: readonly ColumnInfo[]): string {
  const query = sql
    .replace(QUOTED_OR_COMMENT, (_match, quoted?: string) => quoted ?? ' ')
    .trimEnd()
    .replace(/;$/, '');
  // A subquery's ORDER BY is ignored unless it has a limit.
  const limit = /\b(?:limit\s+\w+|rows?\s+only|with\s+ties)\s*$/i.test(query) ? '' : ' LIMIT ALL';
  const values = columns.map((column, at) => (isNested(column) ? `CAST(c${at} AS JSON)` : `c${at}`));
  return `SELECT ${values.join(', ')} FROM (${query}${limit}) AS q (${columns.map((_, at) => `c${at}`).join(', ')})`;
}

/** Runs SQL in a stack's workgroup. Aborting `signal` stops the query. */
export async function queryAthena(
  client: AthenaClient,
  place: Place,
  sql: string,
  signal?: AbortSignal,
): Promise<QueryResult> {
  const first = await execute(client, place, sql, signal);
  const columns = first.columns.map(({ Name }) => Name!);
  const types = first.columns.map(({ Type }) => Type ?? '');
  const hasRows = Boolean(first.firstPage.ResultSet?.Rows?.length || first.firstPage.NextToken);
  if (!hasRows || !first.columns.some(isNested)) {
    return { columns, types, pages: pagesOf(client, first), bytesScanned: first.bytesScanned };
  }
  // Athena spells both ['a, b'] and ['a', 'b'] as [a, b], so such values can only be had by asking again.
  const second = await execute(client, place, withNestedAsJson(sql, first.columns), signal);
  return { columns, types, pages: pagesOf(client, second), bytesScanned: first.bytesScanned + second.bytesScanned };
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
