import { expect, test } from 'vitest';
import { MINUTE } from '../simulation/cloud.ts';
import { leastGap, pages, rate, urlsOf } from './arrivals.ts';
import { virtualHosts } from './virtual.ts';

const hosts = (count: number) => Array.from({ length: count }, (_, n) => `h${n}.test`);
const backlog = (count: number, each: number) => hosts(count).flatMap((host) => urlsOf(`http://${host}`, each));
const settings = { downloadDelay: 1 };

test('slow hosts that one worker had gathered all go on, at their pace, once it is killed', async () => {
  const { cloud, start, finish, at, requests } = virtualHosts({ workers: 4, settings });
  start('c', backlog(12, 45));
  await cloud.clock.run(30_000);
  const workers = new Set(hosts(12).map((host) => (at(host).at(-1) as { worker?: { kill(): void } }).worker!));
  expect(workers.size).toBe(1);
  for (const worker of workers) worker.kill();
  await finish();
  expect((await requests()).filter(({ outcome }) => outcome === 'done')).toHaveLength(12 * 45);
  for (const host of hosts(12)) expect(leastGap(at(host))).toBeGreaterThanOrEqual(1000);
});

test('a worker gathers no more hosts than its slots can serve', async () => {
  const reply = () => ({ latencyMs: 900 });
  const { start, finish, log } = virtualHosts({ workers: 4, reply, settings: { ...settings, concurrentRequests: 4 } });
  start('c', backlog(10, 50));
  await finish();
  expect(rate(pages(log))).toBeGreaterThan(5);
});

test("a slow crawl's rows share files, and its finish does not wait for that", async () => {
  const { cloud, start, finish, log } = virtualHosts({ settings: { downloadDelay: 5 } });
  start('c', urlsOf('http://a.test', 60));
  await cloud.clock.run(3 * MINUTE);
  expect((await cloud.rows('requests')).length).toBeGreaterThan(20);
  await finish();
  expect([...cloud.store.files.keys()].filter((key) => key.startsWith('results/requests/')).length).toBeLessThan(14);
  expect(cloud.clock.now() - log.at(-1)!.at).toBeLessThan(10_000);
});

test('a cap on items is not overshot for the sake of fewer files', async () => {
  const { cloud, start } = virtualHosts({ settings: { downloadDelay: 5, closespiderItemcount: 1000 } });
  start('c', urlsOf('http://a.test', 100));
  await cloud.clock.run(4 * MINUTE);
  expect((await cloud.rows('requests')).length).toBeGreaterThan(42);
});
