import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { crawlLocally } from '../../lib/runtime/local/crawl.ts';
import { readCrawl, pauseCrawl, resumeCrawl, stopCrawl } from '../../lib/state/crawls.ts';
import { tempFolder } from '../support/folder.ts';
import { seededRandom } from './clock.ts';
import { MINUTE } from './cloud.ts';
import { randomClub } from './club.ts';
import { watchEditions } from './editions.ts';
import { checkKept } from './keeping.ts';
import { Laptop, Process } from './laptop.ts';
import { checkCurrent, checkResults, watch } from './promises.ts';
import { hasLogin, isCompacting, OWN_PROBLEMS } from './scenario.ts';
import { randomOutage, randomSite, spiderOf, withRedirectsFollowed } from './site.ts';

const FIRST = Number(process.env.SIMULATION_FIRST ?? 1);
const SEEDS = Math.ceil(Number(process.env.SIMULATION_SEEDS ?? 200) / 2);
/** A page that is in hand at each of more kills than this is rightly taken for their cause. */
const MAX_KILLS = 3;

let laptop: Laptop;

vi.mock('lmdb', async () => {
  const { MemoryDatabase } = await import('./database.ts');
  return { open: () => MemoryDatabase.next };
});
vi.mock('../../lib/runtime/local/state-file.ts', async (original) => ({
  ...(await original()),
  assertSound() {},
  seal() {},
}));
vi.mock('../../lib/runtime/local/receive-counts.ts', async (original) => {
  const { ReceiveCounts } = await original<typeof import('../../lib/runtime/local/receive-counts.ts')>();
  class Mortal extends ReceiveCounts {
    readonly #owner = laptop.current;

    constructor(...given: ConstructorParameters<typeof ReceiveCounts>) {
      super(...given);
      this.#owner.closeNote = () => super.clear();
      if (this.#owner.death) this.#owner.die(this.#owner.death);
    }

    override note() {
      if (!this.#owner.death) super.note();
    }

    override clear() {
      if (this.#owner.death) return;
      this.#owner.closeNote = undefined;
      super.clear();
    }
  }
  return { ReceiveCounts: Mortal };
});

// The runner's own timers go by the clock of the process that is running.
beforeAll(() => {
  vi.stubGlobal('setImmediate', (act: () => void) => laptop.current.clock.after(0, act));
  vi.stubGlobal('clearInterval', (stop?: () => void) => stop?.());
  vi.stubGlobal('setInterval', (act: () => void, ms: number) => {
    const { clock } = laptop.current;
    let cancel = clock.after(ms, function tick() {
      cancel = clock.after(ms, tick);
      act();
    });
    return () => cancel();
  });
});
afterAll(() => void vi.unstubAllGlobals());

/** Runs a seed's crawls on a laptop, again after each death, and throws if a promise is broken. Gives the kills. */
async function simulate(seed: number, folder: string, sabotage?: (process: Process) => void): Promise<number> {
  const random = seededRandom(-seed);
  const pick = <T>(...choices: T[]) => choices[Math.floor(random() * choices.length)]!;
  const archive = seed % 8 >= 6;
  const remember = !archive && seed % 16 < 4 && (seed % 16 < 2 ? 'revalidate' : 'skip');
  const site = randomSite(random);
  rmSync(join(folder, 'running'), { recursive: true, force: true });
  const place = (laptop = new Laptop(seed, folder));
  const { clock, bugs } = place;
  const closings: string[] = [];
  const { downloader: network, ...spider } = spiderOf(
    () => place,
    site,
    true,
    (crawl) => closings.push(crawl),
    randomOutage(random, () => place),
    hasLogin(seed) ? randomClub(random) : undefined,
  );
  const settings = {
    concurrentRequestsPerDomain: pick(1, 8),
    downloadDelay: pick(0, 0, 0.5),
    downloadTimeout: 10,
    callbackTimeout: 5,
    archive,
    remember,
    depthPriority: seed % 11 < 2 ? 1 : 0,
    compactResults: isCompacting(seed),
  } as const;
  const steering = pick('none', 'none', 'none', 'pause', 'stop', 'interrupt');
  const other = () => new Process(place).ports;
  const later = (delayMs: number, act: () => Promise<unknown>) =>
    clock.after(delayMs, () => void act().catch((error) => bugs.push(error)));
  // A repair would hide a message that the queues had lost.
  const log = (_: string, message: string) => {
    if (message.includes('stalled request')) bugs.push(new Error('No message is lost.'));
  };
  let interruption = new AbortController();
  watch(place, ({ id }, before) => {
    if (before) return;
    const at = random() ** 2 * 5000;
    if (steering === 'stop') later(at, () => stopCrawl(other(), id, 'stopped'));
    if (steering === 'interrupt') later(at, async () => interruption.abort());
    if (steering !== 'pause') return;
    later(at, () => pauseCrawl(other(), id));
    later(at + 1 + random() ** 3 * 20_000, () => resumeCrawl(other(), id));
  });
  const editions = watchEditions(place, ['facts', 'tags']);

  const urls = [[...site.keys()][0]!];
  const expected = hasLogin(seed) ? withRedirectsFollowed(site) : site;
  let allKills = 0;
  for (let round = 1, rounds = remember ? pick(2, 3) : 1; round <= rounds; round++) {
    const id = (place.crawl = `crawl${round}`);
    let [kills, hasEnded, crashed] = [0, false, false];
    for (let runs = 0; !hasEnded; runs++) {
      assert(runs < 50, 'Every crawl finishes.');
      let calls = kills < MAX_KILLS ? Math.ceil(random() ** 2 * 600) : Infinity;
      const run = (place.current = new Process(place, () => --calls === 0));
      sabotage?.(run);
      let hasReturned = false;
      const { signal } = (interruption = new AbortController());
      const order = { project: { spiders: [spider], settings }, network, log, crashed, signal };
      crawlLocally(run.ports, { ...order, seed: { crawl: id, spider: spider.name, urls } }).then(
        ({ notified = false }) => {
          run.ports.disk.commit();
          if (!run.death) [hasReturned, hasEnded] = [true, notified];
        },
        (error) => run.death || bugs.push(error),
      );
      const isOver = () => hasReturned || run.death !== undefined || bugs.length > 0;
      for (let minutes = 0; minutes < 60 && !(await clock.run(MINUTE, isOver)); minutes++)
        await vi.dynamicImportSettled();
      assert(isOver(), 'Every crawl finishes.');
      if (run.death === 'killed') kills++;
      crashed = run.death === 'crashed';
      run.die('killed');
      if (bugs.length > 0) throw bugs[0];
      await clock.run(Math.ceil(random() * 2000));
    }
    allKills += kills;
    const crawl = (await readCrawl(place.ledger, id))!;
    await checkResults(place, crawl, expected, urls, true, round > 1);
    if (crawl.changes && !crawl.stopping) await checkCurrent(place, crawl, expected, urls, round === 1);
    for (const problem of crawl.finish!.problems) assert.match(problem, OWN_PROBLEMS, 'No guard holds a sound crawl.');
    if (archive) await checkKept(place, crawl, true);
    const closed = closings.filter((one) => one === id).length;
    assert(closed > 0 && closed <= 1 + kills, 'closed() runs, and again only after a kill.');
  }
  await editions.check();
  return allKills;
}

test(`the promises hold on a laptop for ${SEEDS} seeds of kills`, { timeout: 60_000 + SEEDS * 1000 }, async () => {
  const folder = tempFolder({});
  const broken: string[] = [];
  let kills = 0;
  for (let seed = FIRST; seed < FIRST + SEEDS && broken.length < 10; seed++) {
    kills += await simulate(seed, folder).catch((error) =>
      broken.push(`SIMULATION_FIRST=${seed} SIMULATION_SEEDS=1: ${error}`),
    );
  }
  if (broken.length > 0) expect.fail(broken.join('\n'));
  if (SEEDS >= 50) expect(kills).toBeGreaterThan(SEEDS);
});

test('they do not if a message is acknowledged as it is taken', async () => {
  const sabotage = ({ ports: { queues } }: Process) => {
    const take = queues.take.bind(queues);
    queues.take = (...given) => {
      const taken = take(...given);
      if (given[1] === 'items') for (const one of taken) one.acknowledge();
      return taken;
    };
  };
  const folder = tempFolder({});
  let breach: unknown;
  for (let seed = 1; seed <= 100 && !breach; seed++)
    await simulate(seed, folder, sabotage).catch((error) => (breach = error));
  expect(String(breach)).toMatch(/No message is lost/);
});
