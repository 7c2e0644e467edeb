import { expect, test } from 'vitest';
import { z } from 'zod';
import { Response } from '../../../lib/spider/response/response.ts';

const respond = (body, type?) =>
  new Response({ url: 'http://a.test/d/p#f' }, { body, headers: type ? { 'content-type': type } : {} });

test("links are joined to the base, with the query in the page's encoding", () => {
  const response = respond('<base href="/b/">', 'text/html; charset=windows-1251');
  expect(response.urljoin('чай?q=чай')).toBe('http://a.test/b/%D1%87%D0%B0%D0%B9?q=%F7%E0%E9');
  expect(response.urljoin('http://[bad')).toBe('http://[bad');
});

test('follow takes a URL, a link, an element or an attribute, and followAll skips an element with no href', () => {
  const response = respond('<a name=top>Top</a><a href=" x ">1</a>');
  const link = { url: 'http://a.test/d/x', text: '', fragment: '', nofollow: false };
  for (const target of ['x', link, response.css('a[href]'), response.css('a::attr(href)')]) {
    expect(response.follow(target, 'next', { meta: { a: 1 } })).toEqual({
      url: link.url,
      callback: 'next',
      meta: { a: 1 },
    });
  }
  expect(response.followAll(response.css('a'), 'next').map(({ url }) => url)).toEqual([link.url]);
  for (const missing of [response.css('a'), response.css('b'), undefined]) {
    expect(() => response.follow(missing, 'next')).toThrow('use followAll()');
  }
  expect(() => response.followAll('x' as any, 'next')).toThrow('Use follow()');
});

test.each([
  ['application/rss+xml', '', true],
  ['text/plain', '\ufeff\n<?xml version="1.0"?>', true],
  ['text/html', '<?xml version="1.0"?>', false],
  ['application/xhtml+xml', '', false],
  [undefined, '', false],
])('%s beginning with "%s" is XML: %s', (type, start, isXml) => {
  expect(respond(`${start}<rss><link>a</link></rss>`, type).css('link::text').length).toBe(isXml ? 1 : 0);
});

test('json is checked by a schema, and a body that is not JSON is quoted', () => {
  expect(respond('\ufeff{"a":1}').json(z.object({ a: z.number() }))).toEqual({ a: 1 });
  expect(() => respond('{"a":1}').json(z.object({ a: z.string() }))).toThrow(/^a: /);
  expect(() => respond('<h1>Log in').json()).toThrow('It begins "<h1>Log in"');
});

test('jsonLd unpacks lists and graphs, and a broken block spoils no other', () => {
  const blocks = [
    '{broken',
    '//<![CDATA[\n{"@type":"Product","name":"a\nb"};\n//]]>',
    '[{"@type":["Thing","https://schema.org/Product"],"name":"c"}]',
    '{"@context":"x","@graph":[{"@type":"Person","name":"d"}]}',
  ];
  const response = respond(blocks.map((json) => `<script type="application/LD+json">${json}</script>`).join(''));
  expect(response.jsonLd().map(({ name }) => name)).toEqual(['a b', 'c', 'd']);
  expect(response.jsonLd('Product').map(({ name }) => name)).toEqual(['a b', 'c']);
});

test('replace keeps the rest, and text given as the body survives being sent as bytes', () => {
  const original = respond(Buffer.from([0xf7]), 'text/html; charset=windows-1251').replace({
    status: 201,
    parser: 'html5',
  });
  const changed = original.replace({ body: `<table><td>${original.text}` });
  expect([changed.status, changed.url, changed.css('tbody ::text').get()]).toEqual([201, 'http://a.test/d/p', 'ч']);
  expect(new Response(changed.request, { body: changed.body, headers: changed.headers }).text).toBe('<table><td>ч');
});
