import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

test('each mistake in mistakes.ts fails to compile, and the code around it compiles', () => {
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [path('../../node_modules/typescript/bin/tsc'), '-p', path('tsconfig.json')],
    { encoding: 'utf8' },
  );
  expect({ status, output: stdout + stderr }).toEqual({ status: 0, output: '' });
});
