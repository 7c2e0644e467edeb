import { describe, expect, test, vi } from 'vitest';
import { currentRows as exportedRows } from '../../lib/results/edition/current.ts';
import { itemTables } from '../../lib/results/tables/catalog.ts';
import { readCrawl } from '../../lib/state/crawls.ts';
import first from '../fixtures/format-1/days/spiders/shop.ts';
import second from '../fixtures/format-2/days/spiders/shop.ts';
import { MINUTE } from '../simulation/cloud.ts';
import { currentRows } from '../support/stored.ts';
import { readFixture, savedStack } from './saved.ts';

const prices = (rows: any[]) => rows.map(({ sku, price }) => `${sku} ${price}`).sort();

describe.each([
  [1, first],
  [2, second],
])('a stack of format %i', (format, shop) => {
  const path = `format-${format}/days`;
  const { products_current: current } = readFixture(`${path}/shown.json`);

  /** Its open crawl is of day 5, which raises one price. */
  async function expectToGoOn({ cloud, release }: Awaited<ReturnType<typeof savedStack>>) {
    expect(prices(await currentRows(cloud.store, 'products'))).toEqual(prices(current));
    expect(await currentRows(cloud.store, 'reviews')).toHaveLength(30);
    expect((await readCrawl(cloud.ledger, 'day-3'))!.finish).toMatchObject({
      reason: 'finished',
      problems: [expect.any(String)],
    });
    vi.stubEnv('DAY', '5');
    await release();
    const { changes } = await cloud.finish();
    expect(changes!.tables.products).toEqual({ added: 0, changed: 1, removed: 0 });
    expect(await cloud.rows('requests', 'open')).toHaveLength(13);
    cloud.seed({ spider: 'shop' });
    expect(await cloud.finish()).toMatchObject({ changes: { added: 0, changed: 0, removed: 0 } });
    expect(cloud.bugs).toEqual([]);
  }

  test('waits out the workers that were replaced, is migrated in many short turns, and finishes its open crawl', async () => {
    const saved = await savedStack(`${path}/stack.json`, shop, {
      sabotage: (ports) => ({ ...ports, remainingMs: () => (isShort ? 0 : ports.remainingMs()) }),
      worker: { sortBytes: 2000 },
    });
    let isShort = true;
    const { cloud } = saved;
    const files = cloud.store.files.size;
    expect([await saved.migrate(), await saved.migrate(), cloud.store.files.size]).toEqual([false, false, files]);
    // An export must not take the site for empty meanwhile.
    if (format === 2)
      await expect(exportedRows(cloud, 'shop', itemTables(shop)[0]!).next()).rejects.toThrow('still being migrated');
    await cloud.clock.run(cloud.workerOptions.graceMs);
    let turns = 1;
    while (!(await saved.migrate())) expect(++turns).toBeLessThan(500);
    expect(turns).toBeGreaterThan(5);
    isShort = false;
    await expectToGoOn(saved);
  });

  test.each([1, 2, 3, 4, 5])('is migrated whole by workers that overlap and die (seed %i)', async (seed) => {
    const faults = { crash: 0.02, partial: 0.01, falseFailure: 0.01, clientRetry: 0.02 };
    const saved = await savedStack(`${path}/stack.json`, shop, { seed });
    const { cloud } = saved;
    cloud.faults = faults;
    for (let turns = 0; !(await saved.migrate(2)); turns++) {
      expect(turns).toBeLessThan(500);
      await cloud.clock.run(MINUTE);
    }
    cloud.faults = {};
    expect(Object.keys(cloud.faultsMet)).not.toEqual([]);
    await expectToGoOn(saved);
  });
});
