import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { AthenaClient } from '@aws-sdk/client-athena';
import { onTestFinished } from 'vitest';

/** What becomes of one query. Values are text, as Athena sends them. */
export interface Outcome {
  /** Athena's type names have no parameters: `array`, `row`, `varchar`. */
  columns?: { name: string; type: string }[];
  rows?: (string | null)[][];
  /** The states that polls find, of which the last stays. */
  states?: string[];
  reason?: string;
  statement?: 'DML' | 'DDL' | 'UTILITY';
  bytes?: number;
}

/**
 * Athena's API on loopback, as its reference describes it, until the test ends. If `run` throws, the query is refused
 * at the start. `tables` are the Glue `TableInput`s that it lists.
 */
export async function serveAthena(
  run: (sql: string, database: string) => Outcome | Promise<Outcome>,
  { pageSize = 1000, tables = [] as { Name: string; Parameters: object }[] } = {},
) {
  const calls: { action: string; input: any }[] = [];
  const queries: (Outcome & { states: string[] })[] = [];
  const page = <T>(all: T[], token = '0') => {
    const end = Number(token) + pageSize;
    return { items: all.slice(Number(token), end), NextToken: end < all.length ? String(end) : undefined };
  };
  const actions: Record<string, (input: any) => unknown> = {
    async StartQueryExecution({ QueryString, QueryExecutionContext }) {
      const outcome = await run(QueryString, QueryExecutionContext.Database);
      return { QueryExecutionId: String(queries.push({ states: ['SUCCEEDED'], ...outcome }) - 1) };
    },
    GetQueryExecution({ QueryExecutionId }) {
      const { states, reason, statement = 'DML', bytes = 0 } = queries[QueryExecutionId]!;
      const Status = { State: states.length > 1 ? states.shift() : states[0], StateChangeReason: reason };
      return {
        QueryExecution: {
          QueryExecutionId,
          StatementType: statement,
          Status,
          Statistics: { DataScannedInBytes: bytes },
        },
      };
    },
    GetQueryResults({ QueryExecutionId, NextToken: token }) {
      const { states, columns = [], rows = [], statement = 'DML' } = queries[QueryExecutionId]!;
      if (states[0] !== 'SUCCEEDED') throw new Error(`Query has not yet finished. Current state: ${states[0]}`);
      const { items, NextToken } = page(statement === 'DML' ? [columns.map(({ name }) => name), ...rows] : rows, token);
      const Rows = items.map((row) => ({ Data: row.map((value) => (value === null ? {} : { VarCharValue: value })) }));
      const ColumnInfo = columns.map(({ name, type }) => ({ Name: name, Type: type }));
      return { NextToken, ResultSet: { Rows, ResultSetMetadata: { ColumnInfo } } };
    },
    StopQueryExecution: () => ({}),
    ListTableMetadata({ NextToken: token }) {
      const { items, NextToken } = page(tables, token);
      return {
        NextToken,
        TableMetadataList: items.map(({ Name, TableType, Parameters, StorageDescriptor }) => ({
          Name,
          TableType,
          Parameters,
          Columns: StorageDescriptor?.Columns,
        })),
      };
    },
  };
  const server = createServer((request, response) => {
    const action = String(request.headers['x-amz-target']).replace('AmazonAthena.', '');
    const reply = (status: number, body: unknown) =>
      response.writeHead(status, { 'content-type': 'application/x-amz-json-1.1' }).end(JSON.stringify(body));
    text(request)
      .then((body) => {
        calls.push({ action, input: JSON.parse(body) });
        return actions[action]!(JSON.parse(body));
      })
      .then(
        (body) => reply(200, body),
        (error) => reply(400, { __type: 'InvalidRequestException', Message: error.message }),
      );
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const endpoint = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
  const client = new AthenaClient({
    endpoint,
    region: 'us-east-1',
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
  });
  onTestFinished(() => {
    client.destroy();
    server.closeAllConnections();
    server.close();
  });
  return { client, endpoint, calls };
}

/** A reply of Trino's own protocol, as Athena would give it. Nested values are only a mark, as their text is of no use. */
export function fromTrino({
  columns,
  data,
}: {
  columns: { name: string; type: string }[];
  data: unknown[][];
}): Outcome {
  const spell = (value: any) => (value === null ? null : typeof value === 'object' ? '[nested]' : String(value));
  return {
    columns: columns.map(({ name, type }) => ({ name, type: type.replace(/\(.*/s, '') })),
    rows: data.map((row) => row.map(spell)),
  };
}
