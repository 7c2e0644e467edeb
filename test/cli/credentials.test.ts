import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { dragline, startDragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { type Handler, page, serve } from '../support/site.ts';
import { enterFolder, run } from './run.ts';

const WORKING_STATE = /^\.dragline\/(?:state\.mdb$|work\/|httpcache\/)/;
/** Every credential holds this, and two are also sent in base64. */
const LEAK = new RegExp(['LEAK', btoa('ann:urlLEAK1').slice(0, -1), btoa('bob:authLEAK2').slice(0, -2)].join('|'));

const SPIDER = `import { defineItem, defineSpider, secret, z } from 'dragline';
const Seen = defineItem('seen', { url: z.string() });
export default defineSpider({
  name: 'club', items: [Seen], args: { home: z.string() },
  startUrls: ({ home }) => [home],
  callbacks: {
    *parse(response) {
      yield Seen({ url: response.url });
      yield* response.followAll(response.css('a'), 'parse');
      if (response.depth > 0) return;
      const headers = { 'X-Api-Key': 'headerLEAK3', 'X-Other': secret('CLUB_KEY') };
      yield response.follow('/away?1', 'parse', { headers, cookies: { sid: 'cookieLEAK4' } });
      yield response.follow('/away?2', 'parse', { auth: { username: 'bob', password: 'authLEAK2' } });
      yield response.follow('/refresh', 'parse', { headers });
      yield response.download('/away?3', { headers });
      yield response.download(this.args.home + 'file.txt');
    },
  },
});`;

function filesIn(folder: string) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries.map(({ parentPath, name }) => {
    const [path, bytes] = [join(parentPath, name), readFileSync(join(parentPath, name))];
    const text = (bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString('latin1');
    return { name: relative(folder, path), text, mode: statSync(path).mode };
  });
}

test('no credential reaches a second origin, the terminal, or any file but the private working state', async () => {
  const [atHome, elsewhere] = [[] as string[], [] as string[]];
  const other = await serve(() => (request, response) => {
    elsewhere.push(JSON.stringify([request.url, request.headers]));
    response.end('other');
  });
  // As in a browser, cookies are shared by all the ports of a host.
  other.origin = other.origin.replace('127.0.0.1', 'localhost');
  let interrupt: (() => void) | undefined;
  const answer: Handler = ({ url, headers }, response) => {
    atHome.push(JSON.stringify(headers));
    if (!headers.authorization) return response.writeHead(401).end();
    if (url === '/slow' && interrupt) return interrupt();
    response.setHeader('content-type', 'text/html').setHeader('set-cookie', 'session=jarLEAK5');
    if (url === '/robots.txt') return response.writeHead(302, { location: `${other.origin}/rules` }).end();
    if (url === '/own') return response.writeHead(302, { location: `${start}moved` }).end();
    if (url!.startsWith('/away')) return response.writeHead(302, { location: other.origin + url }).end();
    if (url === '/refresh') return response.end(`<meta http-equiv=refresh content="0;url=${other.origin}/r">`);
    if (url === '/missing') return response.writeHead(404).end();
    if (url === '/slow') return response.end(page('Slow', '/last'));
    response.end(page(headers.authorization, '/slow', '/own', '/missing', `${other.origin}/link`));
  };
  const start = `${(await serve(() => answer)).origin.replace('//', '//ann:urlLEAK1@')}/`;
  const folder = enterFolder({ 'spiders/club.ts': SPIDER });
  const options = { env: { CLUB_KEY: 'secretLEAK6' } };
  const settings = [
    'ARCHIVE=true',
    'HTTPCACHE_ENABLED=true',
    'LOG_LEVEL=DEBUG',
    'DUPEFILTER_DEBUG=true',
    'MAX_FAILED_SHARE=1',
    'PRIVATE_HOSTS=localhost',
    'DEFAULT_REQUEST_HEADERS={"X-Token":"defaultLEAK7","Cookie":"token=defaultLEAK8"}',
  ].flatMap((pair) => ['-s', pair]);
  const first = startDragline(folder, ['crawl', 'club', '-a', `home=${start}`, '--crawl', 'c', ...settings], options);
  interrupt = () => {
    interrupt = undefined;
    first.child.kill('SIGINT');
  };
  const printed: object[] = [await first.ended];
  chmodSync(join(folder, '.dragline/state.mdb'), 0o644);
  const resumed = await dragline(folder, ['crawl', '--crawl', 'c', '-O', 'rows.csv'], options);
  expect(resumed.stderr).toMatch(/Continuing crawl c[^]*Withheld.*CREDENTIAL_HOSTS/);
  expect(readFileSync('rows.csv', 'utf8')).toContain('/last');
  for (const command of [
    'status c',
    'status c --json',
    'crawls --json',
    'failures c',
    'report c',
    'export c -O all.warc',
  ]) {
    const { code, stdout, stderr } = await run(...command.split(' '));
    expect(code, stderr).toBeLessThan(2);
    printed.push({ stdout, stderr });
  }
  for (const sent of ['headerLEAK3', 'cookieLEAK4', 'jarLEAK5', 'secretLEAK6', 'defaultLEAK7', 'defaultLEAK8'])
    expect(atHome.join()).toContain(sent);
  for (const path of ['/rules', '/link', '/r', '/away?1', '/away?2', '/away?3']) expect(other.hits).toContain(path);
  expect(elsewhere.join()).not.toMatch(LEAK);
  expect(JSON.stringify([printed, resumed])).not.toMatch(LEAK);
  const files = filesIn(folder).filter(({ name }) => name !== 'spiders/club.ts');
  expect(files.filter(({ name, text }) => !WORKING_STATE.test(name) && LEAK.test(name + text))).toEqual([]);
  expect(files.filter(({ name, mode }) => WORKING_STATE.test(name) && mode & 0o077)).toEqual([]);
  const reparsed = await dragline(folder, ['reparse', 'c'], options);
  expect(reparsed.stderr).toMatch(/In the archive, \d+ pages had \[secret/);
  expect(reparsed.stderr).not.toMatch(LEAK);
}, 60_000);

test('several URLs make one crawl, with the flags of one', async () => {
  const article = (title: string) => `${page(title, '/skip')}<main><p>${`${title} has words. `.repeat(30)}</p></main>`;
  const [a, b] = [await serve({ '/': article('A') }), await serve({ '/': article('B') })];
  const urls = [a.origin.replace('//', '//ann:urlLEAK1@'), b.origin];
  const folder = tempFolder();
  const flags = ['--content', '--exclude', 'skip', '--crawl', 'both', '-s', 'ARCHIVE=true'];
  const { code, stderr } = await dragline(folder, ['crawl', ...urls, ...flags]);
  expect(code, stderr).toBe(0);
  expect([a.hits, b.hits]).toEqual(Array(2).fill(['/robots.txt', '/']));
  const files = filesIn(folder).filter(({ name }) => !WORKING_STATE.test(name));
  const documents = files.filter(({ name }) => name.includes('dragline_documents/')).map(({ text }) => text);
  expect(documents.join()).toMatch(/A has words[^]*B has words|B has words[^]*A has words/);
  expect(files.filter(({ text }) => LEAK.test(text))).toEqual([]);
}, 30_000);
