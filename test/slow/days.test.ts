import { expect, test } from 'vitest';
import { CHANGES_SQL, changingSite, CURRENT_SQL, differences, inOrder, type Rows } from '../results/changes/days.ts';
import { queryFolder } from '../results/tables/support.ts';
import { crawl, tempPorts } from '../support/crawl.ts';

const MODES = [false, 'revalidate', 'skip'] as const;
const TABLES = ['sheets', 'goods'] as const;

test.each(MODES)('with remember %s, SQL gives the current rows and the changes of each of ten days', async (mode) => {
  const [site, ports] = [changingSite(100, mode), tempPorts()];
  const expected = { sheets: [] as object[], goods: [] as object[] };
  let before: Rows = { sheets: [], goods: [] };
  for (let day = 1; day <= 10; day++) {
    const { id, reason } = await crawl(site.spider, { settings: site.dawn(day) }, ports);
    const { rows } = site.dusk(reason !== 'finished');
    for (const table of TABLES)
      expected[table].push(...differences(before, rows, table).map((row) => ({ crawl_id: id, ...row })));
    before = rows;
  }
  for (const table of TABLES) {
    expect(inOrder(await queryFolder(ports, CURRENT_SQL[table]))).toEqual(inOrder(before[table]));
    expect(inOrder(await queryFolder(ports, CHANGES_SQL[table]))).toEqual(inOrder(expected[table]));
  }
});
