import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { Selection } from '../../../lib/index.ts';
import { escapeHtml, page } from '../page.ts';

const parser = new MarkdownIt({ html: true });
parser.validateLink = () => true;
const parsedBack = (html: string) => Selection.parse(parser.render(page(html).toMarkdown()), 'html5');
const squeezed = (text: string) => text.replace(/\s+/g, '');

test.each([
  ['<h2 id=a>A <code>b</code><a href="#a">#</a></h2><p>c <b>d </b><i>e</i> <s>f</s>', '## A `b`\n\nc **d** *e* ~~f~~'],
  ['<h1><a href="#top">Top</a></h1>', '# Top'],
  ['<a href="../a b(1)">x</a>', '[x](https://example.com/a%20b\\(1\\))'],
  [
    '<base href="/b/"><a href=c><img src=d.png alt="[D]"></a>',
    '[![\\[D\\]](https://example.com/b/d.png)](https://example.com/b/c)',
  ],
  ['<img src="data:image/gif;base64,R0" data-src="/real.jpg">', '![](https://example.com/real.jpg)'],
  ['<img src="/blank.gif" srcset="/s,1.jpg 300w, /l,2.jpg 900w">', '![](https://example.com/l,2.jpg)'],
  ['<img src="data:,"><noscript><img src="/real.jpg"></noscript>', '![](https://example.com/real.jpg)'],
  ['a<img src="/pixel" width=1 height=1>', 'a'],
  ['<a href=" JaVa\tScript:alert(1)">x</a> <a href="data:text/html,x">y</a>', 'x y'],
  ['<ol reversed><li>a<li>b<li>c</ol>', '3. a\n2. b\n1. c'],
  ['<ol reversed start=10><li>a<li value=5>b<li>c</ol>', '10. a\n5. b\n4. c'],
  ['<ol start=9><li>a<ol start=3><li>b</ol><li>c<ul><li>d</ul></ol>', '9. a\n\n   3. b\n10. c\n    - d'],
  ['<ul><li>a</li><ul><li>b</ul></ul><ul><li>c</ul>', '- a\n  - b\n\n* c'],
  ['<blockquote><p>a<p>b<br>c</blockquote><hr><p>d', '> a\n>\n> b  \n> c\n\n---\n\nd'],
  [
    '<div class="highlight-python3"><div class=highlight><pre>\nif a:\n\tb\n</pre></div></div>',
    '```python3\nif a:\n\tb\n```',
  ],
  ['<pre><code class="hljs language-md">```\n*a*</code></pre>', '````md\n```\n*a*\n````'],
  ['<pre><div>a</div><div><span class=ln>2</span>b<br>c</div></pre>', '```\na\nb\nc\n```'],
  ['<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\nb</pre></table>', '```\na\nb\n```'],
  [
    '<table><caption>T</caption><tr><th colspan=2>h<tr><td rowspan=2>a|b<td>1<tr><td><p>2<p>3</table>',
    'T\n\n| h | h |\n| --- | --- |\n| a\\|b | 1 |\n| a\\|b | 2 3 |',
  ],
  ['<table><tr><td>a<td>b</table>', '|  |  |\n| --- | --- |\n| a | b |'],
  ['<table><tr><th>a<tr><td><pre>x\n y</pre></table>', '| a |\n| --- |\n| `x y` |\n\n```\nx\n y\n```'],
  ['<table><tr><td><h1>a</h1><td><p>b</table>', '# a\n\nb'],
  ['<p>snake_case, AT&amp;T and 1.5 > 1', 'snake_case, AT&T and 1.5 > 1'],
])('the Markdown of %j', (html, markdown) => {
  expect(page(html).toMarkdown()).toBe(markdown);
});

test('a selection has Markdown, whose links stay relative if it has no page', () => {
  expect(page('<p>x<ul><li><a href=a>a</a><li>b</ul>').css('li').toMarkdown()).toBe(
    '- [a](https://example.com/docs/a)\n- b',
  );
  expect(Selection.parse('<a href=a>a</a> <a href="javascript:x">b</a>').toMarkdown()).toBe('[a](a) b');
});

const PARTS = [
  ...Array.from('\\`*_{}[]()<>#+-.!|~=:&;"\' \n\ta1é中😀\u00a0$'),
  ...'```,~~~,<script>,</p>,<!--,&amp;,&#35;,amp;,1. ,1) ,- ,# ,---,===,    ,![a](b),[a]: b,<javascript:x>,[a](javascript:x)'.split(
    ',',
  ),
];
const anyText = fc.array(fc.constantFrom(...PARTS), { maxLength: 8 }).map((parts) => parts.join(''));
const { inline } = fc.letrec<{ inline: string }>((tie) => ({
  inline: fc
    .array(
      fc.oneof(
        { maxDepth: 3 },
        anyText.map(escapeHtml),
        fc.constant('<br>'),
        fc
          .tuple(fc.constantFrom('b', 'i', 'del', 'code', 'span', 'a'), tie('inline'))
          .map(([tag, inner]) => `<${tag} href="/x">${inner}</${tag}>`),
      ),
      { maxLength: 4 },
    )
    .map((parts) => parts.join('')),
}));
const PLACES = [
  '<p>%',
  '<h2>%</h2>',
  '<ul><li>%<li>z</ul>',
  '<blockquote><ol><li>%</ol></blockquote>',
  '<table><tr><th>%<th>z</table>',
];
const EXPECTED = 'html head body p h2 ul ol li blockquote table thead tr th br strong em s code a'.split(' ');

test('any text, in any style and place, comes back from a CommonMark parser as the same text', () => {
  const property = fc.property(inline, fc.constantFrom(...PLACES), (content, place) => {
    const html = place.replace('%', () => content);
    const back = parsedBack(html);
    expect(squeezed(back.toText())).toBe(squeezed(page(html).toText()));
    expect(
      back
        .xpath('//*')
        .xpath('name()')
        .getAll()
        .filter((name) => !EXPECTED.includes(name)),
    ).toEqual([]);
    expect(back.css('a:not([href="https://example.com/x"])').length).toBe(0);
    expect(back.css('h2, ul, ol, blockquote, table').length).toBeLessThanOrEqual(
      page(html).css('h2, ul, ol, blockquote, table').length,
    );
  });
  fc.assert(property, { seed: 13, numRuns: Number(process.env.MARKDOWN_RUNS ?? 1500) });
});

test('any code comes back exactly, in a list or a quote too', () => {
  const property = fc.property(
    anyText,
    anyText,
    fc.constantFrom('', '<ol start=10><li>', '<blockquote><ul><li>'),
    (a, b, around) => {
      const code = `${a}x\n${b}\n`;
      expect(
        parsedBack(`${around}<pre><code>${escapeHtml(code)}</code></pre>`)
          .xpath('string(//pre)')
          .get(),
      ).toBe(code);
    },
  );
  fc.assert(property, { seed: 13, numRuns: 500 });
});

test('depth and spans cannot make the Markdown much larger than the page', () => {
  for (const html of [
    '<blockquote><ul><li>a'.repeat(1600),
    `<table>${'<tr><td colspan=1000 rowspan=0>a'.repeat(2000)}</table>`,
    `<table><tr>${'<td>a'.repeat(5000)}${'<tr><td>b'.repeat(5000)}</table>`,
  ]) {
    expect(page(html).toMarkdown().length).toBeLessThan(10 * html.length);
  }
});
