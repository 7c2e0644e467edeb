import zlib, { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { Exchange } from '../../../lib/download/http/wire/exchange.ts';
import { Pool } from '../../../lib/download/http/pool.ts';
import { systemClock } from '../../../lib/ports/clock.ts';
import { type Handler, serve } from '../../support/site.ts';
import { answer, client } from './client.ts';

const TEXT = Array.from({ length: 3000 }, (_, i) => (i * 7919) % 10007).join(' ');
const gzipped = gzipSync(TEXT);
const zstd = (zlib as any).zstdCompressSync?.(TEXT);
const withName = Buffer.concat([
  Buffer.from([31, 139, 8, 8, 0, 0, 0, 0, 0, 3]),
  Buffer.from('a.txt\0'),
  deflateRawSync(TEXT),
]);

test.for<[string, string, Uint8Array]>([
  ['gzip', 'GZIP', gzipped],
  ['x-gzip', 'x-gzip', gzipped],
  ['brotli', 'br', brotliCompressSync(TEXT)],
  ['two codings', 'deflate, gzip', gzipSync(deflateSync(TEXT))],
  ['gzip with half a trailer', 'gzip', gzipped.subarray(0, -4)],
  ['gzip with a file name and no trailer', 'gzip', withName],
  ['gzip with a wrong checksum', 'gzip', Buffer.concat([gzipped.subarray(0, -8), Buffer.alloc(8, 1)])],
  ['gzip with text after it', 'gzip', Buffer.concat([gzipped, Buffer.from('<!-- served in 0.1 s -->')])],
  ['gzip in two members', 'gzip', Buffer.concat([gzipSync(TEXT.slice(0, 9)), gzipSync(TEXT.slice(9))])],
  ['deflate with no checksum', 'deflate', deflateSync(TEXT).subarray(0, -4)],
  ['gzip called deflate', 'deflate', gzipped],
  ['plain text called gzip', 'gzip', Buffer.from(TEXT)],
  ['a coding that is none', 'UTF-8', Buffer.from(TEXT)],
  ...((zstd
    ? [
        ['zstd', 'zstd', zstd],
        [
          'zstd in frames',
          'zstd',
          Buffer.concat([TEXT.slice(0, 9), '', TEXT.slice(9)].map((part) => (zlib as any).zstdCompressSync(part))),
        ],
      ]
    : []) as [string, string, Uint8Array][]),
])('reads %s', async ([, coding, body]) => {
  const { origin } = await serve({
    '/': async (_request, response) => {
      response.writeHead(200, { 'content-encoding': coding });
      for (const part of [body.subarray(0, 1), body.subarray(1, 500), body.subarray(500)])
        await new Promise((done) => response.write(part, done));
      response.end();
    },
  });
  expect((await client({ settings: { downloadMaxsize: TEXT.length } }).get(origin)).text).toBe(TEXT);
});

const cut =
  (headers: object): Handler =>
  (_request, response) =>
    response.writeHead(200, { ...headers }).write('half', () => response.destroy());

test.for<[string, Handler]>([
  ['short of its length', cut({ 'content-length': 99 })],
  ['short of its length, on a closing connection', cut({ 'content-length': 99, connection: 'close' })],
  ['with no last chunk', cut({})],
  ['with no last chunk, on a closing connection', cut({ connection: 'close' })],
  ['cut inside gzip', answer(200, { 'content-encoding': 'gzip' }, gzipped.subarray(0, 900))],
  [
    'cut inside a second gzip member',
    answer(200, { 'content-encoding': 'gzip' }, Buffer.concat([gzipped, gzipped.subarray(0, 900)])),
  ],
  ['cut inside brotli', answer(200, { 'content-encoding': 'br' }, brotliCompressSync(TEXT).subarray(0, 900))],
  ...(zstd
    ? [['cut inside zstd', answer(200, { 'content-encoding': 'zstd' }, zstd.subarray(0, 900))] as [string, Handler]]
    : []),
])('a body %s is retried and never delivered', async ([, handler]) => {
  const { origin, hits } = await serve({ '/': handler });
  await expect(client().get(origin)).rejects.toMatchObject({ reason: 'truncated' });
  expect(hits).toHaveLength(3);
});

test.for([
  [304, 'GET'],
  [204, 'GET'],
  [200, 'HEAD'],
] as const)('a %i to %s has no body, whatever its headers say', async ([status, method]) => {
  const { origin } = await serve({
    '/': answer(status, { 'content-length': 1e9, 'content-encoding': 'gzip' }),
    '/next': 'next',
  });
  const { get } = client({ settings: { retryTimes: 0 } });
  expect(await get(origin, { method })).toMatchObject({ status, text: '' });
  expect((await get(`${origin}/next`)).text).toBe('next');
});

test.for([
  ['identity', undefined],
  ['gzip', zlib.createGzip],
  ['br', () => zlib.createBrotliCompress({ params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } })],
] as const)('an endless %s body is cut off at the size limit, and not retried', async ([coding, compress]) => {
  const { origin, hits } = await serve({
    '/': async (_request, response) => {
      response.writeHead(200, { 'content-encoding': coding });
      const stream = compress?.();
      stream?.pipe(response);
      // On Node 26 a write to a closed socket fails at once, and only a later turn marks the response.
      while (!response.destroyed) {
        await new Promise<unknown>((done) => (stream ?? response).write(Buffer.alloc(100_000), done));
        await new Promise<void>((done) => (stream ? stream.flush(done) : setImmediate(done)));
      }
    },
  });
  await expect(client().get(origin, { downloadMaxsize: 1_000_000 })).rejects.toMatchObject({ reason: 'too large' });
  expect(hits).toHaveLength(1);
});

test('a stated length over the limit is refused before the body comes', async () => {
  const { origin } = await serve({
    '/': (_request, response) => response.writeHead(200, { 'content-length': 1e9 }).flushHeaders(),
  });
  await expect(client().get(origin)).rejects.toThrow(/DOWNLOAD_MAXSIZE/);
});

test('the default size limit takes the largest sitemap', async () => {
  const body = gzipSync(Buffer.alloc(52_428_800), { level: 1 });
  const { origin } = await serve({ '/': answer(200, { 'content-encoding': 'gzip' }, body) });
  expect((await client().get(origin)).body.length).toBe(52_428_800);
});

test("a silent server meets the request's timeout, or the end of the worker's time", async () => {
  const { origin } = await serve({ '/': () => {} });
  const settings = { retryTimes: 0 };
  await expect(client({ settings }).get(origin, { downloadTimeout: 0.05 })).rejects.toThrow('within 0.05 s');
  await expect(client({ settings, ports: { remainingMs: () => 5000 } }).get(origin)).rejects.toThrow('within 1 s');
});

test('early hints and long headers are no trouble, and what is not HTTP is named', async () => {
  const { origin } = await serve({
    '/': (_request, response) => {
      response.writeEarlyHints({ link: '</a.css>; rel=preload' });
      response.writeHead(200, { 'x-long': 'a'.repeat(40_000) }).end('page');
    },
    '/noise': (request) => request.socket.end('SSH-2.0\r\n'),
  });
  expect((await client().get(origin)).text).toBe('page');
  await expect(client().get(`${origin}/noise`)).rejects.toMatchObject({ reason: 'bad response' });
});

test('the pool reuses connections, and keeps busy and idle ones together within its limit', async () => {
  const { origin } = await serve({ '/': 'page' });
  const pool = new Pool(3);
  const sockets: ReturnType<typeof connect>[] = [];
  let most = 0;
  const dial = async () => {
    const socket = connect(Number(new URL(origin).port), '127.0.0.1');
    sockets.push(socket);
    most = Math.max(most, sockets.filter(({ destroyed }) => !destroyed).length);
    await once(socket, 'connect');
    return socket;
  };
  const limits = { timeoutMs: 60_000, stallMs: 60_000, maxBytes: 99 };
  const get = (key: string) => {
    const request = { method: 'GET', host: 'shop.test', path: '/', headers: [] };
    const exchange = new Exchange(request, { clock: systemClock, limits: () => limits });
    pool.send({ key, url: new URL(origin), mayUseHttp2: false, dial }, exchange);
    return exchange.answer;
  };
  for (let i = 0; i < 5; i++) await get('same');
  expect(sockets).toHaveLength(1);
  await Promise.all(Array.from({ length: 20 }, (_, i) => get(`host${i}`)));
  expect(most).toBe(3);
});

const raw =
  (text: string): Handler =>
  (request) =>
    request.socket.end(text, 'latin1');

test.for([
  ['bare line feeds', 'HTTP/1.1 200 OK\nx: a b\n\npage'],
  ['a folded line', 'HTTP/1.1 200 OK\r\nx: a\r\n\tb\r\n\r\npage'],
  ['lines that are no header', 'HTTP/1.1 200 OK\r\nLast Modified: 1\r\nnotice\r\nx : a b\r\n\r\npage'],
  ['a control character', 'HTTP/1.1 200 OK\r\nx: a\x01b\r\n\r\npage'],
  ['its length twice', 'HTTP/1.1 200 OK\r\nx: a b\r\nContent-Length: 4, 4\r\ncontent-length: 4\r\n\r\npage'],
  [
    'a length and chunks',
    'HTTP/1.1 200 OK\r\nx: a b\r\nContent-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npage\r\n0\r\n\r\n',
  ],
  ['a negative length', 'HTTP/1.1 200 OK\r\nx: a b\r\nContent-Length: -1\r\n\r\npage'],
  ['an unasked 100 before it', 'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nx: a b\r\n\r\npage'],
])('a head with %s is read at the first attempt', async ([, text]) => {
  const { origin, hits } = await serve({ '/': raw(text!) });
  const { get } = client();
  for (let i = 0; i < 2; i++) expect(await get(origin)).toMatchObject({ text: 'page', headers: { x: 'a b' } });
  expect(hits).toHaveLength(2);
});

test('two lengths that disagree are refused', async () => {
  const { origin } = await serve({ '/': raw('HTTP/1.1 200 OK\r\nContent-Length: 4\r\nContent-Length: 2\r\n\r\npage') });
  await expect(client().get(origin)).rejects.toMatchObject({ reason: 'bad response' });
});

test.for(['Content-Encoding: br', 'Content-Length: 500', 'Content-Length: 1000000000'])(
  'a redirect is followed though its body belies %s',
  async (header) => {
    const { origin, hits } = await serve({
      '/': raw(`HTTP/1.1 302 Found\r\nLocation: /next\r\n${header}\r\n\r\nMoved here`),
      '/next': 'page',
    });
    expect((await client().get(origin)).text).toBe('page');
    expect(hits).toEqual(['/', '/next']);
  },
);

test('when descriptors run out, the pool closes idle sockets and waits, and no request fails', async () => {
  const { origin } = await serve({ '/': 'page' });
  const pool = new Pool(100);
  const sockets: ReturnType<typeof connect>[] = [];
  const dial = async () => {
    if (sockets.filter(({ destroyed }) => !destroyed).length >= 5) throw Object.assign(new Error(), { code: 'EMFILE' });
    const socket = connect(Number(new URL(origin).port), '127.0.0.1');
    sockets.push(socket);
    await once(socket, 'connect');
    return socket;
  };
  const limits = () => ({ timeoutMs: 60_000, stallMs: 60_000, maxBytes: 99 });
  const answers = Array.from({ length: 60 }, async (_, n) => {
    const exchange = new Exchange({ method: 'GET', host: 'a', path: '/', headers: [] }, { clock: systemClock, limits });
    pool.send({ key: `host${n}`, url: new URL(origin), mayUseHttp2: false, dial }, exchange);
    return (await exchange.answer).status;
  });
  expect(new Set(await Promise.all(answers))).toEqual(new Set([200]));
});
