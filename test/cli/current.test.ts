import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { page, serve } from '../support/site.ts';
import { run } from './run.ts';
import { answer, crawlsHere, openShop, printed, withEtag } from './shop.ts';

const read = (path: string) => readFileSync(path, 'utf8');
const refusal = (message: string) => ({ code: 2, stderr: expect.stringContaining(message) });

test('the current rows go to every format, and a file that is written again holds each once', async () => {
  const { site, day } = await openShop();
  const formats = ['jsonl', 'json', 'csv', 'xml', 'html', 'parquet'].flatMap((format) => ['-o', `rows.${format}`]);
  await day({}, { remember: 'revalidate' });
  await run('export', '--current', ...formats);
  site.genres.all![0]!.price = 7;
  site.genres.all!.pop();
  await day({}, { remember: 'revalidate' });
  expect(await printed('export')).toHaveLength(1);
  expect((await run('export', '--current', ...formats)).stderr.match(/Wrote 39 current rows/g)).toHaveLength(6);
  expect(JSON.parse(read('rows.json'))).toContainEqual({ sku: 'p0', name: 'Name of p0', price: 7 });
  for (const format of ['jsonl', 'json', 'csv', 'xml', 'html'])
    expect(read(`rows.${format}`).match(/Name of/g)).toHaveLength(39);
  const sql = "SELECT count(*) FROM 'rows.parquet' JOIN products_current USING (sku, price) WHERE spider = 'shop'";
  expect((await run('query', sql, '--format', 'csv')).stdout).toBe('_col0\r\n39\r\n');
});

test('export and changes take a spider, and refuse what has no current rows', async () => {
  const { site, day, changes } = await openShop({ inline: true });
  await day({ settings: { trackChanges: false } });
  writeFileSync('rows.csv', 'kept');
  expect(await run('export', '--current', '-O', 'rows.csv')).toMatchObject(refusal('no current rows'));
  expect(read('rows.csv')).toBe('kept');
  expect(await run('changes')).toMatchObject(refusal('TRACK_CHANGES'));
  await day();
  site.genres.all!.length = 3;
  await day({}, { name: 'other' });
  expect(await printed('export', '--current')).toHaveLength(3);
  expect(await printed('export', '--current', '--spider', 'shop')).toHaveLength(40);
  expect(await printed('export', '--spider', 'shop')).toHaveLength(40);
  expect(await changes('--spider', 'shop')).toHaveLength(40);
  expect(await run('changes', '--spider', 'shp')).toMatchObject(refusal('shop'));
  expect(await run('changes', 'day2', '--spider', 'other')).toMatchObject(refusal('not both'));
  expect(await run('export', '--current', '--table', 'requests')).toMatchObject(refusal('It has: products'));
  expect(await run('export', '--current', '-o', 'all.warc.gz')).toMatchObject(refusal('belong to one crawl'));
});

/** A manual whose home page links to the others. */
async function manual(name: string, count: number) {
  const texts = new Map(Array.from({ length: count - 1 }, (_, n) => [`/${name}${n}`, `Text ${n}`]));
  const { origin } = await serve((path) => {
    if (path === '/') return withEtag(page(name, ...texts.keys()));
    return texts.has(path) ? withEtag(`${page(path)}<p>${texts.get(path)}</p>`) : undefined;
  });
  return { url: `${origin}/`, texts };
}

const CONTENT = { content: true, remember: 'revalidate' } as const;
const pagesIn = (folder: string) => readdirSync(folder).filter((name) => name.endsWith('.md'));
const listed = (folder: string) => read(`${folder}/llms.txt`).match(/^- /gm)!.length;

test('--markdown and --current --chunks give the whole site after an incremental crawl', async () => {
  const [{ url, texts }, crawl] = [await manual('a', 9), crawlsHere()];
  await crawl(url, { settings: CONTENT });
  await run('export', '--markdown', 'out');
  writeFileSync('out/notes.md', 'Mine');
  texts.set('/a1', 'Rewritten').delete('/a2');
  await crawl(url, { settings: CONTENT });
  expect((await run('export', 'day2', '--markdown', 'out')).stderr).toBe(
    'Wrote 8 pages and llms.txt to out, and removed 1 old file.\n',
  );
  expect(pagesIn('out')).toEqual([
    'a0.md',
    'a1.md',
    'a3.md',
    'a4.md',
    'a5.md',
    'a6.md',
    'a7.md',
    'index.md',
    'notes.md',
  ]);
  expect([listed('out'), read('out/a1.md')]).toEqual([8, expect.stringContaining('Rewritten')]);
  const chunks = (await printed('export', '--current', '--chunks')).map(({ markdown }) => markdown);
  expect(chunks).toEqual(expect.arrayContaining(['Text 0', 'Rewritten']));
  expect(chunks).not.toContain('Text 2');
  expect(await printed('export', '--current', '--table', 'pages')).toHaveLength(8);
});

test('--markdown keeps the site through a held crawl, and removes nothing for one that is not tracked', async () => {
  const [{ url, texts }, crawl] = [await manual('a', 15), crawlsHere()];
  await crawl(url, { settings: CONTENT });
  texts.clear();
  texts.set('/soon', 'Back soon');
  await crawl(url, { settings: CONTENT });
  expect(await run('export', '--markdown', 'out')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/15 pages[^]*not published/),
  });
  await crawl(url, { settings: { content: true, trackChanges: false } });
  expect((await run('export', '--markdown', 'out')).stderr).toMatch(/2 pages of crawl day3.*no file was removed/);
  expect(pagesIn('out')).toHaveLength(16);
  await run('export', 'day1', '--markdown', 'out');
  expect([pagesIn('out').length, listed('out')]).toEqual([15, 15]);
});

test('after a reparse or during a crawl, the current rows and the folder are still those of the same site', async () => {
  const [{ url, texts }, crawl] = [await manual('a', 4), crawlsHere()];
  await crawl(url, { settings: { content: true, archive: true } });
  await dragline('.', ['reparse', '--crawl', 'again']);
  expect(await printed('export', '--current')).toHaveLength(4);
  expect((await run('export', '--markdown', 'out')).stderr).toContain('4 pages of crawl again');
  texts.delete('/a0');
  await crawl(url, { settings: CONTENT });
  await run('seed', url, '-s', 'CONTENT=true');
  expect((await run('export', '--markdown', 'out')).stderr).toMatch(/3 pages.*removed 1 old file[^]*has not finished/);
});

test('a first crawl that failed still gives its own pages as Markdown', async () => {
  const [{ origin }, crawl] = [
    await serve((path) => (path === '/' ? page('Home', '/a', '/b') : answer(403))),
    crawlsHere(),
  ];
  const { problems } = await crawl(`${origin}/`, { settings: CONTENT });
  expect(problems).not.toEqual([]);
  expect((await run('export', '--markdown', 'out')).code).toBe(0);
  expect(pagesIn('out')).toEqual(['index.md']);
});

test("the built-in spider's sites do not mix, and one's export leaves the other's files", async () => {
  const [a, b, crawl] = [await manual('a', 3), await manual('b', 2), crawlsHere()];
  for (const { url } of [a, b]) await crawl(url, { settings: CONTENT });
  expect(await printed('export', '--current')).toHaveLength(2);
  expect(await printed('export', 'day1', '--current')).toHaveLength(3);
  expect(await printed('export', '--current', '--all')).toHaveLength(5);
  await run('export', 'day1', '--markdown', 'out');
  await run('export', '--markdown', 'out');
  expect([pagesIn('out'), listed('out')]).toEqual([['a0.md', 'a1.md', 'b0.md', 'index.md'], 2]);
});
