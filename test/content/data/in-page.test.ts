import { expect, test } from 'vitest';
import { z } from '../../../lib/index.ts';
import { page } from '../page.ts';

const PRODUCT = {
  '@type': 'Product',
  name: 'Silk',
  url: 'https://example.com/silk',
  color: ['red', 'blue'],
  offers: { '@type': 'Offer', price: '9.50' },
};

test.each([
  [
    'JSON-LD',
    `<script type="application/ld+json">${JSON.stringify({ ...PRODUCT, '@type': 'https://schema.org/Product' })}</script>`,
  ],
  [
    'microdata',
    `<div itemscope itemtype="http://schema.org/Product" itemref=more><h1 itemprop=name> Silk </h1><a itemprop=url href=/silk>x</a>
    <i itemprop=color>red</i><p itemprop=offers itemscope itemtype=https://schema.org/Offer><b itemprop=price content=9.50>$9½</b></div>
    <meta id=more itemprop=color content=blue>`,
  ],
  [
    'RDFa',
    `<div vocab="https://schema.org/" typeof=Product><h1 property=name>Silk</h1><a property="schema:url" href=/silk>x</a>
    <i property=color>red</i><i property=color>blue</i><p property=offers typeof="schema:Offer"><meta property=price content=9.50></div>`,
  ],
])('%s comes in the one shape', (_, html) => {
  expect(page(html).structuredData()).toEqual([PRODUCT]);
  expect(page(html).structuredData('Offer')).toEqual([PRODUCT.offers]);
  expect(page(html).structuredData('Event')).toEqual([]);
});

test('OpenGraph is one more object', () => {
  const html = `<meta property=og:title content=Silk><meta property=og:image content=a><meta name=og:image content=b>
    <meta property=article:author content=Ann><meta name=viewport content=x>`;
  expect(page(html).structuredData('OpenGraph')).toEqual([
    { '@type': 'OpenGraph', title: 'Silk', image: ['a', 'b'], 'article:author': 'Ann' },
  ]);
});

test('items that refer to each other end, and a property cannot set a prototype', () => {
  const html = `<p itemscope itemref=a></p><p id=a itemprop=a itemscope itemref=b></p><p id=b itemprop=__proto__ itemscope itemref=a></p>`;
  expect(JSON.stringify(page(html).structuredData())).toBe('[{"a":{"__proto__":{}}}]');
});

test.each<[string, unknown]>([
  [
    `window.__STATE__ = {a: 1, 'b': [!0, !1, -2, 0x10, .5,], c: \`x\`, /* } */ d: undefined}; start(`,
    { a: 1, b: [true, false, -2, 16, 0.5], c: 'x', d: null },
  ],
  [String.raw`window["__STATE__"]=JSON.parse('{"a":"it\'s \\"x\\" \u00e9"}')`, { a: 'it\'s "x" é' }],
  [`self.__STATE__ = JSON.parse(decodeURIComponent("%7B%22a%22%3A1%7D"))`, { a: 1 }],
  [`var my__STATE__ = {no: 1}, __STATE__ = [1], other = 2`, [1]],
  [`if (__STATE__ == null) __STATE__ = __STATE__ || {}; __STATE__ = {a: 1}`, { a: 1 }],
  [`init({ "__STATE__": {id: 12345678901234567890}, more: 1 })`, { id: '12345678901234567890' }],
  [
    `__STATE__ = {a: (globalThis.ran = true, 1), b() {}, c: process.exit(1), d: "x" + "y"}`,
    { a: null, b: null, c: null, d: 'xy' },
  ],
  [`__STATE__ = {a: `, undefined],
  [`other = {}`, undefined],
])('the data in %s', (script, value) => {
  expect(page(`<script>${script}</script>`).scriptData('window.__STATE__')).toEqual(value);
  expect(globalThis).not.toHaveProperty('ran');
});

test('a script is found by its id, and its data can be checked', () => {
  const response = page('<script id=__NEXT_DATA__ type=application/json>{"page":"/a","__proto__":{"x":1}}</script>');
  expect(response.scriptData('__NEXT_DATA__', z.object({ page: z.string() }))).toEqual({ page: '/a' });
  expect((response.scriptData('__NEXT_DATA__') as any).x).toBeUndefined();
  expect(() => response.scriptData('missing', z.object({}))).toThrow('missing: no script gives it a value');
  expect(() => page(`<script>a = ${'['.repeat(200)}${']'.repeat(200)}</script>`).scriptData('a')).toThrow(
    'nested over 100',
  );
});

test.each<[string, string, object[]]>([
  [
    'spans and two header rows',
    '<thead><tr><th rowspan=2>Name<th colspan=2>Size<tr><th>Min<th>Max<tbody><tr><td rowspan=2>Orb<td>1<td>2<tr><td colspan=2>3',
    [
      { Name: 'Orb', 'Size / Min': '1', 'Size / Max': '2' },
      { Name: 'Orb', 'Size / Min': '3', 'Size / Max': '3' },
    ],
  ],
  [
    'a title, empty rows and a repeated header',
    '<tr><td colspan=2>Prices<tr><th>a<th>b<tr><td>1<td>2<tr><td> <td><tr><th>a<th>b<tr><td>3',
    [
      { a: '1', b: '2' },
      { a: '3', b: '' },
    ],
  ],
  ['no marked header', '<tr><td>a<td>b<tr><td>1<td>2', [{ a: '1', b: '2' }]],
  ['empty and equal headings', '<tr><td><th>a<th>a<tr><th>x<td>1<td>2', [{ 1: 'x', a: '1', 'a 2': '2' }]],
  [
    'headings down the side',
    '<tr><th>UPC<td>a1<tr><th>Tax<td>0',
    [
      { 1: 'UPC', 2: 'a1' },
      { 1: 'Tax', 2: '0' },
    ],
  ],
  ['a table in a cell', '<tr><th>a<tr><td><table><tr><td>x<td>y</table>', [{ a: 'x y' }]],
])('a table with %s', (_, rows, expected) => {
  expect(page(`<div><table>${rows}</table></div>`).css('div').toRows()).toEqual(expected);
});

const ld = (value: unknown) => `<script type="application/ld+json">${JSON.stringify(value)}</script>`;

test('references are filled across blocks, end at a circle, and give no object twice', () => {
  const response = page(
    ld({ '@type': 'Product', '@id': '#p', name: ['Silk', 'Soie'], sku: 7, offers: { '@type': 'Offer', '@id': '#o' } }) +
      ld({ '@type': 'Offer', '@id': 'page.html#o', price: 3, itemOffered: { '@id': '#p' } }),
  );
  const [product] = response.structuredData('Product');
  const texts: (string | undefined)[] = [product?.name, product?.sku];
  expect([...texts, product?.offers?.price]).toEqual(['Silk', '7', 3]);
  expect(product).toHaveProperty('offers.itemOffered', { '@id': '#p' });
  expect(response.structuredData('Offer')).toHaveLength(1);
});

test('an id that two kinds of thing share is not filled, and references that multiply are bounded', () => {
  const things = ['Person', 'Place'].map((type) => ({ '@type': type, '@id': '#x', name: type }));
  const [article] = page(ld([...things, { '@type': 'Article', author: { '@id': '#x' } }])).structuredData('Article');
  expect(article?.author).toEqual({ '@id': '#x' });
  const chain = Array.from({ length: 40 }, (_, n) => ({
    '@id': `#${n}`,
    to: Array.from({ length: 9 }, () => ({ '@id': `#${n + 1}` })),
  }));
  expect(JSON.stringify(page(ld(chain)).structuredData()).length).toBeLessThan(5e6);
});

test('escapes are undone in a value that is text, and kept in a URL and in HTML', () => {
  const kept = { url: '/?a=1&copy=2', text: '<p>1 &lt; 2</p>' };
  expect(page(ld({ name: '5&quot; &#x26; more', ...kept })).jsonLd()).toEqual([{ name: '5" & more', ...kept }]);
});
