import { CreateDatabaseCommand, CreateTableCommand, GlueClient } from '@aws-sdk/client-glue';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { expect, onTestFinished, test } from 'vitest';
import { mapLimited } from '../../lib/base/concurrency.ts';
import { listKeys } from '../../lib/results/files/reading.ts';
import { glueTables } from '../../lib/results/sql/glue.ts';
import { namedQueries } from '../../lib/results/sql/named-queries.ts';
import { tablesOf } from '../../lib/results/tables/tables.ts';
import type { Spider } from '../../lib/spider/spider.ts';
import { Mirror, serveHook } from '../delivery/mirror.ts';
import { startPostgres } from '../delivery/postgres.ts';
import { applied, inOrder } from '../results/edition/days.ts';
import { TABLES } from '../results/edition/shop.ts';
import { shopOnStack } from '../results/edition/virtual.ts';
import { type Cloud, DAY, HOUR } from '../simulation/cloud.ts';
import { stack as virtualStack, Visit } from '../simulation/stack.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { type Handler, page, serve } from '../support/site.ts';
import type { LambdaOptions } from './support/lambda.ts';
import { nameOf } from './support/roles.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';
import { select, trino } from './support/trino.ts';

/** Copies what a stack in virtual time has stored to the emulated bucket, under tables of its own. */
async function publish(cloud: Cloud, spider: Spider, database: string) {
  const { ports, config } = await sharedStack();
  await mapLimited(await listKeys(cloud.store, 'results/'), 16, (key) =>
    ports.store.put(`${database}/${key}`, cloud.store.files.get(key)!),
  );
  const glue = new GlueClient();
  await glue.send(new CreateDatabaseCommand({ DatabaseInput: { Name: database } }));
  const location = `s3://${config.bucket}/${config.prefix}${database}/`;
  for (const TableInput of glueTables(tablesOf([spider]), { database, location })) {
    // Virtual time is in the future.
    const days = [Date.UTC(2030, 0, 1), cloud.clock.now() + DAY].map((time) =>
      new Date(time).toISOString().slice(0, 10),
    );
    if (TableInput.PartitionKeys.length > 0) TableInput.Parameters['projection.crawl_day.range'] = days.join();
    await glue.send(new CreateTableCommand({ DatabaseName: database, TableInput }));
  }
}

test('Trino gives the rows and changes of ten days of a shop', async () => {
  const { days, cloud, play } = shopOnStack(2);
  await play();
  await publish(cloud, days.spider, 'days');
  for (const table of TABLES) {
    const rows = inOrder(days.model.rows()[table]);
    expect(inOrder(await select('days', `SELECT sku, price FROM ${table}_current`))).toEqual(rows);
    const changes = await select('days', `SELECT crawl_id, row_change, sku, price FROM ${table}_changes`);
    expect(applied(changes, days.published)).toEqual(rows);
  }
});

const redirect =
  (location: string): Handler =>
  (_, response) =>
    response.writeHead(302, { location }).end();
const failure =
  (status: number): Handler =>
  (_, response) =>
    response.writeHead(status).end();

/** Forty articles, ten to a listing. With `hasPages`, a listing only links to them. */
async function serveCatalogue(name: string, hasPages = false) {
  const shop = {
    name,
    articles: Array.from({ length: 40 }, (_, n) => ({ sku: `${name} ${n}`, price: `${n}` })),
    /** What it answers today in place of a page. */
    instead: (_target: string): string | Handler | undefined => undefined,
    edit: (html: string) => html,
  };
  const html = ({ sku, price }: (typeof shop.articles)[number]) =>
    `<p class="article"><b class="sku">${sku}</b><i class="price">${price}</i></p>`;
  const pageAt = (target: string) => {
    const [, kind, number] = target.split('/');
    const n = Number(number);
    if (kind === 'article') return html(shop.articles[n]!);
    if (kind !== 'list') return undefined;
    const entries = shop.articles.map((one, at) =>
      hasPages ? `<a class="more" href="/article/${at}">.</a>` : html(one),
    );
    const next = 10 * n < entries.length ? `<a class="next" href="/list/${n + 1}">Next</a>` : '';
    return shop.edit(entries.slice(10 * n - 10, 10 * n).join('') + next);
  };
  const { origin } = await serve((target) => shop.instead(target) ?? pageAt(target));
  return Object.assign(shop, { url: `${origin}/list/1` });
}
type Catalogue = Awaited<ReturnType<typeof serveCatalogue>>;

const renamed = (name: string) => (shop: Catalogue) =>
  void (shop.edit = (html) => html.replaceAll(`class="${name}"`, 'class="new"'));

/** Each befalls a shop of its own, so that all can be crawled at once. */
const BAD_DAYS: Record<string, (shop: Catalogue) => void> = {
  closed: (shop) => (shop.instead = (target) => ({ '/list/1': redirect('/soon'), '/soon': page('Back soon') })[target]),
  down: (shop) =>
    (shop.instead = (target) =>
      target === '/down' ? failure(503) : target.startsWith('/article/') ? redirect('/down') : undefined),
  item: renamed('article'),
  next: renamed('next'),
  price: renamed('price'),
  key: renamed('sku'),
  check(shop) {
    shop.articles[0]!.price = 'cheaper';
    shop.instead = (target) => (target.startsWith('/broken') ? failure(500) : undefined);
    shop.edit = (html) => `${html}<a class="more" href="/broken1">.</a><a class="more" href="/broken2">.</a>`;
  },
};

async function catalogueStack(options?: LambdaOptions) {
  const stack = await sharedStack();
  const lambda = await runFunctions(stack, options);
  const query = (sql: string) => select(stack.config.database, sql);
  return {
    lambda,
    query,
    run: (...args: string[]) => dragline(tempFolder(), [...args, '--stack', stack.name]),
    /** Gives each shop's problems. */
    crawl: async (shops: readonly Catalogue[], day: number) => {
      const settings = { retryTimes: 0, outageTimeout: 1 };
      await stack.sendSeeds(
        shops.map(({ name, url }) => ({ spider: 'catalogue', args: { start: url }, crawl: name + day, settings })),
      );
      const problems: Record<string, readonly string[]> = {};
      for (const { name } of shops) problems[name] = (await lambda.finished(name + day)).finish!.problems;
      return problems;
    },
    current: async (where = 'true') => inOrder(await query(`SELECT sku, price FROM articles_current WHERE ${where}`)),
    changes: (where: string) =>
      query(`SELECT crawl_id, row_change, sku, price FROM articles_changes WHERE ${where} ORDER BY 1, 2, 3`),
  };
}

test('a bad day changes nothing in Trino, and the next good one tells all that has changed', async () => {
  const { crawl, current, changes, query } = await catalogueStack();
  const bad = await Promise.all(Object.keys(BAD_DAYS).map((name) => serveCatalogue(name, name === 'down')));
  const pushed = await serveCatalogue('pushed');
  const shops = [...bad, pushed];
  expect(Object.values(await crawl(shops, 1)).flat()).toEqual([]);
  const first = structuredClone(shops.flatMap(({ articles }) => articles));
  expect(await current()).toEqual(inOrder(first));

  for (const shop of bad) BAD_DAYS[shop.name]!(shop);
  const added = ['a', 'b'].map((part) => ({ sku: `pushed ${part}`, price: '1' }));
  pushed.articles.unshift(...added);
  pushed.instead = (target) => (target === '/list/4' ? failure(500) : undefined);
  const problems = await crawl(shops, 2);
  expect(Object.keys(problems).filter((name) => problems[name]!.length > 0)).toEqual(Object.keys(BAD_DAYS));
  expect(await current()).toEqual(inOrder([...first, ...added]));
  expect(
    await query(
      "SELECT status, published, added FROM crawls WHERE crawl_id IN ('check2', 'pushed2') ORDER BY crawl_id",
    ),
  ).toMatchObject([
    { status: 'failed', published: false },
    { status: 'succeeded', published: true, added: 2 },
  ]);

  const checked = Object.assign(bad.at(-1)!, { edit: (html: string) => html });
  expect(await crawl([checked], 3)).toEqual({ check: [] });
  expect(await changes("crawl_id NOT LIKE '%1'")).toEqual([
    { crawl_id: 'check3', row_change: 'added', sku: 'check 0', price: 'cheaper' },
    { crawl_id: 'check3', row_change: 'removed', sku: 'check 0', price: '0' },
    ...added.map((row) => ({ crawl_id: 'pushed2', row_change: 'added', ...row })),
  ]);
});

test('publish accepts the held crawl of a shop that has really shrunk, and refuses an older one', async () => {
  const { run, crawl, current, changes } = await catalogueStack();
  const shop = await serveCatalogue('shrunk');
  await crawl([shop], 1);
  shop.articles.length = 5;
  await crawl([shop], 2);
  const held = await run('crawl', 'catalogue', '-a', `start=${shop.url}`, '--crawl', 'shrunk3');
  expect(held).toMatchObject({ code: 1, stderr: expect.stringContaining('dragline publish shrunk3') });
  expect(await current("sku LIKE 'shrunk%'")).toHaveLength(40);

  const published = await run('publish', 'shrunk3');
  expect(published.code, published.stderr).toBe(0);
  expect(await current("sku LIKE 'shrunk%'")).toEqual(inOrder(shop.articles));
  expect(await changes("crawl_id = 'shrunk3' AND row_change = 'removed'")).toHaveLength(35);
  expect(await run('publish', 'shrunk2')).toMatchObject({ code: 2, stderr: expect.stringContaining('a later crawl') });
});

test('a stack delivers to PostgreSQL, a webhook and S3, and catches up after an outage', async () => {
  const server = await startPostgres();
  onTestFinished(() => server.remove());
  const { url, sql } = await server.database();
  const { run, current } = await catalogueStack();
  const Bucket = nameOf(await sharedStack(), 'AWS::S3::Bucket', 'Exports');
  await new SecretsManagerClient().send(new PutSecretValueCommand({ SecretId: 'database', SecretString: url }));
  const mirror = new Mirror((_, row) => inOrder([row])[0]!);
  const hook = await serveHook((body) => (mirror.take(body), 200));
  const Key = 'articles.jsonl';
  const to = ['secret:DATABASE', hook.url, `s3://${Bucket}/${Key}`].flatMap((each) => ['--to', each]);
  const shop = await serveCatalogue('delivered');
  const crawl = () => run('crawl', 'catalogue', '-a', `start=${shop.url}`, ...to);
  expect(await run('crawl', 'catalogue', '--to', url)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('secret:NAME'),
  });
  const first = await crawl();
  expect(first.code, first.stderr).toBe(0);

  shop.articles.pop();
  shop.articles[0]!.price = 'cheaper';
  await server.stop();
  expect(await crawl()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Delivery to secret:DATABASE failed'),
  });
  await server.start();
  const delivered = await run('deliver', 'catalogue', ...to);
  expect(delivered.code, delivered.stderr).toBe(0);
  const rows = await current();
  expect(rows).toContain('delivered 0 "cheaper"');
  expect(inOrder(await sql('SELECT sku, price FROM articles'))).toEqual(rows);
  expect(mirror.rows).toEqual(rows);
  const { Body } = await new S3Client().send(new GetObjectCommand({ Bucket, Key }));
  const lines = (await Body!.transformToString()).trim().split('\n');
  expect(inOrder(lines.map((line) => JSON.parse(line)))).toEqual(rows);
});

test("a crawl that the stack's page cap stops has failed, and one that its own limit stops has not", async () => {
  const { lambda, run, crawl, current } = await catalogueStack({ config: { maxPages: 2 } });
  const [shop, short] = [await serveCatalogue('long'), await serveCatalogue('limited')];
  // They are long, so that the crawl cannot end before the cap is noticed.
  for (const { articles, name } of [shop, short])
    while (articles.length < 2000) articles.push({ sku: `${name} ${articles.length}`, price: '1' });
  expect(await crawl([shop], 1)).toEqual({ long: [expect.stringContaining('maxPages')] });
  expect(await current("sku LIKE 'long%'")).toEqual([]);

  const limited = await run(
    'crawl',
    'catalogue',
    '-a',
    `start=${short.url}`,
    '--crawl',
    'limited',
    '-s',
    'CLOSESPIDER_PAGECOUNT=2',
  );
  expect(limited.code, limited.stderr).toBe(0);
  expect((await lambda.finished('limited')).finish!.reason).toBe('closespider_pagecount');
  expect(await current("sku LIKE 'limited%'")).not.toEqual([]);
});

const DAYS = Number(process.env.HISTORY_DAYS ?? 8);

test(`a day's changes scan no more after ${DAYS} days than after one, and a filter on crawl_id reads one crawl's rows`, async () => {
  let day = 0;
  // 1,000 rows, of which 20 change each day.
  const rows = () =>
    Array.from({ length: 1000 }, (_, n) => Visit({ path: `/${n}`, note: `${n % 50 === 0 ? day : ''} ${n ** 5}` }));
  const { cloud, spider, crawl } = virtualStack({
    spider: {
      items: [Object.assign((row: never) => Visit(row), Visit, { key: ['path'] })],
      callbacks: { parse: rows },
    },
    settings: { compactResults: true },
    sweepMs: 4 * HOUR,
  });
  const named = namedQueries(tablesOf([spider])).find(({ name }) => name === 'visits_changes')!;
  const scans: Record<string, number>[] = [];
  for (; day <= DAYS; day++) {
    const { crawl: id, startedAt } = await crawl();
    await cloud.clock.run(DAY);
    if (day !== 1 && day !== DAYS) continue;
    await publish(cloud, spider, `history_${day}`);
    const run = (sql: string) => trino(`history_${day}`, sql);
    const [changes, saved] = [await run(named.of({ id, startedAt: Date.parse(startedAt) })), await run(named.sql)];
    const [one, current] = [
      await run(`SELECT max(note) FROM visits WHERE crawl_id = '${id}'`),
      await run('SELECT max(note) FROM visits_current'),
    ];
    expect([changes.data.length, saved.data]).toEqual([40, changes.data]);
    scans.push({
      changes: changes.stats.physicalInputBytes,
      saved: saved.stats.physicalInputBytes,
      current: current.stats.physicalInputBytes,
      oneDay: (await run(`SELECT max(note) FROM visits WHERE crawl_day = '${startedAt.slice(0, 10)}'`)).stats
        .physicalInputBytes,
      all: (await run('SELECT max(note) FROM visits')).stats.physicalInputBytes,
      oneCrawl: one.stats.physicalInputBytes,
      oneCrawlRows: one.stats.processedRows,
    });
  }
  console.log(`Bytes scanned after 1 day and after ${DAYS}: ${JSON.stringify(scans)}`);
  for (const name of ['changes', 'current', 'oneCrawlRows'])
    expect(scans[1]![name], name).toBeLessThan(1.2 * scans[0]![name]!);
});
