import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { Selection } from '../../../lib/content/select/selection.ts';

const root = Selection.parse(`<div id=top class="a b"><h2>T</h2><p lang=en>1<b>2</b>3</p><!--c--><p>4</p><hr>
<ul><li><a href="/x" title="a, b::text">x</a><li>y<li><a href="/z">z</a></ul></div>`);

test.each([
  ['p::text', '1 3 4'],
  ['p ::text', '1 2 3 4'],
  ['p *::text', '1 2 3 4'],
  ['p > *::text', '2'],
  ['p::text, h2::text, p:first-of-type::text', 'T 1 3 4'],
  ['A::attr(HREF)', '/x /z'],
  ['a::attr("href")', '/x /z'],
  ['a[title="a, b::text"]::text', 'x'],
  ['ul ::attr(href)', '/x /z'],
  ['.a.b#top > h2 + p::attr(lang)', 'en'],
  ['p + p::text', '4'],
  ['h2 ~ p::text', '1 3 4'],
  ['li:nth-child(odd) ::text', 'x z'],
  ['li:nth-last-child(2)::text', 'y'],
  ['p:last-of-type::text', '4'],
  ['div > :only-of-type::text', 'T'],
  ['li:not(:has(a))::text', 'y'],
  ['p:has(> b)::text', '1 3'],
  ['p:has(+ hr)::text', '4'],
  [':has(~ p)::text', 'T 1 3'],
  ['p:contains("123")::attr(lang)', 'en'],
])('%s', (query, expected) => expect(root.css(query).getAll().join(' ')).toBe(expected));

test('a chained query sees its own node and nothing above it', () => {
  const items = root.css('li');
  expect(items.css('li > a::text').getAll()).toEqual(['x', 'z']);
  expect(items.css('ul a').length).toBe(0);
  expect(items.css('::text').getAll()).toEqual(['x', 'y', 'z']);
  expect(root.css('div').css(':scope > p::attr(lang), > h2::text').getAll()).toEqual(['T', 'en']);
  expect(Array.from(items, (item) => item.css('a::attr(href)').get('none'))).toEqual(['/x', 'none', '/z']);
});

test('get, attrib and at read one match, and an empty selection is harmless', () => {
  expect(root.css('p').get()).toBe('<p lang="en">1<b>2</b>3</p>');
  expect(root.css('a').at(-1).attrib).toEqual({ href: '/z' });
  const none = root.css('a').at(5);
  expect([none.get(), none.attrib, none.css('b').length]).toEqual([undefined, {}, 0]);
});

test('re gives the extract group, all groups or the whole match', () => {
  const text = Selection.parse('<p>a=1 b=2</p><p>C=3</p>').css('p::text');
  expect(text.re(/\d/)).toEqual(['1', '2', '3']);
  expect(text.re('([a-z])=(\\d)(x)?')).toEqual(['a', '1', '', 'b', '2', '']);
  expect(text.re(/([a-z])=(?<extract>\d)/gi)).toEqual(['1', '2', '3']);
  expect([text.reFirst(/b=(.)/), text.reFirst(/z/), text.reFirst(/z/, '')]).toEqual(['2', undefined, '']);
});

test('a selection prints its first matches', () => {
  expect(inspect(root.css('a::text'))).toBe('Selection(2) [\n  "x",\n  "z"\n]');
});

test.each([
  ['', 'it is empty'],
  ['a >', 'nothing after it'],
  ['a::before', '::text and ::attr(name)'],
  ['a:nope', 'Unknown pseudo-class'],
  ['//a[@href]', 'It looks like XPath'],
])('the bad query "%s" is named with its fault', (query, fault) => {
  expect(() => root.css(query)).toThrow(`Bad CSS query ${JSON.stringify(query)}`);
  expect(() => root.css('nothing').css(query)).toThrow(fault);
});

test.each(['.ab', 'p.ab', '#ab', 'body #ab'])('%s finds a value however it is written, and nothing else', (query) => {
  const page = Selection.parse(`<p class="x ab" id=ab>1<p class="a&#98;" id="&#97;b">2<p class = ab id = ab>3
    <p class=AB id=AB>no<p title=ab>no<p class=abc id=abc>no`);
  expect(page.css(`${query}::text`).re(/\S+/)).toEqual(['1', '2', '3']);
});
