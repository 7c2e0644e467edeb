import { expect, test } from 'vitest';
import { z } from 'zod';
import { UsageError } from '../../../lib/base/errors.ts';
import { defineItem } from '../../../lib/model/item.ts';
import { namedQueries } from '../../../lib/results/sql/named-queries.ts';
import { RequestRow } from '../../../lib/results/tables/tables.ts';
import {
  EXPECTED_LATER,
  EXPECTED_THINGS,
  LATER_THING,
  LaterThing,
  SELECT_LATER,
  SELECT_THINGS,
  Thing,
  THINGS,
} from './every-type.ts';
import { resultsFolder, STARTED_AT } from './support.ts';

const Book = defineItem('books', { title: z.string(), unitPrice: z.number().optional() });
const TOMORROW = { startedAt: STARTED_AT + 86_400_000 };

test('every type reads back as it was stored, before and after fields are added', async () => {
  const { start, query } = resultsFolder();
  await (await start('one', [Thing])).add(Thing, THINGS);
  expect(await query(SELECT_THINGS)).toEqual(EXPECTED_THINGS);
  await (await start('two', [LaterThing], TOMORROW)).add(LaterThing, [LATER_THING]);
  expect(await query(SELECT_LATER)).toEqual(EXPECTED_LATER);
});

test("the view keeps each request's lowest write, in each crawl", async () => {
  const { start, query } = resultsFolder();
  const [one, two] = [await start('one', [Book]), await start('two', [Book], TOMORROW)];
  await one.add(Book, [{ title: 'repeat' }], { request: 'r', writeId: 'b' });
  await one.add(Book, [{ title: 'twin' }, { title: 'twin' }], { request: 'r', writeId: 'a' });
  await two.add(Book, [{ title: 'next day' }], { request: 'r', writeId: 'c' });
  const rows = await query('SELECT * FROM books ORDER BY crawl_day');
  expect(rows.map(({ title }) => title)).toEqual(['twin', 'twin', 'next day']);
  expect(Object.entries(rows[2]!)).toEqual(
    Object.entries({
      title: 'next day',
      unitprice: null,
      crawl_id: 'two',
      request_id: 'r',
      fetched_at: '2026-12-21 12:00:00.000',
      crawl_day: '2026-12-21',
    }),
  );
});

test('tables with no rows can be queried', async () => {
  const { start, query } = resultsFolder();
  await start('one', [Thing]);
  expect(await query('SELECT count(*) AS n, max("order".lineItems[1].n) AS most FROM things, requests')).toEqual([
    { n: 0, most: null },
  ]);
});

test('columns are named, and values computed, as in Athena', async () => {
  const { start, query } = resultsFolder();
  await (await start('one', [Book])).add(Book, [{ title: '{"a":{"b":"x"}}', unitPrice: 2.5 }]);
  const rows = await query(`
    SELECT unitPrice, 7 / 2, sum(1) AS Total, 1.50, json_extract(title, '$.a'), json_extract_scalar(title, '$.a.b'),
      json_extract_scalar(title, '$.a'), url_extract_host('https://u@a.example:8/x'), url_extract_path('http://a/b%20c?d'),
      element_at(ARRAY[1, 2], -1), array_join(ARRAY['a', 'b'], '+'), regexp_like('abc', 'b'), max(fetched_at)
    FROM books GROUP BY 1, title`);
  expect(rows).toEqual([
    {
      unitPrice: 2.5,
      _col1: 3,
      Total: 1,
      _col3: 1.5,
      _col4: { b: 'x' },
      _col5: 'x',
      _col6: null,
      _col7: 'a.example',
      _col8: '/b c',
      _col9: 2,
      _col10: 'a+b',
      _col11: true,
      _col12: '2026-12-20 12:00:00.000',
    },
  ]);
  const [starred] = await query(
    'SELECT 1, *, 2 FROM (SELECT title, crawl_id FROM books) UNION ALL SELECT 1, NULL, NULL, 2',
  );
  expect(Object.keys(starred!)).toEqual(['_col0', 'title', 'crawl_id', '_col3']);
});

test('two spiders that disagree about a table are warned, and it has the columns of both', async () => {
  const { start, query, warnings } = resultsFolder();
  const Old = defineItem('books', { title: z.string(), unitPrice: z.int(), isbn: z.string() });
  await (await start('one', [Old], { name: 'old' })).add(Old, [{ title: 'a', unitPrice: 4, isbn: '1' }]);
  await (await start('two', [Book], TOMORROW)).add(Book, [{ title: 'b', unitPrice: 5.5 }]);
  expect(await query('SELECT title, unitPrice, isbn FROM books ORDER BY 1')).toEqual([
    { title: 'a', unitPrice: 4, isbn: '1' },
    { title: 'b', unitPrice: 5.5, isbn: null },
  ]);
  expect(warnings).toEqual([expect.stringContaining('unitPrice is float in spider shop and integer in spider old')]);
});

test("a text's leading U+FEFF is kept, at any depth", async () => {
  const { start, query } = resultsFolder();
  await (await start('one', [Book])).add(Book, [{ title: '\ufeffa' }]);
  expect(await query('SELECT title, [title] AS list FROM books')).toEqual([{ title: '\ufeffa', list: ['\ufeffa'] }]);
});

test('a query can ask what tables there are', async () => {
  const { start, query } = resultsFolder();
  await start('one', [Book]);
  const names = (await query('SHOW TABLES')).map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(['books', 'books_raw', 'books_current', 'books_changes', 'requests']));
});

test.each([
  ['SELECT * FROM bookz', /bookz/],
  ['SELEC 1', /syntax error/],
  ["SELECT CAST('x' AS integer)", /Could not convert/],
  ["SELECT * FROM read_csv('http://127.0.0.1:1/a.csv')", /httpfs/],
])('a query that cannot run says why: %s', async (sql, message) => {
  const error = await resultsFolder()
    .query(sql)
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
});

test('the named queries describe one crawl', async () => {
  const { start, query } = resultsFolder();
  const [one, two] = [await start('z', [Book]), await start('a', [Book], TOMORROW)];
  await one.add(RequestRow, [{ url: '/old', outcome: 'failed', reason: 'timeout' }]);
  await two.add(RequestRow, [
    { url: '/', outcome: 'done', status: 200 },
    { url: '/a', outcome: 'skipped', status: 404, reason: 'http 404', referrer: '/' },
    { url: '/b', outcome: 'failed', reason: 'timeout', error: 'slow', referrer: '/' },
    { url: '/c', outcome: 'failed', status: 200, reason: 'callback error', error: 'bug' },
    { url: '/d', outcome: 'failed', status: 200, reason: 'callback error', error: 'another' },
  ]);
  const answers: Record<string, unknown> = {};
  for (const named of namedQueries([])) answers[named.name] = (await query(named.of(two.crawl))).map(Object.values);
  expect(answers).toEqual({
    failures_by_cause: [
      ['callback error', 2, '/c', 'bug'],
      ['timeout', 1, '/b', 'slow'],
    ],
    broken_links: [
      ['/a', 404, 'http 404', '/'],
      ['/b', null, 'timeout', '/'],
    ],
  });
});
