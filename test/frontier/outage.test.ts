import type { Settings } from 'dragline';
import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../simulation/cloud.ts';
import { type Arrival, pages, urlsOf } from './arrivals.ts';
import { type Reply, virtualHosts } from './virtual.ts';

const A = 'http://a.test';
const KINDS: [kind: string, reply: Reply][] = [
  ['refused', { isDown: true, latencyMs: 1 }],
  ['hanging', { latencyMs: HOUR }],
  ['500', { status: 500 }],
  ['503', { status: 503 }],
  ['521', { status: 521 }],
  ['429', { status: 429 }],
  ['429 for a second at a time', { status: 429, headers: { 'retry-after': '1' } }],
];

/** Hosts of which a.test gives `down` for a while, from its 30th request on. */
function withOutage(
  down: Reply,
  lastsMs: number,
  settings?: Settings,
  usual?: (arrival: Arrival) => Reply | undefined,
) {
  let [count, from] = [0, Infinity];
  const during: Arrival[] = [];
  const reply = (arrival: Arrival) => {
    if (arrival.host === 'a.test' && ++count === 30) from = arrival.at;
    if (arrival.host !== 'a.test' || arrival.at < from || arrival.at >= from + lastsMs) return usual?.(arrival);
    during.push(arrival);
    return down;
  };
  const hosts = virtualHosts({ settings: { downloadTimeout: 30, ...settings }, reply });
  const outcomes = async (crawl?: string) => {
    const counts: Record<string, number> = {};
    for (const { crawl_id, outcome, reason = outcome } of await hosts.requests())
      if (crawl === undefined || crawl_id === crawl) counts[reason] = (counts[reason] ?? 0) + 1;
    return counts;
  };
  return { ...hosts, during, outcomes, end: () => (lastsMs = 0) };
}

describe('an outage of a minute', () => {
  test.for(KINDS)('%s, costs no page, and the host sees few requests', async ([, down]) => {
    const { start, finish, during, outcomes, cloud } = withOutage(down, MINUTE);
    start('c', urlsOf(A, 120));
    await finish();
    expect(await outcomes()).toEqual({ done: 120 });
    expect(during.length).toBeLessThan(35);
    expect(during.filter(({ at }) => at > during[0]!.at + 10_000).length).toBeLessThan(12);
    expect(cloud.events[0]!.status).toBe('succeeded');
  });

  test.for<Settings>([{ retryTimes: 0 }, { downloadDelay: 15 }, { concurrentRequests: 2 }])(
    'costs no page with %j',
    async (settings) => {
      const { start, finish, outcomes } = withOutage({ status: 503 }, 3 * MINUTE, settings);
      start('c', urlsOf(A, 60));
      await finish();
      expect(await outcomes()).toEqual({ done: 60 });
    },
  );

  test.for<Reply>([{ status: 502 }, { status: 503, headers: { 'retry-after': '5' } }, { latencyMs: HOUR }])(
    'of %j sends no POST again, but by its retries',
    async (down) => {
      for (const retryTimes of [0, 2]) {
        const { start, finish, log, requests } = withOutage(down, MINUTE, { retryTimes });
        start(
          'c',
          urlsOf(A, 60).map((url) => `${url}.post`),
        );
        await finish();
        const timesSent = pages(log).map(({ path }, _, all) => all.filter((other) => other.path === path).length);
        expect(Math.max(...timesSent)).toBeLessThanOrEqual(retryTimes + 1);
        const done = (await requests()).filter(({ outcome }) => outcome === 'done');
        // Two rounds of the host's eight slots may start before the outage is known. The rest wait for its end.
        expect(done.length).toBeGreaterThanOrEqual(retryTimes > 0 ? 60 : 60 - 2 * 8);
      }
    },
  );

  test('ends though the pages that answered before it are broken after it', async () => {
    const seen = new Set<string>();
    const { start, finish, during, outcomes } = withOutage({ isDown: true }, MINUTE, {}, ({ path }) => {
      if (during.length === 0) seen.add(path);
      return during.length > 0 && seen.has(path) ? { status: 500 } : undefined;
    });
    start('c', urlsOf(A, 60));
    await finish();
    expect(await outcomes()).toEqual({ done: 60 });
  });

  test.for([2000, 5000, 10_000, 20_000])('or of %i ms, uses up no URL that answers only once', async (lastsMs) => {
    const used = new Set<string>();
    const { start, finish, outcomes } = withOutage({ isDown: true }, lastsMs, {}, ({ path }) =>
      used.has(path) ? { status: 410 } : void used.add(path),
    );
    start('c', urlsOf(A, 60));
    await finish();
    expect(await outcomes()).toEqual({ done: 60 });
  });

  test('does not break a chain of pages, which has one request to fail', async () => {
    const next = ({ path }: Arrival) => ({
      body: Number(path.slice(1)) < 39 ? `${A}/${Number(path.slice(1)) + 1}` : '',
    });
    const { start, finish, outcomes } = withOutage({ isDown: true }, MINUTE, {}, next);
    start('c', [`${A}/0`]);
    await finish();
    expect(await outcomes()).toEqual({ done: 40 });
  });
});

describe('an outage that lasts', () => {
  test.for(KINDS)('%s, fails the crawl in minutes, and a retry completes it', async ([, down]) => {
    const { start, finish, during, outcomes, cloud, end } = withOutage(down, Infinity);
    start('c', urlsOf(A, 50));
    await finish();
    expect(during.at(-1)!.at - during[0]!.at).toBeGreaterThanOrEqual(5 * MINUTE);
    expect(during.at(-1)!.at - during[0]!.at).toBeLessThan(7 * MINUTE);
    expect(cloud.events[0]).toMatchObject({
      status: 'failed',
      problems: [expect.stringMatching(/gave up on http:\/\/a\.test \(.+\).*dragline retry c/)],
    });
    expect(await outcomes()).toEqual({ done: 28, 'host down': 22 });
    end();
    cloud.seed({ retry: 'c', crawl: 'again' });
    await finish(2);
    expect([await outcomes('again'), cloud.events[1]!.status]).toEqual([{ done: 22 }, 'succeeded']);
  });

  test('does not fail a broad crawl, nor do hosts that never answer', async () => {
    const dead = ({ host }: Arrival) => (host.startsWith('dead') ? { isDown: true } : undefined);
    const { start, finish, outcomes, cloud } = withOutage({ isDown: true }, Infinity, {}, dead);
    const others = (name: string, count: number) => Array.from({ length: count }, (_, n) => `http://${name}${n}.test/`);
    start('c', [...urlsOf(A, 32), ...others('live', 20), ...others('dead', 4)]);
    await finish();
    expect(await outcomes()).toEqual({ done: 48, 'host down': 4, 'connection error': 4 });
    expect(cloud.events[0]!.status).toBe('succeeded');
  });
});

describe('what is no outage', () => {
  async function crawl(reply: (n: number) => Reply | undefined, settings?: Settings) {
    const hosts = virtualHosts({
      settings,
      reply: ({ path }) => (path === '/robots.txt' ? undefined : reply(+path.slice(1))),
    });
    hosts.start('c', urlsOf(A, 40));
    await hosts.finish();
    const log = pages(hosts.at('a.test'));
    const failed = (await hosts.requests()).filter(({ outcome }) => outcome === 'failed');
    return { failed, tookMs: log.at(-1)!.at - log[0]!.at, ...hosts.cloud.events[0]! };
  }

  test('broken pages in a row on a healthy host fail quickly, after their own retries', async () => {
    const { failed, tookMs, status } = await crawl((n) => (n >= 30 ? { status: 500 } : undefined));
    expect(failed).toMatchObject(Array.from({ length: 10 }, () => ({ reason: 'http 500', attempts: 3 })));
    expect([tookMs < 15_000, status]).toEqual([true, 'succeeded']);
  });

  test('a broken page ends, though its host is too slow to be tested at once', async () => {
    const { failed } = await crawl((n) => (n === 39 ? { status: 500 } : undefined), { downloadDelay: 60 });
    expect(failed).toMatchObject([{ reason: 'http 500' }]);
  });

  test('a host that never gave a page fails quickly', async () => {
    const { failed, tookMs } = await crawl(() => ({ status: 503 }));
    expect([failed.length, tookMs < 15_000]).toEqual([40, true]);
  });

  test.for<[Reply, cause: string | undefined]>([
    [{ status: 403 }, 'http 403'],
    [{ status: 500 }, 'http 500'],
    [{ body: '<html><head><title>Just a moment...</title>' }, 'challenge page'],
    [{ status: 202, headers: { 'x-amzn-waf-action': 'challenge' } }, 'challenge page'],
    [{ status: 404 }, undefined],
  ])('a crawl whose pages mostly give %j fails with the cause %s', async ([reply, cause]) => {
    const { failed, problems } = await crawl((n) => (n >= 10 ? reply : undefined));
    expect(failed).toHaveLength(30);
    const problem = `30 of its 41 requests failed (${cause}), and MAX_FAILED_SHARE is 0.5. To fetch them again, run "dragline retry c --stack NAME".`;
    expect(problems).toEqual(cause ? [problem] : []);
  });
});
