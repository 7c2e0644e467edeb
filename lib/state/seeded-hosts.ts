import type { Ledger } from '../ports/ledger.ts';
import { readCrawl } from './crawls.ts';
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

/** Whether this crawl, or one that it retries, was seeded with the host, with or without `www.`. */
export async function wasSeeded(ledger: Ledger, crawl: string, host: string): Promise<boolean> {
  const hosts = [host, host.startsWith('www.') ? host.slice(4) : `www.${host}`];
  const isIn = async (crawls: readonly string[]): Promise<boolean> => {
    const keys = crawls.flatMap((id) => hosts.map((sort) => ({ partition: crawlPartition(id, 'hosts'), sort })));
    return keys.length > 0 && (await ledger.get(keys, { consistent: true })).some(Boolean);
  };
  return (await isIn([crawl])) || isIn((await readCrawl(ledger, crawl))?.retryOf ?? []);
}
