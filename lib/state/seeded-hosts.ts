import type { Ledger, Write } from '../ports/ledger.ts';
import { readCrawl } from './crawls.ts';
import { crawlPartition } from './partitions.ts';

/** Records the hosts, each with its port, that the user named rather than a page. */
export async function markSeeded(ledger: Ledger, crawl: string, urls: readonly string[]): Promise<void> {
  const isPlain = new Map<string, boolean>();
  for (const url of urls) {
    const { host, protocol } = new URL(url);
    isPlain.set(host, isPlain.get(host) || protocol === 'http:');
  }
  await ledger.put(
    Array.from(isPlain, ([host, plain]) => ({
      partition: crawlPartition(crawl, 'hosts'),
      sort: host,
      tag: 'seeded',
      ...(plain ? { value: true } : { value: 'https', if: 'absent' as const }),
    })) as Write[],
  );
}

/**
 * Whether this crawl, or one that it retries, was seeded with the host, with or without `www.`: over https alone, or over
 * http too. Undefined if it was not.
 */
export async function seededSchemes(ledger: Ledger, crawl: string, host: string): Promise<'https' | 'any' | undefined> {
  const hosts = [host, host.startsWith('www.') ? host.slice(4) : `www.${host}`];
  const foundIn = async (crawls: readonly string[]): Promise<'https' | 'any' | undefined> => {
    const keys = crawls.flatMap((id) => hosts.map((sort) => ({ partition: crawlPartition(id, 'hosts'), sort })));
    const found = keys.length > 0 ? (await ledger.get(keys, { consistent: true })).filter(Boolean) : [];
    if (found.length === 0) return undefined;
    return found.every((entry) => entry!.value === 'https') ? 'https' : 'any';
  };
  return (await foundIn([crawl])) ?? foundIn((await readCrawl(ledger, crawl))?.retryOf ?? []);
}
