import { expect, test } from 'vitest';
import { readUrlList } from '../../../lib/stages/seed/url-list.ts';

const [A, B] = ['https://a.test/wiki/Paris,_Texas', 'https://b.test/?q=1;2#top'];

test.each(
  Object.entries({
    plain: `${A}\n${B}\n`,
    'a BOM, CRLF and spaces': `\uFEFF ${A} \r\n\r\n${B}`,
    'old Mac line ends': `${A}\r${B}`,
    comments: `# Shops\n${A} # the big one\n  // https://c.test/\n${B}`,
    'a header': `URL\n${A}\n${B}`,
    'a title and a header': `Sites to crawl, March\n\nlinks:\n${A}\n${B}`,
    'one quoted column': `"url"\n"${A}"\n"${B}"`,
    'one column, quoted where needed': `url\n"${A}"\n${B}`,
    CSV: `name,url,rank\n"Smith, Inc","${A}",1\n,,\nB,${B},2`,
    'CSV with spaces': `name, url\nA, "${A}"\nB, ${B}`,
    'CSV under a title': `Exported sites,,\nurl,name,rank\n"${A}",A,1\n${B},"two\nlines",2`,
    'a line break in the first cell': `name,url\n"Emma\n\n# vol 1","${A}"\nB,${B}`,
    'one line': `${A}  ${B}`,
    semicolons: `sep=;\nURL;Name\n${A};A\n"${B}";B`,
    tabs: `${A}\tA shop\n${B}\tB`,
    'no header': `1,"${A}"\n2,${B}`,
    'two columns of URLs': `Referrer,URL\nhttps://c.test/,"${A}"\nhttps://c.test/,${B}`,
  }),
)('a list is read from: %s', (_, text) => {
  expect(readUrlList(text)).toEqual({ urls: [A, B], rejections: [] });
});

test.each([
  ['example.com\nhttps://a.test/', 1, /no scheme/],
  ['My sites\nhttps://a.test/', 1, /no scheme/],
  ['# list\n\nhttps://a.test/\nftp://b.test/', 4, /not an http/],
  ['name,url\nA,https://a.test/\n\nB,', 4, /no scheme/],
])('a line of %j that is no URL is rejected alone', (text, line, reason) => {
  expect(readUrlList(text)).toMatchObject({
    urls: ['https://a.test/'],
    rejections: [{ line, reason: expect.stringMatching(reason) }],
  });
});

test('two columns that could both be meant are refused by name', () => {
  expect(() => readUrlList('from,to\nhttps://a.test/,https://b.test/')).toThrow(/several columns \(from, to\)/);
});

test('a header alone is an empty list', () => {
  expect(readUrlList('name,url\n')).toEqual({ urls: [], rejections: [] });
});

test('a quote that is never closed is refused by its line', () => {
  expect(() => readUrlList('name,url\n"A,https://a.test/')).toThrow(/quote on line 2/);
});

test('a URL may hold another', () => {
  const url = 'https://a.test/go?to=https://b.test/,x';
  expect(readUrlList(url).urls).toEqual([url]);
});
