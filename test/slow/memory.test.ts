import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { measured } from '../support/measured.ts';
import { type Handler, page, serve } from '../support/site.ts';

const LIMIT_MB = 500;
const times = (count: number, make: (n: number) => string) => Array.from({ length: count }, (_, n) => make(n));
const file =
  (type: string, body: string | Buffer, headers = {}): Handler =>
  (_, response) =>
    response.writeHead(200, { 'content-type': type, ...headers }).end(body);

/** Crawls within the limit, and gives the finished crawl's stats. */
async function statsOf(args: string[], spider?: string) {
  const folder = tempFolder();
  const source = `
    import { csvFeed, defineItem, defineSpider, xmlFeed, z } from 'dragline';
    const Row = defineItem('things', { id: z.int(), name: z.string(), note: z.string().optional() });
    export default defineSpider({ name: 'big', items: [Row], ${spider} });`;
  if (spider) writeFileSync(join(folder, 'big.ts'), source);
  // A loaded machine may take long over one feed.
  const { code, stderr, megabytes } = await measured(folder, ['crawl', ...args, '-s', 'CALLBACK_TIMEOUT=600']);
  expect(code, stderr).toBe(0);
  expect(megabytes).toBeLessThan(LIMIT_MB);
  return JSON.parse((await dragline(folder, ['status', '--json'])).stdout).stats;
}

test('400 pages with an item of 1.2 MB each', async () => {
  const text = 'Some words of text. '.repeat(60_000);
  const { origin } = await serve((target) => (target === '/robots.txt' ? undefined : target + text));
  const spider = `startUrls: ${JSON.stringify(times(400, (n) => `${origin}/${n}`))},
    callbacks: { *parse(response) { yield Row({ id: 1, name: response.text }); } }`;
  expect(await statsOf(['big.ts'], spider)).toMatchObject({ items: 400 });
});

test.for(['plain', 'gzipped'])('24 %s downloads of 40 MB', async (form) => {
  const body = Buffer.alloc(40_000_000, 'Some words of text. ');
  const big =
    form === 'plain' ? file('text/plain', body) : file('text/plain', gzipSync(body), { 'content-encoding': 'gzip' });
  const { origin } = await serve((target) => (target === '/robots.txt' ? undefined : big));
  const spider = `startUrls: ${JSON.stringify(times(24, (n) => `${origin}/${n}`))},
    callbacks: { *parse(response) { yield Row({ id: response.body.length, name: response.url }); } }`;
  expect(await statsOf(['big.ts', '-s', 'CONCURRENT_REQUESTS_PER_DOMAIN=16'], spider)).toMatchObject({ items: 24 });
});

test.for([
  ['numbers', (n: number) => `<td>${n % 9999}</td>`, { 'items/dragline_documents': 2 }],
  [
    'words, which no row can hold',
    (n: number) => `<td>The reading of gauge ${n}, as it was written in the book</td>`,
    { 'failed/too large': 1 },
  ],
] as const)('a page with a table of 10 MB of %s', async ([, cell, stats]) => {
  const row = (n: number) => `<tr>${times(8, (x) => cell(n * 8 + x)).join('')}</tr>`;
  const rows = times(Math.ceil(10_000_000 / row(5000).length), row);
  const { origin } = await serve({ '/': '<a href="/table">Table</a>', '/table': `<table>${rows.join('')}</table>` });
  expect(await statsOf([`${origin}/`, '--content'])).toMatchObject(stats);
});

test('a CSV feed of 500,000 rows', async () => {
  const rows = times(500_000, (n) => `${n},Product number ${n},"A note of some length, on product ${n}"\n`);
  const { origin } = await serve({ '/feed': file('text/csv', `id,name,note\n${rows.join('')}`) });
  const spider = `startUrls: ['${origin}/feed'],
    callbacks: { parse: csvFeed({ *parseRow(_, row) { yield Row({ ...row, id: Number(row.id) }); } }) }`;
  expect(await statsOf(['big.ts'], spider)).toMatchObject({ items: 500_000, 'filled/things.note': 500_000 });
});

test('an XML feed of 500,000 nodes', async () => {
  const nodes = times(500_000, (n) => `<item><id>${n}</id><name>Product number ${n}</name></item>\n`);
  const { origin } = await serve({ '/feed': file('text/xml', `<items>${nodes.join('')}</items>`) });
  const spider = `startUrls: ['${origin}/feed'], callbacks: { parse: xmlFeed({ itertag: 'item', *parseNode(_, node) {
    yield Row({ id: Number(node.xpath('id/text()').get()), name: node.xpath('name/text()').get() }); } }) }`;
  expect(await statsOf(['big.ts'], spider)).toMatchObject({ items: 500_000 });
});

test.for(['page', 'sitemap'])('a %s of 100,000 links, in a crawl that stops at 20 pages', async (kind) => {
  const { origin }: { origin: string } = await serve((target) => {
    if (target === '/robots.txt') return undefined;
    if (target !== '/all') return page(target);
    if (kind === 'page') return `<title>All</title>${times(100_000, (n) => `<a href="/${n}">${n}</a>`).join('')}`;
    return file(
      'text/xml',
      `<urlset>${times(100_000, (n) => `<url><loc>${origin}/${n}</loc></url>`).join('')}</urlset>`,
    );
  });
  const start = kind === 'page' ? [`${origin}/all`] : ['--sitemap', `${origin}/all`];
  const stats = await statsOf([...start, '-s', 'CLOSESPIDER_PAGECOUNT=20']);
  // Only the first chunk is opened, and the rest are put aside for a retry.
  expect(stats).toMatchObject({ responses: 20, scheduled: 501, 'dropped/closespider_pagecount': 99_500 });
});
