import { expect, test } from 'vitest';
import { removeCopied } from '../../lib/results/compaction/compact.ts';
import { listKeys } from '../../lib/results/files/reading.ts';
import { resultsPrefix } from '../../lib/results/files/names.ts';
import { queryAthena } from '../../lib/runtime/aws/athena.ts';
import { EXPECTED_LATER, EXPECTED_THINGS, SELECT_LATER, SELECT_THINGS } from '../results/tables/every-type.ts';
import { page, serve } from '../support/site.ts';
import { athenaOver } from './support/athena.ts';
import { deploy, type Deployment, propertiesOf, redeploy } from './support/deploy.ts';
import { until } from './support/processes.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';
import { select } from './support/trino.ts';

async function crawlOnce(stack: Deployment, seed: { spider: string; url: string; crawl: string; settings?: any }) {
  const lambda = await runFunctions(stack);
  await stack.sendSeeds([seed]);
  const crawl = await lambda.finished(seed.crawl);
  await lambda.stop();
  return crawl;
}

/** Rows as `dragline query --stack` reads them. */
async function query(stack: Deployment, sql: string) {
  const { columns, pages } = await queryAthena((await athenaOver(stack)).client, stack.config, sql);
  const rows = [];
  for await (const values of pages)
    rows.push(...values.map((row) => Object.fromEntries(columns.map((name, at) => [name, row[at]]))));
  return rows;
}

function namedQueries({ assembly }: Deployment): Record<string, string> {
  return Object.fromEntries(
    propertiesOf(assembly, 'AWS::Athena::NamedQuery').map(({ Name, QueryString }) => [Name, QueryString]),
  );
}

// DuckDB is held to the same expected values by the tests of local queries.
test('an item of every type crosses the stack and reads back whole: as JSON, as Parquet, and after a field is added', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const before = await deploy('Tables', { spiders: ['test/aws/spiders/tables/things.ts'] });
  const crawl = await crawlOnce(before, { spider: 'things', url: origin, crawl: 'before' });
  expect(await query(before, SELECT_THINGS)).toEqual(EXPECTED_THINGS);
  expect(await query(before, 'SELECT * FROM things LIMIT 10')).toHaveLength(EXPECTED_THINGS.length);

  // The scheduled sweep has copied the files, or does so now. Their removal is an hour away, so it is done here.
  const { store } = before.ports;
  const lambda = await runFunctions(before);
  await until('the Parquet files', async () => (await listKeys(store, 'results/requests.parquet/')).length > 0);
  await lambda.stop();
  expect(await query(before, SELECT_THINGS)).toEqual(EXPECTED_THINGS);
  await removeCopied(store, crawl, 'things', () => false);
  expect(await listKeys(store, 'results/things/')).toEqual([]);
  expect(await query(before, SELECT_THINGS)).toEqual(EXPECTED_THINGS);
  expect(await query(before, 'SELECT count(*) AS n FROM things_raw')).toEqual([{ n: EXPECTED_THINGS.length }]);

  const after = await redeploy(before, { spiders: ['test/aws/spiders/tables/later-things.ts'] });
  await crawlOnce(after, { spider: 'things', url: origin, crawl: 'after' });
  expect(await query(after, SELECT_LATER)).toEqual(EXPECTED_LATER);
  expect((await query(after, SELECT_THINGS)).filter(({ id }) => id !== 4)).toMatchObject(EXPECTED_THINGS);
  expect(await query(after, namedQueries(after).things_changes!)).toContainEqual(
    expect.objectContaining({ row_change: 'added', id: 4 }),
  );
});

test('a filter on the day keeps the view from reading the files of other days', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const stack = await sharedStack();
  const { startedAt } = await crawlOnce(stack, { spider: 'site', url: origin, crawl: 'pruned' });
  const unreadable = `${resultsPrefix('pages', { id: 'earlier', startedAt: startedAt - 86_400_000 })}0.jsonl.gz`;
  await stack.ports.store.put(unreadable, Buffer.from('not gzip'));
  try {
    const sql = `SELECT title FROM pages WHERE crawl_id = 'pruned'`;
    const day = new Date(startedAt).toISOString().slice(0, 10);
    expect(await select(stack.config.database, `${sql} AND crawl_day = '${day}'`)).toEqual([{ title: 'Home' }]);
    await expect(select(stack.config.database, sql)).rejects.toThrow(/earlier=0\.jsonl\.gz/);
  } finally {
    await stack.ports.store.delete([unreadable]);
  }
});

test("the stack's named queries run, and find failures, broken links and changes", async () => {
  const pages = { '/': page('Home', '/news', '/gone'), '/news': page('Monday') };
  const { origin } = await serve(pages);
  const stack = await sharedStack();
  await crawlOnce(stack, { spider: 'site', url: `${origin}/`, crawl: 'monday' });
  pages['/news'] = page('Tuesday', '/gone');
  await crawlOnce(stack, { spider: 'site', url: `${origin}/`, crawl: 'tuesday', settings: { recordLinks: true } });
  const answers: Record<string, unknown> = {};
  for (const [name, sql] of Object.entries(namedQueries(stack)))
    answers[name] = await select(stack.config.database, sql);
  expect(answers).toMatchObject({
    failures_by_cause: [{ reason: 'http 404', requests: 1, example_url: `${origin}/gone` }],
    broken_links: ['/', '/news'].map((from) => ({ url: `${origin}/gone`, status: 404, referrer: origin + from })),
    pages_changes: [
      { row_change: 'removed', title: 'Monday' },
      { row_change: 'added', title: 'Tuesday' },
    ],
  });
  // The saved queries have made each view again.
  expect(await select(stack.config.database, namedQueries(stack).pages_changes!)).toEqual(answers.pages_changes);
});

test('a query that is asked again for its nested values keeps its order', async () => {
  const sql = 'SELECT n, ARRAY[n] AS a FROM UNNEST(shuffle(sequence(1, 5000))) AS t (n) ORDER BY n DESC';
  expect(await query(await sharedStack(), sql)).toEqual(
    Array.from({ length: 5000 }, (_, i) => ({ n: 5000 - i, a: [5000 - i] })),
  );
});
