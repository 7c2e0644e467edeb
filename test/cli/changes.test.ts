import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha1 } from '../../lib/base/hash.ts';
import { dragline } from '../support/cli.ts';
import { page, serve } from '../support/site.ts';
import { enterFolder, run as runHere } from './run.ts';

const spider = (origin: string) => `
  import { defineItem, defineSpider, z } from 'dragline';
  import { tidy } from './tidy.ts';
  const Doc = defineItem('docs', { path: z.string(), title: z.string() }, { key: 'path' });
  export default defineSpider({
    name: 'docs',
    startUrls: ['${origin}/'],
    items: [Doc],
    remember: 'revalidate',
    callbacks: {
      *parse(response) {
        yield Doc({ path: new URL(response.url).pathname, title: tidy(response.css('title::text').get('')) });
        yield* response.followAll(response.css('a'), 'parse');
      },
    },
  });`;

test('of 317 pages, two are changed, two added and two deleted, one of which comes back', async () => {
  const titles = new Map(Array.from({ length: 316 }, (_, n) => [`/${n}`, `Page ${n}`]));
  const links = [...titles.keys()];
  const { origin } = await serve((path) => {
    const body =
      path === '/'
        ? page('Home', ...links)
        : titles.has(path) && page(titles.get(path)!, ...(/^\/\d$/.test(path) ? ['/moved'] : []));
    if (path === '/moved') return (_, response) => response.writeHead(301, { location: '/300' }).end();
    if (!body) return undefined;
    return ({ headers }, response) =>
      response
        .writeHead(headers['if-none-match'] === sha1(body) ? 304 : 200, {
          etag: sha1(body),
          'content-type': 'text/html',
        })
        .end(body);
  });
  const folder = enterFolder({ 'docs.ts': spider(origin), 'tidy.ts': 'export const tidy = (text: string) => text;' });
  const run = async (...args: string[]) => {
    const ended = await (args[0] === 'crawl' ? dragline(folder, args) : runHere(...args));
    expect(ended.code, ended.stderr).toBe(0);
    return ended;
  };
  const changes = async () =>
    (await run('changes')).stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line))
      .sort((a, b) => a.path.localeCompare(b.path));
  await run('crawl', 'docs.ts');
  titles.set('/1', '<b>One').set('/2', 'Two').set('/a', 'A').set('/b', 'B');
  links.push('/a', '/b');
  for (const path of ['/300', '/301']) titles.delete(path);
  expect((await run('crawl', 'docs.ts', '--crawl', 'two', '-s', 'RECORD_LINKS=true')).stderr).toContain(
    '2 added, 2 changed, 2 removed',
  );

  expect((await run('export')).stderr).toContain('For the whole site, add --current.');
  expect((await run('export', '--current')).stderr).toBe('');

  const found = await changes();
  expect(found.map(({ change, path }) => change + path)).toEqual([
    'changed/1',
    'changed/2',
    'removed/300',
    'removed/301',
    'added/a',
    'added/b',
  ]);
  expect(found[1]).toEqual({
    change: 'changed',
    table: 'docs',
    page: `${origin}/2`,
    path: '/2',
    title: 'Two',
    changed_fields: { title: { old: 'Page 2', new: 'Two' } },
  });
  await run('changes', 'two', '-o', 'changes.csv', '-O', 'changes.parquet');
  expect(readFileSync(join(folder, 'changes.csv'), 'utf8')).toMatch(
    /^change,table,page,path,title,changed_fields\r\n(.*\r\n){6}$/,
  );
  const query = async (sql: string) => JSON.parse((await run('query', sql, '--format', 'json')).stdout);
  expect(await query("SELECT count(*) AS n, (SELECT count(*) FROM 'changes.parquet') AS m FROM docs_current")).toEqual([
    { n: 317, m: 6 },
  ]);
  expect((await query('docs_changes')).slice(2, 5)).toEqual([
    { row_change: 'removed', path: '/2', title: 'Page 2', is_update: true },
    { row_change: 'added', path: '/2', title: 'Two', is_update: true },
    { row_change: 'removed', path: '/300', title: 'Page 300', is_update: false },
  ]);
  const broken = (await query('broken_links')).map(({ url, referrer }: any) =>
    `${referrer} ${url}`.replaceAll(origin, ''),
  );
  expect(broken).toEqual(['/ /300', '/ /301', ...Array.from({ length: 10 }, (_, n) => `/${n} /300`)]);
  const { stdout: report } = await run('report', '-o', '-');
  expect(report).toContain('<del>Page 1</del> → <ins>&lt;b&gt;One</ins>');
  expect(report).toContain('Trend over the last 2 crawls');

  titles.set('/300', 'Page 300');
  writeFileSync(join(folder, 'tidy.ts'), "export const tidy = (text: string) => text.replace('Home', 'Start');");
  await run('crawl', 'docs.ts');
  expect((await changes()).map(({ change, title }) => `${change} ${title}`)).toEqual([
    'changed Start',
    'added Page 300',
  ]);
});

test("a format 1 folder's finished crawl has current rows and changes", async () => {
  cpSync(new URL('../fixtures/format-1/project', import.meta.url), enterFolder(), { recursive: true });
  const { stdout } = await runHere('query', 'SELECT count(*) FROM books_current', '--format', 'csv');
  expect(stdout).toBe('_col0\r\n20\r\n');
  expect((await runHere('changes', 'finished')).stderr).toContain('20 added');
  expect(await runHere('changes', 'killed')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has not finished'),
  });
});
