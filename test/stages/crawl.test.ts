import { defineItem, defineSpider, z } from 'dragline';
import { expect, test } from 'vitest';
import { crawl } from '../support/crawl.ts';
import { page, serve } from '../support/site.ts';

const Title = defineItem('titles', { title: z.string(), from: z.string().optional() });
const pagesOnly = (hits: string[]) => hits.filter((target) => target !== '/robots.txt');

test('the site spider stores each page once and accounts for every request', async () => {
  const { origin, hits } = await serve({
    '/': page('Home', '/a', '/a#top', '/old', '/gone'),
    '/a': page('A', '/', '/b'),
    '/b': page('B', '/a'),
    '/old': (_, response) => response.writeHead(301, { location: '/c' }).end(),
    '/c': page('C'),
  });
  const { rows, reason, problems, stats } = await crawl(`${origin}/`);
  expect((await rows('pages')).map(({ title }) => title).toSorted((a, b) => a.localeCompare(b))).toEqual([
    'A',
    'B',
    'C',
    'Home',
  ]);
  expect(pagesOnly(hits).sort()).toEqual(['/', '/a', '/b', '/c', '/gone', '/old']);
  expect(await rows('requests')).toContainEqual(
    expect.objectContaining({
      url: `${origin}/gone`,
      referrer: `${origin}/`,
      depth: 1,
      status: 404,
      outcome: 'failed',
    }),
  );
  expect({ reason, problems, stats }).toMatchObject({
    reason: 'finished',
    problems: [],
    stats: { done: 5, failed: 1, items: 4 },
  });
});

test('cbKwargs reach the named callback, and a failure reaches the errback', async () => {
  const { origin } = await serve({ '/': page('Home', '/a', '/gone'), '/a': page('A') });
  const spider = defineSpider({
    name: 'titles',
    args: { tag: z.string() },
    startUrls: [`${origin}/`],
    items: [Title],
    cbKwargs: { detail: z.object({ from: z.string() }) },
    callbacks: {
      *parse(response) {
        yield* response.followAll(response.css('a'), 'detail', {
          cbKwargs: { from: this.args.tag },
          errback: 'missing',
        });
      },
      *detail(response, { from }) {
        yield Title({ title: response.css('title::text').get(''), from });
      },
    },
    errbacks: {
      *missing({ reason }) {
        yield Title({ title: reason });
      },
    },
  });
  const titles = await (await crawl(spider, { args: { tag: 'x' } })).rows('titles');
  expect(titles).toHaveLength(2);
  expect(titles).toContainEqual(expect.objectContaining({ title: 'A', from: 'x' }));
  expect(titles).toContainEqual(expect.objectContaining({ title: 'http 404' }));
});

test('the page cap is exact on an endless site', async () => {
  const { origin, hits } = await serve((target) =>
    target === '/robots.txt' ? undefined : page(target, ...[0, 1, 2].map((n) => `${target}${n}`)),
  );
  const { rows, reason } = await crawl(`${origin}/`, { settings: { closespiderPagecount: 50 } });
  expect(reason).toBe('closespider_pagecount');
  expect(await rows('pages')).toHaveLength(50);
  expect(pagesOnly(hits)).toHaveLength(50);
});

test('a page with more links than a chunk holds is scheduled whole', async () => {
  const links = Array.from({ length: 1201 }, (_, n) => `/${n}`);
  const { origin } = await serve((target) => (target === '/' ? page('Home', ...links) : page(target)));
  expect((await crawl(`${origin}/`)).stats.items).toBe(1202);
});
