import { expect, test } from 'vitest';
import { runHuge } from './huge.ts';

test('a crawl with more rows than ten invocations can scan pauses, resumes, finishes and is retried', async () => {
  const rows = 400_000;
  // Reads are slow and functions short, so that an invocation gets through two pages of each shard.
  const { resume, finish, retry } = await runHuge({ rows, pageMs: 20_000, timeoutMs: 65_000 });
  for (const { invocations, pagesRead } of [resume, finish, retry]) {
    expect(invocations).toBeGreaterThan(10);
    expect(pagesRead).toBeLessThan((2 * rows) / 1000);
  }
});
