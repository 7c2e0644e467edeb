import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';

test('a generated spider crawls the URL that it was made for, and is never overwritten', async () => {
  const { origin } = await serve({ "/it's": page('Home', '/a'), '/a': page('A') });
  const folder = tempFolder();
  const args = ['genspider', '-t', 'crawl', 'My-shop', `${origin}/it's`];
  expect((await dragline(folder, args)).code).toBe(0);
  await dragline(folder, ['crawl', 'My-shop']);
  const { stdout } = await dragline(folder, [
    'query',
    'SELECT title FROM my_shop_pages ORDER BY 1',
    '--format',
    'json',
  ]);
  expect(JSON.parse(stdout)).toEqual([{ title: 'A' }, { title: 'Home' }]);
  expect(await dragline(folder, args)).toMatchObject({ code: 2, stderr: expect.stringContaining('already exists') });
});

test("init keeps what a package.json says, and refuses to overwrite a project's files", async () => {
  const given = {
    name: 'mine',
    scripts: { test: 'node --test' },
    dependencies: { dragline: 'file:x.tgz', vitest: '3' },
  };
  const folder = tempFolder({ 'package.json': JSON.stringify(given) });
  expect((await dragline(folder, ['init', '--skip-install'])).code).toBe(0);
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  expect(manifest).toMatchObject({ ...given, type: 'module', devDependencies: { 'aws-cdk-lib': expect.any(String) } });
  expect(manifest.devDependencies.vitest).toBeUndefined();
  expect(await dragline(folder, ['init', '--skip-install'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('already exists'),
  });
});
