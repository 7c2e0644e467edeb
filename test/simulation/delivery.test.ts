import assert from 'node:assert/strict';
import { type ChangeBatch, toFunction } from 'dragline';
import { expect, test } from 'vitest';
import type { WorkerPorts } from '../../lib/ports/ports.ts';
import { listCursors } from '../../lib/results/edition/cursors.ts';
import { loadDelivery } from '../../lib/stages/sweep/delivery.ts';
import { allowDestinations, listBookings } from '../../lib/delivery/bookings.ts';
import { Mirror } from '../delivery/mirror.ts';
import { TABLES } from '../results/edition/shop.ts';
import { shopOnStack } from '../results/edition/virtual.ts';
import { currentRows } from '../support/stored.ts';
import { seededRandom } from './clock.ts';
import { HOUR, MINUTE } from './cloud.ts';
import { WORST } from './scenario.ts';
import { stack } from './stack.ts';

await loadDelivery();

const FIRST = Number(process.env.SIMULATION_FIRST ?? 1);
const SEEDS = Math.ceil(Number(process.env.SIMULATION_SEEDS ?? 200) / 40);

/** Five days of the model's shop on a stack that has faults, with a destination from the start and one from a later day. */
async function simulate(seed: number) {
  const random = seededRandom(seed + 0.25);
  const faults = Object.entries(WORST).map(([fault, worst]) => [fault, fault === 'lose' ? 0 : worst * random()]);
  const { cloud, days, play } = shopOnStack(seed, {
    faults: Object.fromEntries(faults),
    sweepMs: 3 * MINUTE,
    worker: {},
  });
  const describe = (table: string, { sku, price }: any) => `${table} ${sku} ${JSON.stringify(price ?? null)}`;
  const mirrors = [new Mirror(describe), new Mirror(describe)];
  const [early, late] = mirrors.map((mirror, at) =>
    toFunction({ name: `mirror ${at}` }, async (batch) => {
      mirror.take(batch);
      // Some batches outlast a turn.
      await cloud.wait(random() < 0.2 ? 35_000 : 100);
    }),
  );
  const destinations = [early!];
  cloud.deploy([{ ...days.spider, destinations }]);
  cloud.onPublish = () => {
    if (cloud.events.length === 2) destinations.push(late!);
  };
  await play(5);
  const rows = await Promise.all(
    TABLES.map(async (table) => (await currentRows(cloud.store, table)).map((row) => describe(table, row))),
  );
  const cursors = await listCursors(cloud.ledger, 'days');
  for (const [at] of cursors.entries())
    assert.deepEqual(mirrors[at]!.rows, rows.flat().sort(), 'A destination holds the current rows.');
  return cursors.length;
}

test(
  `destinations hold the current rows for ${SEEDS} seeds of faults`,
  { timeout: 60_000 + SEEDS * 5000 },
  async () => {
    const counts: number[] = [];
    for (let seed = FIRST; seed < FIRST + SEEDS; seed++)
      counts.push(
        await simulate(seed).catch((error) => expect.fail(`SIMULATION_FIRST=${seed} SIMULATION_SEEDS=1: ${error}`)),
      );
    expect(counts).not.toContain(0);
  },
);

test('a stack makes good an outage by itself, even of a half-sent change that was undone, and alerts once each way', async () => {
  let pages = ['/a'];
  let isDown = false;
  const alerts: string[] = [];
  const [steady, flaky] = [0, 1].map(() => new Mirror((_, { path }) => path)) as [Mirror, Mirror];
  function search(batch: ChangeBatch) {
    flaky.take(batch);
    if (isDown) throw new Error('The index is full');
  }
  const { cloud, crawl } = stack({
    site: (path) => (path === '/' ? pages : []),
    spider: { destinations: [search, (batch) => steady.take(batch)] },
    sabotage: (ports): WorkerPorts => ({
      ...ports,
      outlets: { ...ports.outlets!, alert: async (_, text) => void alerts.push(text) },
    }),
  });
  const editionFiles = () => [...cloud.store.files.keys()].filter((key) => /editions\/walk\/.*\.json\.gz/.test(key));
  expect(await crawl()).toMatchObject({ status: 'succeeded' });
  isDown = true;
  for (pages of [['/a', '/b'], ['/a'], ['/c'], ['/c', '/d']]) {
    const { status, changes, problems } = await crawl();
    expect([status, Boolean(changes)]).toEqual(['failed', true]);
    expect(problems).toEqual([expect.stringMatching(/^Delivery to function search failed: Error: The index is full/)]);
    expect(steady.rows).toEqual(['/', ...pages]);
  }
  expect(flaky.rows).toEqual(['/', '/a', '/b']);
  expect([editionFiles().length, (await listBookings(cloud.ledger)).length]).toEqual([4, 1]);
  isDown = false;
  await cloud.clock.run(HOUR);
  expect(flaky.rows).toEqual(['/', '/c', '/d']);
  expect([editionFiles().length, (await listBookings(cloud.ledger)).length]).toEqual([2, 0]);
  expect(alerts).toEqual([
    expect.stringContaining('The stack will try again'),
    expect.stringContaining('has recovered'),
  ]);
});

test('a delivery outlasts an invocation, and sends no batch twice', async () => {
  const ids: string[] = [];
  const mirror = new Mirror((_, { path }) => path);
  const pages = Array.from({ length: 320 }, (_, n) => `/${n}`);
  async function slow(batch: ChangeBatch) {
    ids.push(batch.id);
    mirror.take(batch);
    await cloud.wait(100_000);
  }
  const { cloud, crawl } = stack({ site: (path) => (path === '/' ? pages : []), spider: { destinations: [slow] } });
  expect(await crawl()).toMatchObject({ status: 'succeeded' });
  expect(mirror.rows).toEqual(['/', ...pages].sort());
  expect(ids).toHaveLength(4);
});

test('a seed alone cannot name a destination', async () => {
  const { cloud, crawl } = stack();
  const seed = { spider: 'walk', settings: { deliverTo: ['secret:DATABASE'] } };
  expect((await crawl(seed)).problems).toEqual([expect.stringContaining('was refused')]);
  expect(await listCursors(cloud.ledger, 'walk')).toEqual([]);
  await allowDestinations(cloud.ledger, seed.settings.deliverTo);
  expect((await crawl(seed)).problems).toEqual([expect.stringContaining('There is no secret DATABASE')]);
});
