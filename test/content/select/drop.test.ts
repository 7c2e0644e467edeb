import { LinkExtractor, Response, Selection } from 'dragline';
import fc from 'fast-check';
import { expect, test } from 'vitest';

const LIST = '<ul><li id="a">1</li><li id="b" class="ad">2</li><li id="c">3</li></ul>';

test('map and filter take each match as a selection', () => {
  const items = Selection.parse(LIST).css('li');
  expect(items.map((li, index) => li.attrib.id! + index)).toEqual(['a0', 'b1', 'c2']);
  expect(
    items
      .filter((li) => !li.attrib.class)
      .css('::text')
      .getAll(),
  ).toEqual(['1', '3']);
});

test('any run of slashes is read as two', () => {
  const page = Selection.parse(LIST);
  for (const query of ['///@id', '//ul///@id', '////@id']) expect(page.xpath(query).getAll()).toEqual(['a', 'b', 'c']);
});

test('what is dropped is gone from later queries and earlier selections, and can still be read', () => {
  const page = Selection.parse(LIST);
  const [list, last, ad] = [page.css('ul'), page.css('li:nth-child(3)'), page.css('.ad')];
  ad.drop();
  ad.drop();
  expect(list.get()).toBe('<ul><li id="a">1</li><li id="c">3</li></ul>');
  expect(page.css('li:nth-child(2)').get()).toBe(last.get());
  expect(last.xpath('preceding-sibling::li/@id').getAll()).toEqual(['a']);
  expect(ad.css('::text').get()).toBe('2');
  list.xpath('li/@id | li[1]/text()').drop();
  expect(list.get()).toBe('<ul><li></li><li>3</li></ul>');
  expect(() => page.drop()).toThrow('outermost element cannot be dropped');
});

test('the text on both sides is joined, matches can be dropped in a loop, and their links go too', () => {
  const response = new Response(
    { url: 'https://a.test/' },
    { body: '<p>a &amp; <a href="1">x</a>b<a href="2">y</a>c</p>' },
  );
  expect(new LinkExtractor().extractLinks(response)).toHaveLength(2);
  for (const link of response.css('a')) link.drop();
  expect(response.css('p::text').getAll()).toEqual(['a & bc']);
  expect(new LinkExtractor().extractLinks(response)).toEqual([]);
});

test('a document with elements dropped answers as one that never had them', () => {
  const { markup } = fc.letrec<{ markup: [string, string] }>((tie) => ({
    markup: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom<[string, string]>(['t', 't'], ['<!--c-->', '<!--c-->']),
      fc
        .tuple(fc.constantFrom('i', 'b', 'gone'), fc.array(tie('markup'), { maxLength: 4 }))
        .map(([name, inner]): [string, string] => {
          const wrap = (side: number) => `<${name} n="1">${inner.map((pair) => pair[side]).join('')}</${name}>`;
          return [wrap(0), name === 'gone' ? '' : wrap(1)];
        }),
    ),
  }));
  const queries = ['/*', '//text()', '//i/following::b', '//b/preceding-sibling::node()', '//i/..', '//*[last()]/@n'];
  const property = fc.property(fc.array(markup), fc.constantFrom('html', 'xml'), (parts, syntax) => {
    const [page, clean] = [0, 1].map((side) =>
      Selection.parse(`<div>${parts.map((pair) => pair[side]).join('')}</div>`, syntax),
    );
    page!.xpath('//node() | //@*').getAll();
    page!.css('gone').drop();
    for (const query of queries) expect(page!.xpath(query).getAll()).toEqual(clean!.xpath(query).getAll());
  });
  fc.assert(property, { seed: 1 });
});
