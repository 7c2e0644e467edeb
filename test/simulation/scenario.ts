import assert from 'node:assert/strict';
import { listCrawls } from '../../lib/protocol/crawls.ts';
import type { Message } from '../../lib/protocol/messages.ts';
import { pauseCrawl, resumeCrawl, stopCrawl } from '../../lib/protocol/steering.ts';
import { seededRandom } from './clock.ts';
import { Cloud, DAY, HOUR, MINUTE } from './cloud.ts';
import type { Fault, Faults } from './faults.ts';
import { checkResults, rowsOf, watch } from './promises.ts';
import { randomSite, spiderOf } from './site.ts';

/** The most often that each fault strikes. A run has about two thirds of them, each at some share of this. */
export const WORST: Required<Faults> = {
  crash: 0.03,
  throttle: 0.02,
  falseFailure: 0.02,
  partial: 0.02,
  clientRetry: 0.1,
  slow: 0.1,
  stale: 0.8,
  repeat: 0.3,
  late: 0.05,
  lose: 0.1,
};
/** Those that can strike between a finish's announcement and the note that it was made. */
const REPEAT_A_FINISH: Fault[] = ['crash', 'throttle', 'falseFailure', 'partial', 'clientRetry'];
/** Repair gives a request up in the end, so only this many of its messages are lost or very late. */
const MISHAPS_A_REQUEST = 2;

/**
 * Runs the crawls that a seed stands for and throws if a promise is broken. Even seeds run with repair off, which hides
 * nothing, but then no message may be lost and no page may change its links between a claim and its repeat.
 */
export async function simulate(seed: number): Promise<Cloud> {
  const random = seededRandom(-seed);
  const pick = <T>(...choices: T[]) => choices[Math.floor(random() * choices.length)]!;
  const repair = seed % 2 === 1;
  const site = randomSite(random);
  const faults = Object.entries(WORST).map(([fault, worst]) => [fault, worst * pick(0, random(), random())]);
  const closings: string[] = [];
  const cloud: Cloud = new Cloud({
    seed,
    repair,
    spiders: [
      spiderOf(
        () => cloud,
        site,
        repair,
        (crawl) => closings.push(crawl),
      ),
    ],
    faults: { ...Object.fromEntries(faults), ...(!repair && { lose: 0 }) },
    settings: { concurrentRequestsPerDomain: pick(1, 8), downloadDelay: pick(0, 0, 0.5, 5), downloadTimeout: 10 },
    mappings: { responses: { batchSize: pick(1, 3, 10), concurrency: 3 } },
    sweepMs: pick(MINUTE, 3 * MINUTE),
  });
  const { clock } = cloud;

  const mishaps = new Map<string, number>();
  cloud.mayMislay = (message: Message) => {
    const key = 'job' in message ? message.job.id : message.host;
    mishaps.set(key, (mishaps.get(key) ?? 0) + 1);
    return mishaps.get(key)! <= MISHAPS_A_REQUEST;
  };

  const seeds: string[] = [];
  const sow = (url: string, delayMs: number) => {
    seeds.push(url);
    cloud.seed({ spider: 'simulated', url }, delayMs);
  };
  sow([...site.keys()][0]!, 0);
  if (random() < 0.3) sow([...site.keys()].at(-1)!, random() * 20);

  let lateSeeds = pick(0, 0, 1, 2);
  const steering = pick('none', 'none', 'none', 'none', 'pause', 'stop');
  let pending = 0;
  const later = (delayMs: number, act: () => Promise<unknown>) => {
    pending++;
    clock.after(delayMs, () => void act().then(() => pending--));
  };
  let isClosing = false;
  const open = new Set<string>();
  watch(cloud, ({ id, quiet, notified }, before) => {
    if (notified) open.delete(id);
    else open.add(id);
    isClosing = !notified && quiet !== undefined && clock.now() - quiet.at > cloud.workerOptions.graceMs;
    if (before) return;
    const at = random() ** 2 * 20_000;
    if (steering === 'stop') later(at, () => stopCrawl(cloud, id, 'stopped'));
    if (steering !== 'pause') return;
    later(at, () => pauseCrawl(cloud, id));
    later(at + 1 + random() ** 3 * HOUR, () => resumeCrawl(cloud, id));
  });
  // A seed races with the pass that would close the crawl.
  cloud.onCall = (name) => {
    if (!isClosing || lateSeeds === 0 || name !== 'ledger.list') return;
    isClosing = false;
    sow(`http://a.test/late${lateSeeds--}`, random() ** 2 * 60);
  };

  const isOver = () => cloud.bugs.length > 0 || (open.size === 0 && pending === 0 && cloud.isEmpty);
  await clock.run(DAY / 2, isOver);
  if (cloud.bugs.length > 0) throw cloud.bugs[0];
  assert(isOver(), 'Every crawl finishes.');

  const entered: string[] = [];
  for (const crawl of await listCrawls(cloud.ledger)) {
    const jobs = rowsOf(cloud, crawl.id).map(({ value }) => value.job);
    const own = jobs.flatMap((job): string[] => (job.kind === 'seed' ? [job.urls[0].url] : []));
    entered.push(...own);
    await checkResults(cloud, crawl, site, own, repair);
    const events = cloud.events.filter((event) => event.crawl === crawl.id);
    assert.equal(new Set(events.map((event) => JSON.stringify(event))).size, 1, 'A finish is always told alike.');
    const closed = closings.filter((id) => id === crawl.id).length;
    assert(closed > 0, 'closed() runs.');
    if (REPEAT_A_FINISH.some((fault) => cloud.faultsMet[fault])) continue;
    assert.deepEqual([events.length, closed], [1, 1], 'A finish is announced once.');
  }
  assert.deepEqual(entered.sort(), seeds.sort(), 'Each seed enters one crawl.');
  return cloud;
}
