import { expect, onTestFinished, test } from 'vitest';
import { crawl } from '../support/crawl.ts';
import { mostActive, pages } from './arrivals.ts';
import { leastPossibleGap, watchedHost } from './watched-host.ts';

async function host(...args: Parameters<typeof watchedHost>) {
  const watched = await watchedHost(...args);
  onTestFinished(watched.close);
  return watched;
}

test('a local crawl uses all of a host’s slots and no more', async () => {
  const { url, log } = await host(30, () => ({ latencyMs: 100 }));
  const { stats } = await crawl(url, { settings: { concurrentRequestsPerDomain: 3 } });
  expect([stats.items, mostActive(log)]).toEqual([31, 3]);
});

test('it keeps the longer of its delay and Crawl-delay, and skips what robots.txt forbids', async () => {
  const robots = { body: 'User-agent: *\nCrawl-delay: 0.1\nDisallow: /3' };
  const { url, log } = await host(8, ({ path }) => (path === '/robots.txt' ? robots : undefined));
  const { rows } = await crawl(url, { settings: { downloadDelay: 0.01 } });
  expect(log).toHaveLength(9);
  expect(leastPossibleGap(log)).toBeGreaterThanOrEqual(100);
  expect((await rows('requests')).filter(({ outcome }) => outcome !== 'done')).toMatchObject([
    { url: `${url}3`, outcome: 'skipped', reason: 'robots.txt' },
  ]);
});

test('it keeps a Retry-After that is long enough to park its requests, and spends no retry', async () => {
  let count = 0;
  const { url, log } = await host(6, () => (++count === 4 ? { status: 503, headers: { 'retry-after': '3' } } : {}));
  const { stats } = await crawl(url, { settings: { concurrentRequestsPerDomain: 1, retryTimes: 0 } });
  expect(stats.items).toBe(7);
  expect(log[4]!.at - log[3]!.answeredAt!).toBeGreaterThanOrEqual(3000);
});

test('it fetches nothing while robots.txt answers 503', async () => {
  const { url, log } = await host(1, () => ({ status: 503 }));
  const { rows } = await crawl(url, { settings: { retryDelay: 0.01 } });
  expect(pages(log)).toEqual([]);
  expect(await rows('requests')).toMatchObject([{ outcome: 'failed', reason: 'robots.txt http 503' }]);
});
