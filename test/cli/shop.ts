import { type Checks, defineItem, defineSpider, z } from 'dragline';
import { sha1 } from '../../lib/base/hash.ts';
import { openLocalPorts } from '../../lib/runtime/local/ports.ts';
import type { Spider } from '../../lib/spider/spider.ts';
import type { SeedBody } from '../../lib/stages/seed/seed-body.ts';
import { crawl } from '../support/crawl.ts';
import { type Handler, serve } from '../support/site.ts';
import { enterFolder, run } from './run.ts';

export const answer =
  (status: number, location?: string): Handler =>
  (_, response) =>
    response.writeHead(status, location ? { location } : {}).end();

export const withEtag =
  (body: string): Handler =>
  ({ headers }, response) =>
    response
      .writeHead(headers['if-none-match'] === sha1(body) ? 304 : 200, { etag: sha1(body), 'content-type': 'text/html' })
      .end(body);

export const products = (count: number, prefix = 'p') =>
  Array.from({ length: count }, (_, n) => ({ sku: prefix + n, price: 100 + n }));

/** What a command prints as JSON Lines. It must succeed. */
export async function printed(...args: string[]): Promise<any[]> {
  const { code, stdout, stderr } = await run(...args);
  if (code !== 0) throw new Error(stderr);
  return stdout.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
}

/** Enters a new folder, and gives a function that crawls there in this process. The crawls are day1, day2 and so on. */
export function crawlsHere() {
  enterFolder();
  let day = 0;
  return async (target: Spider | string, seed: SeedBody = {}) => {
    const ports = openLocalPorts('.dragline');
    const settings = { robotstxtObey: false, retryTimes: 0, outageTimeout: 0, ...seed.settings };
    return crawl(target, { crawl: `day${++day}`, ...seed, settings }, ports).finally(() => ports.disk.close());
  };
}

const Product = defineItem(
  'products',
  { sku: z.string(), name: z.string(), price: z.number().nullable() },
  { key: 'sku' },
);

/**
 * A shop on loopback with ten products to a page of each genre's listing, and a spider of it. The products are on pages of
 * their own, or with `inline` in the listing. A test changes `site` between crawls.
 */
export async function openShop({ count = 40, inline = false } = {}) {
  const site = {
    genres: { all: products(count) } as Record<string, { sku: string; price: number }[]>,
    /** Answers in the place of the shop. */
    special: (_path: string): Handler | string | undefined => undefined,
    /** Rewrites each page, as a redesign would. */
    edit: (html: string, _path: string) => html,
  };
  const card = ({ sku, price }: { sku: string; price: number }) =>
    `<div class="product"><i class="sku">${sku}</i><b>Name of ${sku}</b><i class="price">${price}</i></div>`;
  function html(path: string): string | undefined {
    const [, genre = '', at = ''] = path.split('?')[0]!.split('/');
    if (genre === 'product') {
      const found = Object.values(site.genres)
        .flat()
        .find(({ sku }) => sku === at);
      return found && card(found);
    }
    const [all, start] = [site.genres[genre], Number(at) * 10];
    if (!all) return undefined;
    const shown = all
      .slice(start, start + 10)
      .map((each) => (inline ? card(each) : `<a class="item" href="/product/${each.sku}">x</a>`));
    return `<h1>Shop</h1>${shown.join('')}${all.length > start + 10 ? `<a class="next" href="/${genre}/${Number(at) + 1}">x</a>` : ''}`;
  }
  const { origin, hits } = await serve(
    (path) => site.special(path) ?? (html(path) && withEtag(site.edit(html(path)!, path))),
  );
  const spider = (
    more: { checks?: Checks; remember?: 'revalidate' | 'skip'; name?: string; pipelines?: Spider['pipelines'] } = {},
  ) =>
    defineSpider({
      name: 'shop',
      args: { genre: z.string().default('all'), since: z.string().optional() },
      items: [Product],
      ...(more as object),
      *startRequests() {
        yield this.request(`${origin}/${this.args.genre}/0`, 'parse');
      },
      callbacks: {
        *parse(response) {
          for (const product of response.css('.product')) {
            const price = product.css('.price::text').get();
            const [sku, name] = [product.css('.sku::text').get(''), product.css('b::text').get('')];
            yield Product({ sku, name, price: price === undefined ? null : Number(price) });
          }
          yield* response.followAll(response.css('a.item, a.next'), 'parse');
        },
      },
    });
  const crawlHere = crawlsHere();
  return {
    site,
    origin,
    hits,
    spider,
    crawlHere,
    day: (seed: SeedBody = {}, more?: Parameters<typeof spider>[0]) => crawlHere(spider(more), seed),
    /** Each current row as `sku=price`, sorted. */
    current: async () =>
      (await printed('export', '--current', '--spider', 'shop')).map(({ sku, price }) => `${sku}=${price}`).sort(),
    /** The same of what the shop has. */
    truth: () =>
      Object.values(site.genres)
        .flat()
        .map(({ sku, price }) => `${sku}=${price}`)
        .sort(),
    changes: async (...args: string[]) =>
      (await printed('changes', ...args)).map(({ change, sku }) => `${change} ${sku}`).sort(),
  };
}
