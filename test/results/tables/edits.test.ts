import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineItem, defineSpider, z } from 'dragline';
import { expect, test } from 'vitest';
import { readCrawlTables, readDeclaredTables } from '../../../lib/results/tables/catalog.ts';
import { crawlLocally } from '../../../lib/runtime/local/crawl.ts';
import { openFolder } from '../../../lib/runtime/local/ports.ts';
import { stopCrawl } from '../../../lib/state/crawls.ts';
import { HOUR } from '../../simulation/cloud.ts';
import { stack } from '../../simulation/stack.ts';
import { dragline } from '../../support/cli.ts';
import { crawl, tempPorts } from '../../support/crawl.ts';
import { tempFolder } from '../../support/folder.ts';
import { page, serve } from '../../support/site.ts';
import { queryFolder, resultsFolder } from './support.ts';

test("a finished crawl is exported as it was stored, whatever becomes of its spider's items", async () => {
  const { origin } = await serve({ '/': page('Home') });
  const folder = tempFolder();
  const run = async (table: string, fields: string, row: string, ...args: string[]) => {
    writeFileSync(
      join(folder, 'shop.ts'),
      `import { defineItem, defineSpider, z } from 'dragline';
      const Row = defineItem('${table}', { ${fields} });
      export default defineSpider({ name: 'shop', startUrls: ['${origin}/'], items: [Row], callbacks: { parse: () => [Row({ ${row} })] } });`,
    );
    const { code, stdout, stderr } = await dragline(folder, args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const stored = '{"price":19.99,"note":"kept"}\n';
  await run(
    'goods',
    'price: z.number(), note: z.string()',
    "price: 19.99, note: 'kept'",
    'crawl',
    'shop.ts',
    '--crawl',
    'old',
  );
  await run('wares', 'price: z.number()', 'price: 1', 'crawl', '--crawl', 'old', '-o', 'old.jsonl');
  expect(readFileSync(join(folder, 'old.jsonl'), 'utf8')).toBe(stored);
  const edited = ['goods', 'price: z.int()', 'price: 20'] as const;
  await run(...edited, 'crawl', 'shop.ts');
  expect(await run(...edited, 'export', 'old')).toBe(stored);
  const sql = 'SELECT price, note FROM goods UNION ALL SELECT price, note FROM goods_raw ORDER BY 1';
  expect(await run(...edited, 'query', sql, '--format', 'csv')).toBe(
    'price,note\r\n19.99,kept\r\n19.99,kept\r\n20,\r\n20,\r\n',
  );
});

const item = (field: z.ZodType) => defineItem('t', { field });

test.each<[z.ZodType, unknown, z.ZodType, unknown]>([
  [z.int(), 2 ** 53 - 1, z.number(), 0.5],
  [z.string(), 'soon', z.iso.date(), '2026-12-31'],
  [z.array(z.number()), [1.5], z.array(z.int()), [2]],
])('a change of type that one column can hold keeps both values: %#', async (before, old, after, now) => {
  const { start, query } = resultsFolder();
  await (await start('a', [item(before)])).add(item(before), [{ field: old }]);
  await (await start('b', [item(after)])).add(item(after), [{ field: now }]);
  expect(await query('SELECT field FROM t ORDER BY crawl_id')).toEqual([{ field: old }, { field: now }]);
});

test.each<[z.ZodType, unknown, z.ZodType, string]>([
  [z.string(), '£5', z.number(), 't.field is now float, and earlier rows hold it as string'],
  [z.string(), 'a', z.array(z.string()), 't.field is now string[]'],
  [z.object({ a: z.boolean() }), { a: true }, z.object({ a: z.int() }), 't.field.a is now integer'],
])('one that none can is refused, until the earlier rows are given up: %#', async (before, old, after, message) => {
  const { start, folder, query } = resultsFolder();
  await (await start('a', [item(before)])).add(item(before), [{ field: old }]);
  await expect(start('b', [item(after)])).rejects.toThrow(message);
  expect(await query('SELECT field FROM t')).toEqual([{ field: old }]);
  rmSync(join(folder, 'results/t'), { recursive: true });
  const { tables } = await start('b', [item(after)]);
  await start('c', [item(after)]);
  expect(await readDeclaredTables({ store: (await start('d', [item(after)])).store })).toEqual(tables);
});

test("the definitions of format 1's earlier crawls count too, and values that clash read as text", async () => {
  const { start, store, query, folder } = resultsFolder();
  const Old = defineItem('t', { field: z.string(), gone: z.int() });
  const old = await start('a', [Old]);
  await old.add(Old, [{ field: '£5', gone: 1 }]);
  await old.add(item(z.number()), [{ field: 5.5 }]);
  const latest = { name: 't', spiders: ['shop'], columns: [{ name: 'field', type: { kind: 'float' } }] };
  for await (const key of store.list('definitions/')) await store.delete([key]);
  await store.put('definitions/crawls/a.json', Buffer.from(JSON.stringify(old.tables)));
  await store.put('definitions/tables/t/shop.json', Buffer.from(JSON.stringify({ table: latest, at: 1 })));
  await (await openFolder(folder)).disk.close();
  await start('c', [item(z.number())]);
  expect(await query('SELECT field, gone FROM t ORDER BY 1')).toEqual([
    { field: '5.5', gone: null },
    { field: '£5', gone: 1 },
  ]);
});

test('an interrupted crawl goes on with more fields, and not without one of its tables or fields', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const spiderOf = (table: string, shape: z.ZodRawShape) => {
    const Row = defineItem(table, shape);
    return defineSpider({
      name: 'shop',
      startUrls: [origin],
      items: [Row],
      callbacks: { parse: () => [Row({ title: 'a' })] },
    });
  };
  const [ports, title] = [tempPorts(), z.string()];
  for (const id of ['one', 'two']) {
    const project = { spiders: [spiderOf('books', { title })] };
    await crawlLocally(ports, {
      project,
      seed: { spider: 'shop', crawl: id },
      log: () => {},
      signal: AbortSignal.abort(),
    });
  }
  const resume = (...edit: Parameters<typeof spiderOf>) => crawl(spiderOf(...edit), { crawl: 'one' }, ports);
  await expect(resume('novels', { title })).rejects.toThrow(/the table books is gone.*dragline stop one/);
  await expect(resume('books', { name: title })).rejects.toThrow('the field books.title is gone');
  await resume('books', { title, year: z.int().optional() });
  expect(await queryFolder(ports, 'SELECT title, year FROM books')).toEqual([{ title: 'a', year: null }]);
  await stopCrawl(ports, 'two', 'stopped');
  expect((await crawl(spiderOf('novels', { title }), { crawl: 'two' }, ports)).reason).toBe('stopped');
});

test('a crawl that a deploy overtakes keeps both its definitions', async () => {
  const { cloud, spider, paths } = stack({
    site: (path) => (path === '/' ? ['/a'] : []),
    settings: { downloadDelay: 600 },
    sweepMs: HOUR,
  });
  cloud.seed({ spider: 'walk', crawl: 'c' });
  await cloud.clock.run(HOUR, () => [...cloud.store.files.keys()].some((key) => key.startsWith('results/requests')));
  const Stop = defineItem('stops', { at: z.string() });
  cloud.deploy([{ ...spider, items: [Stop], callbacks: { parse: ({ url }) => [Stop({ at: url })] } }]);
  await cloud.finish();
  expect([await paths(), (await cloud.rows('stops')).length]).toEqual([['/'], 1]);
  expect((await readCrawlTables(cloud, 'c'))!.map(({ name }) => name)).toEqual(['stops', 'visits']);
});
