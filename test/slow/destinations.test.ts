import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Config,
  defineItem,
  defineSpider,
  Response,
  secret,
  type Spider,
  toFile,
  toPostgres,
  toWebhook,
  z,
} from 'dragline';
import { runSpider } from 'dragline/testing';
import { afterAll, beforeAll, expect, expectTypeOf, onTestFinished, test, vi } from 'vitest';
import { deliver } from '../../lib/delivery/deliver.ts';
import { destinationsOf } from '../../lib/delivery/status.ts';
import { folderWorker } from '../../lib/runtime/local/crawl.ts';
import type { AnyItemType } from '../../lib/model/item.ts';
import { crawl, tempPorts } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';
import { Mirror, serveHook } from '../delivery/mirror.ts';
import { PASSWORD, startPostgres } from '../delivery/postgres.ts';

let server: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => void (server = await startPostgres()));
afterAll(() => server.remove());

const fields = { sku: z.string(), price: z.int().optional() };
const Good = defineItem('order', fields, { key: 'sku' });

/** Each call of what it gives is a crawl of one page that has these rows, and gives the problems. */
function shop(options: Partial<Spider>, ports = tempPorts()) {
  let count = 0;
  return async (rows: readonly object[], Type: AnyItemType = Good, more?: Partial<Spider>) => {
    const spider = defineSpider({
      name: 'shop',
      startUrls: ['http://shop.test/'],
      items: [Type],
      settings: { robotstxtObey: false },
      downloader: async (request) => new Response(request),
      callbacks: { parse: () => rows.map((row) => Type(row as never)) },
    });
    const own = { ...spider, ...options, ...more };
    const id = `${own.name}-${++count}`;
    await crawl(own, { crawl: id }, ports);
    return (
      (await ports.ledger.get<any>([{ partition: 'crawls', sort: id }]))[0]!.value.finish.problems as string[]
    ).join('\n');
  };
}

function setSecret(name: string, value: string) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test('PostgreSQL gets each type, and names and values stay text', async () => {
  const { url, sql } = await server.database();
  const Odd = defineItem('user', {
    select: z.string(),
    xmin: z.number(),
    Big: z.bigint(),
    on: z.boolean(),
    day: z.iso.date(),
    at: z.date(),
    tags: z.array(z.string().nullable()),
    size: z.object({ Wide: z.int(), at: z.date() }),
    extra: z.json(),
    constructor: z.string().optional(),
  });
  const text = `'); DROP TABLE "user"; --\t\\N\n\\.\r\n"{,}é🕷`;
  const at = new Date('2030-01-02T03:04:05.678Z');
  const row = {
    select: `${text}\0`,
    xmin: 1e-7,
    Big: 2n ** 62n + 1n,
    on: false,
    day: '2030-01-02',
    at,
    tags: [text, null, 'NULL', ''],
  };
  const day = shop({ destinations: [toPostgres({ url })] });
  expect(
    await day([{ ...row, size: { Wide: 1, at }, extra: { a: ['\0', '\\u0000'] }, constructor: undefined }], Odd),
  ).toBe('');
  expect(await sql('SELECT *, day::text FROM "user"')).toEqual([
    {
      select: `${text}\ufffd`,
      xmin_: 1e-7,
      big: '4611686018427387905',
      on: false,
      day: '2030-01-02',
      at,
      tags: row.tags,
      size: { Wide: 1, at: at.toISOString() },
      extra: { a: ['\ufffd', '\\u0000'] },
      constructor: null,
      dragline_id: expect.any(String),
      dragline_spider: 'shop',
    },
  ]);
});

test('text that passes to PostgreSQL as it is stored stays the same text', async () => {
  const { url, sql } = await server.database();
  const pieces = [
    '\\',
    'N',
    '.',
    '"',
    '\t',
    '\n',
    '\r',
    '\b',
    '\f',
    '\v',
    'u0041',
    'x41',
    '101',
    'é',
    '…',
    '\u0085',
    '\u2028',
    '🕷',
    'null',
    ',"b":',
  ];
  const texts = ['', ...pieces.flatMap((first) => pieces.flatMap((next) => [first + next, `\\${first}${next}`]))];
  const rows = texts.map((a, n) => ({ n, a, b: [a, null][n % 2], c: [-1.5e-7, 1e21, 0][n % 3], d: n % 2 === 0 }));
  const Plain = defineItem('order', {
    n: z.int(),
    a: z.string(),
    b: z.string().nullable(),
    c: z.number(),
    d: z.boolean(),
  });
  expect(await shop({ destinations: [toPostgres({ url })] })(rows, Plain)).toBe('');
  expect(await sql('SELECT n::int, a, b, c, d FROM "order" ORDER BY n')).toEqual(rows);
});

test('a first fill goes on over many turns, and a day with 100 changes then writes 100 rows', async () => {
  const { url, sql } = await server.database();
  const ports = tempPorts();
  const destinations = [toPostgres({ url })];
  const day = shop({}, ports);
  const rows = Array.from({ length: 6000 }, (_, n) => ({ sku: `s${n}`, price: n }));
  await day(rows);
  const spider = defineSpider({ name: 'shop', items: [Good], destinations, callbacks: {} });
  // As on a stack.
  const local = folderWorker(ports, { spiders: [spider] }, () => {});
  const worker = { ...local, ports: { ...local.ports, outlets: { ...local.ports.outlets!, whileAlone: undefined } } };
  let turns = 1;
  while (!(await deliver(worker, { spider, to: [], id: 'fill', isOutOfTime: () => true }))) turns++;
  expect(turns).toBeGreaterThan(2);
  const table = () => sql('SELECT sku, price::int FROM "order" ORDER BY substr(sku, 2)::int');
  expect(await table()).toEqual(rows);

  // An upsert fires this trigger once, even if it then leaves its row alone.
  await sql(`CREATE TABLE written (); CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO written DEFAULT VALUES; RETURN coalesce(NEW, OLD); END';
    CREATE TRIGGER note BEFORE INSERT OR DELETE ON "order" FOR EACH ROW EXECUTE FUNCTION note()`);
  const next = [
    ...rows.slice(20).map((row, n) => (n < 50 ? { ...row, price: -1 } : row)),
    ...Array.from({ length: 30 }, (_, n) => ({ sku: `s${6000 + n}`, price: n })),
  ];
  expect(await day(next, Good, { destinations })).toBe('');
  expect(await table()).toEqual(next);
  expect(await sql('SELECT FROM written')).toHaveLength(100);
});

test("two spiders share a table with the user's own rows, and only what changed is written", async () => {
  const { url, sql } = await server.database();
  await sql(`CREATE TABLE "order" (sku text, note text); INSERT INTO "order" VALUES ('mine', 'keep')`);
  const day = shop({ destinations: [toPostgres({ url })] });
  const rows = async () =>
    (await sql('SELECT concat_ws($1::text, dragline_spider, sku, price, note) AS t FROM "order"', [' ']))
      .map(({ t }): string => t)
      .sort();
  await day([{ sku: 'a', price: 1 }, { sku: 'b', price: 2 }, { sku: 'c' }]);
  await day([{ sku: 'a', price: 5 }], Good, { name: 'rival' });
  await sql(`UPDATE "order" SET note = 'seen' WHERE sku = 'b'`);
  const versions = () => sql(`SELECT xmin::text FROM "order" WHERE sku = 'a'`);
  const before = await versions();
  expect(await day([{ sku: 'a', price: 1 }, { sku: 'b', price: 3 }, { sku: 'd' }])).toBe('');
  expect(await rows()).toEqual(['mine keep', 'rival a 5', 'shop a 1', 'shop b 3 seen', 'shop d']);
  expect(await versions()).toEqual(before);
});

test('a trial in another folder does not cut the table down to its own rows', async () => {
  const { url, sql } = await server.database();
  const options = { destinations: [toPostgres({ url })] };
  const [nightly, trial] = [shop(options), shop(options)];
  const goods = (count: number) => Array.from({ length: count }, (_, n) => ({ sku: `s${n}` }));
  const count = async () => (await sql('SELECT FROM "order"')).length;
  await nightly(goods(40));
  const problem = await trial(goods(5));
  expect([problem, await count()]).toEqual([expect.stringContaining('remove 35 of the 40 rows'), 40]);
  expect([await nightly(goods(41)), await count()]).toEqual(['', 41]);
  // A job that keeps no folder is a new sender each night.
  expect([await shop(options)(goods(38)), await count()]).toEqual(['', 38]);
  await sql(/DELETE FROM .*'/.exec(problem)![0]);
  expect([await trial(goods(5)), await count()]).toEqual(['', 5]);
});

test("a first fill casts to the user's own column as later merges will", async () => {
  const { url, sql } = await server.database();
  await sql('CREATE TABLE "order" (price integer)');
  const Priced = defineItem('order', { price: z.number() });
  expect(await shop({ destinations: [toPostgres({ url })] })([{ price: 1.75 }], Priced)).toBe('');
  expect(await sql('SELECT price FROM "order"')).toEqual([{ price: 2 }]);
});

test('a column becomes text when its spider starts afresh with a string in that field', async () => {
  const { url, sql } = await server.database();
  for (const [type, price] of [
    [z.boolean(), true],
    [z.string(), 'on request'],
  ] as const) {
    const day = shop({ destinations: [toPostgres({ url })] });
    expect(await day([{ sku: 'a', price }], defineItem('order', { sku: z.string(), price: type }))).toBe('');
    expect(await sql('SELECT price FROM "order"')).toEqual([{ price }]);
  }
});

test('a table follows a new field, a wider type and a new key, and is filled again once it has been emptied', async () => {
  const { url, sql } = await server.database();
  const mirror = new Map<string, unknown>();
  const day = shop({
    destinations: [
      toPostgres({ url }),
      ({ changes }) => {
        for (const { change, row } of changes as any)
          if (change === 'removed') mirror.delete(row.sku);
          else mirror.set(row.sku, row.price);
      },
    ],
  });
  const rows = () => sql('SELECT sku, price, colour FROM "order" ORDER BY sku');
  await day('abcdef'.split('').map((sku) => ({ sku, price: 1 })));
  const wider = { sku: z.string(), price: z.number(), colour: z.string() };
  const now = 'abcdeg'.split('').map((sku) => ({ sku, price: 1.5, colour: 'red' }));
  for (const key of ['sku', undefined, ['sku', 'colour']] as const) {
    expect(await day(now, defineItem('order', wider, { key }))).toBe('');
    expect(await rows()).toEqual(now);
    expect([...mirror.keys()].sort()).toEqual('abcdeg'.split(''));
  }
  for (const loss of [
    'TRUNCATE "order"',
    'DROP TABLE "order"',
    `UPDATE "order" SET sku = 'z', dragline_id = sku; DELETE FROM dragline_deliveries`,
  ]) {
    await sql(loss);
    expect(await day(now, defineItem('order', wider, { key: ['sku', 'colour'] }))).toBe('');
    expect(await rows()).toEqual(now);
  }
});

test('equal rows without a key keep their number', async () => {
  const { url, sql } = await server.database();
  const mirror = new Mirror((_, { sku }) => sku);
  const day = shop({ destinations: [toPostgres({ url }), (batch) => mirror.take(batch)] });
  for (const skus of ['a', 'b', 'aab', 'aaab', 'ac', 'c']) {
    expect(
      await day(
        skus.split('').map((sku) => ({ sku })),
        defineItem('order', fields),
      ),
    ).toBe('');
    expect((await sql('SELECT sku FROM "order" ORDER BY sku')).map(({ sku }) => sku).join('')).toBe(skus);
    expect(mirror.rows.join('')).toBe(skus);
  }
});

test('--to gets only the sites that it was named for, and a file only the rows of their mode', async () => {
  const { url, sql } = await server.database();
  setSecret('DATABASE', url);
  const mirror = new Mirror((table, { title }) => (table === 'pages' ? title : table));
  const hook = await serveHook((body) => (mirror.take(body), 200));
  const cards = [1, 2, 3, 4].map(
    (n) => `<li><a href="/p${n}"><h2>Lamp ${n}</h2></a><b class="price">$${n}.00</b></li>`,
  );
  const pages: Record<string, string> = { '/c': `<title>c</title><ul>${cards.join('')}</ul>` };
  const { origin } = await serve(() => (request, response) => {
    response.setHeader('content-type', 'text/html').end(pages[request.url!] ?? page(request.url!.slice(1)));
  });
  const [ports, path] = [tempPorts(), join(tempFolder(), 'rows.csv')];
  const visit = async (name: string, deliverTo: string[], args = {}) =>
    expect((await crawl(`${origin}/${name}`, { args, settings: { deliverTo } }, ports)).problems).toEqual([]);
  const holds = async (...titles: string[]) => {
    expect(mirror.rows).toEqual(titles);
    expect((await sql('SELECT title FROM pages ORDER BY 1')).map(({ title }) => title)).toEqual(titles);
  };
  const to = ['secret:DATABASE', hook.url];
  await visit('private', []);
  await visit('b', []);
  pages['/a'] = page('a', '/more');
  await visit('a', to);
  await holds('a', 'more');
  const behind = async () => (await destinationsOf(ports, 'site')).map((each) => each.behind);
  await visit('private', []);
  expect(await behind()).toEqual([0, 0]);
  await visit('a', []);
  await visit('a', [hook.url]);
  expect((await behind()).sort((a, b) => a - b)).toEqual([0, 2]);
  // Its rows have not changed since the last delivery, which left them out.
  await visit('b', to);
  await holds('a', 'b', 'more');
  pages['/a'] = page('a');
  await visit('a', to);
  await holds('a', 'b');
  await visit('c', [path], { list: true });
  const [header, ...lines] = readFileSync(path, 'utf8').trim().split(/\r?\n/);
  expect(header).toBe('url,title,price');
  expect(lines.sort()).toEqual([1, 2, 3, 4].map((n) => `${origin}/p${n},Lamp ${n},$${n}.00`));
});

test('a failure names the destination and the cause, shows no password, and holds up no other', async () => {
  const { url } = await server.database();
  const path = join(tempFolder(), 'rows.csv');
  setSecret('TOKEN', 'top-secret');
  const day = shop({
    destinations: [
      toPostgres({ url: url.replace(PASSWORD, 'wrong-password') }),
      toPostgres({ url: secret('NOT_SET_ANYWHERE') }),
      async (_, context) => Promise.reject(new Error(`Bad token ${await context.secret('TOKEN')}`)),
      toFile({ path }),
      toPostgres({ url: url.replace(`:${PASSWORD}`, ''), name: 'bare' }),
    ],
  });
  const problems = await day([{ sku: 'a', price: 1 }]);
  expect(problems).toMatch(/Delivery to postgres:\/\/127.0.0.1:\d+\/test\d+ failed: password authentication failed/);
  expect(problems).toContain('There is no secret NOT_SET_ANYWHERE');
  expect(problems).toContain('Delivery to bare failed: It needs a password.');
  expect(problems).toContain('Bad token [secret]');
  expect(problems).not.toMatch(/wrong-password|top-secret/);
  await day([{ sku: 'b', price: 2 }]);
  expect(readFileSync(path, 'utf8').trim().split(/\r?\n/)).toEqual(['sku,price', 'b,2']);
});

test('a webhook gets signed batches of bounded size, and a repeat after the wait that it asked for', async () => {
  const key = Buffer.from('a key of thirty-two bytes, or so');
  setSecret('SIGNING', `whsec_${key.toString('base64')}`);
  const { url, posts } = await serveHook((_, response) =>
    posts.length > 1 ? 204 : void response.writeHead(429, { 'retry-after': '1' }).end(),
  );
  const day = shop({ destinations: [toWebhook({ url, secret: secret('SIGNING') })] });
  const rows = Array.from({ length: 501 }, (_, n) => ({ sku: String(n), price: 1 }));
  expect(await day(rows)).toBe('');
  await day(rows.with(7, { sku: '7', price: 2 }));
  expect(posts.map(({ body }) => body.changes.length)).toEqual([500, 500, 1, 1]);
  expect(posts[1]!.text).toBe(posts[0]!.text);
  expect(posts[1]!.at - posts[0]!.at).toBeGreaterThan(950);
  expect(posts[3]!.body).toEqual({
    id: expect.any(String),
    spider: 'shop',
    crawl: 'shop-2',
    changes: [
      {
        change: 'changed',
        table: 'order',
        page: 'http://shop.test/',
        sku: '7',
        price: 2,
        changed_fields: { price: { old: 1, new: 2 } },
      },
    ],
  });
  for (const { headers, text, body } of posts) {
    const mac = createHmac('sha256', key).update(`${body.id}.${headers['webhook-timestamp']}.${text}`).digest('base64');
    expect([headers['webhook-id'], headers['webhook-signature']]).toEqual([body.id, `v1,${mac}`]);
  }
});

test('a day with a mistyped address loses no change', async () => {
  const mirror = new Mirror((_, { sku }) => sku);
  const [right, wrong] = [await serveHook((body) => (mirror.take(body), 200)), await serveHook(() => 404)];
  const day = shop({});
  const to = ({ url }: { url: string }) => ({ destinations: [toWebhook({ name: 'prices', url })] });
  await day([{ sku: 'a' }, { sku: 'b' }], Good, to(right));
  for (const sku of ['c', 'd', 'e']) expect(await day([{ sku: 'a' }, { sku }], Good, to(wrong))).toContain('HTTP 404');
  expect(await day([{ sku: 'a' }, { sku: 'e' }], Good, to(right))).toBe('');
  expect(mirror.rows).toEqual(['a', 'e']);
});

test('a long Retry-After is obeyed by later crawls, and a redirect is no success', async () => {
  const busy = await serveHook((_, response) => void response.writeHead(503, { 'retry-after': '3600' }).end());
  const moved = await serveHook((_, response) => void response.writeHead(302, { location: '/' }).end());
  const day = shop({ destinations: [toWebhook({ url: busy.url }), toWebhook({ url: moved.url })] });
  await day([{ sku: 'a' }]);
  expect(await day([{ sku: 'b' }])).toMatch(/Retry-After.*\n.*HTTP 302/);
  expect([busy.posts.length, moved.posts.length]).toEqual([1, 2]);
});

test('alerts tell of a held crawl, once of its recovery, and of changes that pass the test', async () => {
  const [chat, hook] = [await serveHook(), await serveHook()];
  const fell = ({ change, fields }: any) => change === 'added' || fields?.price?.new < fields?.price?.old;
  const day = shop({ alerts: [chat.url, { when: fell }], destinations: [toWebhook({ url: hook.url })] });
  const rows = Array.from({ length: 20 }, (_, n) => ({ sku: n ? String(n) : '<!channel> @here [a](b)\n&', price: 5 }));
  await day(rows);
  await day(rows.slice(0, 2));
  expect(hook.posts).toHaveLength(1);
  await day(rows);
  await day(rows.map(({ sku }, n) => ({ sku, price: n ? 6 : 4 })));
  const texts = chat.posts.map(({ body }) => body.text);
  expect(texts).toEqual([
    expect.stringMatching(/^Crawl shop-2 of shop failed\.[^]*dragline publish shop-2/),
    expect.stringContaining('has recovered'),
    expect.stringMatching(
      /^Crawl shop-4 of shop has 1 change.*\norder, changed: price 5 → 4, .*\n.*dragline changes shop-4$/,
    ),
  ]);
  expect(texts[2]).toContain('&lt;!channel&gt; @\u2060here [a]\u2060(b)\\n&amp;');
});

test("alerts go on after a table's rows have been given up", async () => {
  const hook = await serveHook();
  const ports = tempPorts();
  const day = shop({ alerts: [hook.url, { when: ({ change }) => change === 'changed' }] }, ports);
  await day([{ sku: 'a', price: 1 }]);
  for await (const key of ports.store.list('results/order.current/')) await ports.store.delete([key]);
  expect(await day([{ sku: 'a', price: 2 }])).toBe('');
  expect(await day([{ sku: 'a', price: 3 }])).toBe('');
  expect(hook.posts.at(-1)!.body.text).toContain('price 2 → 3');
});

test('a pipeline and closed() read a secret', async () => {
  setSecret('TOKEN', 'value');
  const seen: string[] = [];
  const day = shop({
    pipelines: [async (item, context) => (seen.push(await context.secret('TOKEN')), item)],
    async closed() {
      seen.push(await this.secret('TOKEN'));
    },
  });
  await day([{ sku: 'a' }]);
  expect(seen).toEqual(['value', 'value']);
});

test("batches are typed, mistakes are refused, and a spider's test delivers nothing", async () => {
  const taken: unknown[] = [];
  const options = {
    name: 'shop',
    startUrls: ['http://shop.test/'],
    items: [Good],
    callbacks: { parse: () => [Good({ sku: 'a' })] },
  };
  const spider = defineSpider({
    ...options,
    destinations: [
      toPostgres({ url: secret('URL') }),
      ({ changes }) => {
        expectTypeOf(changes[0]!.row.price).toEqualTypeOf<number | undefined>();
        taken.push(changes);
      },
    ],
    alerts: [{ when: ({ fields }) => (fields?.price?.new ?? 0) < (fields?.price?.old ?? 0) }],
  });
  expect((await runSpider(spider, { pages: { 'http://shop.test/': '' } })).items).toHaveLength(1);
  expect(taken).toEqual([]);
  expectTypeOf({ destinations: [toFile({ path: 'a.csv' })], alerts: [secret('CHAT')] }).toExtend<Config>();
  expect(() => defineSpider({ ...options, destinations: [() => {}, () => {}] })).toThrow(
    'Two destinations are called "function"',
  );
  expect(() => toPostgres({ url: 'mysql://a:hunter2@db/shop' })).toThrow(
    /^A destination's URL must start with postgres:[^2]*$/,
  );
});
