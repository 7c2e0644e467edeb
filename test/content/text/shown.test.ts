// What a page shows in other ways than by plain words.
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { page } from '../page.ts';

const PROSE =
  '<p>The gauge is read twice a day, at high water and at low, and each reading goes into the harbour book.</p>';
/** The content's Markdown for a part of an article. */
const within = (html: string) =>
  page(`<main><h1>Tides</h1>${PROSE}${html}${PROSE.replace('gauge', 'staff')}</main>`)
    .content()
    .markdown!.split('\n\n')
    .slice(2, -1)
    .join('\n\n');

test.each([
  ['10<sup>−6</sup> H<sub>2</sub>O', '10⁻⁶ H₂O'],
  ['$24<sup>99</sup> <sup>$</sup>5<sup>.50</sup>', '$24⁹⁹ $5.50'],
  ['x<sup>k</sup> e<sup>2x+1</sup> 2<sup>2<sup>3</sup></sup>', 'x^k e^(2x+1) 2^2³'],
  ['1<sup>st</sup> 2<sup>e</sup> Silk<sup>®</sup>', '1st 2ᵉ Silk®'],
  ['5<sup>1</sup><sup>2</sup>', '5¹ ²'],
  ['<span class="a">12</span><span class="b">34</span><input>56', '12 34 56'],
  ['1<!---->2<wbr>3<span hidden>9</span>4<span style="color: red">5</span>', '12345'],
  [
    '<x-y><template shadowrootmode=open>a <slot name=n>no</slot> c <slot></slot></template>d<u slot=n>b</u><u slot=z>no</u></x-y>',
    'a b c d',
  ],
  ['<x-y><template shadowrootmode=closed><slot>fallback</slot></template></x-y> after', 'fallback after'],
])('%s reads as %s in text and in Markdown', (html, expected) => {
  expect([page(html).toText(), page(html).toMarkdown()]).toEqual([expected, expected]);
});

test.each([
  ['<math><msqrt><msub><mi>a</mi><mn>1</mn></msub></msqrt><mo>&lt;</mo><mi>b</mi></math>', '$\\sqrt{a_{1}}< b$'],
  [
    'a<math display=block><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable></math>',
    'a\n\n$$\\begin{matrix}1 & 2\\end{matrix}$$',
  ],
  ['<span class=MathJax_Preview>x2</span><span class=MathJax>x2</span><script type="math/tex">x^2</script>', '$x^2$'],
  ['<span class="math">\\(a_1 * b\\)</span>', '$a_1 * b$'],
  ['<script src="/mathjax.js"></script><p>So \\( a_1 \\) is <code>\\(b\\)</code>', 'So $a_1$ is `\\(b\\)`'],
  ['<p>So \\(a\\)', 'So \\\\(a\\\\)'],
])('the formula in %s is written once', (html, expected) => expect(page(html).toMarkdown()).toBe(expected));

test('a formula cannot become a tag or a link', () => {
  const markdown = page('<script type="math/tex"><img src=x> [a](b) `</script><code>&lt;b></code>')
    .selector.css('html')
    .toMarkdown();
  const inBody = page('<p><script type="math/tex"><img src=x> [a](b) `</script><code>&lt;b></code>').toMarkdown();
  expect(inBody).toContain('img src');
  expect(new MarkdownIt({ html: true }).render(markdown + inBody)).not.toMatch(/<(?:img|a|b)\b/);
});

test('a footnote is paired with its mark, and a mark whose note is elsewhere stays a link', () => {
  const html = `<p>In 1990<sup><a href="#n1" id="r1">1</a></sup>(or so)<sup><a href="/notes#2">[2]</a></sup></p>
    <ol><li id="n1"><p>A guess. <a href="#r1">↩</a></p><p>A good one.</p></li></ol>`;
  expect(page(html).toMarkdown()).toBe(
    'In 1990[^1]\\(or so)[\\[2\\]](https://example.com/notes#2)\n\n[^1]: A guess.\n\n    A good one.',
  );
  expect(page(html).toText()).toContain('1990[1](or so)[2]');
});

test.each([
  [
    'tabs with roles',
    '<div><div role=tablist><button role=tab>npm</button><button role=tab>Yarn</button></div><div role=tabpanel>One</div><div role=tabpanel hidden>Two</div></div>',
    '**npm**\n\nOne\n\n**Yarn**\n\nTwo',
  ],
  [
    'tabs with labels',
    '<div><div class=tabs><label>npm</label><label>Yarn</label></div><div><div>One</div><div style="display:none">Two</div></div></div>',
    '**npm**\n\nOne\n\n**Yarn**\n\nTwo',
  ],
  [
    'tabs whose labels stand between them',
    '<div><input type=radio id=a><label for=a>npm</label><div class=tab-content>One</div><input type=radio id=b><label for=b>Yarn</label><div class=tab-content>Two</div></div>',
    'npm\n\nOne\n\nYarn\n\nTwo',
  ],
  [
    'a closed answer',
    '<div><button>Why?</button><div hidden>Because.</div></div><button>Print</button>',
    'Why?\n\nBecause.',
  ],
  [
    'tasks',
    '<ul><li><label><input type=checkbox checked>Read</label><li><p><input type=checkbox> Write</ul>',
    '- [x] Read\n- [ ] Write',
  ],
  [
    'a warning',
    '<aside class="box box--warning"><p aria-hidden=true>Careful</p><p>Wet.</p></aside>',
    'Careful\n\nWet.',
  ],
  [
    'a warning with an icon',
    '<table><tr><td class=icon><i title=Warning></i></td><td>The steps are wet.</td></tr></table>',
    'Warning\n\nThe steps are wet.',
  ],
  [
    'code with a title and a table of line numbers',
    '<div class=language-py><table><tr><th colspan=2>a.py<tr><td><pre>1\n2</pre><td><pre>a\n  b</pre></table></div>',
    'a.py\n\n```py\na\n  b\n```',
  ],
  [
    'code with its language, numbers and a button',
    '<div class=language-js><span>js</span><pre><button>Copy</button><span style="user-select:none">1</span>f(<b>1</b><i>2</i>)</pre></div>',
    '```js\nf(12)\n```',
  ],
  [
    'code with no pre',
    '<div class=code><div class=line>if a:</div>\n<div class=line></div>\n<div class=line>  <span class=comment># b</span></div></div>',
    '```\nif a:\n\n  # b\n```',
  ],
  [
    'a disguised address',
    '<p>Write to <a href="/cdn-cgi/l/email-protection#10715072">us</a></p>',
    'Write to [us](mailto:a@b)',
  ],
  [
    'a table in a misnamed wrapper',
    '<div id=subscription><table><tr><th>Key<th>Type<tr><td>id<td>int</table></div>',
    '| Key | Type |\n| --- | --- |\n| id | int |',
  ],
])('the content keeps %s', (_, html, expected) => expect(within(html)).toBe(expected));

test.each([
  '<div class="share"><a href="/a">Share on one site</a> <a href="/b">and on another</a></div>',
  '<div class="newsletter"><p>Have our letter sent to you at the end of every week.</p><input type="email"></div>',
  '<aside><h3>Elsewhere</h3><p><a href="/a">How the moon pulls on the water of the seas</a></p></aside>',
  '<div class="ad">Advertisement</div>',
])('name and structure agree that %s is no content', (html) => expect(within(html)).toBe(''));
