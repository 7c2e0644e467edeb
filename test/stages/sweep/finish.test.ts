import { expect, test } from 'vitest';
import { pauseCrawl, readCrawl, resumeCrawl } from '../../../lib/state/crawls.ts';
import { sweep } from '../../../lib/stages/sweep/index.ts';
import { type Cloud, HOUR, MINUTE } from '../../simulation/cloud.ts';
import { InjectedError } from '../../simulation/faults.ts';
import { Lambda } from '../../simulation/lambda.ts';
import { HOME, stack } from '../../simulation/stack.ts';
import { currentRows, rawRows } from '../../support/stored.ts';

const fan = (width: number) => (path: string) => (path === '/' ? Array.from({ length: width }, (_, n) => `/${n}`) : []);
/** So that nothing but the hint can explain a quick finish. */
const NO_SCHEDULE = { sweepMs: 1000 * HOUR };

test.each([0, 300])('a crawl of a page and %i more is announced within 3 s of its last row', async (width) => {
  const { cloud, crawl } = stack({ site: fan(width), ...NO_SCHEDULE });
  let storedAt = 0;
  cloud.store.onPut = () => void (storedAt = cloud.clock.now());
  expect((await crawl()).stats.done).toBe(width + 1);
  expect(cloud.clock.now() - storedAt).toBeLessThan(3000);
});

const rowFiles = ({ store }: Cloud) => [...store.files.keys()].filter((key) => /^results\/\w+\//.test(key));

test("a tiny crawl's items do not wait for a batch, and a larger one's share files", async () => {
  const options = {
    mappings: { items: { batchSize: 500, concurrency: 2, windowMs: 20_000 } },
    tinyCrawl: 20,
  };
  const tiny = await stack({ site: fan(5), ...options }).crawl();
  expect(Date.parse(tiny.finishedAt) - Date.parse(tiny.startedAt)).toBeLessThan(5000);
  const { cloud, crawl } = stack({ site: fan(100), ...options });
  await crawl();
  expect(rowFiles(cloud).length).toBeLessThan(10);
});

test('a batch that meets an error comes back in seconds, with growing waits, and whole', async () => {
  const { cloud, crawl, paths } = stack({ site: fan(30), mappings: { items: { batchSize: 100, concurrency: 2 } } });
  const tries: number[] = [];
  cloud.queue.items.enabled = false;
  cloud.clock.after(10_000, () => (cloud.queue.items.enabled = true));
  cloud.store.onPut = (key) => {
    if (key.startsWith('results/visits/') && tries.length < 4 && tries.push(cloud.clock.now()) < 4)
      throw new InjectedError('Slow down');
  };
  await crawl();
  expect(tries.slice(1).map((at, index) => Math.floor((at - tries[index]!) / 1000))).toEqual([1, 2, 4]);
  expect(await paths()).toHaveLength(31);
  expect(rowFiles(cloud).length).toBeLessThan(5);
});

test.each([true, false])(
  'of two attempts at a page that end differently, the counts and the tables tell of the same (first fails: %s)',
  async (failsFirst) => {
    let hits = 0;
    const { cloud, crawl, paths } = stack({
      site: (path) =>
        path === '/' ? ['/a', '/b'] : path === '/a' && hits++ === Number(!failsFirst) ? { status: 403 } : [],
      spider: { remember: 'revalidate', settings: { maxFailedShare: 1 } },
      mappings: { items: { batchSize: 100, concurrency: 1, windowMs: 5000 } },
      repair: true,
    });
    // The first attempt's files are written, its row never settles, and its message is then lost.
    const put = cloud.ledger.put.bind(cloud.ledger);
    cloud.ledger.put = async (writes) => {
      const isLost = ({ tag, value }: any) => hits < 2 && tag !== 'open' && value?.job?.request?.url === `${HOME}a`;
      const results = await put(writes.filter((write) => !isLost(write)));
      return writes.map((write) => (isLost(write) ? { written: false } : results.shift()!));
    };
    const { stats } = await crawl();
    const requests = await rawRows(cloud.store, 'requests');
    expect([hits, stats.failed, stats.items]).toEqual(failsFirst ? [2, 0, 3] : [2, 1, 2]);
    expect(requests.map(({ outcome }): string => outcome).sort()).toEqual([
      'done',
      'done',
      failsFirst ? 'done' : 'failed',
    ]);
    expect(await paths()).toEqual(failsFirst ? ['/', '/a', '/b'] : ['/', '/b']);
    // A page is not remembered for rows that were taken out.
    expect((await crawl()).stats.items).toBe(Number(!failsFirst));
    expect(await currentRows(cloud.store, 'visits')).toHaveLength(3);
  },
);

test('a resume does not wait for the schedule', async () => {
  const { cloud } = stack({ site: fan(450), ...NO_SCHEDULE });
  cloud.seed({ url: HOME, crawl: 'mine' });
  await cloud.clock.run(600);
  await pauseCrawl(cloud, 'mine');
  await cloud.clock.run(10 * MINUTE);
  expect(cloud.events).toEqual([]);
  await resumeCrawl(cloud, 'mine');
  expect((await cloud.finish(MINUTE)).stats.done).toBe(451);
});

test('the sweep names a crawl whose visits keep dying', async () => {
  const { cloud } = stack({ spider: { closed: () => cloud.exit() } });
  cloud.seed({ url: HOME, crawl: 'deadly' });
  const stuckAfter = async (ms: number) => {
    await cloud.clock.run(ms);
    await cloud.clock.run(HOUR, () =>
      cloud.ledger.entries().some(({ value }) => value.sweeping?.until > cloud.clock.now() + MINUTE),
    );
    const swept = new Lambda(cloud).invoke(sweep);
    await cloud.clock.run(1000);
    return swept;
  };
  expect(await stuckAfter(MINUTE)).toEqual([]);
  expect(await stuckAfter(10 * MINUTE)).toEqual(['deadly']);
  expect(await readCrawl(cloud.ledger, 'deadly')).not.toHaveProperty('notified');
});

test('publishing does not wait for the schedule after a call that fails', async () => {
  const { cloud, crawl } = stack({ site: fan(3), ...NO_SCHEDULE });
  let failures = 0;
  cloud.store.onPut = (key) => {
    if (key.endsWith('.json.gz') && key.includes('edition') && ++failures <= 3) throw new InjectedError('Slow down');
  };
  const { status, finishedAt } = await crawl();
  expect([status, failures]).toEqual(['succeeded', 4]);
  expect(cloud.clock.now() - Date.parse(finishedAt)).toBeLessThan(MINUTE);
});
