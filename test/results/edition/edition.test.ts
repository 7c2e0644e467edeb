import { defineItem, defineSpider, dropDuplicates, type Spider, z } from 'dragline';
import { expect, test, vi } from 'vitest';
import { acceptCrawl } from '../../../lib/results/edition/accept.ts';
import { currentRows as readCurrent } from '../../../lib/results/edition/current.ts';
import { draftPrefix } from '../../../lib/results/edition/draft.ts';
import { tablesOf } from '../../../lib/results/tables/tables.ts';
import type { Fields } from '../../../lib/results/tables/values.ts';
import { publish } from '../../../lib/results/edition/publish.ts';
import { systemClock } from '../../../lib/ports/clock.ts';
import { pauseCrawl, readCrawl, updateCrawl } from '../../../lib/state/crawls.ts';
import { forgetUsual } from '../../../lib/results/edition/scope.ts';
import { HOUR, MINUTE } from '../../simulation/cloud.ts';
import { HOME, stack, type StackOptions } from '../../simulation/stack.ts';
import { changeRows, currentRows } from '../../support/stored.ts';

const fields = { sku: z.string().optional(), price: z.number() };
const Keyed = defineItem('goods', fields, { key: 'sku' });
const Keyless = defineItem('goods', fields);

type Page = { goods?: unknown[]; links?: string[] } | number;

/** A page is its goods and links, or a status. */
function shop(
  pages: Record<string, Page>,
  { Good = Keyed, ...own }: Partial<Spider> & { Good?: typeof Keyed } = {},
  options?: StackOptions,
) {
  const { callbacks } = defineSpider({
    name: 'walk',
    items: [Good],
    callbacks: {
      *parse({ text }) {
        const { goods = [], links = [] } = JSON.parse(text);
        for (const good of goods) yield Good(good);
        for (const link of links)
          yield this.request(new URL(link, HOME).href, 'parse', { dontFilter: link.endsWith('!') });
      },
    },
  });
  const made = stack({
    site: (path) => (typeof pages[path] === 'object' ? JSON.stringify(pages[path]) : { status: pages[path] ?? 404 }),
    spider: { items: [Good], callbacks, ...own },
    sweepMs: HOUR,
    ...options,
  });
  return {
    ...made,
    /** Added, changed and removed. */
    again: async (seed: object = {}) => {
      const { changes, problems } = await made.crawl({ spider: 'walk', ...seed });
      expect(problems).toEqual([]);
      return [changes!.added, changes!.changed, changes!.removed];
    },
    current: async () =>
      (await currentRows(made.cloud.store, 'goods')).map(({ sku, price }) => `${sku}${price}`).sort(),
  };
}
const good = (sku: string | undefined, price: unknown = 1) => ({ sku, price });
const twoPages = (): Record<string, Page> => ({
  '/': { links: ['/a', '/b'] },
  '/a': { goods: [good('a')] },
  '/b': { goods: [good('b')] },
});

test('a row with a key is the same row on whichever page, and is shown once', async () => {
  const pages = twoPages();
  const { again, current } = shop(pages);
  expect(await again()).toEqual([2, 0, 0]);
  Object.assign(pages, { '/a': { goods: [good('b')] }, '/b': { goods: [good('a', 2), good('b')] } });
  expect(await again()).toEqual([0, 1, 0]);
  pages['/a'] = 404;
  expect([await again(), await current()]).toEqual([
    [0, 0, 0],
    ['a2', 'b1'],
  ]);
});

test.each([
  ['no key', Keyless],
  ['an empty key', Keyed],
])('with %s, a page of one row changes it, and a page of many loses and gains rows', async (_, Good) => {
  const pages: Record<string, Page> = {
    '/': { goods: [good(undefined, 1), good(undefined, 1), good(undefined, 2)], links: ['/a!'] },
    '/a!': { goods: [good(undefined, 7)] },
  };
  const { again } = shop(pages, { Good });
  expect([await again(), await again()]).toEqual([
    [4, 0, 0],
    [0, 0, 0],
  ]);
  Object.assign(pages, {
    '/': { goods: [good(undefined, 3), good(undefined, 1)], links: ['/a!'] },
    '/a!': { goods: [good(undefined, 8)] },
  });
  expect(await again()).toEqual([1, 1, 2]);
});

test.each<[string, Page, number]>([
  ['is gone', 410, 1],
  ['no longer yields it', {}, 1],
  ['fails', 403, 0],
  ['yields it invalid', { goods: [good('a', 'free')] }, 0],
])('when a page %s, the rows removed are %j: %i', async (_, page, removed) => {
  const pages = twoPages();
  const { again } = shop(pages);
  await again();
  pages['/a'] = page;
  expect(await again()).toEqual([0, 0, removed]);
});

test('a crawl with other seeds, arguments or depth removes nothing that it does not reach', async () => {
  const pages: Record<string, Page> = {
    ...twoPages(),
    '/b': { goods: [good('b')], links: ['/c'] },
    '/c': { goods: [good('c')] },
  };
  const { again, current } = shop(pages, { checks: { maxShrink: 1 } });
  await again();
  for (const seed of [{ url: `${HOME}a` }, { args: { tag: 'x' }, url: `${HOME}a` }, { settings: { depthLimit: 1 } }])
    expect(await again(seed)).toEqual([0, 0, 0]);
  await again();
  pages['/'] = { links: [] };
  // The crawl with other arguments still vouches for /a.
  expect([await again(), await current()]).toEqual([[0, 0, 2], ['a1']]);
});

test.each(['skip', 'revalidate'] as const)('with %s, a page that comes back is stored again', async (remember) => {
  const pages = twoPages();
  const { cloud, again } = shop(pages, { remember });
  await again();
  pages['/'] = { links: ['/b'] };
  expect(await again()).toEqual([0, 0, 1]);
  Object.assign(pages, twoPages());
  expect(await again()).toEqual([1, 0, 0]);
  expect(cloud.events.at(-1)!.stats).toMatchObject({ items: 1, items_unchanged: 1 });
});

test('what a crawl that never finished has stored is stored again by the next', async () => {
  const pages = twoPages();
  const { cloud, again, current } = shop(pages, { remember: 'revalidate' });
  await again();
  Object.assign(pages, { '/a': { goods: [good('a', 2)], links: ['/c'] }, '/c': {} });
  cloud.ledger.onWrite = ({ partition, value }: any) => {
    if (partition.startsWith('cut#rows') && value.job.request?.url.endsWith('/c')) void pauseCrawl(cloud, 'cut');
  };
  cloud.seed({ spider: 'walk', crawl: 'cut' });
  await cloud.clock.run(10 * MINUTE);
  expect(await again({ crawl: 'next' })).toEqual([0, 1, 0]);
  expect([cloud.events.at(-1)!.stats.items, await current()]).toEqual([1, ['a2', 'b1']]);
});

test('a full crawl between two incremental ones does not leave its rows standing', async () => {
  const pages = twoPages();
  const { again, current } = shop(pages, { remember: 'revalidate' });
  await again();
  pages['/a'] = { goods: [good('a', 2)] };
  await again({ settings: { remember: false } });
  Object.assign(pages, twoPages());
  expect([await again(), await current()]).toEqual([
    [0, 1, 0],
    ['a1', 'b1'],
  ]);
});

test.each([Keyed, Keyless])(
  'a page of more rows than fit in memory is compared in parts, over many turns',
  async (Good) => {
    const goods = Array.from({ length: 10_050 }, (_, n) => good(`s${n}`));
    const pages: Record<string, Page> = { '/': { goods: goods.slice(0, 100) } };
    const { cloud, again } = shop(
      pages,
      { Good, checks: { maxShrink: 1 } },
      { worker: { sortBytes: 600_000 }, sweepMs: MINUTE },
    );
    await again();
    pages['/'] = { goods };
    expect(await again()).toEqual([9950, 0, 0]);
    pages['/'] = { goods: [good('s0', 2), ...goods.slice(1, 50)] };
    cloud.onCall = (name, lambda) => {
      if (name === 'store.get' && cloud.clock.random() < 0.02) lambda.kill();
    };
    expect(await again()).toEqual(Good === Keyed ? [0, 1, 10_000] : [1, 0, 10_001]);
    expect([...cloud.store.files.keys()].filter((key) => key.includes('/edition/'))).toEqual([]);
  },
);

test('a draft that is always out of time gets there a step at a time, and two at once publish a crawl each', async () => {
  const pages = twoPages();
  const { cloud, crawl, current } = shop(pages, { settings: { trackChanges: false } });
  for (const path of ['a', 'b']) {
    expect((await crawl({ spider: 'walk', crawl: path, url: HOME + path })).changes).toBeUndefined();
    await updateCrawl(cloud, path, () => ({ changes: undefined, notified: undefined }));
  }
  let turns = 0;
  const track = async (id: string) => {
    const editor = {
      ports: {
        ledger: cloud.ledger,
        store: cloud.store,
        queues: cloud.queues,
        clock: { ...systemClock, after: (_: number, act: () => void) => systemClock.after(0, act) },
      },
      sortBytes: 1e6,
      isOutOfTime: () => true,
    };
    const crawl = (await readCrawl(cloud.ledger, id))!;
    while (!(await publish(editor, crawl, { ...crawl.plan!, isOff: false }))) turns++;
  };
  await Promise.all(['a', 'b'].map(track));
  expect(turns).toBeGreaterThan(4);
  expect(await current()).toEqual(['a1', 'b1']);
});

test('minUsualItems goes by the last crawls that went well, until they are forgotten', async () => {
  const goods = Array.from({ length: 10 }, (_, n) => good(`s${n}`));
  const pages: Record<string, Page> = {};
  const { cloud, crawl } = shop(pages, { checks: { minUsualItems: { goods: 0.8 } }, remember: 'revalidate' });
  const problems = async (count: number) => ((pages['/'] = { goods: goods.slice(0, count) }), (await crawl()).problems);
  for (const count of [10, 10, 8]) expect(await problems(count)).toEqual([]);
  for (let day = 0; day < 5; day++)
    expect(await problems(7)).toEqual([
      expect.stringContaining('7 items for goods, and minUsualItems asks for 80% of the usual 10'),
    ]);
  await forgetUsual(cloud, 'walk');
  expect(await problems(7)).toEqual([]);
});

test('a crawl of one page writes a few parts, however many the edition has', async () => {
  const paths = Array.from({ length: 300 }, (_, n) => `/p${n}`);
  const pages: Record<string, Page> = { '/': { links: paths } };
  for (const path of paths) pages[path] = { goods: [good(path)] };
  const { cloud, again, current } = shop(pages, {}, { worker: { sortBytes: 12_000 } });
  await again();
  const parts = () => [...cloud.store.files.keys()].filter((key) => key.endsWith('-part.jsonl.gz'));
  const before = new Set(parts());
  let reads = 0;
  cloud.onCall = (name) => void (reads += Number(name === 'store.get'));
  pages['/p7'] = { goods: [good('/p7', 2)] };
  expect(await again({ url: `${HOME}p7` })).toEqual([0, 1, 0]);
  expect(before.size).toBeGreaterThan(60);
  expect(parts().filter((key) => !before.has(key)).length).toBeLessThanOrEqual(4);
  expect(reads).toBeLessThan(20);
  expect(await current()).toHaveLength(300);
});

test('a key that is added or dropped changes no row', async () => {
  const pages = twoPages();
  const { cloud, spider, again, current } = shop(pages);
  await again();
  for (const Good of [Keyless, Keyed]) {
    cloud.deploy([{ ...spider, items: [Good] }]);
    expect(await again({ url: `${HOME}a` })).toEqual([0, 0, 0]);
  }
  Object.assign(pages, { '/a': { goods: [good('b')] }, '/b': { goods: [good('a')] } });
  expect([await again(), await current()]).toEqual([
    [0, 0, 0],
    ['a1', 'b1'],
  ]);
});

test('what lies behind a failed page stays for as long as it fails, and what is unlinked goes at the third miss', async () => {
  const pages: Record<string, Page> = {
    ...twoPages(),
    '/': { links: ['/a', '/b', '/list'] },
    '/list': { links: ['/c'] },
    '/c': { goods: [good('c')], links: ['/d'] },
    '/d': { goods: [good('d')] },
  };
  const { again, current } = shop(pages);
  await again();
  Object.assign(pages, { '/': { links: ['/b', '/list'] }, '/list': 403 });
  for (const removed of [0, 0, 1, 0, 0]) expect(await again()).toEqual([0, 0, removed]);
  expect(await current()).toEqual(['b1', 'c1', 'd1']);
});

test('a held crawl shows no row and no change until it is accepted', async () => {
  const goods = Array.from({ length: 30 }, (_, n) => good(`s${n}`));
  const pages: Record<string, Page> = { '/': { goods } };
  const { cloud, crawl, again, current } = shop(pages);
  await again();
  pages['/'] = { goods: goods.slice(0, 5) };
  const held = await crawl();
  expect(held.problems[0]).toMatch(
    /goods would shrink from 30 rows to 5.*25 are on pages that no longer yield them.*site\.test/,
  );
  expect([await current(), await changeRows(cloud.store, 'goods')]).toMatchObject([{ length: 30 }, { length: 30 }]);
  await cloud.clock.run(MINUTE);
  await acceptCrawl(cloud, held.crawl);
  await cloud.clock.run(2 * HOUR);
  expect(cloud.events.at(-1)).toMatchObject({ crawl: held.crawl, status: 'succeeded', changes: { removed: 25 } });
  expect([await current(), await changeRows(cloud.store, 'goods')]).toMatchObject([{ length: 5 }, { length: 55 }]);
});

test.each([
  [{ key: 'skew' }, /"skew" is none.*sku/],
  [{ key: [] }, /must name its fields/],
  [{ keys: 'sku' }, /unknown option "keys"/],
])('the options %j of an item are refused', (options, message) => {
  expect(() => defineItem('goods', fields, options as never)).toThrow(message);
});

test('what lies behind a failed page stays, though the link to that page has a fragment', async () => {
  const pages = { ...twoPages(), '/': { links: ['/list#top', '/b'] }, '/list': { links: ['/a'] } as Page };
  const { again, current } = shop(pages);
  await again();
  pages['/list'] = 403;
  for (let day = 0; day < 3; day++) await again();
  expect(await current()).toEqual(['a1', 'b1']);
});

test('a page that is asked for once for each variant has the keys of all, and the last row of each', async () => {
  let skus = ['z', 'a', 'b', 'a', 'c'];
  const { callbacks } = defineSpider({
    name: 'walk',
    items: [Keyed],
    callbacks: {
      *parse({ meta }) {
        const n = Number(meta.n ?? 0);
        yield Keyed({ sku: skus[n], price: n });
        if (skus[n + 1]) yield this.request(`${HOME}p`, 'parse', { dontFilter: true, meta: { n: n + 1 } });
      },
    },
  });
  const { again, current } = shop({ '/': {}, '/p': {} }, { callbacks });
  await again();
  expect([await current(), await again()]).toEqual([
    ['a3', 'b2', 'c4', 'z0'],
    [0, 0, 0],
  ]);
  skus = ['z', 'a', 'c', 'a'];
  expect([await again(), await current()]).toEqual([
    [0, 1, 1],
    ['a3', 'c2', 'z0'],
  ]);
});

test('reading the current rows loses none to crawls that are published meanwhile', async () => {
  const goods = (price: number) => Array.from({ length: 200 }, (_, n) => good(`s${n}`, price));
  const pages: Record<string, Page> = { '/': { goods: goods(1) } };
  const { cloud, spider, again } = shop(pages, {}, { worker: { sortBytes: 40_000 } });
  await again();
  const read: Fields[] = [];
  for await (const rows of readCurrent(
    { store: cloud.store },
    'walk',
    tablesOf([spider]).find(({ name }) => name === 'goods')!,
  )) {
    for (const price of read.length === 0 ? [2, 3] : []) {
      pages['/'] = { goods: goods(price) };
      await again();
    }
    read.push(...rows);
  }
  expect([read.length, new Set(read.map(({ sku }) => sku)).size]).toEqual([200, 200]);
  expect(new Set(read.map(({ price }) => price))).toEqual(new Set([1, 3]));
});

test('a held crawl that died before it had cleared its draft is accepted with all its rows', async () => {
  const goods = Array.from({ length: 30 }, (_, n) => good(`s${n}`));
  const pages: Record<string, Page> = { '/': { goods } };
  const { cloud, crawl, again, current } = shop(pages);
  await again();
  pages['/'] = { goods: goods.slice(0, 5) };
  const { crawl: id } = await crawl({ spider: 'walk', settings: { trackChanges: false } });
  await cloud.clock.run(MINUTE);
  const { ledger, store, queues } = cloud;
  const judge = async (accepted?: true) => {
    const held = await updateCrawl(cloud, id, () => ({ changes: undefined, accepted }));
    const ports = { ledger, store, queues, clock: systemClock };
    const editor = { ports, sortBytes: 1e6, isShaky: true, isOutOfTime: () => false };
    return publish(editor, held, { ...held.plan!, isOff: false });
  };
  const list = store.list.bind(store);
  const dying = vi.spyOn(store, 'list').mockImplementation((prefix) => {
    if (prefix === draftPrefix(id)) throw new Error('killed');
    return list(prefix);
  });
  await expect(judge()).rejects.toThrow('killed');
  dying.mockRestore();
  await judge(true);
  expect(await current()).toHaveLength(5);
});

test.each<[number, number, RegExp, number?]>([
  [40, 503, /40 of the 40 rows of goods are on pages that now redirect to one that fails/],
  [20, 503, /20 of the 40 rows of goods are on pages that now redirect to one that fails/],
  [40, 200, /would shrink from 40 rows to 0.*now redirect/],
  [20, 200, /would shrink from 40 rows to 20.*now redirect/],
  [13, 503, /^$/],
  [4, 503, /4 of the 6 rows of goods are on pages that now redirect/, 6],
  [2, 503, /^$/, 3],
])(
  'among many other pages, %i products that redirect to a %i keep their rows',
  async (count, status, problem, total = 40) => {
    let down = 0;
    const paths = Array.from({ length: 100 }, (_, n) => `/${n}`);
    const site: StackOptions['site'] = (path) => {
      const n = Number(path.slice(1));
      if (path === '/') return JSON.stringify({ links: paths });
      if (path === '/down') return status === 200 ? '{}' : { status };
      if (n < down) return { status: 302, headers: { location: '/down' } };
      return JSON.stringify({ goods: n < total ? [good(path)] : [] });
    };
    const { crawl, again, current } = shop({}, {}, { site });
    await again();
    down = count;
    expect((await crawl()).problems.join()).toMatch(problem);
    expect(await current()).toHaveLength(total);
  },
);

test.each<[string, Record<string, Page>, object]>([
  ['fails', { '/a': 403 }, {}],
  ['has an invalid item', { '/a': { goods: [good('twin', 'free'), good('a')] } }, {}],
  ['lies behind one that fails', { '/list': 403 }, {}],
  [
    'is cut off by a limit',
    { '/': { links: ['/b'] }, '/b': { goods: [good('twin', 2)], links: ['/list'] } },
    { closespiderPagecount: 2 },
  ],
])('with dropDuplicates and no key, one twin shows while the page that won %s', async (_, trouble, settings) => {
  for (const remember of [false, 'revalidate'] as const) {
    const sound = (): Record<string, Page> => ({
      '/': { links: ['/list'] },
      '/list': { links: ['/a'] },
      '/a': { goods: [good('twin'), good('a')], links: ['/b'] },
      '/b': {},
    });
    const pages = sound();
    const pipelines = [dropDuplicates(({ data }) => (data as { sku: string }).sku)];
    const { again, current } = shop(pages, { Good: Keyless, pipelines, remember });
    await again();
    expect(await current()).toEqual(['a1', 'twin1']);
    Object.assign(pages, { '/': { links: ['/list', '/b'] }, '/b': { goods: [good('twin', 2)] } }, trouble);
    await again({ settings });
    expect(await current()).toEqual(['a1', 'twin2']);
    Object.assign(pages, sound());
    await again();
    expect(await current()).toEqual(['a1', 'twin1']);
  }
});

test("the order of a JSON field's keys is no change", async () => {
  const Good = defineItem('goods', { ...fields, facts: z.record(z.string(), z.number()) }, { key: 'sku' });
  const page = (facts: object) => ({ goods: [{ ...good('a'), facts }] });
  const pages = { '/': page({ width: 1, height: 2 }) };
  const { again } = shop(pages, { Good: Good as any });
  await again();
  pages['/'] = page({ height: 2, width: 1 });
  expect(await again()).toEqual([0, 0, 0]);
  pages['/'] = page({ height: 1, width: 2 });
  expect(await again()).toEqual([0, 1, 0]);
});
