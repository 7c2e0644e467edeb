import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../simulation/cloud.ts';
import { type Arrival, pages, urlsOf } from './arrivals.ts';
import { virtualHosts } from './virtual.ts';

/** A page of a.test links to three more, up to 121. Paths that start with /slow take this long. */
function stackOfTwo(slowMs: number, settings = {}) {
  const reply = ({ path }: Arrival) => {
    if (path.startsWith('/slow')) return { latencyMs: slowMs };
    const n = Number(path.slice(1));
    return { body: n < 40 ? [1, 2, 3].map((k) => `http://a.test/${3 * n + k}`).join('\n') : '' };
  };
  return virtualHosts({ workers: 2, reply, settings });
}

test('a slow download does not hold the finished pages of its batch', async () => {
  const { cloud, start, log } = stackOfTwo(150_000);
  start('c', ['http://a.test/slow', 'http://a.test/13']);
  await cloud.clock.run(5000);
  expect(log.map(({ path }) => path)).toEqual(expect.arrayContaining(['/slow', '/40', '/41', '/42']));
});

test.for([2, 6])('%i downloads that hang stall a stack of two workers for seconds', async (count) => {
  const { cloud, start, at, finish, requests } = stackOfTwo(HOUR, { retryTimes: 0 });
  for (let n = 0; n < count; n++) start(`hang${n}`, [`http://b${n}.test/slow`], {}, 1500 * n);
  await cloud.clock.run(1500 * count + 2000);
  const from = cloud.clock.now();
  start('tree', ['http://a.test/0']);
  await cloud.clock.run(10 * MINUTE, () => pages(at('a.test')).length === 121);
  expect(cloud.clock.now() - from).toBeLessThan(10_000 * count);
  await finish(count + 1);
  expect((await requests()).filter(({ reason }) => reason === 'timeout')).toHaveLength(count);
});

test('slow pages all arrive, with no retry, and none is broken off twice', async () => {
  const { start, finish, log, requests } = stackOfTwo(40_000, { retryTimes: 0 });
  for (const n of [0, 1, 2]) start(`c${n}`, urlsOf(`http://b${n}.test/slow`, 20), {}, 3000 * n);
  await finish(3);
  expect(await requests()).toMatchObject(Array.from({ length: 60 }, () => ({ outcome: 'done', attempts: 1 })));
  const times = new Map<string, number>();
  for (const { host, path } of pages(log)) times.set(host + path, (times.get(host + path) ?? 0) + 1);
  expect(Math.max(...times.values())).toBe(2);
});

test('a slow POST is never broken off', async () => {
  const { start, finish, log, requests } = stackOfTwo(40_000, { retryTimes: 0 });
  for (const n of [0, 1, 2]) start(`c${n}`, [`http://b${n}.test/slow.post`], {}, 3000 * n);
  await finish(3);
  expect((await requests()).map(({ outcome }) => outcome)).toEqual(['done', 'done', 'done']);
  expect(pages(log)).toHaveLength(3);
});

test('a slow robots.txt is broken off only once', async () => {
  const reply = ({ path }: Arrival) => (path === '/robots.txt' ? { latencyMs: 90_000 } : undefined);
  const { start, finish, log, requests } = virtualHosts({ workers: 2, reply });
  for (const n of [0, 1]) start(`c${n}`, [`http://b${n}.test/`], {}, 3000 * n);
  await finish(2);
  expect((await requests()).map(({ outcome }) => outcome)).toEqual(['done', 'done']);
  expect(log.length - pages(log).length).toBe(3);
});
