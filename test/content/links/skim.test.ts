import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Outline, USUAL_PLACES } from '../../../lib/content/links/outline.ts';
import { skim } from '../../../lib/content/links/skim.ts';
import { read } from '../../../lib/content/parser/reader.ts';

function readWhole(html: string) {
  const outline = new Outline(USUAL_PLACES, false);
  read(html, false, outline);
  return { title: outline.title, base: outline.base, hrefs: outline.anchors.map(({ href }) => href) };
}

const rare = <T>(usual: fc.Arbitrary<T>, odd: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary: usual, weight: 12 }, { arbitrary: odd, weight: 1 });
const scrap = rare(
  fc.constantFrom(...' \nax1/&'.split(''), '&amp;', '&copy=', '\r\n'),
  fc.constantFrom(...'<>="\'\f-!?'.split(''), '<!--', '-->', '--!>', '<![CDATA[', ']]>', '</', '<?xml', '<!DOCTYPE'),
);
const junk = fc.array(scrap, { maxLength: 3 }).map((scraps) => scraps.join(''));
const name = rare(
  fc.constantFrom(
    ...'a a A area frame IFRAME base title TITLE script style textarea p td div abbr a-b head body html'.split(' '),
  ),
  fc.constantFrom(...'svg math template path plaintext noscript frameset select a:b'.split(' ')),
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
const icon = around('<svg>', '</svg>', rare(fc.constantFrom('<path d="1"/>', '<g>', '<title>Icon</title>'), part));

test('a page that can be skimmed gives the title, base and links of a whole reading', () => {
  let skimmed = 0;
  const parts = fc.array(rare(part, fc.oneof(icon, around('<!--', '-->', part))), { size: 'medium', maxLength: 14 });
  const property = fc.property(parts, (pieces) => {
    const html = pieces.join('');
    const found = skim(html);
    if (found?.hrefs.length) skimmed++;
    if (found) expect(found).toEqual(readWhole(html));
  });
  fc.assert(property, { seed: 1, numRuns: 8000 });
  expect(skimmed).toBeGreaterThan(300);
});

test('comments, scripts, icons and long runs of other tags are passed over', () => {
  const html = `<?xml version="1.0"?><!DOCTYPE html><svg><title>Icon</title><path/></svg><title>A &amp;\n B</title>
    <!-- <a href="/comment"> --><script>'<a href="/script">'</script>1 < 2${'<p><b>x</b>'.repeat(1000)}
    <a class=x href='/real?a&amp;b' href="/second">`;
  expect(skim(html)).toEqual({ title: 'A & B', base: undefined, hrefs: ['/real?a&b'] });
});
