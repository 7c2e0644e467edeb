// Compiled, never run. A line under @ts-expect-error that compiles is itself an error.
import { csvFeed, defineItem, defineSpider, drop, dropDuplicates, LinkExtractor, xmlFeed, z } from 'dragline';
import type { Pipeline } from 'dragline';

const anyItem: Pipeline = (item) => item;
const anyBatch: Pipeline = { processItem: async (item) => item, open() {} };
import { runCallback } from 'dragline/testing';

const Book = defineItem('books', { title: z.string(), price: z.number(), note: z.string().optional() });
const Author = defineItem('authors', { name: z.string() });
const Unlisted = defineItem('unlisted', { name: z.string() });

const spider = defineSpider({
  name: 'books',
  args: { genre: z.string(), pages: z.int().default(1) },
  startUrls: ({ genre }) => [`https://books.example/${genre}`],
  // @ts-expect-error a misspelt argument
  allowedDomains: ({ domian }) => [domian],
  items: [Book, Author],
  cbKwargs: { book: z.object({ genre: z.string() }), rows: z.object({ shop: z.string() }) },
  rules: [
    {},
    { linkExtractor: new LinkExtractor({ allow: /a/ }), callback: 'parse', errback: 'failed', follow: true },
    { callback: 'book', cbKwargs: { genre: 'x' } },
    {
      processRequest(request) {
        return { ...request, meta: { genre: this.args.genre } };
      },
    },
    // @ts-expect-error a misspelt callback
    { callback: 'prase' },
    // @ts-expect-error missing cbKwargs
    { callback: 'book' },
    // @ts-expect-error misspelt cbKwargs
    { callback: 'book', cbKwargs: { gnere: 'x' } },
    // @ts-expect-error a misspelt errback
    { errback: 'fialed' },
  ],
  sitemapRules: [
    { allow: /b/, callback: 'book', cbKwargs: { genre: 'x' } },
    // @ts-expect-error a misspelt callback
    { callback: 'boook' },
  ],
  *startRequests() {
    yield this.request('https://books.example/', 'parse', { errback: 'failed' });
    // @ts-expect-error a misspelt callback
    yield this.request('https://books.example/', 'prase');
  },
  callbacks: {
    *parse(response) {
      const pages: number = this.args.pages;
      yield response.follow(`/${pages}`, 'parse');
      yield response.follow('/', 'book', { cbKwargs: { genre: this.args.genre } });
      // @ts-expect-error a misspelt callback
      yield response.follow('/', 'prase');
      // @ts-expect-error a misspelt callback
      yield* response.followAll(['/'], 'boook', { cbKwargs: { genre: 'x' } });
      // @ts-expect-error missing cbKwargs
      yield response.follow('/', 'book');
      // @ts-expect-error misspelt cbKwargs
      yield response.follow('/', 'book', { cbKwargs: { gnere: 'x' } });
      // @ts-expect-error cbKwargs of the wrong type
      yield response.follow('/', 'book', { cbKwargs: { genre: 1 } });
      // @ts-expect-error cbKwargs for a callback that takes none
      yield response.follow('/', 'parse', { cbKwargs: { genre: 'x' } });
      // @ts-expect-error a misspelt errback
      yield response.follow('/', 'parse', { errback: 'fialed' });
      // @ts-expect-error meta that cannot cross a queue
      yield response.follow('/', 'parse', { meta: { at: new Date() } });
      // @ts-expect-error a misspelt argument
      this.log.info(this.args.gnere);
    },
    async *book(_response, cbKwargs) {
      yield Book({ title: cbKwargs.genre, price: 1 });
      // @ts-expect-error misspelt cbKwargs
      yield Author({ name: cbKwargs.gnere });
      // @ts-expect-error a misspelt field
      yield Book({ title: 'x', price: 1, ntoe: 'x' });
      // @ts-expect-error a missing field
      yield Book({ title: 'x' });
      // @ts-expect-error a field of the wrong type
      yield Book({ title: 'x', price: '1' });
    },
    // @ts-expect-error an item type that the spider does not list
    *stray() {
      yield Unlisted({ name: 'x' });
    },
    // @ts-expect-error a bare object in the place of an item
    *bare() {
      yield { name: 'x' };
    },
    nodes: xmlFeed({
      *parseNode(response, node) {
        yield Author({ name: node.get(this.args.genre) });
        yield response.follow('/', 'rows', { cbKwargs: { shop: 'x' } });
        // @ts-expect-error a misspelt callback
        yield response.follow('/', 'prase');
      },
    }),
    rows: csvFeed({
      headers: ['title', 'price'],
      *parseRow(response, row, { shop }) {
        yield Book({ title: row.title, price: Number(row.price), note: shop });
        // @ts-expect-error a misspelt column
        yield Author({ name: row.titel });
        // @ts-expect-error a misspelt callback
        yield response.follow('/', 'prase');
      },
    }),
  },
  errbacks: {
    *failed({ request }) {
      yield this.request(request.url, 'parse');
    },
  },
  pipelines: [
    (item) => (item.table === 'books' && item.data.price === 0 ? drop('free') : item),
    dropDuplicates((item) => (item.table === 'authors' ? item.data.name : undefined)),
    anyItem,
    anyBatch,
    { processItem: (item) => (item.table === 'books' && item.data.price === 0 ? drop('free') : item) },
    // @ts-expect-error an item of a type that the spider does not list
    (item) => ({ table: 'other', data: item.data }),
    // @ts-expect-error a field that only one of the item types has
    (item) => (item.data.price ? item : drop('free')),
    // @ts-expect-error a pipeline that forgets to return its item
    () => {},
  ],
  // @ts-expect-error a misspelt built-in middleware
  spiderMiddleware: [{ disable: 'ofsite' }],
  // @ts-expect-error a misspelt table
  checks: { minItems: { boks: 1 } },
  // @ts-expect-error a misspelt setting
  settings: { depthLimt: 1 },
});

defineSpider({
  name: 'other',
  items: [],
  // @ts-expect-error cbKwargs for a callback that is not there
  cbKwargs: { prase: z.object({}) },
  callbacks: { parse() {} },
});

defineSpider({
  name: 'other',
  items: [],
  // @ts-expect-error Scrapy's spelling
  start_urls: [],
  callbacks: { parse() {} },
});

const { items } = await runCallback(spider, 'parse', '<p>');
export const price: number | undefined = items(Book)[0]?.price;
// @ts-expect-error a misspelt field
export const title = items(Book)[0]?.titel;

defineSpider({
  name: 'feeds-with-no-cbkwargs',
  items: [Author],
  callbacks: {
    nodes: xmlFeed({
      *parseNode(response, node) {
        yield response.follow(node, 'page');
        yield this.request(response.url, 'rows', { errback: 'failed' });
        // @ts-expect-error a misspelt callback
        yield response.follow(node, 'pgae');
      },
    }),
    rows: csvFeed({ parseRow: (response) => response.followAll(['/'], 'page') }),
    *page(response) {
      yield Author({ name: response.url });
    },
  },
  errbacks: { failed() {} },
});

const Linked = defineItem('linked', { data: z.json() });
defineSpider({
  name: 'linked',
  items: [Linked],
  callbacks: { parse: (response) => response.jsonLd().map((data) => Linked({ data })) },
});
