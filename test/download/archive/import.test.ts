import { brotliCompressSync, gzipSync } from 'node:zlib';
import { defineItem, defineSpider, type RequestOptions, z } from 'dragline';
import { expect, test } from 'vitest';
import { WarcImport } from '../../../lib/download/archive/import.ts';
import { fileRequest } from '../../../lib/spider/response/files.ts';
import { members, record, response } from '../../content/warc/records.ts';
import { crawl, tempPorts } from '../../support/crawl.ts';

const Seen = defineItem('seen', { name: z.string(), text: z.string() });
const at = (path: string) => `http://old.test/${path}`;
const chunked = (bytes: Buffer) =>
  Buffer.concat(
    [bytes.subarray(0, 3), bytes.subarray(3)]
      .flatMap((part) => [Buffer.from(`${part.length.toString(16)} \r\n`), part, Buffer.from('\r\n')])
      .concat(Buffer.from('0\r\n\r\n')),
  );

/** Replays these files, and gives the text that each request got or else its reason. With none, it gets every page. */
async function replay(files: Buffer[][], requests?: Record<string, [path: string, options?: RequestOptions<never>]>) {
  const ports = tempPorts();
  const damage: string[] = [];
  const importing = new WarcImport(ports, 'old', (_file, { problem }) => damage.push(problem));
  for (const file of files.map((parts) => Buffer.concat(parts)))
    await importing.add('file', async (offset, length) => file.subarray(offset, offset + length));
  await importing.finish();
  const spider = defineSpider({
    name: 'old',
    items: [Seen],
    ...(requests && {
      startRequests: () =>
        Object.entries(requests).map(([name, [path, options]]) => ({
          ...(options as object),
          url: at(path),
          callback: 'parse' as const,
          errback: 'failed',
          meta: { name },
        })),
    }),
    callbacks: { parse: ({ meta, text, url }) => [Seen({ name: meta.name ?? url.slice(at('').length), text })] },
    errbacks: { failed: ({ request, reason }) => [Seen({ name: request.meta!.name as string, text: reason })] },
  });
  const rows = await (await crawl(spider, { crawl: 'old', settings: { replay: 'old' } }, ports)).rows('seen');
  return { texts: Object.fromEntries(rows.map(({ name, text }) => [name, text])), rows, damage };
}

test('bodies are read as the wire had them, or as their writer left them', async () => {
  const text = Buffer.from('the whole page');
  const [inChunks, gzip] = ['200 OK\r\nTransfer-Encoding: chunked', '200 OK\r\nContent-Encoding: gzip'];
  const records = [
    record({ 'WARC-Type': 'warcinfo' }, 'software: other'),
    response(`<${at('bracketed')}>`, text),
    response(at('chunked'), chunked(text), inChunks),
    response(at('both'), chunked(gzipSync(text)), `${inChunks}\r\nContent-Encoding: gzip`),
    response(at('br'), brotliCompressSync(text), '200\r\ncontent-encoding: br'),
    response(at('unchunked'), text, inChunks),
    response(at('unzipped'), text, `${gzip}\r\nContent-Length: 3`),
    response(at('unbrotlied'), text, '200 OK\r\nContent-Encoding: br'),
    response(at('common-crawl'), text, '200 OK\r\nX-Crawler-Content-Encoding: gzip'),
    response(at('cut'), gzipSync(text).subarray(0, -8), gzip, { 'WARC-Truncated': 'length' }),
    response(at('continued'), text, '100 Continue\r\n\r\nHTTP/1.1 200 OK'),
    record({ 'WARC-Type': 'resource', 'WARC-Target-URI': at('resource') }, text, '1.1'),
    record({ 'WARC-Type': 'response', 'WARC-Target-URI': 'dns:old.test' }, '127.0.0.1'),
    record({ 'WARC-Type': 'metadata', 'WARC-Target-URI': at('chunked') }, 'outlink: x'),
    response(at('missing'), 'no', '404 Not Found'),
  ];
  for (const file of [records, members(records)]) {
    const { rows, damage } = await replay([file]);
    expect([rows.map((row) => row.text), damage]).toEqual([Array(11).fill('the whole page'), []]);
    expect(rows[0].fetched_at).toBe('2020-01-02 03:04:05.000');
  }
});

test('a revisit record takes its body from the record that it refers to, in any of the files', async () => {
  const revisit = (path: string, fields: object, head = 'HTTP/1.1 200 OK\r\n\r\n') =>
    record(
      { 'WARC-Type': 'revisit', 'WARC-Target-URI': at(path), 'WARC-Date': '2021-01-01T00:00:00Z', ...fields },
      head,
    );
  const { texts, damage } = await replay([
    [
      revisit('by-id', { 'WARC-Refers-To': '<urn:uuid:1>' }),
      revisit('by-digest', { 'WARC-Payload-Digest': 'sha1:TWO' }, ''),
      revisit('by-date', {
        'WARC-Refers-To-Target-URI': at('three'),
        'WARC-Refers-To-Date': '2020-01-02T03:04:05.000Z',
      }),
      revisit('three', {}, 'HTTP/1.1 304 Not Modified\r\n\r\n'),
      revisit('orphan', { 'WARC-Payload-Digest': 'sha1:NONE' }),
    ],
    [
      response(at('one'), gzipSync('1'), '200 OK\r\nContent-Encoding: gzip', { 'WARC-Record-ID': '<urn:uuid:1>' }),
      response(at('two'), '2', undefined, { 'WARC-Payload-Digest': 'sha1:TWO' }),
      response(at('three'), '3'),
    ],
  ]);
  expect(texts).toEqual({ 'by-id': '1', 'by-digest': '2', 'by-date': '3', one: '1', two: '2', three: '3' });
  expect(damage).toEqual([expect.stringContaining('/orphan refers to a record in none')]);
});

test('a request gets its own answer: by method and body, through redirects, and the latest good one of several', async () => {
  const post = (body: string, fields: object) =>
    record({ 'WARC-Type': 'request', 'WARC-Target-URI': at('api'), ...fields }, `POST /api HTTP/1.1\r\n\r\n${body}`);
  const on = (year: number) => ({ 'WARC-Date': `${year}-01-01T00:00:00Z` });
  const records = [
    response(at('api'), 'got'),
    post('a=1', { 'WARC-Record-ID': '<urn:a>' }),
    response(at('api'), 'form', undefined, { 'WARC-Concurrent-To': '<urn:a>' }),
    response(at('api'), 'json', undefined, { 'WARC-Record-ID': '<urn:b>' }),
    post('{"z":1,"a":2}', { 'WARC-Concurrent-To': '<urn:b>' }),
    response(at('moved'), '', '301 Moved\r\nLocation: /page?b=2&a=1'),
    response(at('page?a=1&b=2'), 'new', undefined, on(2022)),
    response(at('page?a=1&b=2'), 'old', undefined, on(2021)),
    response(at('page?a=1&b=2'), 'down', '503 Down', on(2023)),
    response(at('error'), '', '500 Error'),
  ];
  const { texts } = await replay([records], {
    get: ['api'],
    form: ['api', { body: 'a=1', method: 'POST' }],
    json: ['api', { json: { z: 1, a: 2 } }],
    other: ['api', { body: 'a=2', method: 'POST' }],
    moved: ['moved'],
    error: ['error'],
  });
  expect(texts).toEqual({
    get: 'got',
    form: 'form',
    json: 'json',
    other: 'not in archive',
    moved: 'new',
    error: 'http 500',
  });
});

test('a file is not made of a record that was cut short', async () => {
  const records = [
    response(at('whole'), '%PDF-1', '200 OK\r\nContent-Length: 6'),
    response(at('marked'), '%PDF-1', '200 OK', { 'WARC-Truncated': 'length' }),
    response(at('short'), '%PDF-1', '200 OK\r\nContent-Length: 7'),
  ];
  const names = ['whole', 'marked', 'short'];
  const requests = names.map((name) => [name, [name, { ...fileRequest(at(name)) }]]);
  expect((await replay([records], Object.fromEntries(requests))).texts).toEqual({
    whole: '',
    marked: 'truncated',
    short: 'truncated',
  });
});

test.each([
  ['Dragline-File', '{"path":"files/../x","bytes":1,"sha256":""}'],
  ['Dragline-File', '{"path":"files/x","bytes":-1,"sha256":""}'],
  ['Dragline-File', '{"path":"files/x"'],
  ['Dragline-File', 'null'],
  ['Dragline-Earlier-Bytes', '-5'],
  ['Dragline-Response-URL', 'nowhere'],
  ['WARC-Date', 'some day'],
])('a record that passes for ours, with %s: %s, is reported and loses no other', async (name, value) => {
  const bad = response(at('bad'), 'bad', '200 OK', { 'Dragline-Fingerprint': '0', [name]: value });
  const { texts, damage } = await replay([[bad, response(at('good'), 'good')]]);
  expect(texts).toEqual({ good: 'good' });
  expect(damage).toEqual([`The record's ${name} is not as Dragline writes it.`]);
});
