import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^dragline$/, replacement: source('lib/index.ts') },
      { find: /^dragline\/cdk$/, replacement: source('infra/index.ts') },
      { find: /^dragline\/testing$/, replacement: source('lib/testing/index.ts') },
    ],
  },
  test: {
    include: ['test/**/*.test.ts'],
    // test/aws needs emulators and test/package installs packages, so each has a command of its own.
    exclude: ['test/aws/**', 'test/package/**', 'test/fixtures/**'],
    // By default one core is left free, which on a machine with two would run every file in turn.
    maxWorkers: '100%',
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
