import { gzipSync } from 'node:zlib';
import { defineSpider } from 'dragline';
import { runSpider } from 'dragline/testing';
import { expect, test } from 'vitest';
import { sitemapEntries } from '../../../lib/content/feeds/sitemap-entries.ts';

const A = 'https://a.example';
const XMLNS = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"';
const urlset = (...paths: string[]) =>
  `<urlset ${XMLNS}>${paths.map((path) => `<url><loc>${A}${path}</loc></url>`).join('')}</urlset>`;
const index = (...paths: string[]) =>
  `<sitemapindex ${XMLNS}>${paths.map((path) => `<sitemap><loc>${A}${path}</loc></sitemap>`).join('')}</sitemapindex>`;
const locs = (text: string) => Array.from(sitemapEntries(text, `${A}/sitemap.xml`), ({ loc }) => loc);

/** Any path without a dot is a page. `parsed` lists those that reached a callback. */
async function run(files: Record<string, any>, definition: object = {}, options = {}) {
  const parsed: string[] = [];
  const note = (tag: string) => (response: any) => void parsed.push(tag + response.url.slice(A.length));
  const spider = defineSpider({
    name: 'map',
    sitemapUrls: [`${A}/sitemap.xml`],
    items: [],
    callbacks: { parse: note(''), product: note('product ') },
    ...definition,
  });
  const answer = ({ url }: any) =>
    files[url.slice(A.length)] ?? (url.slice(A.length).includes('.') ? undefined : 'page');
  const result = await runSpider(spider, answer, options);
  return { ...result, parsed: parsed.sort(), failed: result.requests.filter(({ outcome }) => outcome === 'failed') };
}

test.each([
  ['blank lines before the declaration', `\r\n  <?xml version="1.0"?>\r\n${urlset('/a?x=1&amp;y=2')}`],
  ['a warning before the declaration', `Notice: line 3\n<?xml version="1.0"?>${urlset('/a?x=1&amp;y=2')}`],
  ['markup before and after it', `<!-- <urlset> --><br /><b>Warning</b>${urlset('/a?x=1&amp;y=2')}<br>`],
  ["an extension's loc first", `<urlset><url><image:loc>/p.png</image:loc><loc>/a?x=1&amp;y=2</loc></url></urlset>`],
  ['an unescaped ampersand', urlset('/a?x=1&y=2')],
  ['CDATA and spaces', `<urlset><url><loc>\n <![CDATA[${A}/a?x=1&y=2]]>\n</loc></url><url><loc/></url></urlset>`],
  ['a prefix and capitals', `<s:URLSET xmlns:s="x"><s:URL><s:LOC>${A}/a?x=1&amp;y=2</s:LOC></s:URL></s:URLSET>`],
  [
    'a relative URL and an image',
    `<urlset><url><i:image><i:loc>/p.png</i:loc></i:image><loc>/a?x=1&amp;y=2</loc></url></urlset>`,
  ],
  ['plain text under a title', `Our pages\r\n\r\n  ${A}/a?x=1&y=2 \r\n`],
  ['RSS', `<rss><channel><link>${A}/</link><item><link>${A}/a?x=1&amp;y=2</link></item></channel></rss>`],
  ['Atom', `<feed><link href="/"/><entry><link rel="edit" href="/e"/><link href="/a?x=1&amp;y=2"/></entry></feed>`],
])('a sitemap with %s gives its URL', (_, text) => {
  expect(locs(text)).toEqual([`${A}/a?x=1&y=2`]);
});

test.each([
  ['a url that is never closed', '<url><loc>/a</loc><url><loc>/b</loc></url>'],
  ['an end tag in another letter case', '<URL><LOC>/a</loc></url><url><loc>/b</loc></url>'],
  ['a url in capitals that is never closed', '<URL><loc>/a</loc><priority>1<url><loc>/b</loc></url>'],
  ['no end tags at all', '<url><loc>/a<lastmod>2024<url><loc>/b'],
  ['a url that is never opened', '<loc>/a</loc></url><url><loc>/b</loc></url>'],
  ['no loc', `<url>${A}/a</url><url> ${A}/b <lastmod>2024</lastmod></url><url>soon</url>`],
  ['two locs', '<url><loc>/a</loc><loc>/b</loc></url>'],
  ['a url within a loc', '<url><loc> <url><![CDATA[/a]]></url></loc></url><url><loc>/b</loc></url>'],
  ['an unclosed image', '<url><loc>/a</loc><i:image><i:loc>/p.png<url><loc>/b</loc></url>'],
  ['an image in a default namespace', '<url><image xmlns="x"><loc>/p</loc></image><loc>/a</loc><loc>/b</loc></url>'],
  ['a broken link', '<url><loc>/a</loc><x:link href="/de/></url><url><x:link href="/fr"/><loc>/b</loc></url>'],
  ['a second urlset', '<url><loc>/a</loc></url></urlset><?xml version="1.0"?><urlset><url><loc>/b</loc></url>'],
])('a sitemap with %s loses no entry', (_, entries) => {
  expect(locs(`<urlset>${entries}</urlset>`)).toEqual([`${A}/a`, `${A}/b`]);
});

test('thousands of entries with no end tag are not too deep', () => {
  expect(locs(`<urlset>${'<url><loc>/a</loc>'.repeat(20_000)}</urlset>`)).toHaveLength(20_000);
});

test("HTML's entities are read, but not a parameter that looks like one", () => {
  expect(locs(urlset('/caf&eacute;?a=1&copy=2&#38;b'))).toEqual([`${A}/caf%C3%A9?a=1&copy=2&b`]);
});

test('an item with no link is at its guid, if that is an address', () => {
  const items = [`<guid>${A}/a</guid>`, `<guid isPermaLink="false">${A}/no</guid>`, '<guid>17</guid>'];
  expect(locs(`<rss><channel><item>${items.join('</item><item>')}</item></channel></rss>`)).toEqual([`${A}/a`]);
});

test.each([
  ['<!DOCTYPE html><html><p>Not found', 'an HTML page'],
  ['<error>denied</error>', 'root element is <error>'],
  ['www.a.example/a\n', 'has no scheme'],
  [' \n', 'empty'],
  [`<urlset>${'<a>'.repeat(100_000)}`, 'more than 5000 deep'],
])('what is no sitemap is refused by its cause (%#)', (text, cause) => {
  expect(() => locs(text)).toThrow(cause);
});

test.each([
  ['2024', '2024-01-01T00:00:00.000Z'],
  ['2024-03-05', '2024-03-05T00:00:00.000Z'],
  ['2024-03-05T10:30+02:00', '2024-03-05T08:30:00.000Z'],
  ['2024-03-05 10:30:15', '2024-03-05T10:30:15.000Z'],
  ['Tue, 05 Mar 2024 10:30:00 GMT', '2024-03-05T10:30:00.000Z'],
  ['05 Mar 24 10:30 +0100', '2024-03-05T09:30:00.000Z'],
  ['05/03/2024', undefined],
])('lastmod %s is %s', (text, iso) => {
  const [entry] = sitemapEntries(`<urlset><url><loc>/a</loc><lastmod>${text}</lastmod></url></urlset>`, A);
  expect(entry!.lastmod?.toISOString()).toBe(iso);
});

test('the bytes decide what a sitemap is, not its name or media type, and a loop of indexes ends', async () => {
  const { parsed, failed } = await run({
    '/sitemap.xml': index('/plain.xml.gz', '/zipped.xml', '/map.php', '/list.txt', '/wide.xml', '/sitemap.xml'),
    '/plain.xml.gz': { body: urlset('/a'), headers: { 'content-type': 'application/octet-stream' } },
    '/zipped.xml': { body: gzipSync(urlset('/b')) },
    '/map.php': { body: `\uFEFF\n${urlset('/c')}`, headers: { 'content-type': 'text/html' } },
    '/list.txt': `${A}/d\n${A}/a\n`,
    '/wide.xml': { body: Buffer.from(`\uFEFF${urlset('/e')}`, 'utf16le') },
  });
  expect({ parsed, failed }).toEqual({ parsed: ['/a', '/b', '/c', '/d', '/e'], failed: [] });
});

test.each([A, `${A}/robots.txt`])('%s leads to the sitemaps in robots.txt, which may list the root', async (url) => {
  const files = {
    '/robots.txt': `User-agent: *\r\n# Sitemap: ${A}/old.xml\r\nSITEMAP : ${A}/one.xml # news\r\nsitemap:/two.xml`,
    '/one.xml': urlset('/'),
    '/two.xml': urlset('/b'),
  };
  expect(await run(files, {}, { urls: [url] })).toMatchObject({ parsed: ['/', '/b'], failed: [] });
});

test('a site with no robots.txt is tried at /sitemap.xml', async () => {
  const { parsed, logs } = await run({ '/sitemap.xml': urlset('/a') }, { sitemapUrls: [A] });
  expect(parsed).toEqual(['/a']);
  expect(logs).toContainEqual(expect.stringContaining('names no sitemap'));
});

test('rules route pages, sitemapFollow picks sitemaps, and the rest are counted', async () => {
  const files = {
    '/sitemap.xml': index('/shop.xml', '/blog.xml'),
    '/shop.xml': urlset('/p/1', '/p/2', '/about/p', '/cart'),
    '/blog.xml': urlset('/p/3'),
  };
  const { parsed, stats } = await run(files, {
    sitemapFollow: ['shop'],
    sitemapRules: [
      { allow: /\/p\//g, callback: 'product' },
      { allow: '/p', callback: 'parse' },
    ],
  });
  expect(parsed).toEqual(['/about/p', 'product /p/1', 'product /p/2']);
  expect(stats['dropped/no sitemap rule']).toBe(2);
});

test('other languages are fetched only when asked for', async () => {
  const files = {
    '/sitemap.xml': `<urlset><url><loc>${A}/en</loc><xhtml:link rel="alternate" href="${A}/de"/></url></urlset>`,
  };
  expect((await run(files)).parsed).toEqual(['/en']);
  expect((await run(files, { sitemapAlternateLinks: true })).parsed).toEqual(['/de', '/en']);
});

test('a bad sitemap fails alone, and one that was cut short keeps its whole entries', async () => {
  const files = {
    '/sitemap.xml': index('/bomb.gz', '/broken.gz', '/cut.xml'),
    '/bomb.gz': { body: gzipSync(urlset('/x') + ' '.repeat(200_000)) },
    '/broken.gz': { body: gzipSync(urlset('/y')).subarray(0, 30) },
    '/cut.xml': urlset('/a', '/bcd').slice(0, -23),
  };
  const { parsed, failed } = await run(files, { settings: { downloadMaxsize: 100_000 } });
  expect(parsed).toEqual(['/a']);
  expect(failed.map(({ reason }) => reason)).toEqual(['too large', 'truncated', 'truncated xml']);
});

test("the protocol's 50,000 URLs are read, and five times as many are refused", () => {
  expect(locs(urlset(...Array.from({ length: 50_000 }, (_, n) => `/${n}`)))).toHaveLength(50_000);
  expect(() => locs(`${A}\n`.repeat(250_001))).toThrow('over 250000 URLs');
});

const zipped = gzipSync(urlset('/é'));

test.each([
  ['with no gzip trailer', zipped.subarray(0, -8), 'application/gzip'],
  ['with text after its gzip', Buffer.concat([zipped, Buffer.from('<!-- cached -->')]), 'application/gzip'],
  ['with one bad byte', Buffer.concat([Buffer.from(urlset('/é')), Buffer.from([0xff])]), 'text/xml'],
  ['in an undeclared charset', Buffer.from(urlset('/é'), 'latin1'), 'text/xml'],
  ['zipped twice', gzipSync(zipped), 'application/gzip'],
  ["under a server's default charset", Buffer.from(urlset('/é')), 'text/html; charset=iso-8859-1'],
  ['in the charset that its server names', Buffer.from(urlset('/é'), 'latin1'), 'text/xml; charset=iso-8859-1'],
])('a sitemap %s is read', async (_, body, type) => {
  expect((await run({ '/sitemap.xml': { body, headers: { 'content-type': type } } })).parsed).toEqual(['/%C3%A9']);
});
