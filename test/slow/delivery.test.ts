import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Mirror, serveHook } from '../delivery/mirror.ts';
import { PASSWORD, startPostgres } from '../delivery/postgres.ts';
import { seededRandom } from '../simulation/clock.ts';
import { dragline, startDragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/site.ts';

let server: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => void (server = await startPostgres()));
afterAll(() => server.remove());

const linesOf = (text: string): any[] => text.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));

test('a table and a mirror equal the current rows through ten days of bad crawls, outages and kills', async () => {
  const random = seededRandom(27);
  let goods = Array.from({ length: 1200 }, (_, n) => ({ sku: `s${n}`, price: n }));
  let served = goods;
  const site = await serve(() => JSON.stringify(served));
  const folder = tempFolder({
    'spiders/shop.ts': `import { defineItem, defineSpider, z } from 'dragline';
      const Good = defineItem('goods', { sku: z.string(), price: z.int() }, { key: 'sku' });
      export default defineSpider({ name: 'shop', startUrls: ['${site.origin}/'], items: [Good], settings: { robotstxtObey: false },
        callbacks: { parse: (response) => JSON.parse(response.text).map(Good) } });`,
  });
  const describe = (_: string, { sku, price }: any) => `${sku} ${price}`;
  const mirror = new Mirror(describe);
  let onPost: (() => void) | undefined;
  const hook = await serveHook((body) => (mirror.take(body), onPost ? onPost() : 200));
  const { url, sql } = await server.database();
  const to = ['--to', url, '--to', hook.url];
  const table = async () => (await sql('SELECT * FROM goods')).map((row) => describe('', row)).sort();
  const current = async () =>
    (
      JSON.parse(
        (await dragline(folder, ['query', 'SELECT sku, price FROM goods_current', '--format', 'json'])).stdout,
      ) as unknown[]
    )
      .map((row) => describe('', row))
      .sort();

  for (const [day, kind] of [
    'killed posting',
    'good',
    'bad',
    'down',
    'down',
    'good',
    'killed merging',
    'accepted',
    'crashed merging',
    'good',
  ].entries()) {
    const before = goods.map((row) => describe('', row)).sort();
    if (kind !== 'bad') {
      goods = goods.filter(() => random() > (kind === 'accepted' ? 0.5 : 0.05));
      goods = goods.map((good) => (random() < 0.5 ? { ...good, price: good.price ^ 1 } : good));
      goods.push(...Array.from({ length: 50 }, (_, n) => ({ sku: `d${day}-${n}`, price: n })));
    }
    served = kind === 'bad' ? goods.slice(0, 9) : goods;
    if (kind === 'down') await server.stop();
    const blocker = new pg.Client(url).on('error', () => {});
    if (kind.endsWith('merging')) await blocker.connect().then(() => blocker.query('BEGIN; LOCK goods IN SHARE MODE'));
    const posts = hook.posts.length;
    const { child, ended } = startDragline(folder, ['crawl', 'shop', '--crawl', `day${day}`, ...to]);
    onPost = kind === 'killed posting' ? () => void child.kill('SIGKILL') : undefined;
    if (kind.endsWith('merging')) {
      while ((await sql('SELECT FROM pg_locks WHERE NOT granted')).length === 0) await sleep(50);
      await (kind === 'killed merging' ? child.kill('SIGKILL') : server.stop().then(server.start));
    }
    const { code, stderr } = await ended;
    onPost = undefined;
    if (kind.endsWith('merging')) await blocker.end();
    expect([kind, code]).toEqual([kind, kind === 'good' ? 0 : kind.startsWith('killed') ? null : 1]);
    expect(stderr).not.toContain(PASSWORD);
    if (kind === 'bad') expect(hook.posts).toHaveLength(posts);
    if (kind.endsWith('merging')) expect(await table()).toEqual(before);
    if (kind === 'down') {
      expect(stderr).toMatch(/Delivery to postgres:\/\/127.0.0.1:\d+\/test\d+ failed: connect ECONNREFUSED/);
      expect(stderr.match(/ECONNREFUSED/g)).toHaveLength(1);
      expect(mirror.rows).toEqual(await current());
      const { destinations } = JSON.parse((await dragline(folder, ['status', '--json'])).stdout);
      expect(destinations.map(({ behind }: any) => behind)).toEqual([0, day - 2]);
      await server.start();
      continue;
    }
    // `publish` lacks the database's password, and reaches only the webhook.
    if (kind === 'accepted')
      expect((await dragline(folder, ['publish', `day${day}`])).stderr).toContain('published, but not delivered');
    if (!['good', 'bad'].includes(kind))
      expect(await dragline(folder, ['deliver', 'shop', ...to])).toMatchObject({ code: 0 });
    const rows = await current();
    expect(rows).toEqual(goods.map((row) => describe('', row)).sort());
    expect(await table()).toEqual(rows);
    expect(mirror.rows).toEqual(rows);
    if (day === 1) {
      const written = await sql(`SELECT FROM goods WHERE xmin = (SELECT xmin FROM goods WHERE sku = 'd1-0')`);
      expect(written).toHaveLength(rows.filter((row) => !before.includes(row)).length);
    }
  }
  expect(readFileSync(join(folder, '.dragline/state.mdb')).includes(PASSWORD)).toBe(false);
  expect(await dragline(folder, ['deliver', '--forget', hook.url])).toMatchObject({ code: 0 });
  expect((await dragline(folder, ['status'])).stdout.match(/^Destination.*/gm)).toEqual([
    expect.stringMatching(/postgres:.* is up to date/),
  ]);
});

test('--to adds nothing for the address that a secret holds, and a failed destination is not called up to date', async () => {
  const { origin } = await serve({ '/': 'Lamp' });
  const { url, sql } = await server.database();
  const hook = await serveHook();
  const folder = tempFolder({
    'spiders/shop.ts': `import { defineItem, defineSpider, secret, toPostgres, toWebhook, z } from 'dragline';
      const Good = defineItem('goods', { name: z.string() });
      export default defineSpider({ name: 'shop', startUrls: ['${origin}/'], items: [Good],
        destinations: [toPostgres({ url: secret('DB') }), toWebhook({ url: secret('HOOK') })],
        callbacks: { parse: (response) => [Good({ name: response.text })] } });`,
  });
  const env = { DB: url, HOOK: hook.url };
  const { code, stderr } = await dragline(folder, ['crawl', 'shop', '--to', url, '--to', hook.url], { env });
  expect([code, stderr.match(/Delivered to .*/g)?.sort()], stderr).toEqual([
    0,
    ['Delivered to secret:DB.', 'Delivered to secret:HOOK.'],
  ]);
  expect([await sql('SELECT name FROM goods'), hook.posts.length]).toEqual([[{ name: 'Lamp' }], 1]);
  expect((await dragline(folder, ['deliver'], { env: { HOOK: hook.url } })).stderr).toMatch(
    /^secret:HOOK is up to date\.\nDelivery to secret:DB failed/,
  );
});

test("the manual's recipe keeps a pgvector table true, and embeds only what changed", async () => {
  const section = (name: string, note = '') =>
    `<h2 id=${name}>${name}</h2><p>${`All about ${name}, at some length. `.repeat(15)}${note}`;
  const page = (title: string, body: string) =>
    `<!doctype html><title>${title}</title><nav><a href=/a>A</a><a href=/b>B</a></nav><main><h1>${title}</h1>${body}</main>`;
  const pages: Record<string, string> = {
    '/': page('Home', section('welcome')),
    '/a': page('A', section('one') + section('two') + section('three')),
    '/b': page('B', section('four')),
  };
  const { origin } = await serve(pages);
  const { url, sql } = await server.database();
  const [, create, config] = /```sql\n(CREATE EXTENSION.*?)```.*?```ts\n(\/\/ dragline.config.ts.*?)```/s.exec(
    readFileSync('docs/recipes.md', 'utf8'),
  )!;
  await sql(create!);
  const folder = tempFolder({
    'dragline.config.ts': config!,
    'embed.ts': `import { appendFileSync } from 'node:fs';
      export async function embed(text: string) {
        appendFileSync('embedded.jsonl', JSON.stringify(text) + '\\n');
        return [text.length, 1];
      }`,
  });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  const embedded = () =>
    linesOf(existsSync(join(folder, 'embedded.jsonl')) ? readFileSync(join(folder, 'embedded.jsonl'), 'utf8') : '');
  let summary = '';
  const crawl = async () => {
    const { length } = embedded();
    const args = ['crawl', origin, '--content', '-s', 'REMEMBER=revalidate'];
    const { code, stderr } = await dragline(folder, args, { env: { DATABASE_URL: url } });
    expect(code, stderr).toBe(0);
    summary = stderr;
    const chunks = linesOf((await dragline(folder, ['export', '--current', '--chunks'])).stdout);
    expect(await sql('SELECT id, url, title, headings, markdown FROM chunks ORDER BY id')).toEqual(
      chunks.sort((a, b) => (a.id < b.id ? -1 : 1)),
    );
    return embedded().slice(length);
  };
  expect(await crawl()).toHaveLength(5);
  expect(summary).toMatch(/Delivered to index\.[^]* 3 items/);
  expect(await crawl()).toEqual([]);
  expect(summary).toMatch(/Items unchanged +3 /);
  expect((await dragline(folder, ['export', '--chunks'])).stderr).toMatch(/no page had changed.*add --current/);
  pages['/a'] = page('A', section('one') + section('two', 'Edited.') + section('three'));
  delete pages['/b'];
  pages['/'] = pages['/']!.replace('<title>Home', '<title>Start');
  expect(await crawl()).toEqual([expect.stringMatching(/All about two[^]*Edited/)]);
  expect(summary).toMatch(/2 changed, 2 removed\. Changes by table: (?=.*2 in documents)(?=.*2 in pages)/);
  expect(await sql(`SELECT count(embedding <-> '[0,0]')::int FROM chunks`)).toEqual([{ count: 4 }]);
  const changes = linesOf((await dragline(folder, ['changes', '--chunks'])).stdout).filter(
    ({ change }) => change !== 'changed',
  );
  expect(changes.map(({ change, headings }) => `${change} ${headings.at(-1)}`).sort()).toEqual([
    'added two',
    'removed four',
    'removed two',
  ]);
});

test.each([1, 2])('a folder of format %i is migrated, and delivers its current rows', async (format) => {
  const folder = tempFolder();
  cpSync(`test/fixtures/format-${format}/days`, folder, { recursive: true });
  expect(await dragline(folder, ['deliver', '--to', 'rows.jsonl'])).toMatchObject({ code: 0 });
  const rows = linesOf(readFileSync(join(folder, 'rows.jsonl'), 'utf8'));
  expect(rows).toHaveLength(45);
  expect(rows).toEqual(linesOf((await dragline(folder, ['export', '--current'])).stdout));
});
