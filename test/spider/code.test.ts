import { expect, test } from 'vitest';
import { link, type Runnable } from '../../lib/project/link.ts';
import { extractionDigest, pipelinesDigest } from '../../lib/spider/code.ts';
import { readConfig, withSteps } from '../../lib/spider/compose/config.ts';
import type { Spider } from '../../lib/spider/spider.ts';

const PROJECT = {
  '/rate': 'exports.rate = 1;',
  '/price': "const { rate } = require('./rate'); exports.price = (item) => item * rate;",
  '/spider':
    "const css = 'h1'; exports.default = { callbacks: { parse: () => css }, pipelines: [require('./price').price] };",
  '/shared': "const tag = 'a'; exports.stamp = () => tag;",
  '/filter': 'const most = 1; exports.filter = () => most;',
  '/config': `exports.default = {
    downloadDelay: 1, pipelines: [require('./shared').stamp], spiderMiddleware: [require('./filter').filter] };`,
};

function digestsOf(files: Record<string, string>) {
  // oxlint-disable-next-line no-implied-eval
  const own = (file: string) => new Function('require', 'module', 'exports', files[file]!) as Runnable;
  const load = link({ own, installed: () => ({}) });
  const spider = withSteps(load('/spider').default as Spider, readConfig(load('/config').default, 'config').steps);
  return [extractionDigest(spider), pipelinesDigest(spider)];
}

test.each<[string, keyof typeof PROJECT, string, string, boolean, boolean]>([
  ['a selector', '/spider', 'h1', 'h2', true, false],
  ['a value that a pipeline imports', '/rate', '1', '2', true, true],
  ["a value in a project's pipeline", '/shared', "'a'", "'b'", false, true],
  ["a value in a project's spider middleware", '/filter', '1', '2', true, false],
  ["a project's setting", '/config', '1', '2', false, false],
])('an edit to %s is noticed by the steps that it concerns', (_, file, old, now, ...changes) => {
  const [before, after] = [digestsOf(PROJECT), digestsOf({ ...PROJECT, [file]: PROJECT[file].replace(old, now) })];
  expect(after.map((digest, at) => digest !== before[at])).toEqual(changes);
});
