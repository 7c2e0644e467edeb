import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { defineItem, defineSpider, Response, type Spider, secret, z } from 'dragline';
import { expect, onTestFinished, test, vi } from 'vitest';
import { buildIndex } from '../../../lib/download/archive/build-index.ts';
import { Recorder } from '../../../lib/download/archive/recorder.ts';
import { gatherSeeds, writeReplaySeeds } from '../../../lib/download/archive/seeds.ts';
import { site } from '../../../lib/spider/generic/site.ts';
import { readCrawl } from '../../../lib/state/crawls.ts';
import { deleteCrawl } from '../../../lib/state/retention.ts';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';
import { pdf } from '../files/samples.ts';
import { answer, client, echo, sharedPorts } from '../http/client.ts';

type Crawled = Awaited<ReturnType<typeof crawl>>;

const Seen = defineItem('seen', { url: z.string(), text: z.string() });
const settings = { archive: true, retryDelay: 0 };

async function reparse({ id, ports }: Crawled, spider: Spider, more = {}) {
  await buildIndex(ports.store, ports, [(await readCrawl(ports.ledger, id))!]);
  await writeReplaySeeds(ports.store, id, await gatherSeeds(ports.store, [id]));
  return crawl(spider, { settings: { replay: id, ...more } }, ports);
}

async function rowsOf({ rows }: Crawled, table: string, ...columns: string[]) {
  return (await rows(table)).map((row) => JSON.stringify(columns.map((column) => row[column]))).sort();
}

function archiveText({ id, ports }: Crawled) {
  const files = readdirSync(join(ports.folder, 'archive', id), { recursive: true, withFileTypes: true });
  const contents = files.filter((file) => file.isFile()).map((file) => readFileSync(join(file.parentPath, file.name)));
  return contents.map((bytes) => (bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString('latin1')).join('\n');
}

/** A site with each kind of exchange, and a spider that writes down all that it is given. */
async function variedSite() {
  const large = randomBytes(400_000);
  let [count, failures] = [0, 0];
  const site = await serve({
    '/robots.txt': answer(200, {}, 'User-agent: *\nDisallow: /private'),
    '/': page('Home', '/moved', '/zipped', '/flaky', '/gone', '/private', '/gate', '/large'),
    '/moved': answer(301, { location: '/target' }),
    '/target': page('Target'),
    '/zipped': answer(200, { 'content-encoding': 'gzip', 'x-name': 'caf\xe9' }, gzipSync(page('Zipped'))),
    '/flaky': (...args) => answer(failures++ === 0 ? 500 : 200, {}, 'at last')(...args),
    '/gate': (request, response) =>
      (request.headers.cookie ? answer(200, {}, 'in') : answer(302, { location: '/gate', 'set-cookie': 'a=1' }))(
        request,
        response,
      ),
    '/large': answer(200, {}, large),
    '/counter': (_request, response) => response.end(String(count++)),
    '/post': async (request, response) => response.end(Buffer.concat(await request.toArray())),
    '/a.pdf': answer(200, {}, pdf()),
    '/extra': page('Extra'),
  });
  const spider = (extra: string[] = [], path?: string) =>
    defineSpider({
      name: 'varied',
      items: [Seen],
      settings: { concurrentRequestsPerDomain: 1 },
      callbacks: {
        *parse(response) {
          const { url, status, body, meta } = response;
          const { 'set-cookie': _, ...headers } = response.headers;
          const digest = createHash('sha1').update(body).digest('hex');
          yield Seen({ url, text: JSON.stringify([status, headers, digest, meta]) });
          if (response.depth > 0) return;
          yield* response.followAll([...response.css('a::attr(href)').getAll(), ...extra], 'parse');
          for (const n of [1, 2]) {
            yield response.follow('/counter', 'parse', { dontFilter: true, meta: { n } });
            yield response.follow('/post', 'parse', { json: { n } });
          }
          yield response.download('/a.pdf', { callback: 'stored', path });
        },
        stored: ({ file }) => [Seen({ url: file.url, text: file.sha256 })],
      },
    });
  return { ...site, spider, large };
}

test("every exchange is kept, and a row's range is its page", async () => {
  const { origin, hits, spider, large } = await variedSite();
  const first = await crawl(spider(), { url: origin, settings });
  const kept = Array.from(
    archiveText(first).matchAll(/^WARC-Type: response[^]*?^WARC-Target-URI: (\S+)/gm),
    ([, url]) => url,
  );
  expect(kept.map((url) => url!.slice(origin.length)).sort()).toEqual(hits.toSorted());
  const row = (await first.rows('requests')).find(({ url }) => url.endsWith('/large'));
  const range = { offset: row.warc_record_offset, length: row.warc_record_length };
  expect(gunzipSync((await first.ports.store.get(row.warc_filename, range))!).includes(large)).toBe(true);
});

test('a reparse gives the same rows and times with no network, after the working state has gone', async () => {
  const { origin, hits, spider } = await variedSite();
  const first = await crawl(spider(), {
    url: origin,
    meta: { seeded: true },
    settings: { ...settings, remember: 'skip' },
  });
  await deleteCrawl(first.ports, first.id);
  hits.length = 0;
  const again = await reparse(first, spider(), { downloadDelay: 60 });
  expect(hits).toEqual([]);
  expect(await rowsOf(first, 'seen', 'url')).toHaveLength(11);
  for (const [table, ...columns] of [
    ['seen', 'url', 'text', 'fetched_at'],
    ['requests', 'url', 'status', 'outcome', 'fetched_at', 'warc_filename', 'warc_record_offset'],
    ['dragline_files', 'url', 'path', 'sha256', 'fetched_at'],
  ])
    expect(await rowsOf(again, table!, ...columns)).toEqual(await rowsOf(first, table!, ...columns));
});

test('what the archive lacks is skipped, or downloaded if asked; a file may be given a new path', async () => {
  const { origin, hits, spider } = await variedSite();
  const first = await crawl(spider(), { url: origin, settings });
  hits.length = 0;
  const skipped = await reparse(first, spider(['/extra'], 'new.pdf'));
  expect([hits, skipped.stats['skipped/not in archive']]).toEqual([[], 1]);
  expect(readFileSync(join(first.ports.folder, 'files/new.pdf'))).toEqual(pdf());
  await reparse(first, spider(['/extra']), { replayDownloadMissing: true });
  expect(hits).toEqual(['/robots.txt', '/extra']);
  rmSync(join(first.ports.folder, 'archive', first.id, 'warc'), { recursive: true });
  expect(await (await reparse(first, spider())).rows('requests')).toMatchObject([
    { reason: 'not in archive', error: expect.stringContaining('has expired or was deleted') },
  ]);
});

test("today's middleware runs again, and gets the answer to each of its requests", async () => {
  const { origin } = await serve({ '/token': 'T', '/?token=T': 'page' });
  const spider = (suffix: string) =>
    defineSpider({
      name: 'two',
      items: [Seen],
      startUrls: [`${origin}/`],
      middleware: [
        async (request, next) => {
          const { text } = (await next({ url: `${origin}/token` })) as any;
          const result: any = await next({ ...request, url: `${request.url}?token=${text}` });
          return result.replace({ body: `${text} ${result.text}${suffix}` });
        },
      ],
      callbacks: { parse: ({ url, text }) => [Seen({ url, text })] },
    });
  const first = await crawl(spider(''), { settings });
  expect(await (await reparse(first, spider('!'))).rows('seen')).toMatchObject([{ text: 'T page!' }]);
});

test("none of a logged-in crawl's secrets is in its archive, wherever the site shows them", async () => {
  const values = {
    user: 'ada@example.com',
    password: 'p&ss w"rd<1>',
    apiKey: 'key-0123456789',
    basic: Buffer.from('robot:plain-password').toString('base64'),
    session: 's%3Asession-value',
    decoded: 's:session-value',
    own: 'own-cookie-1234',
    granted: 'token-in-the-answer',
    bearer: 'bearer-in-the-clear',
    typed: 'typed-password',
    nested: 'nested-password',
  };
  for (const name of ['user', 'password', 'apiKey'] as const) vi.stubEnv(name, values[name]);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { origin } = await serve((target) => (request, response) => {
    if (target === '/login')
      return answer(
        200,
        { 'set-cookie': [`sid=${values.session}; HttpOnly`, 'lang=english'] },
        values.granted,
      )(request, response);
    if (!request.headers.cookie?.includes('sid=')) return answer(401)(request, response);
    if (target !== '/') return echo(request, response);
    return response.end(`Hello ${values.user}, in english. ${values.password} ${values.decoded}`);
  });
  const spider = defineSpider({
    name: 'member',
    items: [Seen],
    startUrls: [`${origin}/`],
    settings: { robotstxtObey: false },
    login: {
      isLoggedOut: ({ status }) => status === 401,
      logIn: (fetch) => fetch(`${origin}/login`, { form: { user: secret('user'), password: secret('password') } }),
    },
    callbacks: {
      *parse(response) {
        yield Seen({ url: response.url, text: response.text });
        yield response.follow('/key', 'parse', { headers: { 'X-Key': secret('apiKey') } });
        yield response.follow('/query', 'parse', { method: 'GET', form: { key: secret('apiKey') } });
        yield response.follow('/basic', 'parse', { auth: { username: 'robot', password: 'plain-password' } });
        yield response.follow('/bearer', 'parse', { headers: { Authorization: `Bearer ${values.bearer}` } });
        yield response.follow('/nested', 'parse', { json: { users: [{ password: values.nested }] } });
        yield response.follow('/own', 'parse', { cookies: { own: values.own }, form: { password: values.typed } });
      },
    },
  });
  const first = await crawl(spider, { settings });
  expect(JSON.stringify(await first.rows('seen'))).toContain(values.session);
  const text = archiveText(first);
  for (const value of Object.values(values))
    for (const spelling of [value, encodeURIComponent(value), new URLSearchParams({ a: value }).toString().slice(2)])
      expect(text).not.toContain(spelling);
  expect(text).toContain('set-cookie: sid=REDACTED; HttpOnly');
  expect(text).toContain('Hello [secret user], in english.');
  vi.unstubAllEnvs();
  expect(await rowsOf(await reparse(first, spider), 'seen', 'url')).toEqual(await rowsOf(first, 'seen', 'url'));
});

test('a secret that one worker sent is taken out of the pages that another gets', async () => {
  const ports = {
    ...sharedPorts(),
    clock: { now: Date.now, random: Math.random },
    secret: async () => 'ada@example.com',
  };
  const worker = () => new Recorder({ ports, context: { crawlId: 'c' } } as never);
  await worker().noteSecrets(['user']);
  const other = worker();
  await other.catchUp();
  const request = { url: 'http://a.test/' };
  const response = new Response(request, { body: 'Hello ada@example.com' });
  const { members } = other.encode([{ request, response, at: 0 }]);
  expect(gunzipSync(members[1]!).toString()).toContain('Hello [secret user]');
});

test('a reparse follows links, forms and redirects that held a cookie, and ordinary words stay in pages', async () => {
  const [session, csrf] = ['A1B2C3D4E5F60718', 'c5rf+t0ken/value'];
  const cookies = [`JSESSIONID=${session}`, `csrftoken=${csrf}`, 'sidebar=collapsed', 'author=Machado'];
  const form = `<form method=post action=/search><input name=csrf value="${csrf}"><input name=secretaria value=Fazenda>`;
  const { origin } = await serve({
    '/': answer(
      200,
      { 'set-cookie': cookies, 'x-next-page-token': 'page-000000002' },
      page('collapsed Machado', `/a;jsessionid=${session}`, `/moved?s=${session}`) + form,
    ),
    [`/a;jsessionid=${session}`]: page('A'),
    [`/moved?s=${session}`]: answer(302, { location: `/b?s=${session}` }),
    [`/b?s=${session}`]: page('B'),
    '/page-000000002': page('Second'),
    '/search': page('Fazenda'),
  });
  const spider = defineSpider({
    name: 'java',
    items: [Seen],
    startUrls: [`${origin}/`],
    callbacks: {
      *parse(response) {
        yield Seen({ url: response.url, text: response.css('title::text').get('') });
        if (response.depth > 0) return;
        yield* response.followAll(response.css('a'), 'parse');
        yield response.follow(response.headers['x-next-page-token']!, 'parse');
        yield response.submitForm('parse', { form: { password: 'typed-password' } });
      },
    },
  });
  const first = await crawl(spider, { settings });
  expect(await rowsOf(first, 'seen', 'text')).toHaveLength(5);
  expect(archiveText(first)).not.toMatch(/A1B2C3|t0ken|typed-password/);
  const again = await reparse(first, spider);
  expect(await rowsOf(again, 'seen', 'text', 'fetched_at')).toEqual(await rowsOf(first, 'seen', 'text', 'fetched_at'));
});

test('a file that was known by its headers is reparsed, and a stored file can be read as a page', async () => {
  const { origin } = await serve({
    '/': page('Home', '/get?id=3'),
    '/get?id=3': answer(200, { 'content-type': 'application/pdf' }, pdf()),
  });
  const first = await crawl(origin, { args: { download: 'pdf' }, settings });
  const again = await reparse(first, site, { downloadMaxsize: 10 });
  expect(await again.rows('dragline_files')).toMatchObject([{ url: `${origin}/get?id=3` }]);
  const reader = defineSpider({
    name: 'reader',
    items: [Seen],
    callbacks: {
      parse: (response) => response.followAll(response.css('a'), 'read'),
      read: ({ url, text }) => [Seen({ url, text })],
    },
  });
  expect(await (await reparse(first, reader)).rows('seen')).toMatchObject([{ text: String(pdf()) }]);
  writeFileSync(join(first.ports.folder, (await first.rows('dragline_files'))[0].path), pdf('next'));
  expect((await reparse(first, reader)).stats['skipped/not in archive']).toBe(1);
});

test('the HTTP cache keeps WARC records, and feeds the archive', async () => {
  const { origin, hits } = await serve({ '/': page('New') });
  const ports = sharedPorts();
  const { get } = client({ settings: { httpcacheEnabled: true }, ports });
  await get(origin);
  const [[, entry]] = [...ports.store.files] as [[string, Uint8Array]];
  expect(gunzipSync(entry).toString()).toMatch(/^WARC\/1\.1\r\nWARC-Type: response/);
  expect((await get(origin)).text).toContain('New');
  expect(hits).toHaveLength(1);

  const cached = await crawl(origin, { settings: { httpcacheEnabled: true } });
  const archived = await crawl(origin, { settings: { httpcacheEnabled: true, archive: true } }, cached.ports);
  expect([archived.stats['httpcache/hit'], archiveText(archived).includes('<title>New')]).toEqual([2, true]);
});
