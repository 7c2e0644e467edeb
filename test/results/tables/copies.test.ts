import { expect, test } from 'vitest';
import { DocumentRow } from '../../../lib/model/document.ts';
import { systemClock } from '../../../lib/ports/clock.ts';
import { compactTable, removeCopied } from '../../../lib/results/compaction/compact.ts';
import { listFiles } from '../../../lib/results/files/names.ts';
import { withoutCopies } from '../../../lib/results/tables/copies.ts';
import { tablesOf } from '../../../lib/results/tables/tables.ts';
import { type CrawlResults, visibleRows } from '../../../lib/results/tables/visible-rows.ts';
import { resultsFolder } from './support.ts';

const HOME = 'http://site.test/';
const table = tablesOf([]).find(({ name }) => name === DocumentRow.table)!;
const NULLS = { title: null, author: null, published: null, language: null, description: null, canonical: null };

async function stored(...pages: [path: string, hash: string | null][]) {
  const results = await resultsFolder().start('one', []);
  // A page's text may look like the rest of a line.
  const text = ',"url":"http://other.test/","content_hash":"0"';
  for (const [path, hash] of pages) {
    const document = { ...NULLS, url: HOME + path, status: 200, text, markdown: text, content_hash: hash, anchors: [] };
    await results.add(DocumentRow, [document]);
  }
  return results;
}

async function exported(results: CrawlResults) {
  const all = [];
  for await (const rows of visibleRows(withoutCopies(results), table)) all.push(...rows);
  return all.map((row: any) => `${row.url.slice(HOME.length)} ${row.content_hash}`).sort();
}

test('only copies are left out, of lines and of Parquet, and no file is read more often for it', async () => {
  const results = await stored(
    ['a/index.html', 'a'],
    ['a/index.html', 'another'],
    ['a/', 'a'],
    ['é.php?\\', 'b'],
    ['é?\\', 'b'],
    ['empty.html', null],
    ['empty', null],
  );
  const wanted = ['a/ a', 'a/index.html another', 'empty null', 'empty.html null', 'é?\\ b'];
  let reads = 0;
  const store = { ...results.store, get: (...args: [string]) => (reads++, results.store.get(...args)) };
  for await (const _ of visibleRows({ ...results, store }, table));
  const plain = reads;
  expect([await exported({ ...results, store }), reads]).toEqual([wanted, 2 * plain]);
  await compactTable({ store, clock: systemClock }, results.crawl, table, () => false);
  await removeCopied(store, results.crawl, table.name, () => false);
  expect(await listFiles(store, table.name)).toMatchObject([{ key: expect.stringMatching(/parquet$/) }]);
  expect(await exported(results)).toEqual(wanted);
});

test('a copy stands in for a document whose file is left out as damaged', async () => {
  // So large that its first lines are read before its checksum is.
  const results = await stored(['a/index.html', 'a']);
  const [sound] = await listFiles(results.store, table.name);
  const text = 'x'.repeat(3e6);
  const document = { ...NULLS, url: `${HOME}a/`, status: 200, text, markdown: text, content_hash: 'a', anchors: [] };
  await results.add(DocumentRow, [document, document]);
  const { key } = (await listFiles(results.store, table.name)).find((file) => file.key !== sound!.key)!;
  const bytes = (await results.store.get(key))!;
  await results.store.put(
    key,
    bytes.map((byte, at) => (at === bytes.length - 6 ? byte ^ 4 : byte)),
  );
  expect(await exported({ ...results, onDamage: () => {} })).toEqual(['a/index.html a']);
});
