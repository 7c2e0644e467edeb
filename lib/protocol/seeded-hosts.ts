import type { Ledger } from '../ports/ledger.ts';
import { readEntry } from './entries.ts';
import { crawlPartition } from './partitions.ts';

/** Records the hosts, each with its port, that the user named rather than a page. */
export async function markSeeded(ledger: Ledger, crawl: string, urls: readonly string[]): Promise<void> {
  const hosts = new Set(urls.map((url) => new URL(url).host));
  await ledger.put(
    Array.from(hosts, (host) => ({
      partition: crawlPartition(crawl, 'hosts'),
      sort: host,
      tag: 'seeded',
      value: true,
    })),
  );
}

export async function wasSeeded(ledger: Ledger, crawl: string, host: string): Promise<boolean> {
  return (await readEntry(ledger, { partition: crawlPartition(crawl, 'hosts'), sort: host })) !== undefined;
}
