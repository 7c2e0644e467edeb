import { expect, test } from 'vitest';
import { page } from '../page.ts';

const times = (count: number, make: (n: number) => string) => Array.from({ length: count }, (_, n) => make(n)).join('');
const prose = (subject: string, sentences = 3) =>
  `<p>${times(sentences, (n) => `On night ${n}, ${subject} was watched from dusk until the web was whole again. `)}</p>`;
const ARTICLE = '<meta property="og:type" content="article">';
const PRODUCT = '<meta property="og:type" content="product">';

/** A page between a site's menu and its footer. */
function contentOf(body: string, head = '') {
  const menu = `<div>${times(8, (n) => `<a href="/${n}">Department ${n}</a> `)}</div>`;
  const footer = `<footer>${prose('the small print')}</footer>`;
  return page(`<html><head>${head}</head><body>${menu}${body}${footer}</body></html>`).content();
}

const cards = (text: (n: number) => string) =>
  times(4, (n) => `<div><h3><a href="/card/${n}">The card numbered ${n}</a></h3>${text(n)}</div>`);

test('an article loses its menus, adverts and comments, and the tree stays as it was', () => {
  const response = page(`<html lang="en_gb"><head><title>Webs | Silk</title>${ARTICLE}
    <meta name="description" content="How webs are made"><link rel="canonical" href="/webs"></head><body>
    <nav><a href="/">Home</a></nav><article><h1>Webs</h1><div class="byline">By <a href="/author/a">Ada Orb</a></div>
    <div>5 March 2024</div><div class="entry-content">${prose('the spider')}<div class="ad">Buy flies</div>
    ${prose('its mate')}</div></article><div id="comments">${prose('a reader')}</div></body></html>`);
  const before = response.selector.get();
  const { text, markdown, ...fields } = response.content();
  expect(fields).toEqual({
    title: 'Webs',
    author: 'Ada Orb',
    published: '2024-03-05',
    language: 'en-GB',
    description: 'How webs are made',
    canonical: 'https://example.com/webs',
  });
  expect(text).toBe(page(prose('the spider') + prose('its mate')).toText());
  expect(markdown).toBe(`# Webs\n\n${text}`);
  expect(response.selector.get()).toBe(before);
});

test('a field is null where the page does not say', () => {
  expect(Object.values(page('<html></html>').content())).toEqual(Array(8).fill(null));
});

test.each([
  ['en', '5 May 24', '2024-05-05'],
  ['de', '5. März 2024', '2024-03-05'],
  ['ja', '２０２４年３月５日', '2024-03-05'],
  ['ar', '٢٠٢٤/٠٣/٠٥', '2024-03-05'],
  ['en', 'Section 12.4', null],
])('in %s, the line "%s" under the headline gives %s', (language, line, published) => {
  const head = `<meta name="language" content="${language}">`;
  expect(contentOf(`<h1>Webs</h1><div>${line}</div>${prose('it')}`, head).published).toBe(published);
});

test('prose is found in a language without spaces', () => {
  const sentence = 'クモは夕方になると新しい網を張り、朝には古い網を食べてしまいます。';
  expect(contentOf(`<div><p>${sentence}</p><p>${sentence}</p></div>`).text).toBe(`${sentence}\n\n${sentence}`);
});

test("a forum's replies are content", () => {
  const posts = times(
    3,
    (n) => `<div class="comment">${prose(`reply ${n}`)}<div class="signature">My motto</div></div>`,
  );
  const { text } = contentOf(`<main><h1>Help</h1>${posts}</main>`, '<meta name="generator" content="phpBB">');
  expect(text).toContain('reply 2');
  expect(text).not.toMatch(/motto|Department/);
});

test("cards are a listing's content and an article's noise, unless they are the article's own entries", () => {
  const teasers = `<div>${cards(() => '<p>4 min</p>')}</div>`;
  expect(contentOf(`<main><h1>News</h1>${teasers}</main>`).text).toContain('numbered 3');
  const story = (rest: string) =>
    contentOf(`<article><h1>Trails</h1>${prose('it', 12)}${rest}</article>`, ARTICLE).text;
  expect(story(teasers)).not.toContain('numbered');
  expect(story(cards((n) => prose(`trail ${n}`, 4)))).toContain('trail 3');
});

test("a passage of the article stays although a page builder calls it a widget, and a sidebar's does not", () => {
  const widget = (subject: string) => `<div class="widget">${prose(subject, 8)}</div>`;
  const body = `<div class="entry-content">${prose('the start', 12)}${widget('the middle')}</div>`;
  const { text } = contentOf(`<div><h1>Webs</h1>${body}${widget('the owner')}</div>`, ARTICLE);
  expect(text).toContain('the middle');
  expect(text).not.toContain('the owner');
});

test.each(['You may also like', 'Das könnte Sie auch interessieren:', '関連記事'])(
  'the part under "%s" goes, but not the passage that only begins with it',
  (heading) => {
    const story = (rest: string) =>
      contentOf(`<article><h1>Webs</h1>${prose('it', 12)}<div><h2>${heading}</h2>${rest}</div></article>`, ARTICLE)
        .text;
    const link = '<p><a href="/moths">All that there is to know about moths</a></p>';
    expect(story(`${link}${prose('a moth', 2)}`)).not.toContain('moth');
    expect(story(`${link}${prose('the ending', 8)}`)).toContain('the ending');
  },
);

test('a product keeps its price and its table, and says each thing once', () => {
  const table = '<table><tr><th>Front<td>Silk, spun by hand in Lyon<tr><th>Back<td>Silk, spun by hand in Lyon</table>';
  const body = `<main><h1>Scarf</h1><div>€49.99</div>${prose('the scarf')}${table}${prose('the scarf')}</main>`;
  expect(contentOf(body, PRODUCT).text).toBe(page(`<div>€49.99</div>${prose('the scarf')}${table}`).toText());
});

test('a date in an example of code, or the number of a section, is not the date of the page', () => {
  const published = (line: string) =>
    contentOf(`<h1>Times</h1><div>${line}</div>${prose('the clock')}`, '<meta name=language content=de>').published;
  expect([published('2010-09-27'), published('<code>2010-09-27</code>')]).toEqual(['2010-09-27', null]);
  expect([published('17.08.10'), published('28.2.10. Clocks')]).toEqual(['2010-08-17', null]);
});

test.each([PRODUCT, '<meta itemprop="price" content="49.99">'])(
  'a product keeps the price in its form, and loses the bar above it and the words around a field (%#)',
  (head) => {
    const form = '<form><div>€49.99</div><input name="count"><button>Add to basket</button></form>';
    const notify = '<div><div>Tell me when it is back</div><input type="email"></div>';
    const body = `<main><div>Spring sale</div><h1>Scarf</h1>${form}${notify}${prose('the scarf')}</main>`;
    expect(contentOf(body, head).text).toBe(page(`<div>€49.99</div>${prose('the scarf')}`).toText());
  },
);

test.each(['button', 'label'])('a sentence in a %s among the paragraphs stays, and a command goes', (name) => {
  const controls = `<${name}>Silk is stronger than steel.</${name}><div><${name}>Copy the link</${name}></div>`;
  const { text } = contentOf(`<article><h1>Webs</h1>${prose('it')}${controls}${prose('them')}</article>`, ARTICLE);
  expect(text).toContain('Silk is stronger than steel.');
  expect(text).not.toContain('Copy');
});
