import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadFiles } from '../../lib/project/project.ts';
import { extractionDigest, pipelinesDigest } from '../../lib/spider/code.ts';
import { withSteps } from '../../lib/spider/compose/config.ts';
import { tempFolder } from '../support/folder.ts';

const PROJECT = {
  'node_modules/@shop/tax/package.json': '{ "version": "1.0.0" }',
  'node_modules/@shop/tax/eu.js': 'exports.tax = 0;',
  'rate.ts': "import { tax } from '@shop/tax/eu.js'; export const rate = 1 + tax;",
  'price.ts': "import { rate } from './rate'; export const price = (item) => item * rate;",
  'spider.ts': `import { price } from './price'; const css = 'h1';
    export default { name: 'shop', items: [], callbacks: { parse: () => css }, pipelines: [price] };`,
  'shared.ts': "const tag = 'a'; export const stamp = () => tag;",
  'filter.ts': 'const most = 1; export const filter = () => most;',
  'config.ts': `import { filter } from './filter'; import { stamp } from './shared';
    export default { downloadDelay: 1, pipelines: [stamp], spiderMiddleware: [filter] };`,
};

async function digestsOf(files: Record<string, string>) {
  const folder = tempFolder(files);
  const { config, spiders } = await loadFiles([join(folder, 'spider.ts')], join(folder, 'config.ts'));
  const spider = withSteps(spiders[0]!.spider, config.steps);
  return [extractionDigest(spider), pipelinesDigest(spider)];
}

test.each<[string, keyof typeof PROJECT, string, string, boolean, boolean]>([
  ['a selector', 'spider.ts', 'h1', 'h2', true, false],
  ['a value that a pipeline imports', 'rate.ts', '1', '2', true, true],
  ['the version of a package', 'node_modules/@shop/tax/package.json', '1.0.0', '1.0.1', true, true],
  ["a value in a project's pipeline", 'shared.ts', "'a'", "'b'", false, true],
  ["a value in a project's spider middleware", 'filter.ts', '1', '2', true, false],
  ["a project's setting", 'config.ts', '1', '2', false, false],
])('an edit to %s is noticed by the steps that it concerns', async (_, file, old, now, ...changes) => {
  const [before, after] = [
    await digestsOf(PROJECT),
    await digestsOf({ ...PROJECT, [file]: PROJECT[file].replace(old, now) }),
  ];
  expect(after.map((digest, at) => digest !== before[at])).toEqual(changes);
});
