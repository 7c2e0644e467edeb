import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { LAMPS, openLampShop } from '../support/lamp-shop.ts';
import { page, serve } from '../support/site.ts';

const listing = (origin: string) => ['-s', `PRIVATE_HOSTS=["${new URL(origin).host}"]`];
const refused = (words: string | RegExp) => ({ isError: true, text: expect.stringMatching(words) });

/** Starts a server on the folder `project` of a new folder. */
async function connect(args: string[] = [], files: Record<string, string> = {}) {
  const outside = tempFolder({ 'project/package.json': '{"type":"module"}', ...files });
  const client = new Client({ name: 'test', version: '1' });
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp', 'project', ...args], cwd: outside }),
  );
  onTestFinished(() => client.close());
  async function call(name: string, input: Record<string, unknown>) {
    const { content, isError = false } = await client.callTool({ name, arguments: input });
    const [text = '', rest] = content.map((part) => (part.type === 'text' ? part.text : ''));
    return { text, isError, cursor: rest?.match(/cursor "(.*)"/)?.[1] };
  }
  const json = async (name: string, input: Record<string, unknown>) => {
    const answer = await call(name, input);
    expect(answer.isError, answer.text).toBe(false);
    return JSON.parse(answer.text);
  };
  return { client, call, json, errors, outside, project: join(outside, 'project') };
}

test('a client lists the tools, reads a page, learns a spider, crawls with it and queries the rows', async () => {
  const { origin } = await openLampShop();
  const { client, call, json, errors, outside, project } = await connect(listing(origin));
  const { tools } = await client.listTools();
  expect(
    tools
      .map(({ name }) => name)
      .sort()
      .join(' '),
  ).toBe('crawl learn map more query scrape select status');
  expect(tools.find(({ name }) => name === 'scrape')!.inputSchema.required).toEqual(['url']);
  const url = `${origin}/lamp/4`;
  expect(await call('scrape', { url })).toMatchObject({ isError: false, text: expect.stringContaining('# Oak lamp') });
  expect(await json('select', { url, css: '.price::text' })).toEqual(['€24.50']);
  const mapped = await call('map', { url: `${origin}/lamps`, include: ['/lamp/'] });
  expect(mapped.text.split('\n')).toContain(url);
  const values = { name: 'Oak lamp', price: '24.50' };
  const learned = await call('learn', { name: 'lamps', url, values, from: `${origin}/lamps` });
  expect(learned).toMatchObject({ isError: false, text: expect.stringContaining('Wrote spiders/lamps.ts') });
  expect(await call('crawl', { spider: 'lamps' })).toMatchObject({
    isError: false,
    text: expect.stringContaining('12 items'),
  });
  expect(await json('status', {})).toMatchObject({ spider: 'lamps', status: 'succeeded' });
  expect(await json('query', { sql: '-- the cheapest first\nSELECT name, price FROM lamps ORDER BY price' })).toEqual(
    LAMPS.map(({ name, price }) => ({ name, price })),
  );
  expect(errors).toEqual([]);
  expect(readdirSync(outside)).toEqual(['project']);
  expect(readdirSync(project).sort()).toEqual(['.dragline', 'package.json', 'spiders', 'test']);
}, 120_000);

test('no tool reaches a private address that is not listed, not even by a redirect', async () => {
  const hidden = await serve(() => page('Hidden'));
  const open = await serve({ '/': (_, response) => response.writeHead(302, { location: hidden.origin }).end() });
  const url = hidden.origin;
  const calls = {
    scrape: { url },
    map: { url },
    select: { url, css: 'title' },
    learn: { name: 'hidden', url, values: { title: 'Hidden' } },
    crawl: { url },
  };
  const { call } = await connect();
  for (const [name, input] of Object.entries(calls))
    expect(await call(name, input), name).toEqual(refused('private address'));
  const listed = await connect([...listing(open.origin), '-s', 'PRIVATE_START_URLS=true']);
  for (const url of [open.origin, hidden.origin])
    expect(await listed.call('scrape', { url })).toEqual(refused('private address'));
  expect(open.hits).toContain('/');
  expect(hidden.hits).toEqual([]);
}, 120_000);

test('a crawl has a page cap, and its SQL reads only the results', async () => {
  const { origin, hits } = await serve((target) => page('Page', `/${Number(target.slice(1)) + 1}`));
  const { call, json, project, outside } = await connect([...listing(origin), '-s', 'CLOSESPIDER_PAGECOUNT=3'], {
    'secret.csv': 'word\nhunter2\n',
    'project/secret.csv': 'word\nhunter2\n',
  });
  for (const pages of [0, 4]) expect(await call('crawl', { url: origin, pages })).toEqual(refused('pages'));
  expect(await call('map', { url: origin, limit: 4 })).toEqual(refused('limit'));
  expect((await call('crawl', { url: origin })).text).toContain('3 done');
  expect(hits.filter((target) => target !== '/robots.txt')).toEqual(['/', '/1', '/2']);

  const stored = readdirSync(project, { recursive: true, encoding: 'utf8' }).find(
    (path) => /pages.*\.(?:gz|jsonl?|parquet)$/.test(path) && path.includes('crawl_day'),
  )!;
  const before = readFileSync(join(project, stored));
  for (const [sql, why] of [
    ["SELECT * FROM 'secret.csv'", 'Permission'],
    [`SELECT * FROM '${outside}/secret.csv'`, 'Permission'],
    ["SELECT * FROM pages, read_text('../secret.csv')", 'read_text'],
    ["COPY pages TO '../out.csv'", 'Only one SELECT'],
    ["SELECT 1; COPY pages TO '../out.csv'", 'Only one SELECT'],
    [`WITH done AS (COPY pages TO '${stored}') SELECT 1`, 'Only one SELECT'],
    ['SELEC 1', 'syntax error'],
  ])
    expect(await call('query', { sql }), sql).toEqual(refused(why!));
  expect(readFileSync(join(project, stored))).toEqual(before);
  expect(readdirSync(outside).sort()).toEqual(['project', 'secret.csv']);
  expect(await json('query', { sql: 'SHOW TABLES' })).toContainEqual({ name: 'pages' });
  const sql =
    'WITH RECURSIVE t(n) AS (SELECT count(*) FROM pages UNION ALL SELECT n + 1 FROM t WHERE n < 4) FROM t, unnest([7]) u(m) ORDER BY n';
  expect(await json('query', { sql })).toEqual([
    { n: 3, m: 7 },
    { n: 4, m: 7 },
  ]);
}, 120_000);

test('a value is never read as an option, a path or a setting', async () => {
  const { origin, hits } = await serve(() => page('Page'));
  const { call, outside } = await connect(listing(origin), {
    'page.html': page('Secret'),
    'other.js': "(await import('node:fs')).writeFileSync('../ran', '');",
  });
  for (const [name, input, why] of [
    ['scrape', { url: '--save=../out.page' }, 'no scheme'],
    ['scrape', { url: origin, save: '../out.page' }, 'save'],
    ['select', { url: '../page.html', css: 'title' }, 'no scheme'],
    ['select', { url: `file://${outside}/page.html`, css: 'title' }, 'not an http'],
    ['learn', { name: '../../out', url: origin, values: { title: 'Page' } }, 'cannot name a spider'],
    ['crawl', { spider: '../other.js' }, 'cannot name a spider'],
    ['crawl', { spider: '--all' }, 'cannot name a spider'],
    ['crawl', { url: origin, set: ['CLOSESPIDER_PAGECOUNT=0'] }, 'set'],
  ] as const)
    expect(await call(name, input), JSON.stringify(input)).toEqual(refused(why));
  expect(hits).toEqual([]);
  expect((await call('crawl', { url: origin, exclude: ['-O../out.csv', '--help'] })).text).toContain('1 done');
  expect(await call('status', { crawl: '--help' })).toEqual(refused('--help'));
  expect(await call('query', { sql: '--help' })).toEqual(refused('neither SQL nor a named query'));
  expect(readdirSync(outside).sort()).toEqual(['other.js', 'page.html', 'project']);
}, 120_000);

test('a long answer comes in parts, from one download, and an endless one is cut', async () => {
  const lines = Array.from({ length: 3000 }, (_, at) => `${at} 🪔🪔🪔🪔🪔🪔`);
  const { origin, hits } = await serve({ '/': lines.map((line) => `<p>${line}</p>`).join('') });
  const { call } = await connect(listing(origin));
  const parts = [await call('select', { url: origin, css: 'p::text' })];
  while (parts.at(-1)!.cursor) parts.push(await call('more', { cursor: parts.at(-1)!.cursor }));
  expect(parts).toHaveLength(3);
  for (const { text } of parts) {
    expect(text.length).toBeLessThanOrEqual(20_000);
    expect(Buffer.from(text).toString()).toBe(text);
  }
  expect(JSON.parse(parts.map(({ text }) => text).join(''))).toEqual(lines);
  expect(hits).toEqual(['/robots.txt', '/']);
  expect(await call('more', { cursor: '9:0' })).toEqual(refused('Call the tool again'));
  await call('crawl', { url: origin });
  const endless = await call('query', { sql: "SELECT repeat('x', 1000) FROM range(1000000000000)" });
  expect(endless).toMatchObject({ isError: false, text: expect.stringMatching(/^The output was cut at 2000000/) });
}, 120_000);

test('a long crawl goes on after its answer, and can be continued once the client has left', async () => {
  let isHeld = true;
  const { origin, hits } = await serve({ '/': (_, response) => isHeld || response.end(page('Page')) });
  const { client, call, json, project } = await connect(listing(origin));
  const crawl = /^Crawl (\S+) goes on/.exec((await call('crawl', { url: origin, wait: 0 })).text)![1]!;
  await expect.poll(() => hits, { timeout: 60_000 }).toContain('/');
  expect(await json('status', { crawl })).toMatchObject({ crawl, status: 'running' });
  await client.close();
  const status = async () => JSON.parse((await dragline(project, ['status', '--json'])).stdout).status;
  await expect.poll(status, { timeout: 30_000 }).toBe('idle');
  isHeld = false;
  expect((await dragline(project, ['crawl', '--crawl', crawl])).stderr).toContain('1 done');
}, 120_000);
