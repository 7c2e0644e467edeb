import { expect, test } from 'vitest';
import { sha1 } from '../../lib/base/hash.ts';
import { busiestHosts } from '../../lib/cli/backend/busiest-hosts.ts';
import { hostsText } from '../../lib/cli/output/hosts.ts';
import { readCrawl } from '../../lib/state/crawls.ts';
import { claimRows, type Row } from '../../lib/state/rows.ts';
import { type Arrival, urlsOf } from '../frontier/arrivals.ts';
import { virtualHosts } from '../frontier/virtual.ts';
import { MINUTE } from '../simulation/cloud.ts';
import { tempPorts } from '../support/crawl.ts';

test('status gives each host’s rate, backlog and pauses', async () => {
  const counts: Record<string, number> = {};
  const reply = ({ host }: Arrival) => {
    if ((counts[host] = (counts[host] ?? 0) + 1) <= 6 || host === 'steady.test') return undefined;
    return host === 'down.test' ? { isDown: true } : { status: 429, headers: { 'retry-after': '3600' } };
  };
  const { cloud, start } = virtualHosts({ reply, settings: { downloadDelay: 1 } });
  start('c', [
    ...urlsOf('http://steady.test', 300),
    ...urlsOf('http://down.test', 50),
    ...urlsOf('http://busy.test', 20),
  ]);
  await cloud.clock.run(2 * MINUTE);
  const hosts = await busiestHosts(cloud, (await readCrawl(cloud.ledger, 'c'))!);
  expect(hosts).toMatchObject([
    { host: 'steady.test', rate: expect.closeTo(1, 0.5), pauses: 0, estimated: false },
    { host: 'down.test', fetched: 5, rate: 0, backlog: 45, pauses: 1, outage: { cause: 'connection error' } },
    { host: 'busy.test', fetched: 5, backlog: 15, pauses: 1, pausedUntil: expect.any(String) },
    { host: 'list.test', fetched: 1, backlog: 0 },
  ]);
  expect(hosts[0]!.fetched + hosts[0]!.backlog).toBe(300);
  expect(hostsText(hosts)).toMatch(/down\.test +5 +0\/s +45 +1 +down since .*\n.*paused until/);
});

test('a large crawl’s figures come from a sample', async () => {
  const ports = tempPorts();
  const crawl: any = { id: 'c', startedAt: Date.now() - 1_000_000 };
  const rows = Array.from({ length: 30_000 }, (_, n): Row => {
    const request = { url: `http://${n % 3 ? 'a' : 'b'}.test/${n}` };
    const job = { kind: 'page', id: sha1(n), owner: 'seed', depth: 0, request } as const;
    if (n >= 15_000) return { state: 'open', job };
    return { state: 'done', job, report: { outcome: 'done', attempts: 1, at: Date.now() - (n * 1000) / 30 } };
  });
  await claimRows(ports.ledger, crawl, rows);
  const [a, b] = await busiestHosts(ports, crawl);
  const shares = [a!.backlog / 10_000, b!.backlog / 5000, a!.fetched / 10_000, a!.rate / 20];
  for (const share of shares) expect(Math.abs(share - 1)).toBeLessThan(0.25);
  expect(a!.estimated).toBe(true);
});
