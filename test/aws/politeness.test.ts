import { expect, onTestFinished, test } from 'vitest';
import type { Settings } from '../../lib/index.ts';
import { mostActive, pages } from '../frontier/arrivals.ts';
import { leastPossibleGap, watchedHost } from '../frontier/watched-host.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';

const WORKERS = 8;
const PAGES = 60;

test(`${WORKERS} fetch processes and two crawls on each host keep its delay, its slots and its Retry-After`, async () => {
  let count = 0;
  const refusal = { status: 429, headers: { 'retry-after': '5' } };
  const paced = await watchedHost(PAGES, () => (++count === 30 ? refusal : undefined));
  const narrow = await watchedHost(PAGES, () => ({ latencyMs: 400 }));
  const plans: [string, typeof paced, Settings][] = [
    ['paced', paced, { downloadDelay: 0.15, retryTimes: 0 }],
    // One worker cannot fill these slots, so several share them.
    ['narrow', narrow, { concurrentRequestsPerDomain: 5, concurrentRequests: 2 }],
  ];
  for (const [, host] of plans) onTestFinished(host.close);

  const stack = await sharedStack();
  const processes = new Set<unknown>();
  const lambda = await runFunctions(stack, {
    workers: { requests: WORKERS },
    around: ({ queue, sandbox }, invoke) => {
      if (queue === 'requests') processes.add(sandbox);
      return invoke();
    },
  });
  const seeds = plans.flatMap(([name, { url }, settings]) =>
    [1, 2].map((n) => ({ url, crawl: `${name}${n}`, settings })),
  );
  await stack.sendSeeds(seeds);
  for (const { crawl } of seeds) expect((await lambda.finished(crawl)).finish!.stats.items).toBe(PAGES + 1);

  expect(processes.size).toBe(WORKERS);
  expect(leastPossibleGap(paced.log)).toBeGreaterThanOrEqual(150);
  const refusedAt = paced.log[29]!.answeredAt!;
  // A request that was under way as the refusal came back cannot have known of it.
  expect(paced.log.filter(({ at }) => at > refusedAt && at < refusedAt + 5000).length).toBeLessThanOrEqual(1);
  expect(mostActive(narrow.log)).toBeGreaterThan(2);
  expect(mostActive(narrow.log)).toBeLessThanOrEqual(5);
  expect(narrow.log.length - pages(narrow.log).length).toBe(1);
});
