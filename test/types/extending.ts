// Compiled, never run. Under each @ts-expect-error, the compiler's complaint must hold the text that follows it.
import {
  type ContextOf,
  defineBase,
  defineItem,
  defineSpider,
  extendSpider,
  type Response,
  type Routes,
  type SpiderContext,
  xmlFeed,
  z,
} from 'dragline';

const Store = defineItem('stores', { name: z.string() });
const Review = defineItem('reviews', { text: z.string() });

const base = defineBase({
  params: { brand: z.string(), pages: z.int().default(1) },
  args: { town: z.string() },
  items: [Store],
  cbKwargs: { store: z.object({ id: z.string() }) },
  startUrls: ({ town }, { brand }) => [`https://${brand}.example/${town}`],
  hooks: {
    nameOf(response: Response): string {
      return response.css('h1::text').get(this.params.brand);
    },
    *found(response: Response, name: string) {
      yield Store({ name: name + this.hooks.nameOf(response) });
      yield this.request(response.url, 'parse');
      // @ts-expect-error Argument of type '"prase"' is not assignable
      this.request(response.url, 'prase');
    },
  },
  callbacks: {
    *parse(response) {
      yield response.follow(`/${this.params.pages.toFixed()}`, 'store', { cbKwargs: { id: '1' } });
      // @ts-expect-error Property 'barnd' does not exist
      this.log.info(this.params.barnd);
    },
    *store(response, { id }) {
      yield* this.hooks.found(response, id);
      // @ts-expect-error Argument of type 'number' is not assignable to parameter of type 'string'
      yield* this.hooks.found(response, 1);
    },
    feed: xmlFeed({
      *parseNode(response) {
        yield* this.hooks.found(response, this.params.brand);
      },
    }),
  },
  errbacks: { failed() {} },
});

const child = extendSpider(base, {
  name: 'child',
  params: { brand: 'acme' },
  items: [Review],
  cbKwargs: { reviews: z.object({ stars: z.int() }) },
  rules: [
    { callback: 'store', cbKwargs: { id: '2' }, errback: 'failed' },
    // @ts-expect-error Type '"reveiws"' is not assignable
    { callback: 'reveiws' },
  ],
  hooks: {
    nameOf(response) {
      return this.super.nameOf(response).toUpperCase();
    },
    *found(response, name) {
      yield* this.super.found(response, name);
      yield Review({ text: name });
      yield response.follow('/', 'reviews', { cbKwargs: { stars: 5 } });
      // @ts-expect-error Type 'string' is not assignable to type 'number'
      yield response.follow('/', 'reviews', { cbKwargs: { stars: '5' } });
    },
  },
  async *startRequests() {
    yield* this.super.startRequests();
  },
  callbacks: {
    async *store(response, cbKwargs) {
      yield* this.super.store(response, cbKwargs);
      // @ts-expect-error Expected 2 arguments, but got 1
      yield* this.super.store(response);
      // @ts-expect-error Property 'reviews' does not exist
      yield* this.super.reviews(response);
    },
    *reviews(response, { stars }) {
      yield Review({ text: this.args.town + stars.toFixed() });
      yield* nextPage(this, response.url);
      // @ts-expect-error Argument of type '"stroe"' is not assignable
      yield response.follow('/', 'stroe');
    },
  },
  pipelines: [(item) => (item.table === 'reviews' ? Review({ text: item.data.text.trim() }) : item)],
});

// @ts-expect-error Property 'params' is missing
extendSpider(base, { name: 'a' });
// @ts-expect-error Property 'brand' is missing
extendSpider(base, { name: 'a', params: { pages: 2 } });
// @ts-expect-error Did you mean to write 'pages'?
extendSpider(base, { name: 'a', params: { brand: 'a', page: 2 } });
// @ts-expect-error Did you mean to write 'nameOf'?
extendSpider(base, { name: 'a', params: { brand: 'a' }, hooks: { nameof: () => '' } });
// @ts-expect-error Type 'number' is not assignable to type 'string'
extendSpider(base, { name: 'a', params: { brand: 'a' }, hooks: { nameOf: () => 1 } });
// @ts-expect-error Did you mean to write 'startUrls'?
extendSpider(base, { name: 'a', params: { brand: 'a' }, startUrl: [] });

extendSpider(child, {
  name: 'grandchild',
  callbacks: { parse: (response) => response.followAll(['/'], 'reviews', { cbKwargs: { stars: 1 } }) },
});

const regional = defineBase(base, {
  params: { brand: z.string().default('acme'), region: z.enum(['eu', 'us']) },
  hooks: {
    nameOf(response) {
      return this.super.nameOf(response) + this.params.region;
    },
    suffix(length: number): string {
      return this.params.region.slice(0, length);
    },
  },
  *startRequests() {
    yield this.request(this.hooks.suffix(1), 'parse');
  },
});
extendSpider(regional, { name: 'a', params: { region: 'eu' }, hooks: { suffix: (length) => length.toFixed() } });
// @ts-expect-error Type '"uk"' is not assignable to type '"eu" | "us"'
extendSpider(regional, { name: 'a', params: { region: 'uk' } });

function* nextPage(spider: ContextOf<typeof base>, url: string) {
  yield spider.request(url, 'store', { cbKwargs: { id: spider.params.brand } });
  // @ts-expect-error Argument of type '"stroe"' is not assignable
  spider.request(url, 'stroe');
  yield spider.download(url);
  yield spider.download(url, { types: ['pdf'], callback: 'store', cbKwargs: { id: '' } });
  // @ts-expect-error Type '"stroe"' is not assignable
  spider.download(url, { callback: 'stroe' });
  // @ts-expect-error Property 'cbKwargs' is missing
  spider.download(url, { callback: 'store' });
  // @ts-expect-error 'ref' does not exist in type
  spider.request(url, 'store', { cbKwargs: { id: '', ref: '1' } });
}

type Needs = Routes<{ book: { genre: string } }>;
function book(spider: SpiderContext<Needs>, url: string) {
  // @ts-expect-error Argument of type '"boook"' is not assignable to parameter of type '"book"'
  spider.request(url, 'boook', { cbKwargs: { genre: '' } });
  // @ts-expect-error Type 'number' is not assignable to type 'string'
  spider.request(url, 'book', { cbKwargs: { genre: 1 } });
  return spider.request(url, 'book', { cbKwargs: { genre: '' } });
}
const books = (response: Response<Needs>) => response.followAll(['/'], 'book', { cbKwargs: { genre: '' } });
const unchecked = (spider: SpiderContext, response: Response) => spider.log.info(response.url);

const plain = defineSpider({
  name: 'plain',
  items: [Store],
  cbKwargs: { book: z.object({ genre: z.string() }) },
  callbacks: {
    *book(response) {
      unchecked(this, response);
      yield book(this, response.url);
      yield* books(response);
    },
    other() {},
  },
});
extendSpider(plain, {
  name: 'a',
  callbacks: {
    async *book(response, cbKwargs) {
      unchecked(this, response);
      yield* this.super.book(response, { genre: cbKwargs.genre });
    },
  },
});

defineSpider({
  name: 'lacks-it',
  items: [],
  callbacks: {
    parse(response) {
      // @ts-expect-error Property 'book' is missing
      book(this, response.url);
    },
  },
});
defineSpider({
  name: 'takes-other-cbkwargs',
  items: [],
  cbKwargs: { book: z.object({ id: z.int() }) },
  callbacks: {
    book(response) {
      // @ts-expect-error Property 'id' is missing
      book(this, response.url);
    },
  },
});
