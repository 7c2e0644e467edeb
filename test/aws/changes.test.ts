import { CreateDatabaseCommand, CreateTableCommand, GlueClient } from '@aws-sdk/client-glue';
import { expect, test } from 'vitest';
import { mapLimited } from '../../lib/base/concurrency.ts';
import { listKeys } from '../../lib/results/files/reading.ts';
import { glueTables } from '../../lib/results/sql/glue.ts';
import { namedQueries } from '../../lib/results/sql/named-queries.ts';
import { tablesOf } from '../../lib/results/tables/tables.ts';
import type { Spider } from '../../lib/spider/spider.ts';
import { CHANGES_SQL, changingSite, CURRENT_SQL, differences, inOrder, type Rows } from '../results/changes/days.ts';
import { Cloud, DAY, HOUR } from '../simulation/cloud.ts';
import { stack as virtualStack, Visit } from '../simulation/stack.ts';
import { sharedStack } from './support/shared-stack.ts';
import { select, trino } from './support/trino.ts';

/** Copies what a stack in virtual time has stored to the emulated bucket, under tables of its own. */
async function publish(cloud: Cloud, spider: Spider, database: string) {
  const { ports, config } = await sharedStack();
  await mapLimited(await listKeys(cloud.store, 'results/'), 16, (key) =>
    ports.store.put(`${database}/${key}`, cloud.store.files.get(key)!),
  );
  const glue = new GlueClient();
  await glue.send(new CreateDatabaseCommand({ DatabaseInput: { Name: database } }));
  const location = `s3://${config.bucket}/${config.prefix}${database}/`;
  for (const TableInput of glueTables(tablesOf([spider]), { database, location })) {
    // Virtual time is in the future.
    const days = [Date.UTC(2030, 0, 1), cloud.clock.now()].map((time) => new Date(time).toISOString().slice(0, 10));
    if (TableInput.PartitionKeys.length > 0) TableInput.Parameters['projection.crawl_day.range'] = days.join();
    await glue.send(new CreateTableCommand({ DatabaseName: database, TableInput }));
  }
}

test.each([false, 'revalidate', 'skip'] as const)(
  'with remember %s, Trino gives the rows and changes of ten days',
  async (mode) => {
    const site = changingSite(100, mode);
    const cloud = new Cloud({ spiders: [site.spider], repair: false, sweepMs: HOUR });
    const expected = { sheets: [] as object[], goods: [] as object[] };
    let before: Rows = { sheets: [], goods: [] };
    for (let day = 1; day <= 10; day++) {
      cloud.seed({ spider: 'days', settings: site.dawn(day) });
      const { crawl, reason } = await cloud.finish();
      const { rows } = site.dusk(reason !== 'finished');
      for (const table of ['sheets', 'goods'] as const)
        expected[table].push(...differences(before, rows, table).map((row) => ({ crawl_id: crawl, ...row })));
      before = rows;
      await cloud.clock.run(DAY);
    }
    await publish(cloud, site.spider, `days_${mode}`);
    for (const table of ['sheets', 'goods'] as const) {
      expect(inOrder(await select(`days_${mode}`, CURRENT_SQL[table]))).toEqual(inOrder(before[table]));
      expect(inOrder(await select(`days_${mode}`, CHANGES_SQL[table]))).toEqual(inOrder(expected[table]));
    }
  },
);

const DAYS = Number(process.env.HISTORY_DAYS ?? 8);

test(`a day's changes scan no more after ${DAYS} days than after one, and a filter on crawl_id reads one crawl's rows`, async () => {
  let day = 0;
  // 1,000 rows, of which 20 change each day.
  const rows = () =>
    Array.from({ length: 1000 }, (_, n) => Visit({ path: `/${n}`, note: `${n % 50 === 0 ? day : ''} ${n ** 5}` }));
  const { cloud, spider, crawl } = virtualStack({
    spider: {
      items: [Object.assign((row: never) => Visit(row), Visit, { key: ['path'] })],
      callbacks: { parse: rows },
    },
    settings: { compactResults: true },
    sweepMs: 4 * HOUR,
  });
  const named = namedQueries(tablesOf([spider])).find(({ name }) => name === 'visits_changes')!;
  const scans: Record<string, number>[] = [];
  for (; day <= DAYS; day++) {
    const { crawl: id, startedAt } = await crawl();
    await cloud.clock.run(DAY);
    if (day !== 1 && day !== DAYS) continue;
    await publish(cloud, spider, `history_${day}`);
    const run = (sql: string) => trino(`history_${day}`, sql);
    const [changes, saved] = [await run(named.of({ id, startedAt: Date.parse(startedAt) })), await run(named.sql)];
    const [one, current] = [
      await run(`SELECT max(note) FROM visits WHERE crawl_id = '${id}'`),
      await run('SELECT max(note) FROM visits_current'),
    ];
    expect([changes.data.length, saved.data]).toEqual([40, changes.data]);
    scans.push({
      changes: changes.stats.physicalInputBytes,
      saved: saved.stats.physicalInputBytes,
      current: current.stats.physicalInputBytes,
      oneDay: (await run(`SELECT max(note) FROM visits WHERE crawl_day = '${startedAt.slice(0, 10)}'`)).stats
        .physicalInputBytes,
      all: (await run('SELECT max(note) FROM visits')).stats.physicalInputBytes,
      oneCrawl: one.stats.physicalInputBytes,
      oneCrawlRows: one.stats.processedRows,
    });
  }
  console.log(`Bytes scanned after 1 day and after ${DAYS}: ${JSON.stringify(scans)}`);
  for (const name of ['changes', 'current', 'oneCrawlRows'])
    expect(scans[1]![name], name).toBeLessThan(1.2 * scans[0]![name]!);
});
