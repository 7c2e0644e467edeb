import assert from 'node:assert/strict';
import { defineItem, defineSpider, defineState, RetryRequest, z } from 'dragline';
import { expect, test } from 'vitest';
import { sha1 } from '../../lib/base/hash.ts';
import type { WorkerPorts } from '../../lib/ports/ports.ts';
import { seededRandom } from './clock.ts';
import { Cloud } from './cloud.ts';
import { WORST } from './scenario.ts';
import { virtualWeb } from './web.ts';

const SEEDS = Math.ceil(Number(process.env.SIMULATION_SEEDS ?? 1000) / 12);
const PAGES = 8;

const Table = defineState('table', z.array(z.string()));
const Winner = defineState('winner', z.string());
const Seen = defineState('seen', z.set(z.int()));
const Row = defineItem('rows', { page: z.int(), entry: z.string(), winner: z.string(), first: z.boolean() });
const TABLE = Array.from({ length: 200 }, (_, n) => sha1(n));

/** One page writes a table that the rest read. They race for one value and for three members, and one asks for a retry. */
async function simulate(seed: number, sabotage?: (ports: WorkerPorts) => WorkerPorts) {
  const random = seededRandom(-seed);
  const faults = Object.entries(WORST).map(([fault, worst]) => [fault, fault === 'lose' ? 0 : worst * random()]);
  let [hits, members] = [0, new Set<number>() as ReadonlySet<number>];
  const spider = defineSpider({
    name: 'sharing',
    startUrls: ['http://a.test/'],
    items: [Row],
    downloader: virtualWeb(
      () => cloud,
      ({ pathname }) => (pathname === '/0' && hits++ === 0 ? 'not yet' : ''),
    ),
    callbacks: {
      *parse(response) {
        void this.state.set(Table, TABLE);
        for (let page = 0; page < PAGES; page++) yield response.follow(`/${page}`, 'page');
      },
      async *page({ url, text }) {
        const page = Number(url.at(-1));
        // Whatever the spider makes of a failure of the ledger, the page must come again.
        const first = await this.state.add(Seen, page % 3).catch(() => false);
        if (text === 'not yet') throw new RetryRequest();
        const winner = await this.state.setIfAbsent(Winner, url);
        yield Row({ page, entry: (await this.state.get(Table))![page]!, winner, first });
      },
    },
    async closed() {
      members = await this.state.get(Seen);
    },
  });
  const cloud: Cloud = new Cloud({
    seed,
    sabotage,
    repair: false,
    spiders: [spider],
    faults: Object.fromEntries(faults),
    mappings: { responses: { batchSize: 1 + (seed % 3), concurrency: 4 } },
  });
  cloud.seed({ spider: 'sharing', crawl: 'one' });
  const { problems } = await cloud.finish();
  if (cloud.bugs.length > 0) throw cloud.bugs[0];
  const rows = (await cloud.rows('rows')).sort((a, b) => a.page - b.page);
  assert.deepEqual(
    rows.map(({ entry }) => entry),
    TABLE.slice(0, PAGES),
    'Every later page reads the table.',
  );
  assert.equal(new Set(rows.map(({ winner }) => winner)).size, 1, 'Every page is given the same value.');
  const firsts = rows.filter((row) => row.first).map(({ page }) => page % 3);
  assert.deepEqual(
    firsts.sort((a, b) => a - b),
    [0, 1, 2],
    'One page is first for each member.',
  );
  assert.deepEqual(members, new Set([0, 1, 2]));
  assert.deepEqual(problems, []);
}

async function firstBreach(sabotage?: Parameters<typeof simulate>[1], seeds = SEEDS, kind = /./) {
  for (let seed = 1; seed <= seeds; seed++) {
    const breach = await simulate(seed, sabotage).catch((error) => `Seed ${seed}: ${error}`);
    if (breach && kind.test(breach)) return breach;
  }
  return undefined;
}

test(`shared state holds for ${SEEDS} seeds of faults`, { timeout: 60_000 + SEEDS * 1000 }, async () => {
  expect(await firstBreach()).toBeUndefined();
});

const isState = (keys: readonly { partition: string }[]) => keys[0]?.partition.endsWith('#state');

test.each<[string, (ledger: WorkerPorts['ledger']) => object]>([
  [
    'reads may be stale',
    (ledger) => ({ get: (keys: any, options: any) => ledger.get(keys, isState(keys) ? {} : options) }),
  ],
  [
    'writes have no condition',
    (ledger) => ({
      put: (all: any[]) => ledger.put(isState(all) ? all.map((one) => ({ ...one, if: undefined })) : all),
    }),
  ],
])('it does not if %s', async (_, changes) => {
  const sabotage = (ports: WorkerPorts) => ({ ...ports, ledger: { ...ports.ledger, ...changes(ports.ledger) } });
  // A stale read can also miss a part of a value, which throws. It is a wrong row that has to be caught.
  expect(await firstBreach(sabotage, 100, /Every|One page/)).toBeDefined();
});
