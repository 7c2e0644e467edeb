import { type Request, Response, type Settings } from 'dragline';
import { expect, test } from 'vitest';
import { readHost, updateHost } from '../../lib/frontier/host-state.ts';
import { localFrontier } from '../../lib/frontier/local/index.ts';
import { sleep } from '../../lib/ports/clock.ts';
import type { Ports } from '../../lib/ports/ports.ts';
import { localWorker } from '../../lib/runtime/in-process/worker.ts';
import { type BatchContext, createCrawlContext } from '../../lib/worker/context.ts';
import { type HostGate, Wait } from '../../lib/worker/frontier.ts';
import { VirtualClock } from '../simulation/clock.ts';
import { HOUR, MINUTE } from '../simulation/cloud.ts';
import { MemoryLedger } from '../simulation/ports.ts';
import { type Arrival, leastGap, mostActive, rate } from './arrivals.ts';
import type { Reply } from './virtual.ts';

/** Local crawls of one host that share a ledger, as processes do in a folder, in virtual time. */
function folder(settings: Settings, reply: (count: number) => Reply) {
  const clock = new VirtualClock(1);
  const ports = { clock, ledger: new MemoryLedger(clock) };
  const log: Arrival[] = [];
  let [active, running] = [0, 0];

  /** Makes `count` requests, 12 at a time. One that has to wait asks again, where a crawl would park it. */
  function start(crawl: string, count: number, isResumed = false) {
    let isDead = false;
    const own = {
      now: clock.now,
      random: clock.random,
      after: (ms: number, act: () => void) => clock.after(ms, () => isDead || act()),
    };
    const frontier = localFrontier(() => running > 1, isResumed);
    const project = { spiders: [{ name: 'visit', items: [], callbacks: {} }] };
    const worker = localWorker({ ...ports, clock: own } as unknown as Ports, project, () => {}, { frontier });
    const ctx = createCrawlContext(worker, { id: crawl, spider: 'visit', args: {}, settings });
    const request: Request = { url: 'http://a.test/' };
    const send = async (onSent: () => void) => {
      onSent();
      log.push({ host: 'a.test', path: '/', crawl, at: clock.now(), active: ++active });
      const { latencyMs = 50, ...answer } = reply(log.length);
      clock.after(latencyMs, () => active--);
      await sleep(own, latencyMs);
      return new Response(request, answer);
    };
    const visit = async (gate: HostGate): Promise<undefined> => {
      while (count > 0) {
        count--;
        try {
          await gate.pass('a.test', { request, origin: 'http://a.test', refusals: 0, send, cancel() {} });
        } catch (error) {
          if (!(error instanceof Wait)) throw error;
          count++;
          await sleep(own, 500);
        }
      }
    };
    running++;
    const work = { jobs: Array(12).fill({ request }), wakeUps: [], solo: false };
    void frontier
      .dispatch({ ...ctx, crawl: { id: crawl } } as BatchContext, { ...work, fetch: (_, gate) => visit(gate) })
      .then(() => frontier.close())
      .then(() => running--);
    return { frontier, kill: () => (isDead = true), exit: () => running-- };
  }
  const finish = async () => expect(await clock.run(HOUR, () => running === 0)).toBe(true);
  return { clock, ports, log, start, finish };
}

test.for<[Settings, latencyMs: number, permitted: number]>([
  [{ downloadDelay: 0.3 }, 50, 1 / 0.3],
  [{ concurrentRequestsPerDomain: 3 }, 400, 3 / 0.4],
  [{ concurrentRequests: 2, concurrentRequestsPerDomain: 4 }, 400, 4 / 0.4],
])('crawls that join one in its folder take turns within %j', async ([settings, latencyMs, permitted]) => {
  const { clock, log, start, finish } = folder(settings, () => ({ latencyMs }));
  start('first', 120);
  await clock.run(2000);
  for (const crawl of ['second', 'third']) start(crawl, 25);
  await finish();
  expect(log).toHaveLength(170);
  expect(leastGap(log)).toBeGreaterThanOrEqual((settings.downloadDelay ?? 0) * 1000);
  expect(mostActive(log)).toBeLessThanOrEqual(settings.concurrentRequestsPerDomain ?? 1);
  expect(rate(log.slice(0, 60))).toBeGreaterThan(0.7 * permitted);
  expect(log.findLastIndex(({ crawl }) => crawl !== 'first')).toBeLessThan(120);
});

test.for<[string, waitMs: number]>([
  ['ends', 1000],
  ['is killed', 11_000],
])('a crawl that %s while it holds a host leaves it to the next', async ([how, waitMs]) => {
  const { clock, log, start } = folder({ downloadDelay: 0.3 }, () => ({}));
  const first = start('first', 100);
  start('second', 100);
  await clock.run(5000);
  await clock.run(5000, () => log.at(-1)!.crawl === 'second');
  await clock.run(5000, () => log.at(-1)!.crawl === 'first');
  const from = log.length;
  void (how === 'ends' ? first.frontier.close() : first.kill());
  await clock.run(MINUTE);
  expect(new Set(log.slice(from).map(({ crawl }) => crawl))).toEqual(new Set(['second']));
  expect(log[from]!.at - log[from - 1]!.at).toBeLessThan(waitMs);
  expect(leastGap(log)).toBeGreaterThanOrEqual(300);
});

test('a crawl that is resumed keeps the delay after what its killed run may have sent', async () => {
  const { clock, log, start, finish } = folder({ downloadDelay: 5 }, () => ({}));
  const killed = start('c', 10);
  await clock.run(MINUTE, () => log.length === 2);
  killed.kill();
  killed.exit();
  start('c', 2, true);
  await finish();
  expect([log.length, leastGap(log) >= 5000]).toEqual([4, true]);
});

test.for([1, 2])('a pause holds for %i crawls in a folder until it is lifted', async (crawls) => {
  const refusal = { status: 429, headers: { 'retry-after': '7200' } };
  const { clock, ports, log, start, finish } = folder({ downloadDelay: 0.3 }, (count) => (count === 9 ? refusal : {}));
  for (let n = 0; n < crawls; n++) start(`crawl${n}`, 20);
  await clock.run(MINUTE);
  expect(log).toHaveLength(9);
  expect((await readHost(ports.ledger, 'a.test')).pace.pausedUntil).toBeGreaterThan(clock.now() + HOUR);
  await updateHost(ports, 'a.test', (state) => ({ ...state, pace: { ...state.pace, pausedUntil: 0 } }));
  await finish();
  expect(log).toHaveLength(20 * crawls + 1);
});
