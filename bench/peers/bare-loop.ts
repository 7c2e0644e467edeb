// The least that a crawl can cost with our parsers: no middleware, robots.txt, guards, ledger protocol or changes. It
// keeps gzipped rows, and the URLs that it has seen, with a synced commit every 32 pages.
import { appendFileSync } from 'node:fs';
import { connect } from 'node:net';
import { connect as connectSecurely } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { open } from 'lmdb';
import { codingsOf, decompress } from '../../lib/content/decompress.ts';
import { upToFragment, withoutFragment } from '../../lib/content/links/resolver.ts';
import { ResponseParser } from '../../lib/download/http/wire/response-parser.ts';
import { documentOf, Response } from '../../lib/spider/response/response.ts';

const AT_ONCE = 32;
const [start = '', work] = process.argv.slice(2);
const { origin, host, hostname, port, protocol } = new URL(start);
const db = open({ path: 'state.mdb', encoding: 'string', overlappingSync: false });
const [seen, queue] = [new Set([start]), [start]];
const idle: (() => void)[] = [];
const rows: string[] = [];
let [taken, committed] = [0, 0];

function commit(): void {
  const lines = rows.splice(0).join('');
  appendFileSync('rows.jsonl.gz', gzipSync(lines, { level: 1 }));
  appendFileSync('out.jsonl', lines);
  db.transactionSync(() => {
    while (committed < queue.length) db.putSync(queue[committed++]!, '');
  });
}

function read(response: Response): [row: object, hrefs: readonly string[]] {
  if (work === 'fields') {
    const row = {
      title: response.css('title::text').get(''),
      heading: response.xpath('string((//h1 | //h2)[1])').get(''),
      summary: response.xpath('string((//p)[1])').get(''),
      anchors: response.xpath('//h2/@id | //h3/@id').getAll(),
      styles: response.css('link[rel=stylesheet]::attr(href)').getAll(),
      examples: response.css('pre').length,
    };
    return [row, response.css('a::attr(href)').getAll()];
  }
  const { title, hrefs } = documentOf(response).skim();
  return [work === 'markdown' ? response.content() : { title }, hrefs];
}

function parse(response: Response): void {
  const [row, hrefs] = read(response);
  if (rows.push(`${JSON.stringify({ url: response.url, ...row })}\n`) === AT_ONCE) commit();
  for (const href of new Set(hrefs.map(upToFragment))) {
    const url = withoutFragment(documentOf(response).resolve(href) ?? '');
    if (seen.has(url) || !url.startsWith(`${origin}/`) || !url.endsWith('.html')) continue;
    seen.add(url);
    queue.push(url);
  }
}

function download(): void {
  const socket = protocol === 'https:' ? connectSecurely(Number(port), hostname) : connect(Number(port), hostname);
  let [url, status, headers, chunks] = ['', 0, {} as Record<string, string>, [] as Buffer[]];
  let parser: ResponseParser;
  const receiver = {
    head: (...head: [number, Record<string, string>, unknown]) => void ([status, headers] = head),
    data: (bytes: Buffer) => void chunks.push(bytes),
  };
  const next = (): void => {
    [url, chunks, parser] = [queue[taken++]!, [], new ResponseParser(receiver, 'GET', 'strict')];
    socket.write(`GET ${url.slice(origin.length)} HTTP/1.1\r\nHost: ${host}\r\nAccept-Encoding: gzip\r\n\r\n`);
  };
  socket.on('data', (bytes: Buffer) => {
    if (!parser.push(bytes)) return;
    const body = decompress(Buffer.concat(chunks), codingsOf(headers['content-encoding']), 2 ** 30);
    if (status === 200) parse(new Response({ url }, { status, headers, body }));
    if (parser.isReusable) idle.push(next);
    else download();
    dispatch();
  });
  idle.push(next);
}

function dispatch(): void {
  while (idle.length > 0 && taken < queue.length) idle.shift()!();
  if (idle.length < AT_ONCE) return;
  commit();
  process.exit(0);
}

for (let count = 0; count < AT_ONCE; count++) download();
dispatch();
