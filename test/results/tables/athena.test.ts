import { expect, test } from 'vitest';
import { UsageError } from '../../../lib/base/errors.ts';
import { glueTables } from '../../../lib/results/sql/glue.ts';
import { tablesOf } from '../../../lib/results/tables/tables.ts';
import { queryAthena, readStackTables } from '../../../lib/runtime/aws/athena.ts';
import { type Outcome, serveAthena } from './athena-server.ts';
import { Thing } from './every-type.ts';
import { objectsOf } from './support.ts';

const PLACE = { database: 'crawls', workGroup: 'group' };
const columns = (types: Record<string, string>) => Object.entries(types).map(([name, type]) => ({ name, type }));

async function ask(outcome: Outcome, pageSize?: number) {
  const { client, calls } = await serveAthena(() => outcome, { pageSize });
  const result = await queryAthena(client, PLACE, 'SELECT 1');
  return { ...result, rows: await objectsOf(result), calls };
}

test('reads every page, and drops the header only from the first', async () => {
  const words = ['a', 'b', 'word', 'word', 'c', 'd'];
  const { rows, calls, bytesScanned } = await ask(
    { columns: columns({ word: 'varchar' }), rows: words.map((word) => [word]), bytes: 1234 },
    3,
  );
  expect(rows.map(({ word }) => word)).toEqual(words);
  expect(calls.filter(({ action }) => action === 'GetQueryResults')).toHaveLength(3);
  expect(calls[0]!.input).toMatchObject({ WorkGroup: 'group', QueryExecutionContext: { Database: 'crawls' } });
  expect(bytesScanned).toBe(1234);
});

test('waits for a query that goes back to the queue', async () => {
  const states = ['QUEUED', 'RUNNING', 'QUEUED', 'SUCCEEDED'];
  expect((await ask({ states, columns: columns({ n: 'bigint' }), rows: [['7']] })).rows).toEqual([{ n: 7 }]);
});

test('gives the columns of a result with no rows, asking only once', async () => {
  const result = await ask({ columns: columns({ tags: 'array' }) });
  expect(result).toMatchObject({ columns: ['tags'], rows: [] });
  expect(result.calls.filter(({ action }) => action === 'StartQueryExecution')).toHaveLength(1);
});

test('keeps the first row of a statement that has no header', async () => {
  const { rows } = await ask({ statement: 'UTILITY', columns: columns({ tab_name: 'string' }), rows: [['tab_name']] });
  expect(rows).toEqual([{ tab_name: 'tab_name' }]);
});

test.each([
  ['FAILED', "COLUMN_NOT_FOUND: line 1:8: Column 'x' cannot be resolved", /failed: COLUMN_NOT_FOUND/],
  ['CANCELLED', 'Bytes scanned limit was exceeded', /was cancelled: Bytes scanned limit/],
])('gives the reason of a query that ends %s', async (state, reason, message) => {
  await expect(ask({ states: ['RUNNING', state], reason })).rejects.toThrow(message);
});

test('passes on a refusal of the SQL as a mistake of the user', async () => {
  const { client } = await serveAthena(() => Promise.reject(new Error("line 1:1: mismatched input 'SELEC'")));
  const error = await queryAthena(client, PLACE, 'SELEC 1').catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain("mismatched input 'SELEC'");
});

test('turns text into values by the type of its column', async () => {
  const { rows } = await ask({
    columns: columns({
      a: 'bigint',
      b: 'bigint',
      c: 'double',
      d: 'double',
      e: 'boolean',
      f: 'varchar',
      g: 'varchar',
      h: 'decimal',
      i: 'json',
    }),
    rows: [
      [
        '-5',
        '9223372036854775807',
        '1.0E300',
        'NaN',
        'false',
        '',
        null,
        '1.50',
        '[9007199254740993,"9007199254740993",0.12345678901234567]',
      ],
    ],
  });
  expect(Object.values(rows[0]!)).toEqual([
    -5,
    2n ** 63n - 1n,
    1e300,
    'NaN',
    false,
    '',
    null,
    1.5,
    [2n ** 53n + 1n, '9007199254740993', 0.12345678901234566],
  ]);
});

test.each([
  [
    "SELECT n, tags FROM t WHERE s = '--' ORDER BY n; -- done",
    "SELECT n, tags FROM t WHERE s = '--' ORDER BY n LIMIT ALL",
  ],
  ['SELECT n, tags FROM t LIMIT 5', 'SELECT n, tags FROM t LIMIT 5'],
])('asks again for nested values as JSON: %s', async (sql, inner) => {
  const again = `SELECT c0, CAST(c1 AS JSON) FROM (${inner}) AS q (c0, c1)`;
  const { client } = await serveAthena((asked) =>
    asked === again
      ? { columns: columns({ c0: 'integer', _col1: 'json' }), rows: [['1', '["a, b"]']], bytes: 10 }
      : { columns: columns({ n: 'integer', tags: 'array' }), rows: [['1', '[a, b]']], bytes: 10 },
  );
  const result = await queryAthena(client, PLACE, sql);
  expect(await objectsOf(result)).toEqual([{ n: 1, tags: ['a, b'] }]);
  expect(result.bytesScanned).toBe(20);
});

test('stops the query when interrupted', async () => {
  const interruption = new AbortController();
  const { client, calls } = await serveAthena(() => (interruption.abort(), { states: ['RUNNING'] }));
  await expect(queryAthena(client, PLACE, 'SELECT 1', interruption.signal)).rejects.toThrow(/abort/);
  expect(calls.at(-1)).toEqual({ action: 'StopQueryExecution', input: { QueryExecutionId: '0' } });
});

test("reads a stack's table definitions back from its catalog", async () => {
  const tables = tablesOf([{ name: 'shop', items: [Thing] }]);
  const { client } = await serveAthena(() => ({}), {
    pageSize: 3,
    tables: glueTables(tables, { ...PLACE, location: 's3://b/' }),
  });
  expect(await readStackTables(client, PLACE)).toEqual(tables);
});
