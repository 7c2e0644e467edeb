import assert from 'node:assert/strict';
import type { Message } from '../../lib/model/messages.ts';
import { listCrawls, pauseCrawl, resumeCrawl, stopCrawl } from '../../lib/state/crawls.ts';
import { seededRandom } from './clock.ts';
import { Cloud, type CloudOptions, DAY, HOUR, MINUTE } from './cloud.ts';
import { randomClub } from './club.ts';
import { watchEditions } from './editions.ts';
import type { Fault, Faults } from './faults.ts';
import { checkKept } from './keeping.ts';
import { checkCurrent, checkResults, rowsOf, watch } from './promises.ts';
import { watchCompaction } from './results.ts';
import { randomOutage, randomSite, spiderOf, withRedirectsFollowed } from './site.ts';

/** The most often that each fault strikes. A run has about two thirds of them, each at some share of this. */
export const WORST: Required<Faults> = {
  crash: 0.03,
  throttle: 0.02,
  falseFailure: 0.02,
  partial: 0.02,
  clientRetry: 0.1,
  slow: 0.1,
  oversleep: 0.1,
  stale: 0.8,
  repeat: 0.3,
  late: 0.05,
  lose: 0.1,
};
/** Those that can strike between a finish's announcement and the note that it was made. */
const REPEAT_A_FINISH: Fault[] = ['crash', 'throttle', 'falseFailure', 'partial', 'clientRetry'];
/** Repair gives a request up in the end, so only this many of its messages are lost or very late. */
const MISHAPS_A_REQUEST = 2;

/** What the site's bad pages, and a stop, can make a crawl fail with. */
export const OWN_PROBLEMS = /MAX_FAILED_SHARE|No page was fetched|Every item was invalid/;

export const isCompacting = (seed: number) => seed % 5 === 0;
export const hasLogin = (seed: number) => seed % 13 < 3;

/**
 * Runs the crawls that a seed stands for and throws if a promise is broken. Even seeds run with repair off, which hides
 * nothing, but then no message may be lost and no page may change its links between a claim and its repeat.
 * With `only`, those are all the faults, and every page is sound.
 */
export async function simulate(seed: number, sabotage?: CloudOptions['sabotage'], only?: Faults): Promise<Cloud> {
  const random = seededRandom(-seed);
  const pick = <T>(...choices: T[]) => choices[Math.floor(random() * choices.length)]!;
  const repair = seed % 2 === 1;
  const archive = process.env.SIMULATION_ARCHIVE === 'always' || seed % 8 >= 6;
  const remember = !archive && seed % 16 < 4 && (seed % 16 < 2 ? 'revalidate' : 'skip');
  const site = randomSite(random, only !== undefined);
  const faults = Object.entries(WORST).map(([fault, worst]) => [fault, worst * pick(0, random(), random())]);
  const closings: string[] = [];
  const cloud: Cloud = new Cloud({
    seed,
    repair,
    sabotage,
    spiders: [
      spiderOf(
        () => cloud,
        site,
        repair,
        (crawl) => closings.push(crawl),
        only ? undefined : randomOutage(random, () => cloud),
        hasLogin(seed) ? randomClub(seededRandom(seed + 2 ** 30)) : undefined,
      ),
    ],
    faults: only ?? { ...Object.fromEntries(faults), ...(!repair && { lose: 0 }) },
    settings: {
      concurrentRequestsPerDomain: pick(1, 8),
      downloadDelay: pick(0, 0, 0.5, 5),
      downloadTimeout: 10,
      archive,
      remember,
      depthPriority: seed % 11 < 2 ? 1 : 0,
      compactResults: isCompacting(seed),
    },
    mappings: { responses: { batchSize: pick(1, 3, 10), concurrency: 3 } },
    tinyCrawl: pick(0, 0, 3, 20),
    chainDepth: pick(0, 1, Infinity),
    worker: {
      sortBytes: seed % 7 === 0 ? 12_000 : undefined,
    },
    compactionTurnMs: seed % 3 === 0 ? 0 : undefined,
    sweepMs: pick(MINUTE, 3 * MINUTE),
  });
  const { clock } = cloud;
  const compaction = watchCompaction(cloud);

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
  watch(cloud, ({ id, closing, notified }, before) => {
    if (notified) open.delete(id);
    else open.add(id);
    isClosing = !notified && closing !== undefined;
    if (before) return;
    const at = random() ** 2 * 20_000;
    if (steering === 'stop') later(at, () => stopCrawl(cloud, id, 'stopped'));
    if (steering !== 'pause') return;
    later(at, () => pauseCrawl(cloud, id));
    later(at + 1 + random() ** 3 * HOUR, () => resumeCrawl(cloud, id));
  });
  const editions = watchEditions(cloud, ['facts', 'tags']);
  // A seed races with the pass that would close the crawl.
  cloud.onCall = (name) => {
    if (!isClosing || lateSeeds === 0 || name !== 'ledger.list') return;
    isClosing = false;
    sow(`http://a.test/late${lateSeeds--}`, random() ** 2 * 60);
  };

  const isOver = () => cloud.bugs.length > 0 || (open.size === 0 && pending === 0 && cloud.isEmpty);
  for (let round = remember ? pick(2, 3) : 1; round > 0; round--) {
    await clock.run(DAY / 2, isOver);
    if (cloud.bugs.length > 0) throw cloud.bugs[0];
    assert(isOver(), 'Every crawl finishes.');
    if (round > 1) sow([...site.keys()][0]!, 0);
  }

  const expected = hasLogin(seed) ? withRedirectsFollowed(site) : site;
  const entered: string[] = [];
  const crawls = await listCrawls(cloud.ledger);
  // Of crawls that overlapped, either may have fetched a page later.
  const last = crawls.find((one) => crawls.every((other) => other === one || other.finish!.at < one.startedAt));
  for (const crawl of crawls) {
    const jobs = rowsOf(cloud, crawl.id).map(({ value }) => value.job);
    const own = jobs.flatMap((job): string[] => (job.kind === 'seed' ? [job.urls[0].url] : []));
    entered.push(...own);
    await checkResults(cloud, crawl, expected, own, repair, remember && crawls.length > 1);
    if (crawl === last && crawl.changes && !crawl.stopping)
      await checkCurrent(cloud, crawl, expected, own, crawls.length === 1);
    for (const problem of crawl.finish!.problems) assert.match(problem, OWN_PROBLEMS, 'No guard holds a sound crawl.');
    if (archive) await checkKept(cloud, crawl, crawls.length === 1);
    const events = cloud.events.filter((event) => event.crawl === crawl.id);
    assert.equal(new Set(events.map((event) => JSON.stringify(event))).size, 1, 'A finish is always told alike.');
    const closed = closings.filter((id) => id === crawl.id).length;
    assert(closed > 0, 'closed() runs.');
    if (REPEAT_A_FINISH.some((fault) => cloud.faultsMet[fault])) continue;
    assert.deepEqual([events.length, closed], [1, 1], 'A finish is announced once.');
  }
  assert.deepEqual(entered.sort(), seeds.sort(), 'Each seed enters one crawl.');
  await editions.check();
  await compaction.check();
  return cloud;
}
