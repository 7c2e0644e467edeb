import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { defineItem, defineSpider, type FileOptions, Response, type Settings, z } from 'dragline';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { inspect } from '../../../lib/download/files/inspect.ts';
import { pathProblem } from '../../../lib/model/files/paths.ts';
import { normalType } from '../../../lib/model/files/types.ts';
import { InjectedError } from '../../simulation/faults.ts';
import { stack } from '../../simulation/stack.ts';
import { crawl, tempPorts } from '../../support/crawl.ts';
import { type Handler, page, serve } from '../../support/site.ts';
import { answer, echo } from '../http/client.ts';
import { pdf, png } from './samples.ts';

const sha256 = (bytes: Uint8Array | string) => createHash('sha256').update(bytes).digest('hex');
const Doc = defineItem('docs', { url: z.string(), path: z.string(), note: z.string().optional() });

/** Downloads each link of the start page. */
function collector(origin: string, options: (href: string) => FileOptions<any> = () => ({}), settings: Settings = {}) {
  return defineSpider({
    name: 'collector',
    items: [Doc],
    allowedDomains: [new URL(origin).host],
    startUrls: [`${origin}/`],
    settings: { retryDelay: 0, ...settings },
    callbacks: {
      *parse(response) {
        for (const href of response.css('a::attr(href)').getAll()) {
          const file = response.download(href, options(href) as never);
          yield file;
          yield Doc({ url: file.url, path: file.path });
        }
      },
    },
  });
}

/** Crawls a page that links to each route, and gives what became of each. */
async function collect(routes: Record<string, Handler>, ...rest: [((href: string) => FileOptions<any>)?, Settings?]) {
  const site = await serve({ '/': page('', ...Object.keys(routes)), ...routes });
  const result = await crawl(collector(site.origin, ...rest));
  const byPath = (rows: any[]) => Object.fromEntries(rows.map((row) => [new URL(row.url).pathname, row]));
  const [files, requests] = [byPath(await result.rows('dragline_files')), byPath(await result.rows('requests'))];
  const bytesOf = (path: string) => readFileSync(join(result.ports.folder, files[path].path));
  return { ...site, ...result, files, requests, bytesOf };
}

describe('a path', () => {
  const response = new Response({ url: 'https://example.com/a/' });

  test('is safe whatever the URL, and differs for different URLs', () => {
    const part = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constantFrom('..', '%2e%2e%2f', '%00', '\\', 'CON', '%5c..%5c', 'x'.repeat(900), '.', 'a.p df'),
    );
    const hosts = fc.constantFrom('example.com', 'con.example', '[::1]:8080', 'bücher.example', '..');
    fc.assert(
      fc.property(hosts, fc.array(part), (host, parts) => {
        const url = `https://${host}/${parts.join('/')}`;
        const { path } = response.download(url);
        expect(pathProblem(path)).toBeUndefined();
        expect(path).toMatch(/^files\/(?!con\.)\w[\w.-]*\/[\w-]+(\.[a-z\d]+)?$/);
        expect(response.download(url.replace('https', 'http')).path).not.toBe(path);
      }),
      { seed: 1 },
    );
    const paths = ['a.pdf', 'A.pdf', 'b/a.pdf', 'a.pdf?v=2'].map((href) => response.download(href).path.toLowerCase());
    expect(new Set([...paths, response.download('a.pdf', { form: { id: 1 } }).path]).size).toBe(5);
  });

  test('keeps a readable name and the extension', () => {
    expect(response.download('Diário Oficial.PDF#page=2').path).toMatch(
      /^files\/example\.com\/Diario-Oficial-[\da-f]{20}\.pdf$/,
    );
    expect(response.download('get.php?id=3', { types: ['pdf'] }).path).toMatch(/\/get-\w+\.pdf$/);
  });

  test("may be the spider's own, under files/ and nowhere else", () => {
    expect(response.download('a', { path: '2024/São Paulo.pdf' }).path).toBe('files/2024/São Paulo.pdf');
    for (const path of ['../state.mdb', '/etc/x', 'a//b', 'a\\..\\b', 'a/', '', 'a\0', 'x'.repeat(300)])
      expect(() => response.download('a', { path })).toThrow(/cannot be a file's path/);
  });
});

test('files are stored whole and listed, through redirects, retries, other hosts and compression', async () => {
  const big = Buffer.concat([pdf(), randomBytes(3_000_000)]);
  const cdn = await serve({
    '/cdn.pdf': answer(200, {}, pdf('cdn')),
    '/robots.txt': answer(200, {}, 'User-agent: *\nDisallow: /no'),
  });
  let tries = 0;
  const { files, requests, bytesOf, rows, stats, origin } = await collect(
    {
      '/big': answer(200, { 'content-disposition': `attachment; filename*=UTF-8''..%2FDi%C3%A1rio.pdf` }, big),
      '/moved.pdf': answer(302, { location: `${cdn.origin}/cdn.pdf` }),
      '/also-moved.pdf': answer(302, { location: `${cdn.origin}/cdn.pdf` }),
      '/forbidden.pdf': answer(302, { location: `${cdn.origin}/no.pdf` }),
      '/refreshed.pdf': answer(200, { 'content-type': 'text/html' }, '<meta http-equiv=refresh content="0;url=/big">'),
      '/cut.pdf': (request, response) => {
        if (tries++ > 0) return answer(200, {}, big)(request, response);
        response.writeHead(200, { 'content-length': big.length }).write(big.subarray(0, 2e6), () => response.destroy());
      },
      '/gzip': answer(200, { 'content-encoding': 'gzip' }, gzipSync(big, { level: 1 })),
      '/br': answer(200, { 'content-encoding': 'br' }, brotliCompressSync(pdf())),
      '/deflate': answer(200, { 'content-encoding': 'deflate' }, deflateSync(pdf())),
      '/cut-gzip': answer(200, { 'content-encoding': 'gzip' }, gzipSync(pdf()).subarray(0, -12)),
      '/data.tar.gz': answer(200, { 'content-encoding': 'gzip' }, gzipSync('tar')),
      '/cat.png': answer(200, { 'content-disposition': 'inline; filename="a \\"cat\\".png"' }, png(30, 20)),
      '/empty': answer(200),
      '/none.pdf': answer(204),
      '/part.pdf': answer(206, { 'content-range': 'bytes 0-1/9' }, '%P'),
      '/gone.pdf': answer(404, {}, 'no'),
    },
    undefined,
    { privateHosts: ['127.0.0.1'], downloadMaxsize: 1_000_000 },
  );
  for (const path of ['/big', '/cut.pdf', '/gzip', '/refreshed.pdf']) {
    expect(files[path]).toMatchObject({ sha256: sha256(big), bytes: big.length, content_type: 'application/pdf' });
    expect(bytesOf(path).equals(big)).toBe(true);
  }
  for (const path of ['/moved.pdf', '/also-moved.pdf']) expect(bytesOf(path)).toEqual(pdf('cdn'));
  for (const path of ['/br', '/deflate']) expect(bytesOf(path)).toEqual(pdf());
  expect(bytesOf('/data.tar.gz')).toEqual(gzipSync('tar'));
  expect(bytesOf('/empty')).toHaveLength(0);
  expect(files['/big'].filename).toBe('Diário.pdf');
  expect(files['/cat.png']).toMatchObject({
    width: 30,
    height: 20,
    content_type: 'image/png',
    filename: 'a "cat".png',
  });
  expect(['/none.pdf', '/part.pdf', '/gone.pdf', '/no.pdf', '/cut-gzip'].map((path) => requests[path].reason)).toEqual([
    'http 204',
    'http 206',
    'http 404',
    'robots.txt',
    'bad encoding',
  ]);
  expect([Object.keys(files).length, stats['files/downloaded']]).toEqual([11, 11]);
  expect(await rows('docs')).toContainEqual(
    expect.objectContaining({ url: `${origin}/big`, path: files['/big'].path }),
  );
});

test("a download takes a request's options", async () => {
  const options = { form: { id: 7 }, headers: { 'x-a': 'b' }, cookies: { c: 'd' } };
  const { bytesOf } = await collect({ '/export': echo }, () => options);
  expect(JSON.parse(bytesOf('/export').toString())).toMatchObject({
    method: 'POST',
    body: 'id=7',
    headers: { 'x-a': 'b', cookie: 'c=d' },
  });
});

test('a file is refused by its type, size or dimensions, and nothing of it is left', async () => {
  const endless: Handler = (_request, response) => {
    const more = () => response.write(pdf('x'.repeat(100_000)), (error) => error || more());
    more();
  };
  const as = (type: string, body: string | Buffer) => answer(200, { 'content-type': type }, body);
  const rules: Record<string, FileOptions<any>> = {
    pdf: { types: ['PDF'], maxBytes: 2_000_000 },
    png: { types: ['image/*'], minWidth: 10 },
    xlsx: { types: ['.xlsx'] },
    csv: { types: ['text/csv'], minBytes: 4 },
  };
  const { files, requests, ports } = await collect(
    {
      '/vague.pdf': as('application/octet-stream', pdf()),
      '/mislabelled.pdf': as('text/html', pdf()),
      '/error.pdf': as('text/html', page('Not found')),
      '/lying.pdf': as('application/pdf', `\n${page('Not found')}`),
      '/text.pdf': as('application/pdf', 'No such file'),
      '/endless.pdf': endless,
      '/stated.pdf': (_request, response) => response.writeHead(200, { 'content-length': 3e9 }).write('x'),
      '/fine.png': as('image/png', png(10, 5)),
      '/narrow.png': as('image/png', png(9, 50)),
      '/low.png': as('image/png', png(50, 4)),
      '/sheet.xlsx': as('application/octet-stream', 'PK\x03\x04'),
      '/refusal.xlsx': as('application/json', '{"error":1}'),
      '/table.csv': as('application/vnd.ms-excel', 'a,b\n1,2'),
      '/short.csv': as('text/csv', 'a,b'),
    },
    (href) => rules[href.split('.')[1]!]!,
    { imagesMinHeight: 5 },
  );
  const refused = Object.entries(requests).filter(([, { outcome }]) => outcome !== 'done');
  expect(Object.fromEntries(refused.map(([path, { reason }]) => [path, reason]))).toEqual({
    '/error.pdf': 'wrong type',
    '/lying.pdf': 'wrong type',
    '/text.pdf': 'wrong type',
    '/refusal.xlsx': 'wrong type',
    '/endless.pdf': 'too large',
    '/stated.pdf': 'too large',
    '/narrow.png': 'too small',
    '/low.png': 'too small',
    '/short.csv': 'too small',
  });
  expect(readdirSync(join(ports.folder, 'files/127.0.0.1'))).toHaveLength(5);
  expect([Object.keys(files).length, readdirSync(join(ports.folder, 'partial'))]).toEqual([5, []]);
});

test.each([
  ['cars.csv', 'text/csv', 'BMW,320i,2019,petrol,manual,blue\n'.repeat(3), ['text/csv']],
  ['pdfs.zip', 'application/x-zip-compressed', `PK\x03\x04\x14\0\0\0a.pdf${String(pdf())}`, ['application/zip']],
  ['late.pdf', '', `Notice: undefined index\n${String(pdf())}`, ['application/pdf']],
  ['padded.pdf', '', `\0\0\0${String(pdf())}`, ['application/pdf']],
  ['logo.ai', '', String(pdf()), ['application/pdf', 'ai']],
  ['logo.svg', '', '<!-- Made by hand -->\n<svg width="3" height="2"></svg>', ['image/svg+xml']],
  ['data.xml', 'text/xml', '<!-- Licence -->\n<data/>', ['application/xml']],
  ['data.xml', 'text/html', '<!-- Header -->\n<p>Not found', ['text/html']],
  ['dot.bmp', '', `BM${'\0'.repeat(16)}\x01\0\0\0\x01\0\0\0`, [normalType('bmp')]],
])('%s, sent as "%s", is known for what it is', (name, type, content, kinds) => {
  const traits = inspect(Buffer.from(content, 'latin1'), `http://a.test/${name}`, { 'content-type': type });
  expect(traits.kinds).toEqual(kinds);
});

test('a part of a file is never stored, and an attachment that is called HTML is streamed', async () => {
  const html = { 'content-type': 'text/html' };
  const { files, requests } = await collect(
    {
      '/cut': (_request, response) =>
        response.writeHead(200, { ...html, 'content-length': 999 }).write(pdf(), () => response.destroy()),
      '/php': (_request, response) =>
        response.writeHead(200, { ...html, 'content-disposition': 'attachment' }).end(pdf('x'.repeat(5000))),
    },
    undefined,
    { downloadFailOnDataloss: false, downloadMaxsize: 1000 },
  );
  expect([Object.keys(files), requests['/cut'].reason]).toEqual([['/php'], 'truncated']);
});

test('paths that clash fail alone', async () => {
  const paths: Record<string, string> = { '/1': 'a', '/2': 'a', '/3': 'b', '/4': 'b/c' };
  const routes = Object.fromEntries(Object.keys(paths).map((path) => [path, answer(200, {}, path)]));
  const { files, requests, bytesOf } = await collect(routes, (href) => ({ path: paths[href] }));
  expect(
    Object.values(requests)
      .flatMap(({ reason }) => reason ?? [])
      .toSorted((a, b) => a.localeCompare(b)),
  ).toEqual(['bad path', 'path taken']);
  for (const path of Object.keys(files)) expect(bytesOf(path).toString()).toBe(path);
});

test('a file that many pages name is downloaded once, and each gets its callback with the checksum', async () => {
  const { origin, hits } = await serve({
    '/': page('', '/1', '/2', '/3'),
    ...Object.fromEntries(['/1', '/2', '/3'].map((path) => [path, page(path)])),
    '/shared.pdf': (request, response) => setTimeout(answer(200, {}, pdf()), 30, request, response),
  });
  const { rows } = await crawl(
    defineSpider({
      name: 'many',
      items: [Doc],
      startUrls: [origin],
      settings: { depthLimit: 1 },
      cbKwargs: { stored: z.object({ from: z.string() }) },
      callbacks: {
        parse: (response) => response.followAll(response.css('a'), 'item'),
        *item(response) {
          yield response.download('/shared.pdf', { callback: 'stored', cbKwargs: { from: response.url } });
          yield this.download(`${origin}/shared.pdf`);
        },
        *stored({ file }, { from }) {
          yield Doc({ url: from, path: file.path, note: file.sha256 });
        },
      },
    }),
  );
  expect(hits.filter((hit) => hit === '/shared.pdf')).toHaveLength(1);
  expect((await rows('docs')).map(({ note }) => note)).toEqual(Array(3).fill(sha256(pdf())));
  expect(await rows('dragline_files')).toHaveLength(1);
});

test('a file whose entry is written but reported as failed is not downloaded again', async () => {
  const { cloud, crawl, hits } = stack({
    site: (path) => (path === '/' ? [] : { body: `Version ${hits.length}`, headers: { 'content-type': 'text/plain' } }),
    spider: { callbacks: { parse: (response: Response) => [response.download('/a.txt')] } as never },
  });
  const put = cloud.ledger.put.bind(cloud.ledger);
  let failures = 0;
  cloud.ledger.put = async (writes) => {
    const results = await put(writes);
    if (failures > 0 || !writes.some(({ value }: any) => value?.copy)) return results;
    failures++;
    throw new InjectedError('The answer was lost.');
  };
  await crawl();
  expect([failures, hits]).toEqual([1, ['/', '/a.txt']]);
  expect(await cloud.rows('dragline_files')).toMatchObject([{ sha256: sha256('Version 2') }]);
});

test("an earlier crawl's copy is revalidated, trusted for FILES_EXPIRES days, and fetched again if it is gone", async () => {
  let version = 'one';
  const statuses: number[] = [];
  const { origin } = await serve({
    '/': page('', '/latest'),
    '/latest': answer(302, { location: '/a.pdf' }),
    '/a.pdf': (request, response) => {
      statuses.push(request.headers['if-none-match'] === version ? 304 : 200);
      response.writeHead(statuses.at(-1)!, { etag: version }).end(pdf(version));
    },
  });
  const ports = tempPorts();
  const again = async (settings = {}) => {
    const [file, ...rest] = await (await crawl(collector(origin), { settings }, ports)).rows('dragline_files');
    expect([rest, sha256(readFileSync(join(ports.folder, file.path)))]).toEqual([[], file.sha256]);
    return file;
  };
  const { path } = await again();
  await again();
  version = 'two';
  expect((await again({ filesExpires: 1 })).sha256).toBe(sha256(pdf('one')));
  expect((await again()).sha256).toBe(sha256(pdf('two')));
  rmSync(join(ports.folder, path));
  await again({ filesExpires: 1 });
  expect(statuses).toEqual([200, 304, 200, 200]);
});

test('a login page is not stored as the file that it stood in for', async () => {
  const { origin } = await serve({
    '/login': answer(200, { 'set-cookie': 'in=1' }),
    '/a.pdf': (request, response) =>
      (request.headers.cookie ? answer(200, {}, pdf()) : answer(200, { 'content-type': 'text/html' }, page('Log in')))(
        request,
        response,
      ),
  });
  const { rows } = await crawl(
    defineSpider({
      name: 'member',
      items: [],
      login: {
        isLoggedOut: (response) => !response.text.includes('Log out'),
        logIn: (fetch) => fetch(`${origin}/login`),
      },
      *startRequests() {
        yield this.download(`${origin}/a.pdf`);
      },
      callbacks: {},
    }),
  );
  expect(await rows('dragline_files')).toMatchObject([{ sha256: sha256(pdf()) }]);
});

test('a callback stores bytes of its own', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const { rows, ports } = await crawl(
    defineSpider({
      name: 'own',
      items: [Doc],
      startUrls: [origin],
      callbacks: {
        *parse(response) {
          const { url, path, sha256 } = response.saveFile(png(3, 4), { contentType: 'image/png' });
          response.saveFile('héllo', { path: 'notes/a.txt' });
          yield Doc({ url, path, note: sha256 });
        },
      },
    }),
  );
  const [{ path, note }] = await rows('docs');
  expect([path.endsWith('.png'), existsSync(join(ports.folder, path))]).toEqual([true, true]);
  expect(await rows('dragline_files')).toMatchObject([
    { path, sha256: note, width: 3, height: 4 },
    { path: 'files/notes/a.txt', bytes: 6 },
  ]);
  expect(readFileSync(join(ports.folder, 'files/notes/a.txt'), 'utf8')).toBe('héllo');
});

test('a request for a file that a redirect has led to ends as a redirect too, and asks for nothing', async () => {
  let hits = 0;
  const moved: Handler = (...args) => (hits++, answer(302, { location: '/real.pdf' })(...args));
  const { origin } = await serve({ '/': page(''), '/moved.pdf': moved, '/real.pdf': answer(200, {}, pdf()) });
  const spider = defineSpider({
    name: 'twice',
    items: [Doc],
    startUrls: [origin],
    callbacks: {
      parse: (response) => [response.download('/moved.pdf', { callback: 'stored', meta: { note: 'first' } })],
      *stored(response) {
        const note = response.meta.note as string;
        yield Doc({ url: response.url, path: response.file.path, note });
        if (note === 'first') yield response.download('/moved.pdf', { callback: 'stored', meta: { note: 'second' } });
      },
    },
  });
  const { rows } = await crawl(spider);
  const requests = (await rows('requests')).filter(({ url }) => url.endsWith('/moved.pdf'));
  expect([hits, ...requests.map(({ reason }) => reason)]).toEqual([1, 'redirect', 'redirect']);
  expect((await rows('docs')).map(({ note }): string => note).sort()).toEqual(['first', 'second']);
});
