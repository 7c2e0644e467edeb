import fc from 'fast-check';
import { expect, test } from 'vitest';
import { along, AXES, axisFor } from '../../../lib/content/dom/axes.ts';
import { nodesOf, Selection } from '../../../lib/content/select/selection.ts';

const root = Selection.parse(
  '<html lang=en-GB><div id=d class="a  b"><p n=1>one<b>x</b>two</p><!--c--><p n=2>2</p></div><div><p n=3> a\n b </p><mod>7</mod></div>',
);

test.each([
  ['//p[1]/@n', ['1', '3']],
  ['(//p)[1]/@n', ['1']],
  ['//p[last()]/@n', ['2', '3']],
  ['//p[@n > 1][1]/@n', ['2', '3']],
  ['//p[1][@n > 1]/@n', ['3']],
  ['//p[position() <= 1]/@n', ['1', '3']],
  ['//p[0]', []],
  ['body/div/@id', ['d']],
  ['//b/ancestor::*[2]/@id', ['d']],
  ['(//b/ancestor::*)[1]/@lang', ['en-GB']],
  ['//mod/preceding::p[2]/@n', ['2']],
  ['//b/preceding::text()', ['one']],
  ['//b/following::p/@n', ['2', '3']],
  ['//p[following-sibling::p/@n]/@n', ['1']],
  ['//p[not(preceding-sibling::*)]/@n', ['1', '3']],
  ['//@n[. = 2]/../text()', ['2']],
  ['//mod/text() | //b/text() | //p/b/text()', ['x', '7']],
  ['//comment()', ['<!--c-->']],
  ['//p[contains(.//text(), "x")]', []],
  ['//p[contains(., "x")]/@n', ['1']],
  ['//p[text() = "two"]/@n', ['1']],
  ['//p[@n = //p]/@n', ['2']],
  ['//p[string(@n) = //p]/@n', ['2']],
  ['//p[@n != //div[1]/p/@n]/@n', ['1', '2', '3']],
  ['//p[@n < //p]/@n', ['1']],
  ['//p[b = true()]/@n', ['1']],
  ['//div[@id != "d"]', []],
  ['//mod mod 4 * 2 - -1', ['7.0']],
  ['count(//div) div 4', ['0.5']],
  ['sum(//@n)', ['6.0']],
  ['1 < 2 and "a" = "a" or 1 div 0', ['1']],
  ['boolean(//q)', ['0']],
  [
    'concat(number("0x1"), number(""), " ", number(" 1.50 "), " ", 1 div 10000000, " ", round(-2.5))',
    ['NaNNaN 1.5 0.0000001 -2'],
  ],
  ['normalize-space(//p[@n=3])', ['a b']],
  ['normalize-space("\xa0a")', ['\xa0a']],
  [
    'concat(substring("12345", 1.5, 2.6), substring("12345", 0, 3), substring("12345", 0 div 0), substring("😀ab", 2, 1))',
    ['23412a'],
  ],
  ['concat(substring-before("a-b-c", "-"), substring-after("a-b-c", "-"), substring-after("a", "z"))', ['ab-c']],
  ['translate("--aaa--", "abc-", "ABC")', ['AAA']],
  ['string-length("😀")', ['1.0']],
  ['name(id("q d"))', ['div']],
  ['count(//b[lang("en")])', ['1.0']],
  ['//*[has-class("b", "a")]/@id', ['d']],
  ['//p[re:test(., "^ONE", "i")]/@n', ['1']],
  ['re:replace("ab ab", "(a)(b)", "g", "\\2$\\1")', ['b$a b$a']],
  ['set:difference(//p, //div[1]/p)/@n', ['3']],
])('%s', (query, expected) => expect(root.xpath(query).getAll()).toEqual(expected));

test('a variable is a value, never part of the query, and a number is a position', () => {
  expect(root.xpath('//p[@n = $n]/text()', { n: '2' }).getAll()).toEqual(['2']);
  expect(root.xpath('//p[@n = $n]', { n: '" or "1' }).length).toBe(0);
  expect(root.xpath('//p[$n]/@n', { n: 1 }).getAll()).toEqual(['1', '3']);
});

test('a chained query starts at each match, which may be text or an attribute', () => {
  expect(root.css('div').xpath('count(.//p)').getAll()).toEqual(['2.0', '1.0']);
  expect(root.css('b').xpath('//mod/text()').get()).toBe('7');
  expect(root.css('b::text').xpath('name(..)').get()).toBe('b');
});

test.each([
  ['//p[', 'expected a name at the end'],
  ['//p]', 'at character 4, not ]'],
  ['//p[@n="1]', 'not "'],
  ['//p/sibling::a', 'expected an axis'],
  ['//p[contain(., "a")]', 'Did you mean contains?'],
  ['contains("a")', 'takes 2 arguments, not 1'],
  ['count("a")', 'expected nodes'],
  ['//p[@n=$n]', '$n needs'],
  ['p::text', 'It looks like CSS'],
])('the bad query %s is named with its fault', (query, fault) => {
  expect(() => root.xpath(query)).toThrow(`Bad XPath query ${JSON.stringify(query)}`);
  expect(() => root.xpath(query)).toThrow(fault);
});

test('every axis, from any set of nodes, gives what its definition does', () => {
  const isAncestor = (a, b) => b.parent !== undefined && (b.parent === a || isAncestor(a, b.parent));
  const isSibling = (a, b) => a.parent === b.parent && a.kind !== 'attribute';
  const definitions = {
    child: (from, node) => node.parent === from,
    parent: (from, node) => from.parent === node,
    ancestor: (from, node) => isAncestor(node, from),
    'ancestor-or-self': (from, node) => from === node || isAncestor(node, from),
    descendant: isAncestor,
    'descendant-or-self': (from, node) => from === node || isAncestor(from, node),
    'following-sibling': (from, node) => isSibling(from, node) && node.order > from.order,
    'preceding-sibling': (from, node) => isSibling(from, node) && node.order < from.order,
    following: (from, node) => node.order > from.order && !isAncestor(from, node),
    preceding: (from, node) => node.order < from.order && !isAncestor(node, from),
  };
  const markup = fc.array(fc.constantFrom('<i>', '<u k=1>', '</i>', '</u>', 'x'), { maxLength: 25, size: 'max' });
  const property = fc.property(markup, fc.array(fc.nat(), { maxLength: 5 }), (pieces, picks) => {
    const all = nodesOf(Selection.parse(pieces.join('')).xpath('//node() | //@*'));
    const from = all.filter((_, i) => picks.some((pick) => pick % all.length === i));
    for (const [name, holds] of Object.entries(definitions)) {
      for (const local of [undefined, 'i']) {
        const wanted = (node) =>
          node.kind !== 'attribute' && node.kind !== 'document' && (!local || node.local === local);
        const found = along(local ? axisFor(name as any, local) : AXES[name], from, wanted);
        const expected = all.filter((node) => wanted(node) && from.some((start) => holds(start, node)));
        expect(found.map(({ order }) => order)).toEqual(expected.map(({ order }) => order));
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each<[string, (at: number) => boolean]>([
  ['count(preceding-sibling::h2) = 2', (at) => at >= 100 && at < 200],
  ['count(following-sibling::p[. > 250]) = 3', (at) => at === 296],
  ['not(following-sibling::h2)', (at) => at >= 200],
  ['preceding-sibling::h2[1] = 100', (at) => at >= 100 && at < 200],
  ['preceding-sibling::p[2] = 150', (at) => at === 152],
  ['following-sibling::h2[last()] = 200', (at) => at < 200],
])('among hundreds of siblings, p[%s] is as among few', (predicate, holds) => {
  const places = Array.from({ length: 300 }, (_, at) => at);
  const page = Selection.parse(places.map((at) => `${at % 100 ? '' : `<h2>${at}</h2>`}<p>${at}</p>`).join(''));
  expect(page.xpath(`//p[${predicate}]/text()`).getAll()).toEqual(places.filter(holds).map(String));
});

test('an attribute that was read by itself keeps its place among the others, and comes once', () => {
  const parse = () => Selection.parse('<a ID=1 title class="3" id=4 href="&amp;5">');
  expect(['id', 'title', 'href', 'rel'].map((name) => parse().xpath(`//a/@${name}`).get())).toEqual([
    '1',
    '',
    '&5',
    undefined,
  ]);
  expect(parse().xpath('//a/@href | //a/@id').getAll()).toEqual(['1', '&5']);
  expect(parse().xpath('//a/@href | //a/@*').getAll()).toEqual(['1', '', '3', '&5']);
});
