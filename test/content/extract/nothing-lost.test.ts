import fc from 'fast-check';
import { expect, test } from 'vitest';
import { page } from '../page.ts';

const MISLEADING =
  `nav navbar anchorStickyNavbar_x1 menu menu-item sidebar widget toc filter footer cookies consent modal
  legal ad sponsor promo share social newsletter related popular feedback disclaimer comments comment reviews author meta
  tags date caption header pagination login tabs shipping profile`.split(/\s+/);
const name = fc.oneof({ arbitrary: fc.constantFrom(...MISLEADING), weight: 4 }, fc.stringMatching(/^[a-z]{2,8}-\d$/));
const names = fc.oneof(
  fc.constant(''),
  name.map((each) => ` class="${each}"`),
  name.map((each) => ` id="${each}"`),
  fc.tuple(name, name, name).map(([a, b, c]) => ` class="${a} ${b}" id="${c}"`),
);

// In these, @ becomes a word and # a number that the page has nowhere else, and % becomes names.
const SENTENCE = 'The @ was measured at # units on the first morning, and it had not changed by the end of the week.';
const NUMBERS = [
  '#<sup>#</sup>',
  '#<sub>#</sub>',
  '<span%>#</span><span%>#</span>',
  '<del>#</del><ins>#</ins>',
  '#<br>#',
  '#<img src="data:,">#',
  '<a href="/a">#</a><a href="/b">#</a>',
  '<math><mfrac><mn>#</mn><mn>#</mn></mfrac></math>',
];
const paragraph = fc
  .constantFrom('<em%>@</em>', ...NUMBERS)
  .map((part) => `<p%>It came to ${part} in all. ${SENTENCE}</p>`);
const passage = fc.oneof(
  paragraph,
  fc.constantFrom(
    '<ul%><li%>@ #</li><li%><span%>@</span> #</li></ul>',
    '<table%><tr%><th%>@</th><th%>@</th></tr><tr%><td%>#</td><td%>#</td></tr></table>',
    '<table%><tr%><td%>@</td><td%>#</td></tr><tr%><td%>#</td><td%>#</td></tr></table>',
    '<pre%><code%>@ = #</code></pre>',
    '<dl%><dt%>@</dt><dd%>#</dd></dl>',
    `<blockquote%><p%>${SENTENCE}</p></blockquote>`,
    `<details%><summary%>@</summary><p%>${SENTENCE}</p></details>`,
    `<aside><p%>${SENTENCE}</p></aside>`,
    `<div%><p%>${SENTENCE}</p></div>`,
  ),
);
const passages = fc.array(passage, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(''));
const section = fc
  .tuple(fc.constantFrom('section', 'div', ''), paragraph, passages)
  .map(([tag, first, rest]) => `${tag && `<${tag}%>`}<h2%>@</h2>${first}${rest}${tag && `</${tag}>`}`);
const article = fc
  .tuple(fc.constantFrom('article', 'main'), paragraph, passages, fc.array(section, { maxLength: 3 }))
  .map(([tag, first, rest, sections]) => `<${tag}%><h1%>@</h1>${first}${rest}${sections.join('')}</${tag}>`);

const onTheLine = (text: string) => text.normalize('NFKC');

test('every word and number of an article is in its content, whatever its elements are called', () => {
  const head = fc.constantFrom('', '<meta property="og:type" content="article">');
  const property = fc.property(head, article, fc.infiniteStream(names), (meta, template, stream) => {
    const known: string[] = [];
    const html = template.replace(/[@#%]/g, (sign) => {
      if (sign === '%') return stream.next().value;
      const number = String(1000 + known.length);
      known.push(sign === '#' ? number : `word${number.replace(/\d/g, (digit) => 'abcdefghij'[digit])}`);
      return known.at(-1);
    });
    const menu = '<nav><a href="/">Home</a> <a href="/all">Everything</a></nav>';
    const { title, text, markdown } = page(`${meta}${menu}${html}<footer>Small print</footer>`).content();
    for (const written of [markdown!, `${title} ${text}`]) {
      const found = written.match(/word[a-j]+|\d+|[⁰¹²³⁴-⁹]+|[₀-₉]+/g)!.map(onTheLine);
      expect(found, html).toEqual(known);
      expect(written).not.toMatch(/Everything|Small print/);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});
