import { defineSpider, LinkExtractor } from 'dragline';
import { runSpider } from 'dragline/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_PRIORITY, priorityIn, rankOf } from '../../lib/model/request/priority.ts';
import { Cloud } from '../simulation/cloud.ts';
import { WORST } from '../simulation/scenario.ts';
import { virtualWeb } from '../simulation/web.ts';
import { page } from '../support/site.ts';

const paths = (prefix: string, count: number) => Array.from({ length: count }, (_, n) => `/${prefix}${n}`);

function spiderOf(priority: (url: string) => number | undefined) {
  return defineSpider({
    name: 'ranked',
    startUrls: ['http://a.test/'],
    items: [],
    callbacks: {
      *parse(response) {
        for (const href of response.css('a::attr(href)').getAll())
          yield response.follow(href, 'parse', { priority: priority(href) });
      },
    },
  });
}
const goodFirst = spiderOf((href) => (href.startsWith('/good') ? 5 : undefined));

/** The paths that were fetched after the first, in order. */
async function order(spider: any, links: (path: string) => string[], settings: object) {
  const hits: string[] = [];
  const site = ({ url }: { url: string }) => (hits.push(new URL(url).pathname), page('', ...links(hits.at(-1)!)));
  await runSpider(spider, site, { settings: { robotstxtObey: false, ...settings } });
  return hits.slice(1);
}

test('ranks sort from the highest priority, around keys that have none', () => {
  const priority = fc.oneof(fc.integer({ min: -2, max: 2 }), fc.integer({ min: -MAX_PRIORITY, max: MAX_PRIORITY }));
  const property = fc.property(priority, priority, (a, b) => {
    expect(priorityIn(`${rankOf(a)}0key`)).toBe(a);
    expect(`${rankOf(a)}0key` < `${rankOf(b)}0key`).toBe(a > b);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['a few links', 100, {}],
  ['links in chunks', 1200, {}],
  ['a delay, for which requests are parked', 100, { downloadDelay: 0.15, closespiderPagecount: 21 }],
])('under a page cap the high priorities are the pages fetched: %s', async (_, others, settings) => {
  const links = (path: string) =>
    path === '/' ? [...paths('other', others), ...paths('good', 40)] : paths(`other${path}`, 3);
  const { closespiderPagecount: cap } = { closespiderPagecount: 41, ...settings };
  const hits = await order(goodFirst, links, { ...settings, closespiderPagecount: cap });
  expect(hits.map((path) => path.replace(/\d+$/, ''))).toEqual(Array(cap - 1).fill('/good'));
});

test('what is found later overtakes what waits, and negative priorities go last', async () => {
  const links = (path: string) =>
    ({ '/': ['/-1', '/0', '/3', '/1'], '/3': ['/2', '/-2', '/9'], '/0': ['/7'] })[path] ?? [];
  const hits = await order(
    spiderOf((href) => Number(href.slice(1))),
    links,
    { concurrentRequests: 1 },
  );
  expect(hits).toEqual(['/3', '/9', '/2', '/1', '/0', '/7', '/-1', '/-2']);
});

test.each([
  [1, ['/a', '/b', '/aa', '/ab', '/ba', '/bb']],
  [-1, ['/a', '/aa', '/ab', '/b', '/ba', '/bb']],
])('DEPTH_PRIORITY=%i', async (depthPriority, wanted) => {
  const links = (path: string) => (path.length < 3 ? [`${path}a`, `${path}b`] : []);
  expect(
    await order(
      spiderOf(() => undefined),
      links,
      { concurrentRequests: 1, depthPriority },
    ),
  ).toEqual(wanted);
});

test('a rule has a priority, which its redirects and retries keep', async () => {
  const spider = defineSpider({
    name: 'rules',
    startUrls: ['http://a.test/'],
    items: [],
    rules: [{ linkExtractor: new LinkExtractor({ allow: /other/ }) }, { priority: 1 }],
    callbacks: {},
  });
  let tries = 0;
  const site = {
    '/': page('', ...paths('other', 50), '/old'),
    '/old': { status: 302, headers: { location: '/new' } },
    '/new': () => ({ status: tries++ ? 200 : 500 }),
  };
  const settings = { concurrentRequests: 1, closespiderPagecount: 2, retryDelay: 0, outageTimeout: 0 };
  const { requests } = await runSpider(spider, site, { settings });
  expect(requests.filter(({ outcome }) => outcome !== 'skipped').map(({ url }) => url!.slice(13))).toEqual([
    '/',
    '/new',
    '/old',
  ]);
});

/** A list of 10 pages, each with 90 other pages and then 30 good ones. */
async function deployed(spider: typeof goodFirst, options: object) {
  const downloader = virtualWeb(
    () => cloud,
    ({ pathname }) => {
      if (pathname === '/') return page('', ...paths('good-list', 10));
      const [, n] = /list(\d+)$/.exec(pathname) ?? [];
      return page('', ...(n ? [...paths(`other${n}-`, 90), ...paths(`good${n}-`, 30)] : []));
    },
    () => 300,
  );
  const cloud: Cloud = new Cloud({ spiders: [{ ...spider, downloader }], ...options });
  cloud.seed({ spider: 'ranked' });
  await cloud.finish();
  expect(cloud.bugs).toEqual([]);
  const done = (await cloud.rows('requests')).filter(({ outcome }) => outcome === 'done');
  return done.sort((a, b) => a.fetched_at.localeCompare(b.fetched_at)).map(({ url }): string => url);
}

test('deployed, most of the pages under a cap are those of high priority', async () => {
  const share = async (spider: typeof goodFirst) => {
    const urls = await deployed(spider, { seed: 1, settings: { closespiderPagecount: 250 } });
    return urls.filter((url) => url.includes('good')).length / urls.length;
  };
  const [ranked, unranked] = [await share(goodFirst), await share(spiderOf(() => undefined))];
  expect(ranked).toBeGreaterThan(0.9);
  expect(unranked).toBeLessThan(0.5);
});

test('deployed, a crawl with priorities loses nothing under faults and with no repair', async () => {
  const faults = Object.fromEntries(
    Object.entries(WORST).map(([fault, worst]) => [fault, fault === 'lose' ? 0 : worst / 4]),
  );
  expect(await deployed(goodFirst, { seed: 1, faults, repair: false })).toHaveLength(1211);
});
