import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toChunks } from '../../../lib/content/text/chunks.ts';
import { Response } from '../../../lib/index.ts';
import { page, URL_OF_PAGE } from '../page.ts';

const paragraph = (n: number) => `<p>Paragraph ${n} says something about spiders, and then it says a little more.</p>`;
const paragraphs = (count: number) => Array.from({ length: count }, (_, n) => paragraph(n)).join('');
const chunksOf = (html: string, size: number) => page(`<main>${html}</main>`).chunks({ size });

test('chunks are cut at headings, and have their path and the nearest anchor', () => {
  const html = `<h1>Guide</h1>${paragraph(0)}<section id=setup><h2>Set <code>up_*</code></h2>
    <h3 id=linux>On <a href=/l>Linux</a></h3>${paragraph(1)}<h3>Elsewhere</h3>${paragraph(2)}</section>
    <h2>Use<a class=headerlink href="#use">¶</a></h2>${paragraph(3)}`;
  expect(
    chunksOf(html, 500).map(({ url, headings, markdown }) => [
      url.slice(URL_OF_PAGE.length),
      headings,
      markdown.split('\n')[0],
    ]),
  ).toEqual([
    ['', ['Guide'], '# Guide'],
    ['#linux', ['Guide', 'Set up_*', 'On Linux'], '### On [Linux](https://example.com/l)'],
    ['#linux', ['Guide', 'Set up_*', 'Elsewhere'], '### Elsewhere'],
    ['#use', ['Guide', 'Use'], '## Use'],
  ]);
});

test("a note's title heads neither the note nor the text after it", () => {
  const box = (kind: string, title: string) =>
    `<div class="${kind}"><h3>${title}</h3>${paragraph(1)}</div>${paragraph(2)}`;
  const html = `<h2>Locks</h2>${paragraph(0)}${box('note', 'Note')}${box('admonition warning', '<b>Warning</b>')}`;
  const chunks = chunksOf(html + box('note', 'Monday'), 2000);
  expect(chunks.map(({ headings }) => headings)).toEqual([['Locks'], ['Locks', 'Monday']]);
  expect(chunks[0]!.markdown.match(/^\*.*/gm)).toEqual(['**Note**', '**Warning**']);
});

test('a code block that fits stays whole, and a larger one is fenced again in each part', () => {
  const code = Array.from({ length: 12 }, (_, n) => `# step ${n}\n`).join('\n');
  const html = `${paragraphs(2)}<ul><li>Run:<pre class=language-sh>${code}</pre></ul>${paragraph(9)}`;
  expect(chunksOf(html, 200).filter(({ markdown }) => markdown.includes('# step'))).toHaveLength(1);
  const parts = chunksOf(html, 80).filter(({ markdown }) => markdown.includes('# step'));
  expect(parts.length).toBeGreaterThan(1);
  for (const { markdown, headings } of parts)
    expect([markdown.match(/^```.*/gm), headings]).toEqual([['```sh', '```'], []]);
});

test('a large table is cut between rows, and each part has the header', () => {
  const rows = Array.from({ length: 20 }, (_, n) => `<tr><td>row ${n}<td>value ${n}`).join('');
  const parts = chunksOf(`<table><tr><th>a<th>b${rows}</table>`, 120).map(({ markdown }) => markdown.split('\n'));
  for (const lines of parts) expect(lines.slice(0, 2)).toEqual(['| a | b |', '| --- | --- |']);
  expect(parts.flatMap((lines) => lines.slice(2))).toEqual(
    Array.from({ length: 20 }, (_, n) => `| row ${n} | value ${n} |`),
  );
});

test('an edit changes the ids of the chunks around it, and of no others in the same section', () => {
  const ids = (html: string) => chunksOf(`<h1>T</h1>${html}`, 300).map(({ id }) => id);
  const before = ids(paragraphs(60));
  const after = ids(
    `<p>A new first paragraph, which would move every cut after it if chunks were filled from the top.</p>${paragraphs(60)}`,
  );
  expect(before.filter((id) => !after.includes(id)).length).toBeLessThanOrEqual(2);
  expect(new Set(ids(paragraph(1).repeat(30))).size).toBe(ids(paragraph(1).repeat(30)).length);
});

test('at any size, no chunk is larger and no word is lost, in a language without spaces too', () => {
  const html = `<h1>T</h1>${paragraphs(3)}<p>${'蜘蛛は網を張る😀。'.repeat(30)}<ol><li>one<li>two</ol><p>${'x'.repeat(300)}`;
  const whole = page(`<main>${html}</main>`).content().markdown!;
  const property = fc.property(fc.integer({ min: 2, max: 400 }), (size) => {
    const parts = chunksOf(html, size).map(({ markdown }) => markdown);
    expect(parts.filter((part) => part.length > size || /\p{Cs}/u.test(part))).toEqual([]);
    expect(parts.join('').replace(/\s/g, '')).toBe(whole.replace(/\s/g, ''));
  });
  fc.assert(property, { seed: 13, numRuns: 60 });
  expect(() => chunksOf(html, 0)).toThrow('whole number');
});

test('the same text under another heading has another id', () => {
  const [a, b] = ['Linux', 'Windows'].map((name) => chunksOf(`<h1>${name}</h1>${paragraphs(20)}`, 300).at(-1)!);
  expect([a!.markdown === b!.markdown, a!.id === b!.id]).toEqual([true, false]);
});

test('a tiny section joins a neighbour, under the headings that they share, and no heading is lost', () => {
  const text = `# Guide\n\n${'Long. '.repeat(300)}\n\n## Use\n\n${'Short. '.repeat(40)}\n\n## Limits\n\n### Size\n\nNone.`;
  const { headings, markdown } = toChunks(URL_OF_PAGE, { markdown: text, anchors: [] }).at(-1)!;
  expect([headings, markdown.match(/^#.*/gm)]).toEqual([['Guide'], ['## Use', '## Limits', '### Size']]);
});

test("with any overlap and the user's measure, chunks keep to their size and repeat the end of the one before", () => {
  const words = Array.from({ length: 300 }, (_, n) => `w${n}`);
  const response = page(`<main><p>${words.join(' ')}</main>`);
  const measure = (text: string) => text.match(/\S+/g)?.length ?? 0;
  const property = fc.property(fc.integer({ min: 10, max: 90 }), fc.integer({ min: 0, max: 5 }), (size, overlap) => {
    const parts = response.chunks({ size, overlap, measure }).map(({ markdown }) => markdown.split(/\s+/));
    expect(Math.max(...parts.map(({ length }) => length))).toBe(size);
    expect(parts.flatMap((part, at) => part.slice(at > 0 ? overlap : 0))).toEqual(words);
    for (const [at, part] of parts.slice(1).entries())
      expect(part.slice(0, overlap)).toEqual(parts[at]!.slice(parts[at]!.length - overlap));
  });
  fc.assert(property, { seed: 5, numRuns: 30 });
  expect(() => response.chunks({ size: 10, overlap: 6 })).toThrow('half');
});

test("a chunk's URL keeps an app's route", () => {
  const url = `${URL_OF_PAGE}#/guide`;
  const init = {
    body: `<main><h1 id=top>T</h1>${paragraph(1)}`,
    headers: { 'dragline-rendered': '', 'content-type': 'text/html' },
  };
  expect(new Response({ url }, init).chunks().map((chunk) => chunk.url)).toEqual([url]);
});
