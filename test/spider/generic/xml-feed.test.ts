import { gzipSync } from 'node:zlib';
import { xmlFeed } from 'dragline';
import { describe, expect, test } from 'vitest';
import { readFeed } from './read-feed.ts';

const ATOM = 'http://www.w3.org/2005/Atom';
const RSS = `<?xml version="1.0"?><rss xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>Feed</title>
<item><title>Café &amp; tea</title><dc:creator>Ada</dc:creator></item>
<item><title><![CDATA[a </item> b]]></title><dc:creator>Alan</dc:creator></item></channel></rss>`;
const TITLES = ['Café & tea', 'a </item> b'];
const FEED = `<feed xmlns="${ATOM}"><title>Feed</title><entry><title>One</title></entry></feed>`;

const read = (body: string | Uint8Array, options = {}, query = 'title/text()') =>
  readFeed(xmlFeed({ parseNode: (_, node) => [node.xpath(query).get()], ...options }), body, 'application/xml');

describe.each(['iternodes', 'xml'])('the iterator %s', (iterator) => {
  test("reads RSS, with the document's own prefixes", async () => {
    expect((await read(RSS, { iterator })).values).toEqual(TITLES);
    expect((await read(RSS, { iterator }, 'dc:creator/text()')).values).toEqual(['Ada', 'Alan']);
    expect((await read(RSS, { iterator, itertag: 'dc:creator' }, 'text()')).values).toEqual(['Ada', 'Alan']);
  });

  test('reads Atom by a prefix of your own, or with none', async () => {
    const options = { iterator, itertag: 'a:entry', namespaces: { a: ATOM } };
    expect((await read(FEED, options, 'a:title/text()')).values).toEqual(['One']);
    expect((await read(FEED, { iterator, itertag: 'entry' })).values).toEqual(['One']);
  });

  test('warns if no element has the name', async () => {
    expect((await read(FEED, { iterator })).warnings).toEqual([expect.stringContaining('no <item> element')]);
  });

  test('never passes a feed that was cut short as whole', async () => {
    const { values, error } = await read(RSS.slice(0, RSS.indexOf('Alan')), { iterator });
    expect(error).toMatch(/ends inside/);
    expect(values).not.toContain(TITLES[1]);
  });
});

test('the html iterator reads markup that is not XML', async () => {
  const options = { iterator: 'html', itertag: 'li' };
  expect((await read('<!doctype html><UL><LI>a<LI>b</UL>', options, 'text()')).values).toEqual(['a', 'b']);
});

test.each<[string, string | Uint8Array]>([
  ['a byte order mark, blank lines and CRLF', `\uFEFF\r\n\r\n${RSS.replaceAll('\n', '\r\n')}`],
  ['a declared encoding', Buffer.from(RSS.replace('?>', ' encoding="ISO-8859-1"?>'), 'latin1')],
  ['UTF-16', Buffer.from(`\uFEFF${RSS}`, 'utf16le')],
  ['gzip', gzipSync(RSS)],
  ['an undeclared encoding', Buffer.from(RSS, 'latin1')],
  ['a false claim of UTF-8', Buffer.from(RSS.replace('?>', ' encoding="utf-8"?>'), 'latin1')],
  ['one bad byte', Buffer.from(Buffer.from(RSS).toString('latin1').replace('Feed', 'F\xffd'), 'latin1')],
  ["HTML's entities", RSS.replace('é', '&eacute;')],
  ['a bare ampersand', RSS.replace('&amp;', '&')],
  ['a warning before it', `<br>\n<b>Notice</b>: line 3<br>${RSS}<hr>`],
  ["HTML's doctype", RSS.replace('<rss', '<!DOCTYPE html><rss')],
  ['a declaration that lacks its question mark', RSS.replace('?>', '>')],
  ['a last tag that lacks its bracket', `${RSS.slice(0, -1)}\n`],
  ['an item that is never closed', RSS.replace('</item>', '')],
  ['an item that is never closed, under another root', RSS.replace('</item>', '').replaceAll('rss', 'shop')],
  ['unclosed HTML', RSS.replace('Ada', '<p>Ada<br>1 <2 <b')],
  ['stray end tags', RSS.replace('Ada', '</b></div>')],
  ['a quote that is never closed', RSS.replace('<dc:creator>', '<dc:creator id="1>')],
  ['a comment that is never closed', RSS.replace('Ada', '<!-- Ada')],
  ['CDATA that is never closed', RSS.replace('Ada', '<![CDATA[Ada <b>')],
])('a feed with %s gives the same nodes', async (_, body) => {
  expect(await read(body)).toMatchObject({ values: TITLES, error: undefined });
});

test.each([
  ['<!DOCTYPE html><p>Log in', 'an HTML page'],
  ['{"error":"quota"}', 'not XML'],
  ['\n', 'empty'],
  [Buffer.from(RSS.slice(21), 'utf16le'), 'not in UTF-8'],
])('what is no feed is refused by its cause (%#)', async (body, cause) => {
  expect(await read(body)).toMatchObject({ values: [], error: expect.stringContaining(cause) });
});

test('adaptResponse runs before, and processResults after each node, which also gets the cbKwargs', async () => {
  const callback = xmlFeed<any, any, any, any>({
    adaptResponse: (response) => response.replace({ body: response.text.replaceAll('row>', 'item>') }),
    parseNode: (_, node, { tag }) => [tag, node.xpath('text()').get()],
    processResults: (_, results) => [results.join(' ')],
  });
  const { values } = await readFeed(callback, '<a><row>1</row><row>2</row></a>', 'text/xml', { tag: 'n' });
  expect(values).toEqual(['n 1', 'n 2']);
});

test("one node's error spares the later nodes, and is thrown at the end", async () => {
  const parseNode = (_: any, node: any) => [JSON.parse(node.xpath('text()').get())];
  const { values, error } = await read('<a><item>1</item><item>x</item><item>3</item></a>', { parseNode });
  expect({ values, error }).toEqual({ values: [1, 3], error: expect.stringContaining('JSON') });
});

test('elements of the wanted name that are properly nested stay one node', async () => {
  const xml = '<shop><item><title>a</title><item note="<b>x</b>"><title>b</title></item></item></shop>';
  expect((await read(xml, {}, 'item/@note')).values).toEqual(['<b>x</b>']);
});
