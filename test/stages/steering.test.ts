import { expect, test } from 'vitest';
import type { Outgoing } from '../../lib/ports/queues.ts';
import { pauseCrawl, readCrawl, resumeCrawl, stopCrawl } from '../../lib/state/crawls.ts';
import { deleteCrawl } from '../../lib/state/retention.ts';
import { type Cloud, DAY, HOUR, MINUTE } from '../simulation/cloud.ts';
import { endless, HOME, stack } from '../simulation/stack.ts';
import { crawl as crawlLocally } from '../support/crawl.ts';
import { page, serve } from '../support/site.ts';

const tree = (path: string) => (path.length < 6 ? endless(path) : []);
const TREE_SIZE = 364;
const workingState = (cloud: Cloud) => [
  ...cloud.ledger.entries().filter(({ partition }) => partition.startsWith('mine#')),
  ...[...cloud.store.files.keys()].filter((key) => key.startsWith('work/')),
];

async function underWay(options?: Parameters<typeof stack>[0]) {
  const made = stack({ site: tree, ...options });
  made.cloud.seed({ spider: 'walk', crawl: 'mine' });
  await made.cloud.clock.run(HOUR, () => made.hits.length >= 20);
  return made;
}

test('a paused crawl downloads nothing, is not repaired, and resumes whole', async () => {
  const { cloud, hits, paths } = await underWay({ repair: true });
  await pauseCrawl(cloud, 'mine');
  await cloud.clock.run(10 * MINUTE);
  const [fetched, lists] = [hits.length, cloud.calls['ledger.list']!];
  await cloud.clock.run(100 * MINUTE);
  expect([hits.length, cloud.isEmpty, cloud.events]).toEqual([fetched, true, []]);
  expect(cloud.calls['ledger.list']! - lists).toBeLessThanOrEqual(3 * 100);
  await resumeCrawl(cloud, 'mine');
  expect(await cloud.finish()).toMatchObject({ reason: 'finished', stats: { failed: 0 } });
  expect(await paths()).toHaveLength(TREE_SIZE);
});

test.each([false, true])('a retry goes on from a stop, and repeats no page (paused first: %s)', async (isPaused) => {
  const { cloud, crawl, paths } = await underWay();
  if (isPaused) {
    await pauseCrawl(cloud, 'mine');
    await cloud.clock.run(MINUTE);
  }
  await stopCrawl(cloud, 'mine', 'stopped');
  expect(await cloud.finish()).toMatchObject({ reason: 'stopped', status: 'succeeded' });
  expect((await paths()).length).toBeLessThan(TREE_SIZE);
  await crawl({ retry: 'mine' });
  const all = await paths();
  expect([all.length, new Set(all).size]).toEqual([TREE_SIZE, TREE_SIZE]);
});

test('a retry takes up the failures and what lies behind them, in a crawl of its own', async () => {
  const down = new Set(['/a', '/b']);
  const links: Record<string, string[]> = { '/': ['/a', '/b', '/c'], '/a': ['/', '/c', '/d'] };
  const { cloud, crawl, paths } = stack({ site: (path) => (down.has(path) ? { status: 503 } : (links[path] ?? [])) });
  const first = await crawl();
  down.delete('/a');
  cloud.seed({ url: `${HOME}other`, crawl: 'bystander' });
  cloud.seed({ retry: first.crawl }, 1000);
  await cloud.clock.run(HOUR);
  const second = cloud.events.slice(1).find((event) => event.crawl !== 'bystander')!;
  expect(await paths(second.crawl)).toEqual(['/a', '/d']);
  down.clear();
  const third = await crawl({ retry: second.crawl });
  expect(await paths(third.crawl)).toEqual(['/b']);
  expect(await crawl({ retry: third.crawl })).toMatchObject({ status: 'succeeded', stats: { scheduled: 0 } });
});

test('a retry runs start requests again if they failed', async () => {
  let isDown = true;
  const { crawl, paths } = stack({
    spider: {
      *startRequests() {
        if (isDown) throw new Error('No database');
        yield { url: `${HOME}a`, callback: 'parse' };
      },
    },
  });
  const first = await crawl();
  const second = await crawl({ retry: first.crawl });
  expect([first.status, second.status]).toEqual(['failed', 'failed']);
  isDown = false;
  expect(await paths((await crawl({ retry: second.crawl })).crawl)).toEqual(['/a']);
});

test('a local retry still trusts the host that was seeded', async () => {
  const routes: Record<string, string> = { '/': page('Home', '/a') };
  const first = await crawlLocally(`${(await serve(routes)).origin}/`);
  routes['/a'] = page('A');
  const second = await crawlLocally('', { url: undefined, retry: first.id }, first.ports);
  expect(await second.rows('pages')).toMatchObject([{ title: 'A' }]);
});

test('deleting a crawl leaves its results and nothing else', async () => {
  const { cloud, paths } = await underWay();
  await stopCrawl(cloud, 'mine', 'stopped');
  await cloud.finish();
  const stored = await paths();
  expect(workingState(cloud)).toContainEqual(expect.stringMatching(/^work/));
  await deleteCrawl(cloud, 'mine');
  expect([workingState(cloud), await paths()]).toEqual([[], stored]);
  cloud.seed({ retry: 'mine' });
  await cloud.clock.run(MINUTE);
  expect(await cloud.rows('invalid_seeds')).toMatchObject([{ reason: expect.stringMatching(/was deleted/) }]);
});

test("a finished crawl's working state expires, and its rows cost no write to remove", async () => {
  const { cloud, hits } = await underWay({ worker: { retentionMs: DAY }, sweepMs: 10 * MINUTE });
  await stopCrawl(cloud, 'mine', 'stopped');
  await cloud.finish();
  const [before, deletes] = [workingState(cloud).length, cloud.calls['ledger.delete'] ?? 0];
  await cloud.clock.run(DAY);
  cloud.ledger.expire();
  expect(workingState(cloud)).toHaveLength(before);
  await cloud.clock.run(DAY + 10 * MINUTE);
  cloud.ledger.expire();
  expect(workingState(cloud)).toEqual([]);
  expect(cloud.calls['ledger.delete']! - deletes).toBeLessThan(hits.length / 2);
  expect(await readCrawl(cloud.ledger, 'mine')).toMatchObject({ deleted: true });
});

test('nothing expires under a crawl that stays open for many times the retention', async () => {
  const { cloud, hits } = await underWay({ worker: { retentionMs: DAY }, sweepMs: HOUR });
  await pauseCrawl(cloud, 'mine');
  for (let day = 0; day < 20; day++) {
    await cloud.clock.run(DAY);
    cloud.ledger.expire();
  }
  await resumeCrawl(cloud, 'mine');
  await cloud.finish();
  await cloud.clock.run(DAY - 2 * HOUR);
  cloud.ledger.expire();
  expect(cloud.events).toMatchObject([{ stats: { done: TREE_SIZE } }]);
  expect(new Set(hits).size).toBe(TREE_SIZE);
  expect(cloud.ledger.entries().filter(({ value }) => value.job?.kind === 'page' && value.report)).toHaveLength(
    TREE_SIZE,
  );
});

test('a stop strands no child that was claimed but not sent', async () => {
  const { cloud } = stack({ site: (path) => (path === '/' ? ['/a'] : []) });
  const send = cloud.queues.send.bind(cloud.queues);
  let parent: Outgoing | undefined;
  cloud.queues.send = async (queue, messages) => {
    if (queue === 'requests' && parent) {
      // The child is claimed. Its sender dies, and a repeat of its parent meets the stop.
      cloud.queues.send = send;
      await stopCrawl(cloud, 'mine', 'stopped');
      await send('requests', [parent]);
      return cloud.exit();
    }
    if (queue === 'requests') parent = messages[0];
    return send(queue, messages);
  };
  cloud.seed({ spider: 'walk', crawl: 'mine' });
  expect(await cloud.finish()).toMatchObject({ reason: 'stopped', stats: { skipped: 2 } });
});
