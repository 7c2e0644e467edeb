import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

export default defineConfig({
  resolve: base.resolve,
  test: {
    include: ['test/aws/*.test.ts'],
    // One process runs every file, so that they share one moto and one Trino, each started when first needed.
    isolate: false,
    fileParallelism: false,
    reporters: 'verbose',
    testTimeout: 900_000,
    hookTimeout: 900_000,
  },
});
