import { expect, test } from 'vitest';
import { Selection } from '../../../lib/content/select/selection.ts';

const FEED = `<?xml version="1.0"?><?style a?><feed xmlns="urn:atom" xmlns:m="urn:media">
<entry><title><![CDATA[a <b>]]> &amp; c</title><link href="x"/><m:Image m:size="1" size="2"/></entry>
<entry><title>d</title></entry></feed>`;
const feed = () => Selection.parse(FEED, 'xml');

test('an XPath name has to be in the right namespace, by a prefix of the document or a registered one', () => {
  expect(feed().xpath('//title').length).toBe(0);
  expect(feed().registerNamespace('a', 'urn:atom').xpath('a:entry/a:title/text()').getAll()).toEqual([
    'a <b> & c',
    'd',
  ]);
  expect(feed().xpath('//m:*/@m:size | //m:Image/@size').getAll()).toEqual(['1', '2']);
  expect(
    feed().xpath('concat(count(/*/@*), name(//m:*), namespace-uri(), name(/processing-instruction()))').get(),
  ).toBe('0m:Imageurn:atomstyle');
  expect(() => feed().xpath('//q:title')).toThrow("registerNamespace('q', uri)");
});

test('CSS matches a name in any namespace unless it has a prefix, and minds case', () => {
  expect(feed().css('entry > link::attr(href), Image::attr(size)').getAll()).toEqual(['x', '2']);
  expect(feed().css('m|Image[m|size="1"]::attr(m|size)').get()).toBe('1');
  expect([feed().css('m\\:Image').length, feed().css('m|title').length, feed().css('image').length]).toEqual([1, 0, 0]);
});

test('removeNamespaces lets plain names match', () => {
  expect(feed().removeNamespaces().xpath('//entry/Image').get()).toBe('<Image size="1"/>');
});

test("an element's markup declares the namespaces that it inherits", () => {
  expect(feed().css('link').get()).toBe('<link xmlns="urn:atom" xmlns:m="urn:media" href="x"/>');
});

test('a streamed element drops a default namespace unless it was named', () => {
  const titles = (tag, query, namespaces?) =>
    Array.from(Selection.stream(FEED, tag, namespaces), (entry) => entry.xpath(query).get());
  expect(titles('entry', 'title/text()')).toEqual(['a <b> & c', 'd']);
  expect(titles('a:entry', 'a:title/text()', { a: 'urn:atom' })).toEqual(['a <b> & c', 'd']);
  expect(titles('entry', 'm:Image/@size')).toEqual(['2', undefined]);
});

test('streaming gives the same wherever a step ends', () => {
  const item = '<i k="a&amp;b"><![CDATA[<]]>&#x1F600;&lt;<!--c--></i>';
  for (let shift = 0; shift < item.length; shift++) {
    const xml = `<r>${' '.repeat(64 * 1024 - 3 - shift)}${item}</r>`;
    expect(Array.from(Selection.stream(xml, 'i'), (node) => node.get())).toEqual([
      '<i k="a&amp;b">&lt;😀&lt;<!--c--></i>',
    ]);
  }
});

test('a cut-off document gives its whole elements, then throws', () => {
  const stream = Selection.stream('<r><i>1</i><i>2', 'i');
  expect(stream.next().value.get()).toBe('<i>1</i>');
  expect(() => stream.next()).toThrow(expect.objectContaining({ reason: 'truncated xml' }));
});

test('declared entities are not expanded', () => {
  const xml = '<!DOCTYPE r [<!ENTITY a "aaaa"><!ENTITY b SYSTEM "other.txt">]><r>&a;&b;</r>';
  expect(Selection.parse(xml, 'xml').xpath('string(/)').get()).toBe('&a;&b;');
});
