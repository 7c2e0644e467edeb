import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { setImmediate as tick } from 'node:timers/promises';
import { constants, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Exchange, type ExchangeOptions } from '../../../../lib/download/http/wire/exchange.ts';
import { Http1Connection } from '../../../../lib/download/http/wire/http1.ts';
import { RequestError } from '../../../../lib/model/request/errors.ts';
import { systemClock } from '../../../../lib/ports/clock.ts';
import { inPieces, mutated, pieceSizes } from '../../../support/mutated.ts';
import { client } from '../client.ts';
import { oddResponses } from '../odd-responses.ts';
import { rawServer } from '../servers.ts';

/** Plays bytes to a connection in pieces, and closes it. Gives the answer or the error. */
async function play(raw: string, sizes = [Infinity], options: Partial<ExchangeOptions> = {}, allowsNoHead = false) {
  const socket = new Duplex({ read() {}, write: (_bytes, _encoding, done) => done() });
  const limits = () => ({ timeoutMs: 60_000, stallMs: 60_000, maxBytes: 100_000 });
  const request = { method: 'GET', host: 'a.test', path: '/', headers: [] };
  const exchange = new Exchange(request, { clock: systemClock, limits, ...options });
  exchange.start();
  new Http1Connection(Object.assign(socket, { ref() {} }) as any, undefined, allowsNoHead).send(exchange);
  for (const piece of inPieces(raw, raw.length > 5000 ? [999, ...sizes] : sizes)) socket.push(piece, 'latin1');
  socket.push(null);
  return exchange.answer.then(
    ({ status, body }) => ({ status, text: body.toString('latin1') }),
    (error) => ({ error }),
  ) as Promise<{ status?: number; text?: string; error?: any }>;
}

test('an odd response gives its page, however its bytes are split', async () => {
  const property = fc.asyncProperty(oddResponses, pieceSizes, async ({ raw, page }, sizes) => {
    expect(await play(raw)).toEqual({ status: 200, text: page });
    expect(await play(raw, sizes)).toEqual({ status: 200, text: page });
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
});

test('a response that is cut gives its whole page or an error to retry, unless nothing marks its end', async () => {
  const marked = oddResponses.filter(({ traits }) => !/no framing|no number|unknown transfer/.test(traits.join()));
  const property = fc.asyncProperty(marked, fc.noBias(fc.integer({ min: 1, max: 500 })), async (odd, lost) => {
    const { text, error } = await play(odd.raw.slice(0, -lost));
    if (error) expect(error.retryable).toBe(true);
    // With HTTP/1.0, what is left of the first chunk's size can pass for a body.
    else if (text!.length > 8 || odd.traits[0]!.includes('1.1')) expect(text).toBe(odd.page);
  });
  await fc.assert(property, { seed: 1, numRuns: 600 });
});

const SCRAPS = ['\r\n', '\n', '\r', '\0', ' ', ':', '0\r\n\r\n', 'ffffffffffffffff', 'HTTP/1.1 200 OK\r\n', '-1'];
const damaged = mutated(
  oddResponses.filter(({ raw }) => raw.length < 5000).map(({ raw }) => raw),
  [...SCRAPS, 'Content-Length: 9\r\n', 'Transfer-Encoding: chunked\r\n'],
);

test('a damaged response ends in an answer or a named error', async () => {
  const property = fc.asyncProperty(damaged, pieceSizes, async (raw, sizes) => {
    const { error } = await play(raw, sizes);
    if (!error) return;
    expect(error).toBeInstanceOf(RequestError);
    expect(error.cause?.name ?? '').not.toMatch(/TypeError/);
  });
  await fc.assert(property, { seed: 1, numRuns: 1500 });
});

const ok = (body: string) => `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n${body}`;

test('no byte of a damaged response, early or late, is taken for part of the next', async () => {
  let [now, late] = ['', ''];
  const unsent = new WeakMap<object, string>();
  const { origin, sockets } = await rawServer((target, socket) => {
    if (target === '/next') return socket.write((unsent.get(socket) ?? '') + ok('next'), 'latin1');
    unsent.set(socket, late);
    return socket.write(now, 'latin1');
  });
  const sound = fc.constantFrom(
    ok('a page of some length'),
    'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npage\r\n0\r\n\r\n',
    'HTTP/1.1 204 No Content\r\n\r\n',
  );
  const tails = fc.constantFrom('', '', '\r\n', 'the rest', '0\r\n\r\n', 'see http://a.test/\r\n\r\n');
  const property = fc.asyncProperty(mutated(sound, SCRAPS), tails, async (raw, tail) => {
    [now, late] = [raw, tail];
    const { get } = client({ settings: { retryTimes: 0 } });
    await get(origin, { downloadTimeout: 0.03 }).catch(() => {});
    expect(await get(`${origin}/next`)).toMatchObject({ status: 200, text: 'next' });
    for (const socket of sockets.splice(0)) socket.destroy();
  });
  await fc.assert(property, { seed: 1, numRuns: 120 });
});

const CHUNKS = 'Transfer-Encoding: chunked\r\n\r\n';
const zipped = gzipSync('page'.repeat(50)).toString('latin1');

test.for([
  ['a length', ok('page'), 1],
  ['chunks', `HTTP/1.1 200 OK\r\n${CHUNKS}4\r\npage\r\n0\r\n\r\n`, 1],
  ['HTTP/1.0 and keep-alive', 'HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 4\r\n\r\npage', 1],
  ['HTTP/1.0', ok('page').replace('1.1', '1.0'), 2],
  ['an odd status line', ok('page').replace(' ', '  '), 2],
  ['bare line feeds', ok('page').replaceAll('\r', ''), 2],
  ['a surplus', `${ok('page')}${ok('more')}`, 2],
  ['its length twice', ok('page').replace('4', '4, 4'), 2],
  ['an identity transfer', ok('page').replace('\n', '\nTransfer-Encoding: identity\r\n'), 2],
  ['a length and chunks', `HTTP/1.1 200 OK\r\nContent-Length: 4\r\n${CHUNKS}4\r\npage\r\n0\r\n\r\n`, 2],
  ['a padded chunk size', `HTTP/1.1 200 OK\r\n${CHUNKS}4 \r\npage\r\n0\r\n\r\n`, 2],
  ['no line after the last chunk', `HTTP/1.1 200 OK\r\n${CHUNKS}4\r\npage\r\n0\r\n`, 2],
  ['the length before gzip', `HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 200\r\n\r\n${zipped}`, 2],
] as const)(
  'two answers with %s, from a server that never closes, share a connection only if their framing is clear',
  async ([, raw, count]) => {
    const { origin, sockets } = await rawServer((_, socket) => socket.write(raw, 'latin1'));
    const { get } = client({ settings: { retryTimes: 0 } });
    for (let i = 0; i < 2; i++) expect((await get(origin)).text).toMatch(/^(?:page)+$/);
    expect(sockets).toHaveLength(count);
  },
);

test('a request that meets the close of an idle connection is sent again, unless it is a POST', async () => {
  const used = new WeakSet<object>();
  const { origin } = await rawServer((_, socket) =>
    used.has(socket) ? socket.destroy() : (used.add(socket), socket.write(ok('page'))),
  );
  const { get } = client({ settings: { retryTimes: 0 } });
  for (let i = 0; i < 2; i++) expect((await get(origin)).text).toBe('page');
  await expect(get(origin, { method: 'POST' })).rejects.toMatchObject({ reason: 'connection error' });
});

test('gzip that stops at a flush is whole only if its framing or its text says so', async () => {
  const flushed = gzipSync('<p>half', { finishFlush: constants.Z_SYNC_FLUSH }).toString('latin1');
  const head = 'HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n';
  expect((await play(`${head}Content-Length: ${flushed.length}\r\n\r\n${flushed}`)).text).toBe('<p>half');
  for (const framing of ['', 'Content-Length: 500\r\n'])
    expect((await play(`${head}${framing}\r\n${flushed}`)).error.reason).toBe('truncated');
  const page = '<html></html>\n<!-- cached -->\n';
  const whole = gzipSync(page, { finishFlush: constants.Z_SYNC_FLUSH }).toString('latin1');
  expect((await play(`${head}\r\n${whole}`)).text).toBe(page);
});

test("a page with no head is read only from the scheme's own port, and a head has a limit", async () => {
  expect(await play('<html>old</html>', [3], {}, true)).toEqual({ status: 200, text: '<html>old</html>' });
  expect((await play('<html>old</html>')).error.message).toContain('not HTTP');
  for (const endless of ['X: y\r\n', '\r\nHTTP/1.1 100 Continue\r\n'])
    expect((await play(`HTTP/1.1 100 OK\r\n${endless.repeat(50_000)}`)).error.message).toContain('256 KB');
});

test('a sink gets the pieces in order and one at a time, and its error ends the exchange', async () => {
  const raw = `HTTP/1.1 200 OK\r\n${CHUNKS}1\r\na\r\n1\r\nb\r\n1\r\nc\r\n0\r\n\r\n`;
  const steps: string[] = [];
  const sink = async (chunk: Buffer) => {
    steps.push(chunk.toString());
    await tick();
    steps.push('.');
  };
  expect(await play(raw, [50], { onHead: () => sink })).toEqual({ status: 200, text: '' });
  expect(steps.join('')).toBe('a.b.c.');
  const error = new Error('full');
  expect(await play(raw, [50], { onHead: () => () => Promise.reject(error) })).toEqual({ error });
});

test('a refused body closes its connection', async () => {
  const { origin, sockets } = await rawServer((_, socket) => socket.write('HTTP/1.1 200 OK\r\n\r\nendless'));
  const { get } = client({ spider: { wantsBody: () => false } });
  await expect(get(origin)).rejects.toMatchObject({ reason: 'unwanted body' });
  if (!sockets[0]!.closed) await once(sockets[0]!, 'close');
});
