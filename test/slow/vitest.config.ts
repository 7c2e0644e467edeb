import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

export default defineConfig({
  resolve: base.resolve,
  test: { include: ['test/slow/*.test.ts'], maxWorkers: '100%', testTimeout: 600_000, hookTimeout: 600_000 },
});
