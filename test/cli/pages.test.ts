import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadPage } from '../../lib/testing/saved-page.ts';
import { type Handler, page, serve } from '../support/site.ts';
import { enterFolder, run, runWithInput, spiderSource } from './run.ts';

const redirectTo =
  (location: string): Handler =>
  (_, response) =>
    response.writeHead(302, { location }).end();

test('fetch follows redirects, prints the very bytes, and leaves nothing behind', async () => {
  const bytes = Buffer.from([0, 255, 27, 13, 10]);
  const { origin } = await serve({ '/': redirectTo('/file'), '/file': (_, response) => response.end(bytes) });
  const folder = enterFolder();
  expect(await run('fetch', `${origin}/`)).toMatchObject({ code: 0, bytes });
  expect((await run('fetch', `${origin}/`, '--headers')).stdout).toMatch(`200 ${origin}/file\n`);
  expect(readdirSync(folder)).toEqual([]);
});

test('fetch gives a body of any type and length, though a crawl of the site would leave it', async () => {
  const body = `# Notes\n\n${'word '.repeat(20_000)}`;
  const { origin } = await serve(
    () => (_, response) => response.writeHead(200, { 'content-type': 'text/markdown' }).end(body),
  );
  enterFolder();
  expect(await run('fetch', `${origin}/notes`)).toMatchObject({ code: 0, stdout: body });
  expect((await run('fetch', `${origin}/notes`, '--markdown')).stdout).toContain('# Notes');
});

test("fetch uses the spider's middleware, and saves a page that loadPage reads", async () => {
  const { origin } = await serve({ '/': (request, response) => response.end(request.headers['x-who']) });
  const middleware = `middleware: [(request, next) => next({ ...request, headers: { 'x-who': 'books' } })],`;
  enterFolder({ 'spiders/books.ts': spiderSource(middleware) });
  expect(await run('fetch', `${origin}/`, '--spider', 'books', '--save', 'test/pages/home.page')).toMatchObject({
    code: 0,
    stdout: '',
  });
  expect(loadPage('test/pages/home.page')).toMatchObject({
    url: `${origin}/`,
    status: 200,
    body: Buffer.from('books'),
  });
});

test('fetch fails in a sentence on an error status, a redirect loop and a URL with no scheme', async () => {
  const { origin } = await serve({ '/loop': redirectTo('/loop') });
  enterFolder();
  expect(await run('fetch', `${origin}/gone`)).toMatchObject({
    code: 1,
    stderr: `${origin}/gone answered with status 404.\n`,
  });
  expect(await run('fetch', `${origin}/loop`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('REDIRECT_MAX_TIMES'),
  });
  expect(await run('fetch', 'example.com')).toMatchObject({ code: 2, stderr: expect.stringContaining('no scheme') });
});

test('parse shows the items, requests and dropped links of one page', async () => {
  const { origin, hits } = await serve({ '/': page('Emma', '/next', 'http://elsewhere.invalid/') });
  enterFolder({ 'books.ts': spiderSource(`allowedDomains: ['127.0.0.1'],`) });
  expect(await run('parse', `${origin}/`, '--spider', 'books.ts')).toMatchObject({
    code: 0,
    stdout: `200 ${origin}/ -> parse

1 item
  books { title: 'Emma' }

1 request
  GET ${origin}/next -> parse

Links dropped
  1 offsite
`,
  });
  expect(hits).not.toContain('/next');
});

test("parse reports an invalid item, a callback's error with its line, and a misspelt callback", async () => {
  const { origin } = await serve({ '/': page('Emma') });
  enterFolder({ 'books.ts': spiderSource('', `yield Book({ title: response.meta.title }); throw new Error('oops');`) });
  const args = ['parse', `${origin}/`, '--spider', 'books.ts'];
  const { code, stdout, stderr } = await run(...args, '--json', '--meta', '{"title":1}');
  expect(code).toBe(1);
  expect(JSON.parse(stdout).items).toEqual([
    { table: 'books', data: { title: 1 }, invalid: expect.stringContaining('title') },
  ]);
  expect(stderr).toMatch(/^Error: oops \(.*:\d+\)\n$/);
  expect((await run(...args, '-c', 'prase')).stderr).toBe(
    'Spider books has no callback "prase". Did you mean parse?\n',
  );
  expect((await run(...args, '--meta', '[]')).stderr).toContain('--meta takes a JSON object');
});

test('shell runs -c, or piped lines in order', async () => {
  const { origin } = await serve({ '/': page('One'), '/two': page('Two') });
  enterFolder();
  const ownFetch = globalThis.fetch;
  const title = `response.css('title::text').get()`;
  expect((await run('shell', `${origin}/`, '-c', title)).stdout).toBe('One\n');
  expect((await runWithInput(`await fetch('/two')\n${title}\n`, 'shell', `${origin}/`)).stdout).toBe('Two\n');
  expect(await run('shell', '-c', 'nope')).toMatchObject({ code: 1, stderr: 'ReferenceError: nope is not defined\n' });
  globalThis.fetch = ownFetch;
});

test('list and settings show the project, each setting from its highest layer', async () => {
  enterFolder({
    'spiders/books.ts': spiderSource('settings: { depthLimit: 2, retryTimes: 7 },'),
    'dragline.config.ts': `export default { botName: 'shop', depthLimit: 1 };`,
  });
  expect((await run('list')).stdout).toBe('books\n');
  const { stdout } = await run('settings', '--spider', 'books', '-s', 'RETRY_TIMES=9');
  for (const line of [
    /BOT_NAME +shop +project/,
    /DEPTH_LIMIT +2 +spider/,
    /RETRY_TIMES +9 +-s/,
    /LOG_LEVEL +INFO +default/,
  ])
    expect(stdout).toMatch(line);
  expect((await run('settings', 'DEPTH_LIMIT')).stdout).toBe('1\n');
});
