import type { Settings } from 'dragline';
import { describe, expect, test } from 'vitest';
import { writeThrottle } from '../../lib/frontier/throttle.ts';
import { stopCrawl } from '../../lib/state/crawls.ts';
import { seededRandom } from '../simulation/clock.ts';
import { HOUR, MINUTE } from '../simulation/cloud.ts';
import { WORST } from '../simulation/scenario.ts';
import { type Arrival, gaps, leastGap, mostActive, pages, rate, urlsOf } from './arrivals.ts';
import { type Reply, virtualHosts, type VirtualOptions } from './virtual.ts';

const A = 'http://a.test';
const isRobots = ({ path }: Arrival) => path === '/robots.txt';
const robotsIs = (reply: Reply) => (arrival: Arrival) => (isRobots(arrival) ? reply : undefined);
const refusal = (seconds: number): Reply => ({ status: 429, headers: { 'retry-after': String(seconds) } });

/** Crawls that all visit the same pages of one host. */
async function crawl(count: number, options: VirtualOptions, crawls = 1) {
  const hosts = virtualHosts(options);
  for (let n = 0; n < crawls; n++) hosts.start(`crawl${n}`, urlsOf(A, count));
  await hosts.finish(crawls);
  const rows = await hosts.requests();
  return { ...hosts, rows, outcomes: new Set(rows.map(({ outcome, reason }) => `${outcome} ${reason ?? ''}`.trim())) };
}

describe('limits', () => {
  test.for<[settings: Settings, latencyMs: number, share: number, count: number]>([
    [{ downloadDelay: 5 }, 50, 0.85, 15],
    [{ downloadDelay: 1 }, 3000, 0.85, 50],
    [{ downloadDelay: 0.1 }, 50, 0.85, 150],
    [{ concurrentRequestsPerDomain: 1 }, 500, 0.85, 50],
    [{}, 2000, 0.85, 150],
    // It takes four workers to fill this host, each with a lane.
    [{ concurrentRequests: 2 }, 1000, 0.85, 400],
  ])(
    '%j and answers in %i ms: two crawls keep the limits, and use %f of them',
    async ([settings, latencyMs, share, count]) => {
      const { downloadDelay = 0, concurrentRequestsPerDomain: most = 8 } = settings;
      const { log, outcomes } = await crawl(count, { settings, reply: () => ({ latencyMs }) }, 2);
      expect(outcomes).toEqual(new Set(['done']));
      expect(log).toHaveLength(2 * count + 1);
      expect(leastGap(log)).toBeGreaterThanOrEqual(downloadDelay * 1000);
      expect(mostActive(log)).toBeLessThanOrEqual(most);
      expect(rate(pages(log))).toBeGreaterThan(share * Math.min(1 / downloadDelay, (1000 * most) / latencyMs));
    },
  );

  test('a request that is parked twice keeps its later entry until it has ended', async () => {
    const deleted: string[] = [];
    let twin: string | undefined;
    const sabotage: VirtualOptions['sabotage'] = ({ ledger, ...rest }) => ({
      ...rest,
      ledger: {
        ...ledger,
        async put(writes) {
          const parked = twin === undefined ? writes.find(({ tag }) => tag === 'parked') : undefined;
          if (parked) await ledger.put([{ ...parked, sort: (twin = `${parked.sort}+`) }, parked]);
          return ledger.put(writes);
        },
        delete: (keys) => (deleted.push(...keys.map(({ sort }) => sort)), ledger.delete(keys)),
      },
    });
    await crawl(30, { sabotage, settings: { concurrentRequestsPerDomain: 1 }, reply: () => ({ latencyMs: 500 }) });
    expect(deleted.filter((sort) => twin!.startsWith(sort))).toEqual([twin!.slice(0, -1), twin]);
  });

  test('a lease and a place in line that an earlier version left are honoured, and then run out', async () => {
    const { cloud, start, finish, at, requests } = virtualHosts({ settings: { downloadDelay: 1 } });
    const until = cloud.clock.now() + 10_000;
    const lease = {
      id: 'old',
      crawl: 'c',
      slots: 2,
      limit: 8,
      until,
      endsAt: until,
      isPaced: true,
      drains: true,
      holds: [],
    };
    const pace = { lastAt: 0, nextAt: 0, pausedUntil: 0, pauses: 0 };
    const value = { pace, leases: [lease], line: ['gone#polling', 'gone'], freedAt: 0 };
    await cloud.ledger.put([{ partition: '#host a.test', sort: 'gate', tag: 'old', value }]);
    start('c', urlsOf(A, 5), { downloadDelay: 0 });
    await finish();
    expect(at('a.test')[0]!.at).toBeGreaterThanOrEqual(until);
    expect((await requests()).filter(({ outcome }) => outcome === 'done')).toHaveLength(5);
  });

  test('hosts with a delay, ten for each worker, are all kept busy', async () => {
    const { start, finish, log } = virtualHosts({ workers: 4, settings: { downloadDelay: 1 } });
    start('c', Array.from({ length: 40 }, (_, n) => urlsOf(`http://h${n}.test`, 30)).flat());
    await finish();
    expect(pages(log)).toHaveLength(1200);
    expect(rate(pages(log))).toBeGreaterThan(0.85 * 40);
  });

  test('a small crawl does not wait for a large one to end', async () => {
    const { start, finish, log } = virtualHosts({ settings: { downloadDelay: 1 } });
    start('large', urlsOf(A, 150));
    start('small', urlsOf(A, 5), {}, 10_000);
    await finish(2);
    expect(log.findLastIndex(({ crawl }) => crawl === 'small')).toBeLessThan(50);
  });

  test("a crawl's delay holds on both sides of its requests, though another has none", async () => {
    const { start, finish, log } = virtualHosts({ reply: () => ({ latencyMs: 1000 }) });
    start('fast', urlsOf(A, 250));
    start('slow', urlsOf(A, 20), { downloadDelay: 3 });
    await finish(2);
    const beside = gaps(log).filter((_, n) => log[n]!.crawl === 'slow' || log[n + 1]!.crawl === 'slow');
    expect(Math.min(...beside)).toBeGreaterThanOrEqual(3000);
  });

  test('a host has its own slot, and jitter only lengthens a delay', async () => {
    const downloadSlots = { 'A.test': { delay: 2, randomizeDelay: true }, 'b.test': { delay: 0, concurrency: 2 } };
    const { start, finish, at } = virtualHosts({ settings: { downloadDelay: 0.5, downloadSlots } });
    start(
      'c',
      ['a', 'b', 'c'].flatMap((name) => urlsOf(`http://${name}.test:8080`, 20)),
    );
    await finish();
    expect(leastGap(at('a.test:8080'))).toBeGreaterThanOrEqual(2000);
    expect(gaps(at('a.test:8080')).filter((gap) => gap > 2500).length).toBeGreaterThan(3);
    expect(mostActive(at('b.test:8080'))).toBe(2);
    expect(leastGap(at('c.test:8080'))).toBe(501);
  });

  test('AutoThrottle goes from its start delay to the response time, and an error does not shorten it', async () => {
    const reply = ({ path }: Arrival) => (path === '/robots.txt' ? { status: 404, latencyMs: 1 } : { latencyMs: 800 });
    const { log } = await crawl(30, { settings: { autothrottleEnabled: true }, reply });
    expect(gaps(log)[0]).toBeGreaterThanOrEqual(5000);
    expect(leastGap(log)).toBeGreaterThanOrEqual(800);
    expect(leastGap(log)).toBeLessThan(820);
  });

  test('a throttle takes hold of a running crawl within seconds, and lets go again', async () => {
    const { cloud, start, finish, log } = virtualHosts({ settings: { downloadDelay: 0.2 } });
    start('c', urlsOf(A, 200));
    await cloud.clock.run(10_000);
    await writeThrottle(cloud.ledger, 'a.test', { delay: 4 });
    await cloud.clock.run(3000);
    const from = log.length;
    await cloud.clock.run(MINUTE);
    const to = log.length;
    await writeThrottle(cloud.ledger, 'a.test', undefined);
    await finish();
    expect(to - from).toBeGreaterThan(10);
    expect(leastGap(log.slice(from, to))).toBeGreaterThanOrEqual(4000);
    expect(rate(log.slice(to + 2))).toBeGreaterThan(4);
  });

  test('limits and pauses hold, and nothing is lost, while workers die and calls fail', async () => {
    for (let seed = 1; seed <= Number(process.env.GATE_SEEDS ?? 25); seed++) {
      const random = seededRandom(-seed);
      const pick = <T>(...choices: T[]) => choices[Math.floor(random() * choices.length)]!;
      const [downloadDelay, crawlDelay, most] = [pick(0, 0, 0.3, 3), pick(0, 0, 0.7), pick(1, 3, 8)];
      const settings = { downloadDelay, concurrentRequestsPerDomain: most, concurrentRequests: pick(2, 16) };
      const faults = Object.entries(WORST).map(([fault, worst]) => [fault, worst * pick(0, random() / 2)]);
      const reply = (arrival: Arrival): Reply => ({
        latencyMs: random() ** 3 * 3000,
        ...(isRobots(arrival) && { body: `User-agent: *\nCrawl-delay: ${crawlDelay}` }),
      });
      const options = { seed, settings, reply, faults: { ...Object.fromEntries(faults), lose: 0 } };
      const { log, rows } = await crawl(20, options, 2);
      expect(rows.filter(({ outcome }) => outcome === 'done').length, `seed ${seed}`).toBe(40);
      expect(leastGap(log), `seed ${seed}`).toBeGreaterThanOrEqual(downloadDelay * 1000);
      expect(leastGap(pages(log)), `seed ${seed}`).toBeGreaterThanOrEqual(crawlDelay * 1000);
      expect(mostActive(log), `seed ${seed}`).toBeLessThanOrEqual(most);
    }
  });
});

describe('robots.txt', () => {
  test('is fetched once for all workers and crawls', async () => {
    const { log, rows } = await crawl(
      30,
      { reply: robotsIs({ body: 'User-agent: *\nDisallow: /1', latencyMs: 5000 }) },
      2,
    );
    expect(log.filter(isRobots)).toHaveLength(1);
    expect(log.filter(({ path }) => path.startsWith('/1'))).toEqual([]);
    expect(rows.filter(({ outcome, reason }) => outcome === 'skipped' && reason === 'robots.txt')).toHaveLength(22);
  });

  test('its Crawl-delay holds among workers that took a share of the host before they knew of it', async () => {
    for (let seed = 1; seed <= 4; seed++) {
      const reply = robotsIs({ body: 'User-agent: *\nCrawl-delay: 0.25', latencyMs: 3000 });
      const { log } = await crawl(30, { seed, reply, settings: { concurrentRequests: 2 } }, 2);
      expect(leastGap(log)).toBeGreaterThanOrEqual(250);
    }
  });

  test.for<[Reply, string, number]>([
    [{ status: 401 }, 'done', 1],
    [{ status: 403, body: 'User-agent: *\nDisallow: /' }, 'done', 1],
    [{ status: 301 }, 'done', 1],
    [{ status: 302, headers: { location: '/robots.txt' } }, 'done', 11],
    [{ status: 500 }, 'failed robots.txt http 500', 3],
    [{ status: 429 }, 'failed robots.txt http 429', 5],
    [{ isDown: true }, 'failed connection error', 3],
  ])('after %j, requests end as %s', async ([reply, outcome, tries]) => {
    const { log, outcomes } = await crawl(12, { reply: robotsIs(reply) });
    expect(outcomes).toEqual(new Set([outcome]));
    expect([log.filter(isRobots).length, pages(log).length]).toEqual([tries, outcome === 'done' ? 12 : 0]);
  });

  test('the crawl goes on once it answers, and a pause that it asks for is kept', async () => {
    const reply = (arrival: Arrival, hit: number) => (isRobots(arrival) ? [{ status: 500 }, refusal(3600)][hit] : {});
    const { log, rows } = await crawl(12, { reply });
    expect(gaps(log)[1]).toBeGreaterThan(HOUR);
    expect(rows).toMatchObject(Array.from({ length: 12 }, () => ({ outcome: 'done', attempts: 1 })));
  });

  test('five redirects over other hosts lead to its rules, however long the delay', async () => {
    const reply = ({ host, path }: Arrival): Reply => {
      const hop = host === 'a.test' ? 0 : Number(path.slice(1));
      if (hop === 5) return { body: 'User-agent: *\nDisallow: /' };
      return { status: 307, headers: { location: `http://b.test/${hop + 1}` } };
    };
    const { log, outcomes } = await crawl(3, { reply, settings: { downloadDelay: 10 } });
    expect([outcomes, log.length]).toEqual([new Set(['skipped robots.txt']), 6]);
  });

  test('is read whatever DOWNLOAD_MAXSIZE is, under the name in USER_AGENT', async () => {
    const reply = robotsIs({ body: `User-agent: mybot\nDisallow: /\n${'#'.repeat(5000)}` });
    const { outcomes } = await crawl(1, { reply, settings: { downloadMaxsize: 1000, userAgent: 'MyBot/1.0' } });
    expect(outcomes).toEqual(new Set(['skipped robots.txt']));
  });
});

describe('a pause', () => {
  const refusesOnce = (seconds: number) => {
    let count = 0;
    return () => (++count === 30 ? refusal(seconds) : { latencyMs: 300 });
  };

  test.for<[Settings, lateMs: number]>([
    [{}, 0],
    [{ downloadDelay: 1 }, 0],
    [{ concurrentRequests: 2 }, 300],
  ])('of hours holds for all crawls and costs no retry, with %j', async ([settings, lateMs]) => {
    const { log, outcomes } = await crawl(
      40,
      { reply: refusesOnce(3 * 3600), settings: { ...settings, retryTimes: 0 } },
      2,
    );
    const askedAt = log.find(({ status }) => status === 429)!.at + 50;
    const waitedMs = log.find(({ at }) => at > askedAt + lateMs)!.at - askedAt;
    expect(waitedMs).toBeGreaterThanOrEqual(3 * HOUR);
    expect(waitedMs).toBeLessThan(3 * HOUR + 5000);
    expect(outcomes).toEqual(new Set(['done']));
  });

  test('is cut to RETRY_AFTER_MAX, and a page that is always refused ends', async () => {
    const reply = (arrival: Arrival) => (isRobots(arrival) ? undefined : refusal(1e9));
    const { log, outcomes } = await crawl(1, { reply, settings: { retryAfterMax: 60 } });
    expect(outcomes).toEqual(new Set(['failed http 429']));
    expect(pages(log)).toHaveLength(13);
    expect(leastGap(pages(log))).toBeGreaterThanOrEqual(MINUTE);
  });

  test('does not keep a stopped crawl from finishing', async () => {
    const { cloud, start, finish, log, requests } = virtualHosts({ reply: refusesOnce(86_400) });
    start('c', urlsOf(A, 100));
    await cloud.clock.run(MINUTE);
    await stopCrawl(cloud, 'c', 'stopped');
    await finish();
    expect(cloud.clock.now() - log[0]!.at).toBeLessThan(HOUR);
    expect(await requests()).toHaveLength(100);
  });
});
