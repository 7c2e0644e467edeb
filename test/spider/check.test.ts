import { csvFeed, defineItem, defineSpider, xmlFeed, z } from 'dragline';
import { expect, test } from 'vitest';
import { UsageError } from '../../lib/base/errors.ts';

const Book = defineItem('books', { title: z.string() });
const parse = () => [];
const good = { name: 'books', items: [Book], callbacks: { parse } };
const takesGenre = { cbKwargs: { parse: z.object({ genre: z.string() }) } };

test.each<[object, string]>([
  [{ name: 'my books' }, 'needs a name'],
  [{ items: undefined }, 'Spider books needs "items".'],
  [{ items: [z.object({})] }, 'items.0: expected what defineItem returns'],
  [{ items: [Book, defineItem('books', { isbn: z.string() })] }, 'two item types named books'],
  [{ callbacks: { parse: 'parse' } }, 'callbacks.parse: expected a function'],
  [{ startUrl: [] }, 'no option "startUrl". Did you mean startUrls?'],
  [{ start_urls: [] }, 'Did you mean startUrls?'],
  [{ allowed_domains: [] }, 'Did you mean allowedDomains?'],
  [{ sitemap_alternate_links: true }, 'Did you mean sitemapAlternateLinks?'],
  [{ custom_settings: {} }, 'Use "settings".'],
  [{ parse }, 'Callbacks go inside "callbacks"'],
  [{ parseStartUrl: parse }, 'Callbacks go inside "callbacks"'],
  [{ itertag: 'item' }, 'xmlFeed'],
  [{ download_timeout: 1 }, 'settings: { downloadTimeout: … }'],
  [{ startUrls: 'https://a.example/' }, 'startUrls: expected a list of strings'],
  [{ startUrls: [], callbacks: { pars: parse } }, 'needs the callback "parse"'],
  [{ sitemapUrls: [], callbacks: {} }, 'needs the callback "parse"'],
  [{ allowedDomains: ['https://a.example/'] }, 'takes domains such as example.com'],
  [{ args: { genre: 'fiction' } }, 'args.genre: expected a schema'],
  [{ args: z.object({ genre: z.string() }) }, 'args: expected an object of schemas'],
  [{ cbKwargs: { prase: z.object({}) } }, 'Did you mean parse?'],
  [
    { rules: [{ callback: 'prase' }] },
    'Rule 1 of spider books needs the callback "prase", which the spider lacks. Did you mean parse?',
  ],
  [{ rules: [{ callback: parse }] }, 'callback: expected the name of a callback'],
  [{ rules: [{}, { errback: 'failed' }] }, 'Rule 2 of spider books needs the errback "failed"'],
  [{ rules: [{ link_extractor: {} }] }, 'Did you mean linkExtractor?'],
  [{ rules: [{ allow: /a/ }] }, 'Use linkExtractor: new LinkExtractor'],
  [{ rules: [{ linkExtractor: { allow: /a/ } }] }, 'expected new LinkExtractor'],
  [{ rules: [{ dontFilter: 'yes' }] }, 'dontFilter'],
  [{ rules: [{ callback: 'parse' }], ...takesGenre }, 'bad cbKwargs for "parse": genre'],
  [{ rules: [], callbacks: { parse_start_url: parse } }, 'Call it parseStartUrl'],
  [{ sitemapRules: [['/a/', 'parse']] }, 'takes an object of options, not an array'],
  [{ pipelines: [{ process_item: parse }] }, 'an object with processItem'],
  [{ pipelines: [{ processItem: parse, open_spider: parse }] }, 'Call them open'],
  [{ spiderMiddleware: [{ before: 'depth' }] }, '{ before, use }'],
  [{ spiderMiddleware: [{ disable: 'httperror' }] }, 'Did you mean httpError?'],
  [{ settings: { depthLimt: 1 } }, 'Did you mean depthLimit?'],
])('a definition with %o is refused: %s', (mistake, message) => {
  const define = () => defineSpider({ ...good, ...mistake } as any);
  expect(define).toThrow(UsageError);
  expect(define).toThrow(message);
});

test("a feed's options are checked too", () => {
  expect(() => xmlFeed({ parse_node: parse } as any)).toThrow('Did you mean parseNode?');
  expect(() => xmlFeed({ itertag: '//item', parseNode: parse })).toThrow("expected an element's name");
  expect(() => csvFeed({} as any)).toThrow('csvFeed needs "parseRow".');
  expect(() => csvFeed({ encoding: 'ansi', parseRow: parse })).toThrow('expected an encoding');
});
