import { hash } from 'node:crypto';
import { defineItem, defineSpider, defineState, dropDuplicates, type Remember, Response, z } from 'dragline';
import { conditionally } from '../../simulation/web.ts';

// A shop that changes from day to day, and a spider of it. A page is JSON that holds what selectors would find in it.

export const ORIGIN = 'http://shop.test';
export const TABLES = ['offers', 'goods'] as const;
export type Table = (typeof TABLES)[number];
export const PAGE_SIZE = 4;
/** The fewest products of which all but a page are enough rows for a guard. */
export const FULL_STOCK = PAGE_SIZE + 10;
const MAX_ERRORS = 4;

export interface Row {
  readonly sku: string;
  readonly price: number | null;
}

/** A listing has `offers`, and a product's own page has `goods`. A price of -1 makes an invalid item. */
export interface Content extends Partial<Record<Table, readonly Row[]>> {
  readonly rate?: number;
  readonly links?: readonly string[];
}

/** What a seed has drawn, for all of its days. */
export interface Features {
  readonly keys: boolean;
  readonly remember: Remember;
  /** Some products have a second page, with the same row. */
  readonly twins: 'none' | 'kept' | 'dropped';
  /** The first listing sets a rate, by which later pages multiply their prices. */
  readonly state: boolean;
  /** DEPTH_LIMIT is set, and one page lies at the end of both a short path and a long one. */
  readonly depth: boolean;
  /** Two genres are crawled apart, and share a product. */
  readonly genres: boolean;
  /** Each crawl has its date as an argument, and the spider has `minUsualItems`. */
  readonly dated: boolean;
  /** A sitemap leads to the products' pages, and the listings do not. */
  readonly sitemap: boolean;
  /** One link always answers 500. */
  readonly rotten: boolean;
  /** Every product has a page, and not one in five. */
  readonly detailed: boolean;
}

export const BREAKAGES = ['back soon', 'products down', 'item', 'next', 'price', 'key', 'errors', 'too few'] as const;
export type Breakage = (typeof BREAKAGES)[number];

interface Product {
  readonly sku: string;
  price: number;
  readonly paths: string[];
}

export interface Answer {
  readonly status: number;
  readonly content?: Content;
  readonly location?: string;
}

export const listing = (genre: string, page = 1) => `/${genre}/${page}`;
export const sitemap = (genre: string) => `/${genre}/sitemap.xml`;

const MAZE: Record<string, Content> = {
  '/short': { links: ['/hub'] },
  '/long': { links: ['/longer'] },
  '/longer': { links: ['/hub'] },
  '/hub': { links: ['/leaf'] },
  '/leaf': { goods: [{ sku: 'leaf', price: 1 }], links: ['/beyond'] },
  '/beyond': { goods: [{ sku: 'beyond', price: 1 }] },
};

export class Shop {
  readonly features: Features;
  readonly stock = new Map<string, Product[]>();
  /** Today's troubles. */
  breakage?: Breakage;
  down = new Set<string>();
  invalid?: string;
  readonly #random: () => number;
  readonly #products: Product[] = [];
  readonly #deleted = new Set<string>();
  readonly #edits = new Map<string, number>();
  #rate = 1;

  constructor(features: Features, random: () => number) {
    this.features = features;
    this.#random = random;
    const shared = this.#make(true);
    for (const genre of features.genres ? ['a', 'b'] : ['a']) {
      // The first stays, so that no ordinary day empties a table.
      this.stock.set(genre, [this.#make(true, false), shared]);
      this.restock(genre);
    }
  }

  #below(limit: number) {
    return Math.floor(this.#random() * limit);
  }

  #make(hasPage = this.features.detailed || this.#below(5) === 0, mayHaveTwin = true): Product {
    const sku = `s${this.#products.length}`;
    const hasTwin = mayHaveTwin && this.features.twins !== 'none' && this.#below(this.features.detailed ? 5 : 2) === 0;
    const paths = hasPage ? [`/p/${sku}`, ...(hasTwin ? [`/p/${sku}/twin`] : [])] : [];
    this.#products.push({ sku, price: 1 + this.#products.length, paths });
    return this.#products.at(-1)!;
  }

  #edit(paths: readonly string[]) {
    for (const path of paths) this.#edits.set(path, (this.#edits.get(path) ?? 0) + 1);
  }

  restock(genre: string, count = FULL_STOCK + 1) {
    const stock = this.stock.get(genre)!;
    while (stock.length < count) stock.push(this.#make());
  }

  /** Under `skip`, twins could otherwise be known at two prices, and either would be right. */
  reprice(genre: string) {
    const single = this.stock.get(genre)!.filter(({ paths }) => paths.length < 2);
    const product = single[this.#below(single.length)]!;
    product.price++;
    this.#edit(product.paths);
  }

  /** One ordinary change. */
  change(genre: string) {
    const stock = this.stock.get(genre)!;
    const place = () => 1 + this.#below(stock.length - 1);
    const insert = (product?: Product) => product && stock.length < FULL_STOCK + 3 && stock.splice(place(), 0, product);
    const changes = [
      () => this.reprice(genre),
      () => insert(this.#make()),
      () => stock.length > FULL_STOCK && stock.splice(place(), 1),
      () => stock.splice(place(), 0, ...stock.splice(place(), 1)),
      () => this.features.state && (this.#rate = 1 + this.#below(3)),
      () => insert(this.#products.find((one) => ![...this.stock.values()].flat().includes(one))),
      () => {
        // A page that is still linked is deleted, or comes back.
        const paths = stock.slice(1).flatMap((product) => product.paths);
        const path = paths[this.#below(paths.length)];
        if (path && !this.#deleted.delete(path)) this.#deleted.add(path);
        this.#edit(path ? [path] : []);
      },
    ];
    changes[this.#below(changes.length)]!();
  }

  listings(genre: string) {
    return Array.from({ length: Math.ceil(this.stock.get(genre)!.length / PAGE_SIZE) }, (_, n) =>
      listing(genre, n + 1),
    );
  }

  #rows(products: readonly Product[]): Row[] {
    const { breakage, invalid } = this;
    return (breakage === 'item' ? [] : products).map(({ sku, price }) => ({
      sku: breakage === 'key' ? 'n/a' : sku,
      price: breakage === 'price' ? null : sku === invalid ? -1 : price,
    }));
  }

  #listing(genre: string, page: number): Answer {
    const { features, breakage } = this;
    if (page === 1 && breakage === 'back soon') return { status: 302, location: '/soon' };
    if (page > 1 && breakage === 'too few') return { status: 500 };
    const products = this.stock.get(genre)!.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    if (products.length === 0) return { status: 404 };
    // A chain of listings would be cut by DEPTH_LIMIT, so there the first links to all.
    const next = this.listings(genre).slice(page, features.depth ? (page === 1 ? Infinity : 0) : page + 1);
    const links = features.sitemap ? [] : products.flatMap(({ paths }) => paths);
    if (breakage !== 'next') links.push(...next);
    if (page === 1 && features.depth) links.push('/short', '/long');
    if (page === 1 && features.rotten) links.push('/rotten');
    if (page === 1 && breakage === 'errors') for (let n = 0; n <= MAX_ERRORS; n++) links.push(`/broken/${n}`);
    const rate = page === 1 && features.state ? this.#rate : undefined;
    return { status: 200, content: { offers: this.#rows(products), links, rate } };
  }

  answer(path: string): Answer {
    const [, first = '', second] = path.split('/');
    if (path === '/soon') return { status: 200, content: {} };
    if (path === '/down') return { status: 503 };
    if (path === '/rotten' || this.down.has(path) || (first === 'broken' && this.breakage)) return { status: 500 };
    if (MAZE[path]) return { status: 200, content: MAZE[path] };
    if (path === sitemap(first))
      return { status: 200, content: { links: this.stock.get(first)!.flatMap(({ paths }) => paths) } };
    if (this.stock.has(first)) return this.#listing(first, Number(second));
    if (first === 'p' && this.breakage === 'products down') return { status: 302, location: '/down' };
    const product = this.#products.find(({ paths }) => paths.includes(path));
    return product && !this.#deleted.has(path)
      ? { status: 200, content: { goods: this.#rows([product]) } }
      : { status: 404 };
  }

  bodyOf(path: string, content: Content) {
    if (!path.endsWith('.xml')) return JSON.stringify(content);
    const lastmod = (link: string) => new Date(Date.UTC(2020, 0, 1, 1, this.#edits.get(link) ?? 0)).toISOString();
    const urls = content.links!.map(
      (link) => `<url><loc>${ORIGIN}${link}</loc><lastmod>${lastmod(link)}</lastmod></url>`,
    );
    return `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">${urls.join('')}</urlset>`;
  }
}

/** A sitemap's pages may be parsed before the listing that sets the rate. */
export const isRated = ({ state, sitemap }: Features, table: Table) => state && (table === 'offers' || !sitemap);

const Rate = defineState('rate', z.int());
const fields = { sku: z.string(), price: z.int().positive().nullable() };
const KEYED = TABLES.map((table) => defineItem(table, fields, { key: 'sku' }));
const KEYLESS = TABLES.map((table) => defineItem(table, fields));
const args = { genre: z.string().default('a'), date: z.string().optional() };

/** `onBody` is told of each page that is sent whole. */
export function spiderOf(
  shop: Shop,
  serve: (crawl: string, path: string) => Promise<Answer>,
  onBody: (path: string) => void,
) {
  const { features } = shop;
  const items = features.keys ? KEYED : KEYLESS;
  return defineSpider({
    name: 'days',
    args,
    startUrls: ({ genre }) => [ORIGIN + listing(genre)],
    ...(features.sitemap && { sitemapUrls: ({ genre }: { genre: string }) => [ORIGIN + sitemap(genre)] }),
    items,
    remember: features.remember,
    checks: { maxErrors: MAX_ERRORS, ...(features.dated && { minUsualItems: { offers: 0.5 } }) },
    settings: { robotstxtObey: false, retryTimes: 0, logEnabled: false, depthLimit: features.depth ? 3 : 0 },
    pipelines:
      features.twins === 'dropped'
        ? [dropDuplicates(({ table, data }) => (table === 'goods' ? data.sku : undefined))]
        : [],
    async downloader(request, { crawlId }) {
      const path = new URL(request.url).pathname;
      const { status, content, location } = await serve(crawlId, path);
      if (!content) return new Response(request, { status, headers: location ? { location } : {} });
      const body = shop.bodyOf(path, content);
      const answer = conditionally(request, crawlId, hash('sha1', body), body);
      if (answer.body) onBody(path);
      return new Response(request, answer);
    },
    callbacks: {
      async *parse(response) {
        const content = JSON.parse(response.text) as Content;
        if (content.rate) await this.state.set(Rate, content.rate);
        for (const [at, table] of TABLES.entries()) {
          const rate = content[table] && isRated(features, table) ? await this.state.get(Rate) : 1;
          for (const { sku, price } of content[table] ?? [])
            yield items[at]!({ sku, price: price && rate ? price * rate : null });
        }
        for (const link of content.links ?? []) yield this.request(ORIGIN + link, 'parse');
      },
    },
  });
}
