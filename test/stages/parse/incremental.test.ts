import { defineItem, defineSpider, type Spider, z } from 'dragline';
import { expect, test } from 'vitest';
import { forget } from '../../../lib/state/incremental.ts';
import { DAY, HOUR } from '../../simulation/cloud.ts';
import { HOME, stack, Visit } from '../../simulation/stack.ts';
import { crawl as crawlLocally } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';

test('a second crawl of 1,000 pages, with 10 changed and 5 new, yields exactly those 15', async () => {
  const titles = Array.from({ length: 1000 }, (_, n) => `Product ${n}`);
  let bodiesSent = 0;
  // A third of the pages have an ETag, a third a date, and a third neither but a body that is never the same.
  const { origin } = await serve((target) => (request, response) => {
    const n = Number(target.slice(1));
    const title = titles[n]!;
    response.setHeader('content-type', 'text/html');
    if (target === '/') return response.end(page('Shop', ...titles.map((_, index) => `/${index}`)));
    if (!title) return response.writeHead(404).end();
    const [etag, date] = [`"${title}"`, new Date(title.length * DAY).toUTCString()];
    if (n % 3 === 0) response.setHeader('etag', etag);
    if (n % 3 === 1) response.setHeader('last-modified', date);
    if (request.headers['if-none-match'] === etag || request.headers['if-modified-since'] === date) {
      return response.writeHead(304).end();
    }
    return response.end(`${page(title)}<!-- ${bodiesSent++} -->`);
  });
  const Product = defineItem('products', { title: z.string() });
  const spider = defineSpider({
    name: 'shop',
    startUrls: [`${origin}/`],
    items: [Product],
    remember: 'revalidate',
    checks: { minItems: 1000, minCoverage: { 'products.title': 1 } },
    callbacks: {
      parse: (response) => response.followAll(response.css('a'), 'product'),
      product: (response) => [Product({ title: response.css('title::text').get('') })],
    },
  });
  const first = await crawlLocally(spider);
  expect(first.stats.items).toBe(1000);

  for (let n = 0; n < 10; n++) titles[n] += ' on sale';
  titles.push('A', 'B', 'C', 'D', 'E');
  bodiesSent = 0;
  const second = await crawlLocally(spider, {}, first.ports);
  const stored = (await second.rows('products')).map(({ title }): string => title);
  expect(stored.sort()).toEqual([...titles.slice(0, 10), ...titles.slice(1000)].sort());
  expect(second).toMatchObject({ problems: [], stats: { items: 15, items_unchanged: 990, failed: 0 } });
  expect(bodiesSent).toBe(15 + 330);
});

/** A listing whose pages are `links`, and a function that crawls it and tells what was downloaded and stored. */
function shop(spider: Partial<Spider>, options?: Parameters<typeof stack>[0]) {
  const links = ['/a', '/b'];
  const made = stack({ site: (path) => (path === '/' ? links : []), spider, sweepMs: HOUR, ...options });
  const again = async (settings?: any) => {
    made.hits.length = 0;
    const { crawl, status } = await made.crawl({ spider: 'walk', settings });
    return { status, fetched: made.hits.toSorted(), stored: await made.paths(crawl) };
  };
  return { ...made, links, again };
}
const ALL = ['/', '/a', '/b'];

test('nothing is remembered unless a spider asks', async () => {
  const { again } = shop({});
  await again();
  expect(await again()).toMatchObject({ fetched: ALL, stored: ALL });
});

test('skip passes over stored pages until they expire, and still follows the listing', async () => {
  const { cloud, again, links } = shop({ remember: { mode: 'skip', days: 2 } });
  await again();
  expect(await again()).toEqual({ status: 'succeeded', fetched: ['/'], stored: [] });
  expect((await cloud.rows('requests')).filter(({ reason }) => reason === 'remembered')).toHaveLength(2);
  await cloud.clock.run(DAY);
  links.push('/c');
  expect(await again()).toMatchObject({ fetched: ['/', '/c'], stored: ['/c'] });
  await cloud.clock.run(DAY);
  expect(await again()).toMatchObject({ fetched: ALL, stored: ALL });
});

test("a request's choice beats the setting, and the setting beats the spider's", async () => {
  const { again } = shop({
    remember: 'skip',
    startRequests: () => [
      { url: `${HOME}never`, callback: 'parse', remember: false },
      { url: `${HOME}always`, callback: 'parse', remember: 'skip', dontFilter: true },
    ],
  });
  await again();
  expect((await again()).stored).toEqual(['/never']);
  expect((await again({ REMEMBER: false })).stored).toEqual([...ALL, '/never']);
});

test('a page is remembered only once its items are stored', async () => {
  let isBroken = true;
  const { cloud, again } = shop({
    remember: 'skip',
    settings: { maxFailedShare: 1 },
    pipelines: [
      (item: any) => {
        if (isBroken && item.data.path === '/a') throw new Error('No');
        return isBroken && item.data.path === '/b' ? cloud.exit() : item;
      },
    ],
  });
  await again();
  isBroken = false;
  expect((await again()).stored).toEqual(['/a', '/b']);
});

test('crashes and repeats neither hide a change nor store a page that has none', async () => {
  for (let seed = 1; seed <= 15; seed++) {
    const notes = new Map('abcdef'.split('').map((name) => [`/${name}`, 'old']));
    const { again } = shop(
      {
        remember: 'revalidate',
        callbacks: {
          parse: ({ url, text }) =>
            url === HOME
              ? [...notes.keys()].map((path) => ({ url: new URL(path, url).href, callback: 'parse' }))
              : [Visit({ path: new URL(url).pathname, note: text })],
        },
      },
      {
        seed,
        site: (path) => ({ body: notes.get(path) }),
        faults: { crash: 0.05, repeat: 0.3, falseFailure: 0.03 },
        sweepMs: HOUR / 20,
      },
    );
    expect((await again()).stored).toHaveLength(6);
    notes.set('/c', 'new').set('/g', 'new');
    expect((await again()).stored).toEqual(['/c', '/g']);
  }
});

test('validators go to the page that gave them, not to where it later redirects', async () => {
  let isMoved = false;
  const asked: Record<string, unknown> = {};
  const { again } = shop(
    { remember: 'revalidate' },
    {
      site(path, { headers }) {
        asked[path] = headers?.['if-none-match'];
        if (isMoved && path === '/a') return { status: 301, headers: { location: '/moved' } };
        return asked[path] ? { status: 304 } : { headers: { etag: 'same' }, body: path === '/' ? '["/a"]' : '[]' };
      },
    },
  );
  await again();
  isMoved = true;
  expect((await again()).stored).toEqual(['/moved']);
  expect(asked).toEqual({ '/': 'same', '/a': 'same', '/moved': undefined });
  expect((await again()).stored).toEqual([]);
  expect(asked['/moved']).toBe('same');
});

test('a spider that stops finding items fails its checks, however unchanged the pages', async () => {
  const { cloud, spider, again } = shop({ remember: 'revalidate', checks: { minItems: 1 } });
  await again();
  cloud.deploy([{ ...spider, callbacks: { parse: () => [] } }]);
  expect((await again()).status).toBe('failed');
});

test('forget clears one URL, however it is spelt, or the whole spider', async () => {
  const { cloud, again } = shop({ remember: 'skip' });
  await again();
  expect(await forget(cloud.ledger, 'other')).toBe(0);
  expect(await forget(cloud.ledger, 'walk', ['HTTP://Site.test:80/%61#top'])).toBe(1);
  expect((await again()).stored).toEqual(['/a']);
  expect(await forget(cloud.ledger, 'walk')).toBe(3);
  expect((await again()).stored).toEqual(ALL);
});
