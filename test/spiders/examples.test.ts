import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { dragline } from '../support/cli.ts';
import { crawl } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';
import { type Handler, serve } from '../support/site.ts';
import atom from '../../spiders/atom.ts';
import blog from '../../spiders/blog.ts';
import news from '../../spiders/news.ts';
import prices from '../../spiders/prices.ts';
import shop from '../../spiders/shop.ts';

const file =
  (type: string, body: string | Buffer): Handler =>
  (_, response) =>
    response.writeHead(200, { 'content-type': type }).end(body);
const sorted = (rows: any[], key: string) => rows.toSorted((a, b) => a[key].localeCompare(b[key]));

test('encyclopedia stops at 100 articles and writes an HTML table in which their text stays text', async () => {
  const { origin, hits } = await serve((target) => {
    const n = Number(/^\/wiki\/A(\d+)$/.exec(target)?.[1]);
    const links = `<a href="A${2 * n}">x</a><a href="A${2 * n + 1}">y</a><a href="Talk:A${n}">talk</a>`;
    return n ? `<h1>Article ${n}</h1><main><p></p><p>About &lt;b&gt; <i>${n}</i>.</p>${links}</main>` : undefined;
  });
  const folder = tempFolder();
  const { code } = await dragline(folder, [
    'crawl',
    resolve('spiders/encyclopedia.ts'),
    '-a',
    `start=${origin}/wiki/A1`,
    '-O',
    'out.html',
  ]);
  const table = readFileSync(join(folder, 'out.html'), 'utf8');
  expect(code).toBe(0);
  expect(table.match(/Article \d+/g)).toHaveLength(100);
  expect(table).toMatch(/About (&lt;|&#60;)b(&gt;|&#62;) 1\./);
  expect(hits.filter((target) => target.includes('Talk'))).toEqual([]);
});

test('blog pages through the lists and joins each teaser to its post', async () => {
  const list = (name: string, next: string) =>
    `<article><h2><a href="/${name}">x</a></h2><p class="teaser">Of ${name}</p></article><a href="${next}">more</a>`;
  const { origin } = await serve({
    '/': list('ants', '/page/2'),
    '/page/2': list('bees', '/'),
    '/ants': '<h1>Ants</h1><article><img src="i/ant.png"></article>',
    '/bees': '<h1>Bees</h1><article></article>',
  });
  const { rows } = await crawl(blog, { args: { start: `${origin}/` } });
  expect(sorted(await rows('posts'), 'title')).toMatchObject([
    { title: 'Ants', teaser: 'Of ants', image_urls: [`${origin}/i/ant.png`] },
    { title: 'Bees', teaser: 'Of bees', image_urls: [] },
  ]);
});

test('shop logs in once, and builds each product from its page and its stock', async () => {
  vi.stubEnv('SHOP_PASSWORD', 'open sesame');
  const form =
    '<form id="login" method="post" action="/session"><input type="hidden" name="token" value="t"><input name="user"><input type="password" name="password"></form>';
  const pages: Record<string, string> = {
    '/products': '<a class="product" href="/p/1">x</a><a class="next" href="/products?page=2">x</a>',
    '/products?page=2': '<a class="product" href="/p/1">x</a><a class="product" href="/p/2">x</a>',
    '/p/1': '<h1>Lamp</h1><p class="sku">L1</p>',
    '/p/2': '<h1>Desk</h1><p class="sku">D2</p>',
    '/stock/L1.json': '{"count":3}',
    '/stock/D2.json': '{"count":0}',
  };
  const logins: string[] = [];
  const { origin } = await serve((target) => {
    if (target === '/robots.txt') return undefined;
    return async (request, response) => {
      if (target === '/session') {
        logins.push(await text(request));
        return response.writeHead(303, { location: '/products', 'set-cookie': 'session=1' }).end();
      }
      return response
        .writeHead(200, { 'content-type': 'text/html' })
        .end(request.headers.cookie === 'session=1' ? pages[target] : form);
    };
  });
  const { rows } = await crawl(shop, { args: { start: `${origin}/products`, user: 'buyer' } });
  expect(logins).toEqual(['token=t&user=buyer&password=open+sesame']);
  expect(sorted(await rows('products'), 'sku')).toMatchObject([
    { sku: 'D2', name: 'Desk', instock: 0 },
    { sku: 'L1', name: 'Lamp', instock: 3 },
  ]);
});

test('atom reads the entries of a feed', async () => {
  const entry =
    '<entry><title>Silk &amp; steel</title><link rel="edit" href="/e"/><link href="/1"/><updated>2025-03-01T10:00:00+01:00</updated></entry>';
  const { origin } = await serve({
    '/feed': file(
      'application/atom+xml',
      `<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title>${entry}</feed>`,
    ),
  });
  const { rows } = await crawl(atom, { args: { feed: `${origin}/feed` } });
  expect(await rows('entries')).toMatchObject([
    { title: 'Silk & steel', url: `${origin}/1`, updated: '2025-03-01 09:00:00.000' },
  ]);
});

test('prices reads a list as a spreadsheet saves it, and keeps an ambiguous price aside', async () => {
  const { origin } = await serve({
    '/p.csv': file('text/csv', '\ufeffSpring prices\r\n\r\nSKU;Name;Price\r\nL1;Lamp;12.50\r\nD2;Desk;1,299\r\n'),
  });
  const { rows } = await crawl(prices, { args: { feed: `${origin}/p.csv` } });
  expect(await rows('prices')).toMatchObject([{ sku: 'L1', name: 'Lamp', price: 12.5 }]);
  expect(await rows('invalid_items')).toMatchObject([
    { reason: "price: expected a price such as 1299.50 (got '1,299')" },
  ]);
});

test('news finds a gzipped sitemap through robots.txt, and fetches only the recent stories', async () => {
  const url = (path: string, lastmod: string) => `<url><loc>${origin}${path}</loc><lastmod>${lastmod}</lastmod></url>`;
  const { origin, hits }: { origin: string; hits: string[] } = await serve((target) => {
    if (target === '/robots.txt') return file('text/plain', `Sitemap: ${origin}/map.xml.gz`);
    if (target !== '/map.xml.gz') return '<h1>Story</h1>';
    return file(
      'application/gzip',
      gzipSync(
        `<urlset>${url('/stories/new', '2025-06-01')}${url('/stories/old', '2020-01-01')}${url('/about', '2025-06-01')}</urlset>`,
      ),
    );
  });
  const { rows } = await crawl(news, { args: { site: `${origin}/`, since: '2025-01-01' } });
  expect(await rows('stories')).toMatchObject([{ headline: 'Story', url: `${origin}/stories/new` }]);
  expect(hits.filter((target) => target !== '/robots.txt')).toEqual(['/map.xml.gz', '/stories/new']);
});
