import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

// test/aws needs emulators, test/package installs packages and test/slow takes minutes, so each has a command of its own.
const files = readdirSync(source('test'), { recursive: true, encoding: 'utf8' })
  .map((name) => `test/${name.replaceAll('\\', '/')}`)
  .filter((path) => path.endsWith('.test.ts') && !/^test\/(?:aws|package|slow|fixtures)\//.test(path));
// To load the source anew for each file would take a quarter of the run, so only those that change their process do.
const isolated = files.filter((path) =>
  /\bvi\.|process\.(?:env|chdir)|\/run\.ts'/.test(readFileSync(source(path), 'utf8')),
);

export default defineConfig({
  resolve: {
    alias: [
      { find: /^dragline$/, replacement: source('lib/index.ts') },
      { find: /^dragline\/cdk$/, replacement: source('infra/index.ts') },
      { find: /^dragline\/run$/, replacement: source('lib/run/index.ts') },
      { find: /^dragline\/testing$/, replacement: source('lib/testing/index.ts') },
      { find: /^.*\/on-demand\/load\.ts$/, replacement: source('test/support/content-tools.ts') },
    ],
  },
  test: {
    projects: [
      { extends: true, test: { name: 'shared', include: files, exclude: isolated, isolate: false } },
      { extends: true, test: { name: 'isolated', include: isolated } },
    ],
    // By default one core is left free, which on a machine with two would run every file in turn.
    maxWorkers: '100%',
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
