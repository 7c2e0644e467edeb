import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { sha1 } from '../../lib/base/hash.ts';
import { serve } from '../support/site.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';

const WORKERS = 8;
const TOKEN_MS = 10_000;
const NAMES = Array.from({ length: 5000 }, (_, n) => sha1(n));

test(`${WORKERS} fetch processes share a token that expires every 10 s, and later pages read the first one's table`, async () => {
  const issuedAt: number[] = [];
  const workers = new Set<unknown>();
  const { origin } = await serve((path) => async ({ headers }, response) => {
    if (path === '/robots.txt') return void response.end();
    if (path === '/token') return void response.end(String(issuedAt.push(Date.now()) - 1));
    const token = Number(headers.authorization?.slice('Bearer '.length));
    if (!(Date.now() < issuedAt[token]! + TOKEN_MS)) return void response.writeHead(401).end();
    workers.add(headers['x-worker']);
    await sleep(1000);
    response.end(path === '/names' ? JSON.stringify(NAMES) : NAMES[Number(path.slice('/pages/'.length))]);
  });

  const stack = await sharedStack();
  const lambda = await runFunctions(stack, { workers: { requests: WORKERS } });
  // It takes every worker to fill the host's slots.
  const settings = { concurrentRequests: 2, concurrentRequestsPerDomain: 2 * WORKERS };
  await stack.sendSeeds([{ spider: 'tokens', crawl: 'tokens', args: { api: origin }, settings }]);
  const { stats } = (await lambda.finished('tokens')).finish!;

  const gaps = issuedAt.slice(1).map((at, n) => at - issuedAt[n]!);
  expect(stats).toMatchObject({ done: 300, failed: 0, 'last page': 299 });
  expect(workers.size).toBeGreaterThan(1);
  expect(gaps.length).toBeGreaterThan(0);
  expect(Math.min(...gaps)).toBeGreaterThanOrEqual(TOKEN_MS);
});
