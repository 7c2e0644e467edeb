import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';

/** A whole response, one character a byte, and the page that it holds. */
export interface OddResponse {
  raw: string;
  page: string;
  /** Its oddities, to name it by. */
  traits: string[];
}

const STATUS_LINES = [
  'HTTP/1.1 200 OK',
  'HTTP/1.1  200  OK',
  'http/1.1 200 ok',
  'HTTP/1.1 200',
  'HTTP/1.1 200OK',
  'HTTP/1.1\t200\tOK',
  'HTTP/1.1 200 D\xe9j\xe0 vu',
  'HTTP/1.1',
  'HTTP/1.1 OK',
  'HTTP/1.2 200 OK',
  'HTTP/1.0 200 OK',
  'HTTP/2 200',
  'HTTP/2.0 200 OK',
  'HTTP 200 OK',
  'HTTP/ 1.1 200 OK',
  ' HTTP/1.1 200 OK',
  '\r\nHTTP/1.1 200 OK',
  '\xef\xbb\xbfHTTP/1.1 200 OK',
  'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK',
  'HTTP/1.1 103 Early Hints\nLink: </a>\n\nHTTP/1.1 200 OK',
];
const EXTRA_LINES = [
  'Server: plain',
  'X-Folded: a\r\n b',
  'no colon here',
  'Bad Name: 1',
  ': no name',
  'X-Empty:',
  'X-Space : 1',
  'X-Control: a\x01\x7fb',
  'X-High: \xff\xa0',
  '__proto__: 1',
  'Connection: keep-alive',
  `X-Long: ${'a'.repeat(70_000)}`,
];

/** zstd that stores the bytes as they are, in one block, since Node 20 has no compressor. */
export function storedZstd(bytes: Buffer): Buffer {
  const head = Buffer.from('28b52ffd0058000000', 'hex');
  head.writeUIntLE(bytes.length * 8 + 1, 6, 3);
  return Buffer.concat([head, bytes]);
}

const CODINGS: Record<string, [header: string, encode: (page: Buffer) => Buffer]> = {
  plain: ['', (page) => page],
  identity: ['identity', (page) => page],
  'a charset for a coding': ['utf-8', (page) => page],
  gzip: ['gzip', gzipSync],
  'x-gzip': ['X-GZIP', gzipSync],
  'gzip to a flush': ['gzip', (page) => gzipSync(page, { finishFlush: constants.Z_SYNC_FLUSH })],
  'gzip with no trailer': ['gzip', (page) => gzipSync(page).subarray(0, -8)],
  'gzip with noise after it': ['gzip', (page) => Buffer.concat([gzipSync(page), Buffer.from('\n<!-- 0.1 s -->')])],
  'gzip twice': ['gzip, gzip', (page) => gzipSync(gzipSync(page))],
  deflate: ['deflate', deflateSync],
  'bare deflate': ['deflate', deflateRawSync],
  'deflate to a flush': ['deflate', (page) => deflateSync(page, { finishFlush: constants.Z_SYNC_FLUSH })],
  brotli: ['br', brotliCompressSync],
  'brotli to a flush': ['br', (page) => brotliCompressSync(page, { finishFlush: constants.BROTLI_OPERATION_FLUSH })],
  zstd: ['zstd', storedZstd],
  'zstd with noise after it': ['zstd', (page) => Buffer.concat([storedZstd(page), Buffer.from('\n')])],
};

function chunked(body: string, size = (hex: string) => hex, eol = '\r\n', end = `0${eol}${eol}`): string {
  return body.replace(/[^]{1,90}/g, (chunk) => size(chunk.length.toString(16)) + eol + chunk + eol) + end;
}

const CHUNKED = 'Transfer-Encoding: chunked';
const FRAMINGS: Record<string, (body: string, pageLength: number) => [headers: string[], bytes: string]> = {
  length: (body) => [[`Content-Length: ${body.length}`], body],
  'padded length': (body) => [[`content-length:\t00${body.length}  `], body],
  'length twice': (body) => [
    [`Content-Length: ${body.length}, ${body.length}`, `Content-Length: ${body.length}`],
    body,
  ],
  'length that is no number': (body) => [['Content-Length: -1'], body],
  'bytes past the length': (body) => [[`Content-Length: ${body.length}`], `${body}\r\nsurplus`],
  'length before compression': (body, length) => [[`Content-Length: ${Math.max(length, body.length)}`], body],
  'no framing': (body) => [[], body],
  'identity transfer': (body) => [['Transfer-Encoding: identity', `Content-Length: ${body.length}`], body],
  'unknown transfer': (body) => [['Transfer-Encoding: binary'], body],
  chunks: (body) => [[CHUNKED], chunked(body)],
  'chunks with spaces': (body) => [[CHUNKED], chunked(body, (hex) => `${hex}   `)],
  'chunks with zeros and extensions': (body) => [[CHUNKED], chunked(body, (hex) => `000${hex.toUpperCase()} ;a="b"`)],
  'chunks with line feeds': (body) => [['transfer-encoding: Chunked'], chunked(body, undefined, '\n')],
  'chunks with a trailer': (body) => [[CHUNKED], chunked(body, undefined, undefined, '0\r\nX-Sum: 1\r\nodd\r\n\r\n')],
  'chunks with no last line': (body) => [[CHUNKED], chunked(body, undefined, undefined, '0\r\n')],
  'chunks and a length': (body) => [['Content-Length: 5', CHUNKED], chunked(body)],
  'chunks named twice': (body) => [[CHUNKED, 'Transfer-Encoding: identity, chunked'], chunked(body)],
};

const among = <T>(choices: readonly T[]) => fc.noBias(fc.constantFrom(...choices));

/** Responses in which every byte of the page is sent, in ways that a strict client refuses. */
export const oddResponses: fc.Arbitrary<OddResponse> = fc
  .record({
    status: among(STATUS_LINES),
    extra: among(EXTRA_LINES),
    eol: among(['\r\n', '\r\n', '\n']),
    coding: fc.oneof(fc.constant('plain'), among(Object.keys(CODINGS))),
    framing: among(Object.keys(FRAMINGS)),
    claimsChunks: fc.boolean(),
    id: fc.noBias(fc.nat()),
  })
  .map(({ status, extra, eol, coding, framing, claimsChunks, id }) => {
    const page = `<html><head><title>${id}</title></head><body>${`<p>page ${id}</p>`.repeat(20)}</body></html>`;
    const [name, encode] = CODINGS[coding]!;
    const [headers, bytes] = FRAMINGS[framing]!(encode(Buffer.from(page)).toString('latin1'), page.length);
    const traits = [status, extra.slice(0, 20), JSON.stringify(eol), coding, framing];
    if (claimsChunks && status.includes('1.0') && !framing.startsWith('chunks')) {
      headers.push(CHUNKED);
      traits.push('claims chunks');
    }
    const lines = [
      status,
      'Content-Type: text/html',
      extra,
      ...(name ? [`Content-Encoding: ${name}`] : []),
      ...headers,
    ];
    return { raw: lines.join(eol) + eol + eol + bytes, page, traits };
  });
