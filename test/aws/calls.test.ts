import { expect, test } from 'vitest';
import { readCounters } from '../../lib/state/counters.ts';
import { page, serve } from '../support/site.ts';
import { deploy } from './support/deploy.ts';
import { runFunctions } from './support/shared-stack.ts';
import { unitsOf } from './support/wiretap.ts';

const PAGES = 200;
/** The most billed units a page. A row is written when claimed and when settled, and between them if it sent requests. */
const BUDGET = {
  dynamodb_write_units: 3,
  dynamodb_read_units: 3,
  sqs_requests: 0.9,
  s3_puts: 0.05,
  s3_gets: 0.02,
} as const;
/** What the finish adds, once: it lists each table's files, and reads them to find the changes. */
const FINISH = { s3_puts: 30, s3_gets: 16 };

test("a page's calls stay within their budget, and the crawl's own counters agree with the wire", async () => {
  const links = (count: number) => Array.from({ length: count }, (_, n) => `/${n}`);
  // Like a manual: a table of contents, and on every page the same 30 links.
  const { origin } = await serve((target) =>
    /^\/\d+$/.test(target) ? page(target, ...links(target === '/0' ? PAGES : 30)) : undefined,
  );
  // On the shared stack, the sweep would be compacting other tests' crawls.
  const stack = await deploy('Counted', { spiders: 'test/aws/spiders/shared' });
  // With one worker a stage, batches are full however fast the machine is.
  const lambda = await runFunctions(stack, { workers: { requests: 1, responses: 1, items: 1 }, windowMs: Infinity });
  await stack.sendSeeds([{ url: `${origin}/0`, crawl: 'counted', settings: { COMPACT_RESULTS: false } }]);
  expect((await lambda.finished('counted')).finish!.stats.items).toBe(PAGES);
  await lambda.stop();

  const counters = await readCounters(stack.ports.ledger, 'counted');
  for (const [usage, budget] of Object.entries(BUDGET)) {
    const units = unitsOf(lambda.tap.lines, usage as keyof typeof BUDGET);
    expect.soft((units - (FINISH[usage] ?? 0)) / PAGES, usage).toBeLessThanOrEqual(budget);
    // The counters lack the seed's own calls, and each process's last write.
    expect.soft(Math.abs((counters[`usage/${usage}`] ?? 0) - units), usage).toBeLessThanOrEqual(0.1 * units);
  }
  expect([...lambda.tap.lines.values()].reduce((sum, { calls }) => sum + calls, 0) / PAGES).toBeLessThanOrEqual(4.8);
  expect(counters['usage/lambda_gb_seconds']).toBeGreaterThan(0);
});
