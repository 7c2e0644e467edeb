import * as fs from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { DomUtils, parseDocument } from 'htmlparser2';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { defineItem } from '../../../lib/model/item.ts';
import { checkFile, writeFile } from '../../../lib/results/export/file.ts';
import { parseOutput } from '../../../lib/results/export/output.ts';
import { csvLine } from '../../../lib/results/export/text.ts';
import type { CrawlResults } from '../../../lib/results/tables/visible-rows.ts';
import { tempFolder } from '../../support/folder.ts';
import { EXPECTED_THINGS, Thing, THINGS } from '../tables/every-type.ts';
import { resultsFolder } from '../tables/support.ts';
import fc from 'fast-check';

vi.mock('node:fs', async (original) => {
  const real = await original<typeof fs>();
  return { ...real, renameSync: vi.fn(real.renameSync) };
});

const Book = defineItem('books', { title: z.string(), unitPrice: z.number().optional() });
const Author = defineItem('authors', { name: z.string(), title: z.array(z.string()) });

function setUp(files: Record<string, string> = {}) {
  const state = resultsFolder();
  const folder = tempFolder(files);
  const target = (name: string, crawl: string, overwrite = false) => ({
    ...parseOutput(join(folder, name), overwrite),
    owner: crawl,
    records: join(state.folder, 'exports'),
  });
  const read = (name: string) => fs.readFileSync(join(folder, name), 'utf8');
  return {
    ...state,
    folder,
    read,
    check: async (name: string, crawl = '', results?: CrawlResults) => checkFile(target(name, crawl), results?.tables),
    save: async (results: CrawlResults, name: string, overwrite = false) => {
      const output = target(name, results.crawl.id, overwrite);
      await writeFile(output, results);
      return fs.readFileSync(output.path, 'utf8');
    },
    books: async (id: string, ...titles: string[]) => {
      const results = await state.start(id, [Book]);
      for (const title of titles) await results.add(Book, [{ title }]);
      return results;
    },
  };
}

const titles = (jsonl: string) =>
  jsonl
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line).title);

describe('formats', () => {
  test("JSON has the item's own fields, names and order, and exact values", async () => {
    const { start, save } = setUp();
    const results = await start('one', [Thing]);
    await results.add(
      Thing,
      THINGS.map((thing) => Object.fromEntries(Object.entries(thing).reverse())),
    );
    const lines = (await save(results, 'out.jsonl')).trimEnd().split('\n');
    const rows = lines.map((line) => JSON.parse(line));
    expect(Object.keys(rows[0])).toEqual(Object.keys(Thing.schema.shape));
    expect(rows[0]).toMatchObject({
      text: EXPECTED_THINGS[1]!.text,
      seenAt: '2026-01-02T03:04:05.678Z',
      order: { lineItems: [{ n: 1, at: '1970-01-01T00:00:00.000Z' }, { n: -2 }] },
      extra: { URL: 1, Url: [true, null] },
    });
    expect(lines[0]).toContain('"big":9223372036854775807,');
    expect(rows.slice(1)).toEqual([THINGS[1], { ...THINGS[2], big: -1 }]);
    expect(JSON.parse(await save(results, 'out.json'))).toEqual(rows);
  });

  test('Parquet has typed columns under the names of the fields', async () => {
    const { start, save, query, folder } = setUp();
    const results = await start('one', [Thing]);
    await results.add(Thing, THINGS);
    await save(results, 'out.parquet');
    const rows = await query(`SELECT * FROM '${folder}/out.parquet' ORDER BY id`);
    expect(Object.keys(rows[0]!)).toEqual(Object.keys(Thing.schema.shape));
    expect(rows[1]!.order.lineItems).toEqual(EXPECTED_THINGS[1]!.order.lineitems);
    const flat = (row: object) => Object.values({ ...row, order: null });
    expect(rows.map(flat)).toEqual(EXPECTED_THINGS.map(flat));
  });

  test('a CSV cell reads back as its text, and is never a formula', () => {
    const unit = fc.constantFrom('=', '+', '-', '@', '"', ',', ';', '\t', '\r', '\n', ' ', '1', 'a', '🕷');
    const property = fc.property(fc.array(fc.string({ unit }), { minLength: 1 }), (texts) => {
      const [cells] = parse(csvLine(texts)) as string[][];
      expect(cells!.map((cell) => cell.replace(/^'/, ''))).toEqual(texts);
      for (const cell of cells!) expect(cell).not.toMatch(/^(?!-1+$)\s*[=+\-@]/);
    });
    fc.assert(property, { seed: 4 });
    expect(csvLine([-1.5, '-2', '=1+1', null, '', ['a', 'b']])).toBe('-1.5,-2,\'=1+1,,"","[""a"",""b""]"\r\n');
  });

  test('text stays text in XML and HTML', async () => {
    const { start, save } = setUp();
    const results = await start('one', [Thing]);
    const text = '</td></text><script>alert(1)</script>]]>&amp;"\r';
    await results.add(Thing, [{ id: 1, text: `${text}\0`, tags: ['a', null], extra: { '"><b>': 1 } }]);
    const xml = await save(results, 'out.xml');
    expect(xml).toContain(
      '<tags><value>a</value><value></value></tags><extra><value name="&quot;&gt;&lt;b&gt;">1</value></extra>',
    );
    const textsOf = (tag: string, document: any) =>
      DomUtils.getElementsByTagName(tag, document).map(DomUtils.textContent);
    expect(textsOf('text', parseDocument(xml, { xmlMode: true }))).toEqual([`${text}\ufffd`]);
    const html = parseDocument(await save(results, 'out.html'));
    expect(textsOf('td', html)[1]).toBe(`${text}\ufffd`);
    expect(textsOf('script', html)).toEqual([]);
  });

  test('several item types share a file', async () => {
    const { start, save, query, folder } = setUp();
    const results = await start('one', [Book, Author]);
    await results.add(Author, [{ name: 'Ann', title: ['Dr'] }]);
    await results.add(Book, [{ title: 'Emma', unitPrice: 2 }]);
    expect(await save(results, 'a.jsonl')).toBe('{"title":"Emma","unitPrice":2}\n{"name":"Ann","title":["Dr"]}\n');
    expect(await save(results, 'a.csv')).toBe('title,unitPrice,name\r\nEmma,2,\r\n"[""Dr""]",,Ann\r\n');
    expect((await save(results, 'a.html')).match(/<h2>\w+/g)).toEqual(['<h2>books', '<h2>authors']);
    await save(results, 'a.parquet');
    expect(await query(`FROM '${folder}/a.parquet'`)).toEqual([
      { title: 'Emma', unitPrice: 2, name: null },
      { title: '["Dr"]', unitPrice: null, name: 'Ann' },
    ]);
  });

  test('a crawl with no rows gives valid files', async () => {
    const { books, save, query, folder } = setUp();
    const results = await books('one');
    expect(await save(results, 'a.JSONL')).toBe('');
    expect(JSON.parse(await save(results, 'a.json'))).toEqual([]);
    expect(await save(results, 'new/folder/a.txt:csv')).toBe('title,unitPrice\r\n');
    await save(results, 'a.parquet');
    expect(await query(`SELECT count(title) AS n FROM '${folder}/a.parquet'`)).toEqual([{ n: 0 }]);
  });
});

describe('each row once', () => {
  test("only a request's lowest write is exported, and only this crawl's rows", async () => {
    const { books, save } = setUp();
    const results = await books('one', 'first');
    await books('one.b', 'of another crawl');
    await results.add(Book, [{ title: 'repeat' }], { request: 'x', writeId: 'b' });
    await results.add(Book, [{ title: 'twin' }, { title: 'twin' }], { request: 'x', writeId: 'a' });
    await results.add(Book, [{ title: 'late repeat' }], { request: 'x', writeId: 'c' });
    expect(titles(await save(results, 'a.jsonl'))).toEqual(['first', 'twin', 'twin']);
  });

  test("-o adds to other data and replaces the crawl's own, and -O replaces all", async () => {
    const { books, save } = setUp({ 'a.jsonl': '{"title":"mine"}' });
    const [one, two] = [await books('one', '1a'), await books('two', '2a')];
    await save(one, 'a.jsonl');
    await save(two, 'a.jsonl');
    await one.add(Book, [{ title: '1b' }]);
    await save(one, 'a.jsonl');
    expect(titles(await save(two, 'a.jsonl'))).toEqual(['mine', '1a', '1b', '2a']);
    expect(titles(await save(two, 'a.jsonl', true))).toEqual(['2a']);
    expect(titles(await save(two, 'a.jsonl'))).toEqual(['2a']);
  });

  test('a CSV file gets one header, and rows only under the same columns', async () => {
    const { books, save, read, check } = setUp({
      'other.csv': 'a,b\n1,2\n',
      'saved.csv': '\ufeff"title","unitPrice"\nx,\n',
    });
    const [one, two] = [await books('one', 'a'), await books('two', 'b')];
    for (const results of [one, two, one]) await save(results, 'a.csv');
    expect(read('a.csv')).toBe('title,unitPrice\r\na,\r\nb,\r\n');
    expect(await save(one, 'saved.csv')).toMatch(/\nx,\na,\r\n$/);
    await check('saved.csv', 'two', two);
    await expect(check('other.csv', 'one', one)).rejects.toThrow(/columns title,unitPrice.*Use -O/);
    await expect(save(one, 'other.csv')).rejects.toThrow('does not have the columns title,unitPrice');
    expect(read('other.csv')).toBe('a,b\n1,2\n');
  });

  test.each(['json', 'xml', 'html', 'parquet'])(
    'a .%s file takes the same crawl again, and no other',
    async (format) => {
      const { books, save, check } = setUp();
      const one = await books('one', 'a');
      expect(await save(one, `a.${format}`)).toBe(await save(one, `a.${format}`));
      await check(`a.${format}`, 'one');
      await expect(check(`a.${format}`)).rejects.toThrow('Use -O');
    },
  );

  test('a file that was removed is written anew, and one that was edited is refused', async () => {
    const { books, save, folder } = setUp();
    const one = await books('one', 'a', 'b');
    await save(one, 'a.jsonl');
    fs.rmSync(join(folder, 'a.jsonl'));
    expect(titles(await save(one, 'a.jsonl'))).toEqual(['a', 'b']);
    fs.writeFileSync(join(folder, 'a.jsonl'), '{"title":"b"}\n{"title":"a"}\n');
    await expect(save(one, 'a.jsonl')).rejects.toThrow('has been changed');
  });

  test.each([0, 1, 2].flatMap((step) => [[step, false] as const, [step, true] as const]))(
    'an export that dies at rename %i is mended by the next (resumed: %s)',
    async (step, isResumed) => {
      const { books, save, read } = setUp({ 'a.jsonl': '{"title":"mine"}\n' });
      const one = await books('one', 'a');
      const before = isResumed ? await save(one, 'a.jsonl') : read('a.jsonl');
      await one.add(Book, [{ title: 'b' }]);
      const rename = vi.mocked(fs.renameSync);
      for (let i = 0; i < step; i++) rename.mockImplementationOnce(rename.getMockImplementation()!);
      rename.mockImplementationOnce(() => {
        throw new Error('killed');
      });
      await expect(save(one, 'a.jsonl')).rejects.toThrow('killed');
      expect(read('a.jsonl') === before).toBe(step < 2);
      expect(titles(await save(one, 'a.jsonl'))).toEqual(['mine', 'a', 'b']);
    },
  );

  test('rows that reach the file during an export are kept', async () => {
    const { books, save, folder } = setUp();
    const one = await books('one', 'a');
    const get = vi
      .fn((key: string) => one.store.get(key))
      .mockImplementationOnce((key) => {
        fs.writeFileSync(join(folder, 'a.jsonl'), '{"title":"theirs"}\n');
        return one.store.get(key);
      });
    expect(titles(await save({ ...one, store: { ...one.store, get } }, 'a.jsonl'))).toEqual(['theirs', 'a']);
  });

  test('a link stays a link, a mode stays, and what a killed export left is removed', async () => {
    const { books, save, folder, read } = setUp({ 'real.jsonl': '', '.real.jsonl.dragline-99999999': 'half' });
    fs.chmodSync(join(folder, 'real.jsonl'), 0o600);
    fs.symlinkSync('real.jsonl', join(folder, 'link.jsonl'));
    await save(await books('one', 'a'), 'link.jsonl');
    expect(titles(read('real.jsonl'))).toEqual(['a']);
    expect(fs.statSync(join(folder, 'real.jsonl')).mode & 0o777).toBe(0o600);
    expect(fs.readdirSync(folder)).toEqual(['link.jsonl', 'real.jsonl']);
  });
});

test.each([
  ['a.ods', 'Cannot tell a format'],
  ['a', 'Cannot tell a format'],
  ['folder.csv', 'not a plain file'],
  ['folder.csv/file/a.csv', 'is a file, not a folder'],
])('%s is refused before the crawl', async (name, message) => {
  await expect(setUp({ 'folder.csv/file': '' }).check(name)).rejects.toThrow(message);
});
