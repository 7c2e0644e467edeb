import { expect, test } from 'vitest';
import { MINUTE } from '../simulation/cloud.ts';
import { endless, HOME, stack } from '../simulation/stack.ts';

test('DEPTH_LIMIT holds across workers, and counts what it drops', async () => {
  const { crawl, paths } = stack({ site: endless, settings: { depthLimit: 2 } });
  expect(await crawl()).toMatchObject({ reason: 'finished', stats: { 'dropped/too deep': 27 } });
  expect(await paths()).toHaveLength(1 + 3 + 9);
});

test.each([
  ['closespider_pagecount', { closespiderPagecount: 100 }],
  ['closespider_itemcount', { closespiderItemcount: 100 }],
  ['closespider_timeout', { closespiderTimeout: 5 }],
])('%s ends an endless crawl, with a row for every request', async (reason, settings) => {
  const { cloud, crawl, paths, hits } = stack({ site: endless, settings: { ...settings, downloadDelay: 0.1 } });
  const event = await crawl();
  expect(event).toMatchObject({ reason, status: 'succeeded' });
  expect(await paths()).toEqual(hits.toSorted());
  expect(hits.length).toBeGreaterThanOrEqual(reason === 'closespider_timeout' ? 1 : 100);
  expect(await cloud.rows('requests')).toHaveLength(event.stats.scheduled!);
  expect(event.stats[`dropped/${reason}`]).toBeGreaterThan(0);
});

test('the error limit fails the crawl, and broken links do not count towards it', async () => {
  const links = Array.from({ length: 10 }, (_, n) => `/${n}`);
  const failing = (status: number) =>
    stack({ site: (path) => (path === '/' ? links : { status }), settings: { closespiderErrorcount: 3 } }).crawl();
  expect(await failing(404)).toMatchObject({ reason: 'finished', status: 'succeeded', stats: { errors: 0 } });
  expect(await failing(501)).toMatchObject({ reason: 'closespider_errorcount', status: 'failed' });
});

test('the time limit ends a crawl that is doing nothing', async () => {
  const { cloud } = stack({ settings: { closespiderTimeout: 600 } });
  cloud.queue.requests.enabled = false;
  cloud.seed(HOME);
  await cloud.clock.run(15 * MINUTE);
  cloud.queue.requests.enabled = true;
  expect(await cloud.finish()).toMatchObject({ reason: 'closespider_timeout', stats: { skipped: 1 } });
});

test('the page cap also ends requests that never get a response', async () => {
  const { crawl } = stack({
    settings: { closespiderPagecount: 1 },
    spider: {
      startUrls: [],
      startRequests: () => [{ url: HOME, errback: 'again' }],
      middleware: [() => Promise.reject(new Error('down'))],
      errbacks: { again: ({ request }) => [request, request].map((copy) => ({ ...copy, dontFilter: true })) },
    },
  });
  expect(await crawl()).toMatchObject({ reason: 'closespider_pagecount', status: 'failed' });
});

function* forever() {
  for (let n = 0; ; n++) yield { url: `${HOME}${n}`, callback: 'parse' };
}

test('a page cap stops start requests that have no end', async () => {
  const { crawl } = stack({
    settings: { closespiderPagecount: 10 },
    latencyMs: 200,
    spider: { startRequests: forever },
  });
  expect(await crawl()).toMatchObject({ reason: 'closespider_pagecount', problems: [] });
});

test('start requests that hang fail clearly, and what came before is crawled', async () => {
  const { crawl, paths } = stack({
    spider: {
      async *startRequests() {
        yield { url: `${HOME}a`, callback: 'parse' };
        await new Promise(() => {});
      },
    },
  });
  expect((await crawl()).problems).toEqual([expect.stringMatching(/did not end within 60 s.*CALLBACK_TIMEOUT/)]);
  expect(await paths()).toEqual(['/', '/a']);
});
