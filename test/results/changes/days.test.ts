import { expect, test } from 'vitest';
import { Cloud, DAY, HOUR } from '../../simulation/cloud.ts';
import { currentRows } from '../../support/stored.ts';
import { changingSite, differences, inOrder, type Rows } from './days.ts';

const MODES = [false, 'revalidate', 'skip'] as const;
const TABLES = ['sheets', 'goods'] as const;
const SEEDS = Number(process.env.DAYS_SEEDS ?? 3);

function countsOf(changes: ReturnType<typeof differences>) {
  const count = (kind: string, isUpdate: boolean) =>
    changes.filter((c) => c.row_change === kind && c.is_update === isUpdate).length;
  return { added: count('added', false), changed: count('added', true), removed: count('removed', false) };
}

test.each(MODES)('with remember %s, a stack keeps up with a site that changes, fails and is capped', async (mode) => {
  const seen = { added: 0, changed: 0, removed: 0 };
  for (let seed = 1; seed <= SEEDS; seed++) {
    const site = changingSite(seed, mode);
    // Every third has so little memory that its rows are sorted through the store.
    const worker = { sortBytes: seed % 3 === 0 ? 4000 : undefined };
    const cloud = new Cloud({ seed, spiders: [site.spider], repair: false, sweepMs: HOUR, worker });
    let before: Rows = { sheets: [], goods: [] };
    for (let day = 1; day <= 10; day++) {
      cloud.seed({ spider: 'days', settings: site.dawn(day) });
      const { reason, changes } = await cloud.finish();
      const { rows, isWhole } = site.dusk(reason !== 'finished');
      const where = `seed ${seed}, day ${day}`;
      expect(changes!.complete, where).toBe(isWhole);
      for (const table of TABLES) {
        const current = (await currentRows(cloud.store, table)).map(({ path, title, sku, price }) => ({
          path,
          title,
          sku,
          price,
        }));
        expect(inOrder(current), where).toEqual(inOrder(rows[table]));
        // `skip` never looks at a page again, by design.
        if (isWhole && mode !== 'skip') expect(inOrder(current), where).toEqual(inOrder(site.truth()[table]));
        expect(changes!.tables[table], where).toEqual(countsOf(differences(before, rows, table)));
      }
      for (const kind of ['added', 'changed', 'removed'] as const) seen[kind] += day > 1 ? changes![kind] : 0;
      before = rows;
      await cloud.clock.run(DAY / 12);
    }
    expect(cloud.bugs).toEqual([]);
  }
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(SEEDS / 2);
});
