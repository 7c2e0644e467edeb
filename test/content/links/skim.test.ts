import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Document } from '../../../lib/content/links/document.ts';
import { encodingOf } from '../../../lib/model/web/text.ts';

/** Expects of the skim what the tree says, and gives that. */
function checked(body: Uint8Array, label = 'utf-8') {
  const encoding = encodingOf(body, `text/html; charset=${label}`);
  const [page, whole] = [0, 1].map(() => new Document('http://site.test/', body, encoding, 'html'));
  expect(whole!.root).toHaveLength(1);
  const { title, base, anchors } = whole!.outline();
  const { hasMethods: _, ...skimmed } = page!.skim();
  expect(skimmed).toEqual({ title, base, hrefs: anchors.map(({ href }) => href) });
  return skimmed;
}

const rare = <T>(usual: fc.Arbitrary<T>, odd: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary: usual, weight: 12 }, { arbitrary: odd, weight: 1 });
const scrap = rare(
  fc.constantFrom(...' \nax1/&'.split(''), '&amp;', '&copy=', '&#233;', 'é', '\u00a0', '\ufeff', '表', '\r', '\r\n'),
  fc.constantFrom(...'<>="\'\f-!?'.split(''), '<!--', '-->', '--!>', '<![CDATA[', ']]>', '</', '<?xml', '<!DOCTYPE'),
);
const junk = fc.array(scrap, { maxLength: 3 }).map((scraps) => scraps.join(''));
const name = rare(
  fc.constantFrom(
    ...'a a A area frame IFRAME base title TITLE script style textarea p td div abbr a-b head body html'.split(' '),
  ),
  fc.constantFrom(
    ...'svg math template path plaintext noscript frameset select a:b foreignObject desc mi table xmp br'.split(' '),
  ),
);
const attribute = fc
  .tuple(fc.constantFrom(' ', '\n '), fc.constantFrom('href', 'HREF', 'hreflang', 'data-href', 'src'), junk, fc.nat(5))
  .map(([space, key, value, form]) => space + key + (['', `=x${value}`, `='${value}'`][form] ?? `="${value}"`));
const startTag = fc
  .tuple(name, fc.array(attribute, { maxLength: 3 }), fc.constantFrom('>', '>', '>', ' >', '/>', ' />'))
  .map(([tag, attributes, end]) => `<${tag}${attributes.join('')}${end}`);
const part = fc.oneof(
  startTag,
  name.map((tag) => `</${tag}>`),
  junk,
);
const around = (start: string, end: string, inner: fc.Arbitrary<string>) =>
  fc.array(inner, { maxLength: 3 }).map((parts) => start + parts.join('') + end);
const drawn = fc.constantFrom('<path d="1"/>', '<g>', '</g>', '<title>Icon</title>', '<![CDATA[><a href=c>]]>');
const aside = fc
  .constantFrom('svg', 'svg', 'math', 'template')
  .chain((tag) => around(`<${tag}>`, `</${tag}>`, fc.oneof(drawn, part)));
const markup = fc
  .array(fc.oneof(part, part, part, aside, rare(drawn, around('<!--', '-->', part))), { size: 'medium', maxLength: 14 })
  .map((parts) => Buffer.from(parts.join('')));
const mutated = fc
  .tuple(markup, fc.array(fc.tuple(fc.nat(), fc.constantFrom(...Buffer.from('<>/="\' \r\0\x81\xe2', 'latin1')))))
  .map(([bytes, changes]) => {
    const copy = Buffer.from(bytes);
    for (const [at, byte] of changes) copy[at % (copy.length || 1)] = byte;
    return copy;
  });

test.each([
  ['generated', markup],
  ['mutated', mutated],
])('the skim of %s markup has the title, base and links of the tree', (_, bodies) => {
  let linked = 0;
  const encodings = fc.constantFrom('utf-8', 'utf-8', 'windows-1251', 'shift_jis');
  const property = fc.property(bodies, encodings, (body, encoding) => {
    if (checked(body, encoding).hrefs.length > 0) linked++;
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(linked).toBeGreaterThan(200);
});

test('comments, scripts, icons and long runs of other tags are passed over', () => {
  const html = `<?xml version="1.0"?><!DOCTYPE html><svg><title>Icon</title><path/></svg><title>A &amp;\n B</title>
    <!-- <a href="/comment"> --><script>'<a href="/script">'</script>1 < 2${'<p><b>x</b>'.repeat(1000)}
    <a class=x href='/real?a&amp;b' href="/second">`;
  expect(checked(Buffer.from(html))).toEqual({ title: 'A & B', base: undefined, hrefs: ['/real?a&b'] });
});

test.each([
  ['<div><svg></div><style><a href=x></style>', []],
  ['<div><svg></span><style><a href=x></style>', ['x']],
  ['<svg><desc><style><a href=x></style></desc></svg>', []],
  ['<svg><![CDATA[><a href=x>]]></svg><!----><![CDATA[><a href=y>]]>', ['y']],
])('the links of %s depend on where the drawing ends', (html, hrefs) => {
  expect(checked(Buffer.from(html)).hrefs).toEqual(hrefs);
});

test('a page is not decoded to find and resolve its links', () => {
  const body = Buffer.from('<svg><title>Icon</title></svg><title>Été</title><base href=/à/><a @click=x href = "é">');
  const page = new Document('http://site.test/', body, 'utf-8', 'html');
  const text = vi.spyOn(page, 'text', 'get');
  expect([page.resolve('b'), page.skim().title, page.skim().hrefs]).toEqual([
    'http://site.test/%C3%A0/b',
    'Été',
    ['é'],
  ]);
  expect(text).not.toHaveBeenCalled();
});

test.each([
  ['<a data-method="delete" href="/x">', true],
  ['<a class=b href=/x rel=nofollow DATA-TURBO-METHOD = post>', true],
  ['<area href="/x" data-method=put>', true],
  ['<a href="/x" data-methods="delete"><form data-method="post">', false],
])('whether a link has a method is known: %s', (html, hasMethods) => {
  expect(new Document('http://a.test/', Buffer.from(html), 'utf-8', 'html').skim()).toMatchObject({
    hrefs: ['/x'],
    hasMethods,
  });
});
