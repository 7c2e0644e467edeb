import { defineItem, defineSpider, type Remember, Response, z } from 'dragline';
import { seededRandom } from '../../simulation/clock.ts';

const ORIGIN = 'http://shop.test';

const PageRow = defineItem('sheets', { path: z.string(), title: z.string() });
const Product = defineItem('goods', { sku: z.string(), price: z.int() }, { key: 'sku' });

interface Content {
  title: string;
  goods: { sku: string; price: number }[];
  links: string[];
}

export interface Rows {
  sheets: { path: string; title: string }[];
  goods: { sku: string; price: number }[];
}

const MUTATIONS = ['add', 'change', 'reprice', 'revert', 'delete', 'restore', 'unlink', 'relink', 'sell out'] as const;
export const KEYS = { sheets: 'path', goods: 'sku' } as const;

/** A site that changes from day to day, a spider of it, and a plain model of what a crawler can know of it. */
export function changingSite(seed: number, remember: Remember) {
  const random = seededRandom(seed);
  const pick = <T>(from: readonly T[]) => from[Math.floor(random() * from.length)]!;
  const pages = new Map<string, Content>([['/', { title: 'v0', goods: [], links: [] }]]);
  const deleted = new Map<string, Content>();
  const unlinked: [parent: Content, path: string][] = [];
  let made = 0;
  const add = (parent: Content) => {
    const path = `/${++made}`;
    pages.set(path, { title: 'v0', goods: ['a', 'b'].map((part) => ({ sku: made + part, price: 1 })), links: [] });
    parent.links.push(path);
  };
  for (let n = 0; n < 14; n++) add(pick([...pages.values()].slice(0, 4)));

  function mutate(kind: (typeof MUTATIONS)[number], day: number) {
    const [path, page] = pick([...pages]);
    if (kind === 'add') add(page);
    if (kind === 'change' || kind === 'revert') page.title = kind === 'change' ? `v${day}` : 'v0';
    if (kind === 'reprice' && page.goods[0]) page.goods[0].price++;
    if (kind === 'sell out') page.goods.pop();
    if (kind === 'delete' && path !== '/') pages.delete((deleted.set(path, page), path));
    if (kind === 'restore') for (const [gone, content] of deleted) deleted.delete((pages.set(gone, content), gone));
    if (kind === 'unlink' && page.links.length > 1) unlinked.push([page, page.links.pop()!]);
    if (kind === 'relink') for (const [parent, link] of unlinked.splice(0)) parent.links.push(link);
  }

  let down = new Set<string>();
  const answered = new Map<string, number>();
  const spider = defineSpider({
    name: 'days',
    startUrls: [`${ORIGIN}/`],
    items: [PageRow, Product],
    remember,
    settings: { robotstxtObey: false, retryTimes: 0, logEnabled: false },
    downloader: async (request) => {
      const path = new URL(request.url).pathname;
      const body = JSON.stringify(pages.get(path));
      const etag = `"${body}"`;
      // A 403 is an outage as far as the rows go, and is not waited out.
      const status = down.has(path) ? 403 : !body ? 404 : request.headers?.['if-none-match'] === etag ? 304 : 200;
      answered.set(path, status);
      return new Response(request, { status, headers: { etag }, body: status === 200 ? body : '' });
    },
    callbacks: {
      *parse(response) {
        const { title, goods, links } = JSON.parse(response.text) as Content;
        yield PageRow({ path: new URL(response.url).pathname, title });
        for (const good of goods) yield Product(good);
        for (const link of links) yield this.request(ORIGIN + link, 'parse');
      },
    },
  });

  const rowsOf = (contents: Iterable<[string, Content]>): Rows => ({
    sheets: Array.from(contents, ([path, { title }]) => ({ path, title })),
    goods: [...contents].flatMap(([, { goods }]) => goods.map((good) => ({ ...good }))),
  });
  const reached = (contents: ReadonlyMap<string, Content>) => {
    const paths = new Set(['/']);
    for (const path of paths) for (const link of contents.get(path)?.links ?? []) paths.add(link);
    return new Map([...contents].filter(([path]) => paths.has(path)));
  };
  let known = new Map<string, Content>();

  return {
    spider,
    /** Changes the site, and gives the settings of the day's crawl. */
    dawn(day: number) {
      for (let n = 0; day > 1 && n < 5; n++) mutate(pick(MUTATIONS), day);
      const trouble = day === 1 || day === 10 ? 'none' : pick(['none', 'none', 'outage', 'cap']);
      down = new Set([...pages.keys()].filter(() => trouble === 'outage' && random() < 0.3));
      answered.clear();
      return trouble === 'cap' ? { closespiderPagecount: 1 + Math.floor(random() * 8) } : {};
    },
    /** What is known after a crawl: only what the server said, and that a whole crawl did not come by. */
    dusk(wasStopped: boolean): { rows: Rows; isWhole: boolean } {
      for (const [path, status] of answered) {
        if (status === 404) known.delete(path);
        else if (status !== 403) known.set(path, structuredClone(pages.get(path)!));
      }
      const isWhole = !wasStopped && ![...answered.values()].includes(403);
      if (isWhole) known = reached(known);
      return { rows: rowsOf(known), isWhole };
    },
    /** What the site has. */
    truth: () => rowsOf(reached(pages)),
  };
}

/** The rows of `<table>_changes` between two states. */
export function differences(before: Rows, after: Rows, table: keyof Rows) {
  const [old, now] = [before[table], after[table]] as [any[], any[]];
  const only = (rows: any[], others: any[], change: string) =>
    rows
      .filter((row) => !others.some((other) => JSON.stringify(other) === JSON.stringify(row)))
      .map((row) => ({
        row_change: change,
        ...row,
        is_update: others.some((other) => other[KEYS[table]] === row[KEYS[table]]),
      }));
  return [...only(old, now, 'removed'), ...only(now, old, 'added')];
}

export const inOrder = (rows: readonly object[]) => rows.map((row) => JSON.stringify(row)).sort();

export const CURRENT_SQL = {
  sheets: 'SELECT path, title FROM sheets_current',
  goods: 'SELECT sku, price FROM goods_current',
};
export const CHANGES_SQL = {
  sheets: 'SELECT crawl_id, row_change, path, title, is_update FROM sheets_changes',
  goods: 'SELECT crawl_id, row_change, sku, price, is_update FROM goods_changes',
};
