import { describe, expect, expectTypeOf, test } from 'vitest';
import { learnSelectors, repairSelectors, Response } from '../../../lib/index.ts';

const page = (body: string) =>
  new Response(
    { url: 'https://shop.example/a/1' },
    {
      body: `<!doctype html><html><body>${body}</body></html>`,
      headers: { 'content-type': 'text/html; charset=utf-8' },
    },
  );

describe('extract', () => {
  const response = page(
    '<h1> Oak\n lamp<script>x()</script></h1><p>a<br>b</p><ul><li>x<li> <li><b>y</b>z</ul><a href="/b">B</a>',
  );

  test('gives the first text or all texts, by CSS or XPath', () => {
    const found = response.extract({
      title: 'h1',
      lines: '//p',
      none: 'h2',
      tags: ['li'],
      no: ['h2'],
      link: 'a::attr(href)',
      count: 'string(count(//li))',
    });
    expect(found).toEqual({
      title: 'Oak lamp',
      lines: 'a b',
      none: null,
      tags: ['x', 'yz'],
      no: [],
      link: '/b',
      count: '3',
    });
    expectTypeOf(found.title).toEqualTypeOf<string | null>();
    expectTypeOf(found.tags).toEqualTypeOf<string[]>();
  });

  test('names a bad selector', () => {
    expect(() => response.extract({ tags: ['a', 'b'] })).toThrow(/selector of tags/);
    expect(() => response.extract({ tags: 'a[' })).toThrow(/Bad CSS query/);
    expect(() => response.extract('h1' as never)).toThrow(/a selector for each field/);
  });
});

describe('learnSelectors', () => {
  test.each([
    ['<p class="a"><b class="css-1x9k2a" itemprop="price">9 €</b></p>', '9 €', '[itemprop="price"]'],
    ['<b>1</b><b class="sc-bdVaJa mt-2 amount">9 €</b>', '9 €', '.amount'],
    ['<b>1</b><b class="Price_main__3xK9z" data-testid="now">9 €</b>', '9 €', '[data-testid="now"]'],
    ['<nav><a class="crumb">Oak</a></nav><h1>Oak</h1>', 'Oak', 'h1'],
    [
      '<dl><dt>Size</dt><dd>4</dd><dt>Wood</dt><dd>Oak</dd></dl>',
      'Oak',
      '//dt[normalize-space()="Wood"]/following-sibling::dd[1]',
    ],
    ['<p>Hi</p><p>SKU: L-4</p>', 'L-4', 'substring-after(//p[starts-with(normalize-space(), "SKU:")], ":")'],
    ['<a>Home</a><p class="tags"><a>x</a><a>y</a></p>', ['x', 'y'], ['.tags a']],
    ['<img src="l.png"><img class="photo" src="../4.jpg">', 'https://shop.example/4.jpg', '.photo::attr(src)'],
  ])('anchors on meaning: %s', (html, field, selector) => {
    expect(learnSelectors([{ response: page(html), values: { field } }])).toEqual({ field: selector });
  });

  test('chooses what holds on the other pages, those without values too', () => {
    const example = { response: page('<b class="sale cost">9</b>'), values: { field: '9' } };
    const other = page('<b class="cost">7</b>');
    expect(learnSelectors([example, { response: other, values: {} }])).toEqual({ field: '.cost' });
    expect(learnSelectors([example, { response: other, values: { field: null } }])).toEqual({ field: '.sale' });
  });

  test('falls back on a position, and leaves out what is not there', () => {
    const response = page('<div><p>1</p><p>2</p></div><div><p>3</p><p>4</p></div>');
    const selectors = learnSelectors([{ response, values: { last: '4', gone: 'five' } }]);
    expect(response.extract(selectors)).toEqual({ last: '4' });
  });

  test('odd names and labels give selectors that work', () => {
    const response = page(
      `<x:y class='a:b "c' id="1]"><i>It's "so":</i><i data-testid='a"b'>v1</i><b>L&nbsp;:</b> v2 <svg><a xlink:href="v3"/></svg></x:y>`,
    );
    const values = { one: 'v1', two: 'v2' };
    expect(response.extract(learnSelectors([{ response, values }]))).toEqual(values);
  });

  test('names bad input', () => {
    expect(() => learnSelectors([{ response: page(''), values: { price: 9 as never } }])).toThrow(/value of price/);
    expect(() => learnSelectors({} as never)).toThrow(/list of/);
  });
});

describe('repairSelectors', () => {
  test('keeps what holds, moves what moved although it was edited, and leaves out what is gone', () => {
    const response = page('<h1>Oak</h1><ol class="steps"><li>Unpack the whole lamp.<li>Plug it in.</ol>');
    const values = { name: 'Oak', steps: ['Unpack the lamp.', 'Plug it in.'], brand: 'Lumen' };
    expect(repairSelectors({ name: 'body h1', steps: ['.how p'], brand: '.brand' }, [{ response, values }])).toEqual({
      name: 'body h1',
      steps: ['.steps li'],
    });
  });

  test.each([
    ['<del>€24.50</del><b class="now">€19.00</b>', '€24.50'],
    ['<b class="now">€24.90</b>', '€24.50'],
    ['<h2>Elm lamp</h2><aside><a class="other">Oak lamp</a></aside>', 'Oak lamp'],
    ['<b class="stars">4</b>', '4'],
    ['<b class="code">LAMP-2024-0018</b>', 'LAMP-2024-0017'],
  ])('does not guess: %s', (html, field) => {
    expect(repairSelectors({ field: '.field' }, [{ response: page(html), values: { field } }])).toEqual({});
  });

  test('places a value that has changed by what the old page said that it meant', () => {
    const before = page('<b class="price" itemprop="price">9</b>');
    const example = { response: page('<i itemprop="price">12</i>'), values: { price: '9' } };
    expect(repairSelectors({ price: '.price' }, [example])).toEqual({});
    expect(repairSelectors({ price: '.price' }, [{ ...example, before }])).toEqual({ price: '[itemprop="price"]' });
  });
});

test("a field that most pages lack is not taken from a related product's card", () => {
  const product = (n: number, was = '') =>
    page(`<main><article><h1>Lamp ${n}</h1><p>${was && `<del class="was">${was}</del>`}<b>€2${n}</b></p></article>
      <ul><li><a href="/a/9">Desk</a><del>€99</del></ul></main>`);
  const others = [2, 3, 4].map((n) => ({ response: product(n), values: {} }));
  const selectors = learnSelectors([{ response: product(1, '€31'), values: { before: '€31' } }, ...others]);
  expect([product(5, '€35'), product(6)].map((each) => each.extract(selectors).before)).toEqual(['€35', null]);
});
