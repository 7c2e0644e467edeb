import { expect, test } from 'vitest';
import { MINUTE } from '../simulation/cloud.ts';
import { type Arrival, leastGap, pages, rate, urlsOf } from './arrivals.ts';
import { type Reply, virtualHosts } from './virtual.ts';

const BACKLOG = Number(process.env.GATE_BACKLOG ?? 1500);
const SMALL = Math.min(1000, BACKLOG / 5);

async function callsAPage(count: number) {
  const { cloud, start, finish, log } = virtualHosts({ settings: { downloadDelay: 1, closespiderPagecount: 0 } });
  start('c', urlsOf('http://a.test', count));
  await finish();
  expect(pages(log)).toHaveLength(count);
  expect(leastGap(log)).toBeGreaterThanOrEqual(1000);
  expect(rate(log)).toBeGreaterThan(0.95);
  return Object.values(cloud.calls).reduce((sum, calls) => sum + calls) / count;
}

test(`at 1 request/s, a page costs no more calls in a backlog of ${BACKLOG}`, { timeout: 100 * BACKLOG }, async () => {
  const [small, large] = [await callsAPage(SMALL), await callsAPage(BACKLOG)];
  if (process.env.GATE_BACKLOG) console.log(`Calls a page: ${small} at ${SMALL}, and ${large} at ${BACKLOG}.`);
  expect(large).toBeLessThan(1.1 * small);
});

/** The seconds that a tree of 601 pages takes, on a stack where another crawl has a backlog for five other hosts. */
async function secondsBeside(other: Reply | undefined, delay = 0) {
  const reply = ({ host, path }: Arrival): Reply | undefined => {
    if (path === '/robots.txt') return undefined;
    if (host !== 'a.test') return other;
    const n = Number(path.slice(1));
    return { latencyMs: 200, body: n < 200 ? [1, 2, 3].map((k) => `http://a.test/${3 * n + k}`).join('\n') : '' };
  };
  const { cloud, start, at } = virtualHosts({ workers: 4, reply });
  const backlog = [0, 1, 2, 3, 4].flatMap((n) => urlsOf(`http://b${n}.test`, 200));
  if (other) start('other', backlog, { downloadDelay: delay });
  await cloud.clock.run(MINUTE);
  const from = cloud.clock.now();
  start('tree', ['http://a.test/0']);
  await cloud.clock.run(60 * MINUTE, () => pages(at('a.test')).length === 601);
  return (cloud.clock.now() - from) / 1000;
}

let alone: Promise<number> | undefined;

test.for<[kind: string, reply: Reply, delay: number, seconds?: number]>([
  ['dead', { isDown: true }, 0],
  // Their retries come by the queue, and each batch waits for a turn. That costs from 0 to 16 s, by the seed.
  ['dead, with a delay,', { isDown: true }, 1, 20],
  ['paused', { status: 429, headers: { 'retry-after': '7200' } }, 0],
  ['slow', {}, 1],
  ['very slow', {}, 30],
])('hosts that are %s hold another up by no more than seconds', async ([, reply, delay, seconds = 5]) => {
  alone ??= secondsBeside(undefined);
  const usual = await alone;
  expect(await secondsBeside(reply, delay)).toBeLessThan(usual + seconds);
});
