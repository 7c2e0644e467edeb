import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { defineItem, z } from 'dragline';
import { expect, test } from 'vitest';
import { RequestRow } from '../../lib/results/tables/tables.ts';
import { resultsFolder } from '../results/tables/support.ts';
import { tempFolder } from '../support/folder.ts';
import { measured } from '../support/measured.ts';

test('600 rows of 1.2 MB each, stored in one file, are exported in under 500 MB', async () => {
  const Text = defineItem('texts', { text: z.string() });
  const folder = tempFolder();
  const results = await resultsFolder(join(folder, '.dragline')).start('big', [Text]);
  const text = randomBytes(500).toString('hex').repeat(1200);
  await results.add(
    Text,
    Array.from({ length: 600 }, (_, n) => ({ text: n + text })),
  );
  await results.add(RequestRow, [{ outcome: 'done' }]);
  for (const file of ['rows.csv', 'rows.parquet']) {
    const { stderr, megabytes } = await measured(folder, ['export', '-O', file]);
    expect(stderr).toContain('Wrote 600 rows');
    expect(megabytes).toBeLessThan(500);
  }
  expect(statSync(join(folder, 'rows.csv')).size).toBeGreaterThan(720e6);
});
