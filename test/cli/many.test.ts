import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadFiles, loadNamed } from '../../lib/project/project.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/site.ts';

const BASE = `import { defineBase, defineItem, z } from 'dragline';
const Row = defineItem('rows', { spider: z.string(), stamp: z.string().optional() });
export default defineBase({ items: [Row], callbacks: { *parse() { yield Row({ spider: this.name }); } } });`;
const child = (name: string, more = '', base = './base.ts') => `import { extendSpider } from 'dragline';
import base from '${base}';
export default extendSpider(base, { name: '${name}', ${more} });`;

test('several spiders run with one summary and exit code, each failing alone', async () => {
  const { origin } = await serve({ '/': '' });
  const start = `startUrls: ['${origin}/'],`;
  const folder = tempFolder({
    'dragline.config.ts': `export const stamp = (item) => ({ ...item, data: { ...item.data, stamp: 'project' } });
      export default { pipelines: [stamp] };`,
    'spiders/base.ts': BASE,
    'spiders/a.ts': child('a', start),
    'spiders/uk/other.ts': `import { stamp } from '../../dragline.config.ts';
      ${child('b', `${start} pipelines: [{ disable: stamp }]`, '../base.ts')}`,
    'spiders/broken.ts': child('broken', '', './missing.ts'),
    'spiders/dies.ts': child('dies', `${start} callbacks: { parse() { process.kill(process.pid, 'SIGKILL'); } }`),
    'all.jsonl': 'old\n',
  });
  const list = await dragline(folder, ['list']);
  expect(list).toMatchObject({
    code: 1,
    stdout: 'a\nb\ndies\n',
    stderr: expect.stringContaining('spiders/broken.ts:2'),
  });

  const all = await dragline(folder, ['crawl', '--all', '-O', 'all.jsonl', '-o', '%(name)s.csv']);
  expect(all.stderr).toMatch(
    /^a +finished +1 +0 +1 +a-.*\ndies +failed .*\nb +finished .*\nspiders\/broken.ts +failed/m,
  );
  expect(all.stderr).toContain('dies: Its process ended with SIGKILL.');
  expect([all.code, all.stderr.includes('2 of 4 spiders succeeded.')]).toEqual([1, true]);
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  const rows = read('all.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(rows.map(({ spider, stamp }) => `${spider} ${stamp ?? 'none'}`)).toEqual(['a project', 'b none']);
  expect(read('b.csv')).toMatch(/^b,/m);

  expect(await dragline(folder, ['crawl', 'spiders/a.ts', 'b', '-O', '%(name)s.json'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('2 of 2'),
  });
  expect(JSON.parse(read('a.json'))).toMatchObject([{ spider: 'a' }]);
  const latest = JSON.parse((await dragline(folder, ['crawls', '--latest', '--json'])).stdout);
  expect(latest.map(({ spider, status }: any) => `${spider} ${status}`).sort()).toEqual([
    'a succeeded',
    'b succeeded',
    'dies idle',
  ]);
  expect(latest.filter(({ crawl }: any) => all.stderr.includes(crawl))).toHaveLength(1);
  expect(await dragline(folder, ['crawl', 'a', 'b', '--crawl', 'x'])).toMatchObject({ code: 2 });
});

test.each(['near', 'in_folder', 'named-otherwise'])('finding the spider %s loads no other', async (name) => {
  const folder = tempFolder({
    'base.ts': BASE,
    'near.ts': child('near'),
    'uk/in-folder.ts': child('in_folder', '', '../base.ts'),
    'uk/index.ts': child('named-otherwise', '', '../base.ts'),
    'throws.ts': `throw new Error('It was loaded.');`,
  });
  const { spiders, faults } = await loadNamed(folder, name);
  expect([spiders.map(({ spider }) => spider.name), faults]).toEqual([[name], []]);
});

test('two files that are named together may not have spiders of one name', async () => {
  const folder = tempFolder({ 'base.ts': BASE, 'a.ts': child('twin'), 'b.ts': child('twin') });
  await expect(loadFiles([join(folder, 'a.ts'), join(folder, 'b.ts')])).rejects.toThrow(
    'both have a spider named twin',
  );
});
