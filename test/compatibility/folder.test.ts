import { readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { FORMAT } from '../../lib/model/formats.ts';
import { lockCrawl } from '../../lib/runtime/local/lock.ts';
import { openLocalPorts } from '../../lib/runtime/local/ports.ts';
import { enterFolder, run as runHere } from '../cli/run.ts';
import { dragline } from '../support/cli.ts';
import { readFixture, savedProject } from './saved.ts';
import { locked } from '../support/read-only-fs.ts';

vi.mock('node:fs', async (fs) => (await import('../support/read-only-fs.ts')).withLockedFolder(await fs()));

const NO_CHANGE = { added: 0, changed: 0, removed: 0 };
const sorted = (rows: object[]) => rows.map((row) => JSON.stringify({ ...row, spider: undefined })).sort();
const queryHere = async (sql: string) => {
  const { code, stdout, stderr } = await runHere('query', sql, '--format', 'json');
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
};

describe.each([1, 2])('a folder of format %i', (format) => {
  const path = `format-${format}/days`;
  /** What the second release shows of it, by view. */
  const shown: Record<string, object[]> = readFixture(`${path}/shown.json`);

  function enter() {
    const saved = savedProject(path, { DAY: '4' });
    enterFolder();
    process.chdir(saved.folder);
    return saved;
  }

  async function expectWhole() {
    for (const [view, rows] of Object.entries(shown))
      expect(sorted(await queryHere(`SELECT * FROM ${view}`)), view).toEqual(sorted(rows));
  }

  test('opens whole, in two processes at once, and its next crawls tell only what has changed', async () => {
    const { folder, run, json } = enter();
    const statuses = await Promise.all([json('status', 'day-3', '--json'), json('status', 'day-4', '--json')]);
    expect(statuses).toMatchObject([{ status: 'failed' }, { status: 'succeeded', reason: 'finished' }]);
    await expectWhole();
    expect((await runHere('changes', 'day-2')).stderr).toContain('4 added, 1 changed, 4 removed');

    await run('crawl', 'shop', '--crawl', 'same');
    // What format 1 remembered says nothing of the code that read it, so its pages are stored once more.
    const items = format === 1 ? 36 : 0;
    expect(await json('status', 'same', '--json')).toMatchObject({ changes: NO_CHANGE, stats: { items } });
    await run('crawl', '--crawl', 'killed');
    expect(await queryHere("SELECT count(*) AS n FROM products WHERE crawl_id = 'killed'")).toEqual([{ n: 12 }]);
    const cached = ['-s', 'HTTPCACHE_ENABLED=true', '-s', 'HTTPCACHE_IGNORE_MISSING=true', '-s', 'REMEMBER=false'];
    await run('crawl', 'shop', '--crawl', 'cached', '-a', 'aisle=b', ...cached);
    expect((await json('status', 'cached', '--json')).stats).toMatchObject({ 'httpcache/hit': 4, items: 9 });
    if (format > 1) await run('crawl', 'http://docs.test/', '--content');
    for (const view of Object.keys(shown).filter((name) => name.endsWith('_changes')))
      expect(await queryHere(`SELECT * FROM ${view}`), view).toHaveLength(shown[view]!.length);

    // On day 1 the shop has product 11 for 12, and three prices are lower. The other aisle's rows stay.
    expect((await dragline(folder, ['crawl', 'shop', '--crawl', 'back'], { env: { DAY: '1' } })).code).toBe(0);
    const { changes } = await json('status', 'back', '--json');
    expect(changes.tables.products).toEqual({ added: 1, changed: 3, removed: 1 });
    expect(await queryHere('SELECT count(*) AS n, max(price) AS price FROM products_current')).toEqual([
      { n: 15, price: 10 },
    ]);
  });

  test('is read whole if it is read-only, and nothing is written in it', async () => {
    const { folder } = enter();
    const files = () =>
      readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => [
        name,
        statSync(join(folder, name)).mtimeMs,
      ]);
    const before = files();
    locked.folder = process.cwd();
    for (const view of ['products_current', 'products_changes'])
      expect(sorted(await queryHere(`SELECT * FROM ${view}`)), view).toEqual(sorted(shown[view]!));
    expect(JSON.parse((await runHere('changes', 'day-4', '--table', 'products')).stdout)).toMatchObject({
      sku: 4,
      price: 20,
    });
    expect(files()).toEqual(before);
  });

  test('is left alone while an earlier version runs a crawl in it', async () => {
    const { folder } = savedProject(path);
    const { disk } = openLocalPorts(join(folder, '.dragline'));
    lockCrawl(disk, 'killed');
    expect(await dragline(folder, ['crawl', 'shop'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('An earlier version of Dragline is running crawl killed'),
    });
    await disk.close();
  });

  if (format === 1) return;

  test('keeps its current rows and changes though its state file is lost', async () => {
    const { folder, run, json } = enter();
    rmSync(join(folder, '.dragline/state.mdb'));
    await expectWhole();
    await run('crawl', 'shop', '--crawl', 'same');
    expect((await json('status', 'same', '--json')).changes).toMatchObject(NO_CHANGE);
  });

  test('opens with a damaged file of current rows, which the next crawl makes good', async () => {
    const { folder, run } = enter();
    const current = join(folder, '.dragline/results/products.current');
    for (const name of readdirSync(current)) writeFileSync(join(current, name), 'rubbish');
    expect((await dragline(folder, ['crawls'])).stderr).toContain('is damaged');
    await run('crawl', 'shop');
    expect(await queryHere('SELECT count(*) AS n FROM products_current')).toEqual([{ n: 12 }]);
  });
});

test('a folder that a later version has used is refused', async () => {
  const { ledger, disk } = openLocalPorts(join(enterFolder(), '.dragline'));
  await ledger.put([{ partition: 'formats', sort: 'stored', tag: 'later', value: { format: FORMAT + 1 } }]);
  await disk.close();
  for (const args of [['crawls'], ['query', 'SELECT 1']])
    expect(await runHere(...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`has format ${FORMAT + 1}`),
    });
});
