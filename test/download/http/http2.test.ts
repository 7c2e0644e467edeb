import { constants, createSecureServer, type SecureServerOptions, type ServerHttp2Stream } from 'node:http2';
import { connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { client, type ClientOptions } from './client.ts';
import { certificate, listen, socksProxy } from './servers.ts';

type Route = (stream: ServerHttp2Stream, headers: Record<string, any>, count: number) => unknown;

/** A server that speaks only HTTP/2, unless told otherwise. A path with no route is answered with itself. */
async function site(routes: Record<string, Route> = {}, options: SecureServerOptions = {}) {
  const hits: string[] = [];
  const server = createSecureServer({ ...certificate('shop.test'), ...options });
  server.on('stream', (stream, headers) => {
    const path = headers[':path']!;
    stream.on('error', () => {});
    hits.push(path);
    if (routes[path]) routes[path](stream, headers, hits.filter((hit) => hit === path).length);
    else send(stream, path);
  });
  const { port, sockets } = await listen(server);
  return { origin: `https://shop.test:${port}`, hits, sockets, server };
}

function send(stream: ServerHttp2Stream, body: string | Buffer, headers = {}) {
  stream.respond({ ':status': 200, ...headers });
  stream.end(body);
}

const trusting = (settings = {}, options: ClientOptions = {}) =>
  client({ ...options, settings: { tlsUnverifiedHosts: ['shop.test'], http2Enabled: true, ...settings } });

test.for([100, 3])('requests that start together share one connection, of %i streams', async (maxConcurrentStreams) => {
  const { origin, sockets } = await site({}, { settings: { maxConcurrentStreams } });
  const { get } = trusting({ retryTimes: 0 });
  const paths = Array.from({ length: 40 }, (_, n) => `/${n}`);
  expect(await Promise.all(paths.map(async (path) => (await get(origin + path)).text))).toEqual(paths);
  expect((await get(`${origin}/later`)).text).toBe('/later');
  expect(sockets).toHaveLength(1);
});

test('headers, cookies, bodies and compression are as over HTTP/1.1', async () => {
  const { origin } = await site({
    '/a%7Cb': async (stream, headers) => {
      const body = Buffer.concat(await stream.toArray()).toString();
      stream.additionalHeaders({ ':status': 103 });
      const own = { 'content-encoding': 'gzip', 'set-cookie': ['a=1', 'b=2'], 'x-long': 'a'.repeat(40_000) };
      send(stream, gzipSync(JSON.stringify({ ...headers, body })), own);
    },
    '/empty': (stream) => stream.respond({ ':status': 204 }, { endStream: true }),
    '/big': (stream) => send(stream, Buffer.alloc(20_000_000)),
  });
  const { get } = trusting({ retryTimes: 0 });
  await get(`${origin}/a|b`);
  const headers = { Connection: 'keep-alive', TE: 'gzip', 'X-Own': ' é ' };
  const response = await get(`${origin}/a|b`, { json: [1], headers });
  expect(response.json()).toMatchObject({ ':method': 'POST', cookie: 'a=1; b=2', 'x-own': 'é', body: '[1]' });
  expect(response.headers['set-cookie']).toBe('a=1\nb=2');
  expect((await get(`${origin}/empty`)).status).toBe(204);
  expect((await get(`${origin}/big`, { method: 'HEAD' })).body.length).toBe(0);
  expect((await get(`${origin}/big`)).body.length).toBe(20_000_000);
});

test('a setting turns it off, and a server can ask for HTTP/1.1', async () => {
  const { origin, server } = await site(
    { '/old': (stream) => stream.close(constants.NGHTTP2_HTTP_1_1_REQUIRED) },
    { allowHTTP1: true },
  );
  // The listener of `request` would answer streams too.
  const emit = server.emit.bind(server);
  server.emit = (event: any, ...args: any[]) => (event === 'request' ? args[1].end('1.1') : emit(event, ...args));
  expect((await trusting().get(`${origin}/2`)).text).toBe('/2');
  expect((await trusting({ http2Enabled: false }).get(`${origin}/2`)).text).toBe('1.1');
  expect((await trusting({ retryTimes: 0 }).get(`${origin}/old`)).text).toBe('1.1');
});

/** Makes the check for dead connections come every 100 ms. */
function hurryChecks() {
  const real = setInterval;
  const spy = vi.spyOn(globalThis, 'setInterval').mockImplementation((act, ms) => real(act, ms === 3000 ? 100 : ms));
  onTestFinished(() => spy.mockRestore());
}

const half =
  (end: (stream: ServerHttp2Stream) => void, headers = {}): Route =>
  (stream) => {
    stream.respond({ ':status': 200, ...headers });
    stream.write('half', () => setTimeout(end, 20, stream));
  };

test.for<[string, Route]>([
  ['a reset', half((stream) => stream.destroy(new Error('broken')))],
  ['a reset that claims no error', half((stream) => stream.destroy())],
  ['the end of the connection', half((stream) => stream.session!.destroy())],
  ['an end short of its length', half((stream) => stream.end(), { 'content-length': 99 })],
])('a body that is cut by %s is retried and never delivered', async ([, route]) => {
  hurryChecks();
  const { origin, hits } = await site({ '/': route });
  await expect(trusting().get(origin)).rejects.toMatchObject({ reason: 'truncated' });
  expect(hits).toHaveLength(3);
});

test('a body that is cut by the loss of the socket is never delivered', async () => {
  const { origin, sockets } = await site({ '/': half(() => sockets.at(-1)!.destroy()) });
  await expect(trusting().get(origin)).rejects.toMatchObject({ reason: 'truncated' });
});

test('a length that counts the body before gzip is forgiven', async () => {
  const body = gzipSync('page'.repeat(100));
  const { origin } = await site({
    '/': (stream) => send(stream, body, { 'content-encoding': 'gzip', 'content-length': 400 }),
  });
  const { get } = trusting({ retryTimes: 0 });
  expect((await get(origin)).body.length).toBe(400);
  expect((await get(`${origin}/after`)).text).toBe('/after');
});

test('a slow answer is waited for, but a connection that has died in silence is replaced', async () => {
  hurryChecks();
  const { origin } = await site({ '/slow': (stream) => setTimeout(send, 1000, stream, 'slow') });
  const relay = await listen(
    createServer((socket: Socket) =>
      socket.pipe(connect(Number(new URL(origin).port), '127.0.0.1').on('error', () => {})).pipe(socket),
    ),
  );
  const { get } = trusting({ retryTimes: 0 });
  expect((await get(`https://shop.test:${relay.port}/slow`)).text).toBe('slow');
  relay.sockets[0]!.unpipe();
  expect((await get(`https://shop.test:${relay.port}/after`)).text).toBe('/after');
  expect(relay.sockets).toHaveLength(2);
});

test('each limit ends one stream, and spares the connection and the others', async () => {
  const { origin, sockets } = await site({
    '/silent': () => {},
    '/stalled': half(() => {}),
    '/endless': async (stream) => {
      stream.respond({ ':status': 200 });
      while (!stream.closed) await new Promise((done) => stream.write(Buffer.alloc(50_000), done));
    },
    '/bomb': (stream) => send(stream, gzipSync(Buffer.alloc(2_000_000)), { 'content-encoding': 'gzip' }),
  });
  const { get } = trusting({ retryTimes: 0, downloadMaxsize: 1_000_000, downloadStallTimeout: 1.5 });
  await get(origin);
  const failures = ['/silent', '/stalled', '/endless', '/bomb'].map((path) =>
    get(origin + path, { downloadTimeout: path === '/silent' ? 1.5 : 60 }).catch(({ message }) => message),
  );
  expect((await Promise.all(failures)).map((message) => /DOWNLOAD_\w+/.exec(message)?.[0])).toEqual([
    'DOWNLOAD_TIMEOUT',
    'DOWNLOAD_STALL_TIMEOUT',
    'DOWNLOAD_MAXSIZE',
    'DOWNLOAD_MAXSIZE',
  ]);
  expect((await get(`${origin}/after`)).text).toBe('/after');
  expect(sockets).toHaveLength(1);
});

test('a server that refuses a stream, or ends its connections, costs no retry', async () => {
  const { origin, sockets } = await site({
    '/refused': (stream, _, count) => (count === 1 ? stream.close(constants.NGHTTP2_REFUSED_STREAM) : send(stream, '')),
    '/last': async (stream) => {
      stream.session!.close();
      await sleep(30);
      send(stream, 'last');
    },
  });
  const { get } = trusting({ retryTimes: 0 });
  expect((await get(`${origin}/refused`)).status).toBe(200);
  expect((await get(`${origin}/last`)).text).toBe('last');
  expect((await get(`${origin}/a`)).text).toBe('/a');
  sockets.at(-1)!.destroy();
  expect((await get(`${origin}/b`)).text).toBe('/b');
  expect(sockets).toHaveLength(3);
});

test('it goes through a proxy, and a connection is no way round the address check', async () => {
  const [{ origin, hits, sockets }, proxy] = await Promise.all([site(), socksProxy()]);
  const listed = trusting({ tlsUnverifiedHosts: ['*'] }, { privateHosts: ['shop.test', '127.0.0.1'] });
  expect((await listed.get(`${origin}/a`)).text).toBe('/a');
  expect((await listed.get(`${origin}/b`, { proxy: `socks5h://${proxy.host}` })).text).toBe('/b');
  const refused = { reason: 'private address' };
  await expect(listed.get(origin.replace('shop', 'other'))).rejects.toMatchObject(refused);
  await expect(trusting({}, { privateHosts: [] }).get(origin)).rejects.toMatchObject(refused);
  expect([hits, sockets.length, proxy.targets]).toEqual([['/a', '/b'], 2, ['shop.test']]);
});

/** Sends headers that Node's own server would not, until it is mended. Over HTTP/1.1 every answer is `old`. */
async function oddSite(headers: string[][], ALPNProtocols = ['h2', 'http/1.1']) {
  hurryChecks();
  const counted = (text: string) => String.fromCharCode(text.length) + text;
  const frame = (type: number, flags: number, id: number, payload = '') =>
    Buffer.from([0, 0, payload.length, type, flags, 0, 0, 0, id, ...Buffer.from(payload)]);
  const server = createTlsServer({ ...certificate('shop.test'), ALPNProtocols }, (socket) => {
    socket.on('error', () => {});
    const cookies = headers.flatMap(([name, value]) => (name === 'set-cookie' ? [`${name}: ${value}\r\n`] : []));
    const old = `HTTP/1.1 200 OK\r\n${cookies.join('')}\r\nold`;
    if (socket.alpnProtocol !== 'h2') return void socket.once('data', () => socket.end(old));
    socket.write(frame(4, 0, 0));
    let bytes = Buffer.alloc(0);
    let at = 24;
    socket.on('data', (more: Buffer) => {
      for (bytes = Buffer.concat([bytes, more]); at + 9 <= bytes.length; at += 9 + bytes.readUIntBE(at, 3)) {
        if (bytes[at + 3] !== 1) continue;
        const fields = [[':status', '200'], ...(isOdd ? headers : [])];
        const block = fields.map((field) => `\0${field.map(counted).join('')}`).join('');
        socket.write(Buffer.concat([frame(1, 4, bytes[at + 8]!, block), frame(0, 1, bytes[at + 8]!, 'new')]));
      }
    });
  });
  let isOdd = true;
  return { origin: `https://shop.test:${(await listen(server)).port}`, mend: () => (isOdd = false) };
}

test.for([
  ['upgrade', 'h2,h2c', 0],
  ['connection', 'keep-alive', 0],
  ['content-length', '1', 1],
] as const)('an answer with %s: %s, which Node refuses, comes over HTTP/1.1', async ([name, value, retryTimes]) => {
  const { origin } = await oddSite([[name, value]]);
  expect((await trusting({ retryTimes }).get(origin)).text).toBe('old');
});

test('a POST whose answer Node refuses is not sent again unasked', async () => {
  const { origin } = await oddSite([['connection', 'close']]);
  await expect(trusting({ retryTimes: 0 }).get(origin, { method: 'POST' })).rejects.toMatchObject({
    reason: 'connection error',
  });
});

test('such an answer costs a server that speaks only HTTP/2 no other page', async () => {
  const { origin, mend } = await oddSite([['connection', 'close']], ['h2']);
  const { get } = trusting({ retryTimes: 0 });
  await expect(get(origin)).rejects.toMatchObject({ reason: 'connection error' });
  mend();
  expect((await get(origin)).text).toBe('new');
});

test('a repeated header keeps every value', async () => {
  const { origin } = await oddSite(['text/plain', 'text/html'].map((type) => ['content-type', type]));
  expect((await trusting().get(origin)).headers['content-type']).toBe('text/plain, text/html');
});

test.skipIf(parseInt(process.versions.node) < 24)('a header with a space after its value is kept', async () => {
  const { origin } = await oddSite([['set-cookie', 'a=b; ']]);
  expect((await trusting().get(origin)).headers['set-cookie']).toBe('a=b;');
});

test('by default no version of Node loses such a cookie, and each reaches a server that speaks only HTTP/2', async () => {
  const { get } = client({ settings: { tlsUnverifiedHosts: ['shop.test'], retryTimes: 0 } });
  const both = await oddSite([['set-cookie', 'a=b; ']]);
  const { headers, text } = await get(both.origin);
  expect([headers['set-cookie'], text]).toEqual(['a=b;', parseInt(process.versions.node) > 20 ? 'new' : 'old']);
  const { origin } = await site();
  const paths = ['/a', '/b', '/c'];
  expect(await Promise.all(paths.map(async (path) => (await get(origin + path)).text))).toEqual(paths);
});
