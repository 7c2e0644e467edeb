import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { defineItem, z } from 'dragline';
import { expect, test } from 'vitest';
import { systemClock } from '../../../lib/ports/clock.ts';
import { compactTable } from '../../../lib/results/compaction/compact.ts';
import { listFiles, resultsPrefix } from '../../../lib/results/files/names.ts';
import { listKeys } from '../../../lib/results/files/reading.ts';
import { type CrawlResults, visibleRows } from '../../../lib/results/tables/visible-rows.ts';
import { dragline } from '../../support/cli.ts';
import { crawl, tempPorts } from '../../support/crawl.ts';
import { tempFolder } from '../../support/folder.ts';
import { page, serve } from '../../support/site.ts';
import { currentRows } from '../../support/stored.ts';
import { resultsFolder } from '../tables/support.ts';

const Book = defineItem('books', { title: z.string() });
const COUNT = 'SELECT count(*) AS n FROM books';

async function exported(results: CrawlResults) {
  let count = 0;
  for await (const rows of visibleRows(results, results.tables[0]!)) count += rows.length;
  return count;
}

const flip = (at: number) => (bytes: Buffer) =>
  bytes.map((byte, index) => (index === (bytes.length + at) % bytes.length ? byte ^ 4 : byte));
const DAMAGE: [string, (bytes: Buffer) => Uint8Array][] = [
  ['a flipped byte', flip(150)],
  ['a flipped checksum', flip(-6)],
  ['a flipped size', flip(-1)],
  ['its end cut off', (bytes) => bytes.subarray(0, -20)],
  ['nothing in it', () => Buffer.of()],
];

test.each(DAMAGE)('a file with %s is named, as JSON or as Parquet, and the others can be read', async (_, damage) => {
  const { folder, start, query, store } = resultsFolder();
  const results = await start('one', [Book]);
  const add = (file: number) =>
    results.add(
      Book,
      Array.from({ length: 50 }, (_, n) => ({ title: `${file} ${n ** 3}` })),
    );
  await add(0);
  await compactTable({ store, clock: systemClock }, results.crawl, results.tables[0]!, () => false);
  await store.delete(await listKeys(store, 'results/books/'));
  await Promise.all([add(1), add(2)]);
  const keys = (await listFiles(store, 'books')).slice(0, 2).map(({ key }) => key);
  for (const key of keys) writeFileSync(join(folder, key), damage(readFileSync(join(folder, key))));
  for (const read of [() => query(COUNT), () => exported(results)]) {
    const { message } = await read().catch((error) => error);
    for (const key of keys) expect(message).toContain(key);
  }
  expect(await query('SELECT count(*) AS n FROM requests')).toEqual([{ n: 0 }]);
  expect(await exported({ ...results, onDamage: () => {} })).toBe(50);
  await store.delete(keys);
  expect(await query(COUNT)).toEqual([{ n: 50 }]);
});

test('a large file is read in pages, and its damage is found before any row is given', async () => {
  const { folder, start, store } = resultsFolder();
  const results = await start('one', [Book]);
  await results.add(
    Book,
    Array.from({ length: 9 }, (_, n) => ({ title: `é${n}`.repeat(400_000) })),
  );
  const sizes = [];
  for await (const rows of visibleRows(results, results.tables[0]!))
    sizes.push(rows.map(({ title }) => (title as string).length));
  expect([sizes.flat(), sizes.every(({ length }) => length < 4)]).toEqual([Array(9).fill(800_000), true]);
  const path = join(folder, (await listFiles(store, 'books'))[0]!.key);
  writeFileSync(path, flip(-6)(readFileSync(path)));
  await expect(visibleRows(results, results.tables[0]!).next()).rejects.toThrow('1 damaged file');
});

test('compaction names a large file whose damage garbles a line', async () => {
  const { start, store } = resultsFolder();
  const { crawl, tables } = await start('one', [Book]);
  const key = `${resultsPrefix('books', crawl)}a.jsonl.gz`;
  const bytes = gzipSync(`{"title":"${'x'.repeat(1000)}"}\n`.repeat(9000), { level: 0 });
  bytes[bytes.indexOf('{')] = 0;
  await store.put(key, bytes);
  await expect(compactTable({ store, clock: systemClock }, crawl, tables[0]!, () => false)).rejects.toThrow(key);
});

test('files that are not ours are ignored, wherever they are', async () => {
  const { folder, start, query, store } = resultsFolder();
  const results = await start('one', [Book]);
  await results.add(Book, [{ title: 'a' }]);
  for (const key of await listKeys(store, '')) {
    const path = join(folder, key);
    for (const copy of [
      `${path}~`,
      path.replace(/\.json/, ' (copy).json'),
      join(dirname(path), `._${key.split('/').at(-1)}`),
    ])
      writeFileSync(copy, readFileSync(path));
    for (let above = dirname(path); above !== folder; above = dirname(above)) {
      writeFileSync(join(above, '.DS_Store'), '\0\0\0\x01Bud1');
      writeFileSync(join(above, 'notes.json'), 'null');
    }
  }
  expect([await query(COUNT), await exported(await start('one', [Book]))]).toEqual([[{ n: 1 }], 1]);
});

test('a crawl that meets damaged current rows fails, and a lost state file does not free its id', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const ports = tempPorts();
  await crawl(`${origin}/`, { crawl: 'one' }, ports);
  const [key] = await listKeys(ports.store, 'results/pages.current/');
  await ports.store.put(key!, flip(-6)(Buffer.from((await ports.store.get(key!))!)));
  expect((await crawl(`${origin}/`, {}, ports)).problems).toEqual([expect.stringContaining(key!)]);
  await ports.store.delete([key!]);
  expect((await crawl(`${origin}/`, {}, ports)).problems).toEqual([]);
  expect(await currentRows(ports.store, 'pages')).toHaveLength(1);
  await expect(crawl(`${origin}/`, { crawl: 'one' }, { ...tempPorts(), store: ports.store })).rejects.toThrow(
    'results of an earlier crawl one',
  );
});

test('the commands name damage, and read results with no state file and no definition of the crawl', async () => {
  const { origin } = await serve({ '/': page('Home', '/a'), '/a': page('A') });
  const folder = tempFolder();
  const [run, state] = [(...args: string[]) => dragline(folder, args), join(folder, '.dragline')];
  await run('crawl', `${origin}/`, '--crawl', 'one');
  const { store } = resultsFolder(state);
  const [definition] = await listKeys(store, 'definitions/crawls/');
  writeFileSync(join(state, definition!), readFileSync(join(state, definition!), 'utf8').replace('title', 'titlf'));
  rmSync(join(state, 'state.mdb'));
  const { stdout, stderr } = await run('export');
  expect([stdout.match(/"title"/g)?.length, stderr]).toEqual([2, expect.stringContaining(definition!)]);
  expect((await run('query', 'SELECT title FROM pages_current ORDER BY 1', '--format', 'csv')).stdout).toBe(
    'title\r\nA\r\nHome\r\n',
  );
  expect(existsSync(join(state, 'state.mdb'))).toBe(false);

  const bad = (await listFiles(store, 'pages'))[0]!.key.replace(/=\w+\./, '=zz.');
  mkdirSync(dirname(join(state, bad)), { recursive: true });
  writeFileSync(join(state, bad), 'not gzip');
  const refused = await run('export', 'one', '-o', 'out.csv');
  expect([refused.code, existsSync(join(folder, 'out.csv'))]).toEqual([2, false]);
  expect(refused.stderr).toMatch(/=zz\.jsonl\.gz[^]*--skip-damaged/);
  expect(refused.stderr).not.toContain('    at ');
  const skipped = await run('query', 'SELECT count(*) FROM pages', '--skip-damaged', '--format', 'csv');
  expect(skipped).toMatchObject({ code: 0, stdout: '_col0\r\n2\r\n', stderr: expect.stringContaining(bad) });
});
