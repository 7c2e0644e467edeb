import { defineItem, defineSpider, z } from 'dragline';
import { expect, test } from 'vitest';
import { systemClock } from '../../../lib/ports/clock.ts';
import { compactTable, removeCopied } from '../../../lib/results/compaction/compact.ts';
import { listKeys } from '../../../lib/results/files/reading.ts';
import { type CrawlResults, visibleRows } from '../../../lib/results/tables/visible-rows.ts';
import { compactDue, REMOVAL_GRACE_MS } from '../../../lib/stages/sweep/compaction.ts';
import { localWorker } from '../../../lib/runtime/in-process/worker.ts';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';
import {
  EXPECTED_LATER,
  EXPECTED_THINGS,
  LATER_THING,
  LaterThing,
  SELECT_LATER,
  SELECT_THINGS,
  Thing,
  THINGS,
} from '../tables/every-type.ts';
import { queryFolder, resultsFolder } from '../tables/support.ts';

async function exported(results: CrawlResults) {
  const all = [];
  for await (const rows of visibleRows(results, results.tables[0]!)) all.push(...rows);
  return all;
}

test('every type is queried and exported alike before, during and after compaction, and once fields are added', async () => {
  const { start, query, store } = resultsFolder();
  const results = await start('one', [Thing]);
  for (const [at, thing] of THINGS.entries()) await results.add(Thing, [thing], { request: `r${at}`, writeId: 'a' });
  await results.add(Thing, [{ id: 9, text: 'a repeat' }], { request: 'r0', writeId: 'b' });
  const [before, raw] = [await exported(results), await query('SELECT * FROM things_raw ORDER BY id')];
  const expectSame = async () => {
    expect(await query(SELECT_THINGS)).toEqual(EXPECTED_THINGS);
    expect(await query('SELECT * FROM things_raw ORDER BY id')).toEqual(raw);
    expect(await exported(results)).toEqual(before);
  };
  const compact = (isOutOfTime: boolean) =>
    compactTable({ store, clock: systemClock }, results.crawl, results.tables[0]!, () => isOutOfTime);
  expect(await compact(true)).toBe(false);
  await expectSame();
  // Two workers at once make copies that overlap.
  expect(await Promise.all([compact(true), compact(false)])).toEqual([false, true]);
  await expectSame();
  await removeCopied(store, results.crawl, 'things', () => false);
  expect(await listKeys(store, 'results/things/')).toEqual([]);
  await expectSame();
  await (await start('two', [LaterThing])).add(LaterThing, [LATER_THING]);
  expect(await query(SELECT_LATER)).toEqual(EXPECTED_LATER);
});

test('a null, a leading U+FEFF and a field that has no column come back from Parquet', async () => {
  const shape = {
    text: z.string().nullish(),
    inner: z.object({ a: z.int().nullish() }).nullish(),
    list: z.array(z.int().nullable()),
  };
  const [Wide, Narrow] = [defineItem('t', { ...shape, more: z.boolean().optional() }), defineItem('t', shape)];
  const rows = [
    { text: '\ufeffa', inner: {}, list: [null, 1] },
    { text: null, inner: { a: null }, list: [], more: true },
    { list: [null] },
  ];
  const { start, store } = resultsFolder();
  const results = await start('one', [Wide]);
  await results.add(Wide, rows);
  await compactTable(
    { store, clock: systemClock },
    results.crawl,
    (await start('two', [Narrow])).tables[0]!,
    () => false,
  );
  await removeCopied(store, results.crawl, 't', () => false);
  expect(await exported(results)).toStrictEqual(rows);
});

test('with COMPACT_RESULTS a local crawl is compacted too, and its JSON files stay while their copy is damaged', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const Page = defineItem('homes', { url: z.string() });
  const spider = defineSpider({
    name: 'home',
    startUrls: [origin],
    items: [Page],
    callbacks: { parse: ({ url }) => [Page({ url })] },
  });
  const { ports } = await crawl(spider, { settings: { compactResults: true } });
  const [copy] = await listKeys(ports.store, 'results/homes.parquet/');
  await ports.store.put(copy!, Buffer.from('PAR1'));
  const logs: string[] = [];
  const clock = { ...systemClock, now: () => Date.now() + REMOVAL_GRACE_MS };
  await compactDue(localWorker({ ...ports, clock }, { spiders: [] }, (_, message) => logs.push(message)));
  expect([logs, await listKeys(ports.store, 'results/requests/')]).toEqual([[expect.stringContaining(copy!)], []]);
  await ports.store.delete([copy!]);
  expect(await queryFolder(ports, 'SELECT count(*) AS n FROM homes JOIN requests USING (request_id)')).toEqual([
    { n: 1 },
  ]);
});
