import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { RequestError, Response } from '../../lib/index.ts';
import { scrape } from '../../lib/run/index.ts';
import { tempFolder } from '../support/folder.ts';
import { type Handler, page, serve } from '../support/site.ts';

const answer =
  (status: number, headers = {}, body = ''): Handler =>
  (_, response) =>
    response.writeHead(status, headers).end(body);
const echo: Handler = ({ headers }, response) => response.end(`${headers.cookie} ${headers.authorization}`);

test("it gives a callback's response, after redirects and retries", async () => {
  let tries = 0;
  const { origin } = await serve({
    '/old': answer(302, { location: '/new' }),
    '/new': (_, response) => response.writeHead(tries++ ? 200 : 500).end(`${page('Lamp')}<p>It is bright.</p>`),
  });
  const response = await scrape(`${origin}/old`, { meta: { id: 1 }, settings: { retryDelay: 0 } });
  expect(response).toBeInstanceOf(Response);
  expect([response.url, response.meta, response.css('title::text').get()]).toEqual([
    `${origin}/new`,
    { id: 1 },
    'Lamp',
  ]);
  expect(response.content().markdown).toContain('It is bright.');
});

test('it rejects with the reason, and follows no redirect to a private host that was not named', async () => {
  const other = await serve(() => page('Private'));
  const { origin } = await serve({
    '/robots.txt': 'User-agent: *\nDisallow: /no',
    '/away': answer(302, { location: other.origin }),
    '/loop': answer(302, { location: '/loop' }),
  });
  const reasons = {
    '/no': 'robots.txt',
    '/gone': 'http 404',
    '/away': 'private address',
    '/loop': 'too many redirects',
  };
  for (const [path, reason] of Object.entries(reasons)) {
    const error = await scrape(origin + path).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RequestError);
    expect(error.reason).toBe(reason);
  }
  expect(other.hits).toEqual([]);
  expect((await scrape(`${origin}/gone`, { handleHttpstatusList: [404] })).status).toBe(404);
  await expect(scrape('lamps')).rejects.toMatchObject({ reason: 'invalid url' });
  await expect(scrape(origin, { header: {} } as object)).rejects.toThrow('no option "header"');
  await expect(scrape(origin, { settings: { httpcacheEnabled: true } })).rejects.toThrow('HTTPCACHE_ENABLED');
});

test("calls share robots.txt and a host's limits, though their other settings differ", async () => {
  let [active, most] = [0, 0];
  const sockets = new Set();
  const slow: Handler = ({ socket }, response) => {
    sockets.add(socket);
    most = Math.max(most, ++active);
    setTimeout(() => (active--, response.end()), 40);
  };
  const { origin, hits } = await serve((target) => (target === '/robots.txt' ? '' : slow));
  const call = (n: number) =>
    scrape(`${origin}/${n}`, { settings: { concurrentRequestsPerDomain: 2, userAgent: `agent${n % 3}` } });
  await Promise.all(Array.from({ length: 12 }, (_, n) => call(n)));
  expect(hits.filter((hit) => hit === '/robots.txt')).toHaveLength(1);
  expect([hits.length, most]).toEqual([13, 2]);
  expect(sockets.size).toBeLessThan(12);
});

test('a host that always asks for a pause fails in the end', async () => {
  const { origin, hits } = await serve({ '/': answer(429, { 'retry-after': '0.001' }) });
  await expect(scrape(origin, { maxRetryTimes: 0 })).rejects.toMatchObject({ reason: 'http 429' });
  expect(hits).toHaveLength(12);
});

test('cookies and passwords stay with their call, unless it names a jar', async () => {
  const { origin } = await serve({ '/in': answer(302, { 'set-cookie': 'id=1', location: '/me' }), '/me': echo });
  const response = await scrape(`${origin.replace('//', '//ann:pw@')}/in`);
  expect(response.text).toMatch(/^id=1 Basic /);
  expect(JSON.stringify(response.request)).not.toMatch(/id=1|pw/);
  await scrape(`${origin}/in`);
  await scrape(`${origin}/in`, { cookiejar: 'ann' });
  expect((await scrape(`${origin}/me`)).text).toBe('undefined undefined');
  expect((await scrape(`${origin}/me`, { cookiejar: 'ann' })).text).toBe('id=1 undefined');
});

test('a program that scrapes ends by itself, leaves no file and loads no database', async () => {
  const { origin } = await serve(() => page('Lamp'));
  const folder = tempFolder({});
  const script = `import { scrape } from 'dragline/run'; import { createRequire } from 'node:module';
    process.chdir(process.env.TMPDIR);
    console.log((await scrape('${origin}')).css('title::text').get());
    console.log(Object.keys(createRequire(process.execPath).cache).some((file) => file.includes('lmdb')));`;
  const env = { ...process.env, TMPDIR: folder };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], { env });
  expect(stdout).toBe('Lamp\nfalse\n');
  expect(readdirSync(folder)).toEqual([]);
});
