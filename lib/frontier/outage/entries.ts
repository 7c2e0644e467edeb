import type { Key, Ledger } from '../../ports/ledger.ts';
import { listAll } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';

/** A URL that has answered in this crawl. Asking for it again tells a host that is down from a page that is broken. */
export interface GoodUrl {
  readonly url: string;
  readonly latencyMs: number;
  /** It gave a page. A redirect or a 404 may come from a server in front of the one that matters. */
  readonly isPage: boolean;
}

/** An outage that has not ended. Times are epoch milliseconds. */
export interface Outage {
  readonly since: number;
  /** The reason of the last failure, such as `http 503`. */
  readonly cause: string;
  /** Those that have failed. With none, the outage is only suspected. */
  readonly probes: number;
  /** Nothing is sent before this. */
  readonly probeAt: number;
  /** Requests no longer wait for it to end. */
  readonly isGivenUp?: boolean;
}

/** What one crawl has met at one origin that has stopped answering at least once. */
export interface Trouble {
  readonly outage?: Outage;
  /** How many outages there have been. */
  readonly outages: number;
  /** The cause of the last outage that was given up, even if the host has since come back. */
  readonly gaveUp?: string;
}

export function goodUrlKey(crawl: string, origin: string): Key {
  return { partition: crawlPartition(crawl, 'answered'), sort: origin };
}

export function troubleKey(crawl: string, origin: string): Key {
  return { partition: crawlPartition(crawl, 'outages'), sort: origin };
}

export async function listTroubles(ledger: Ledger, crawl: string): Promise<(Trouble & { origin: string })[]> {
  const entries = await listAll<Trouble>(ledger, crawlPartition(crawl, 'outages'));
  return entries.map(({ sort, value }) => ({ ...value, origin: sort }));
}

/** How many origins have answered, counted no further than `limit`. */
export async function countAnswered(ledger: Ledger, crawl: string, limit: number): Promise<number> {
  return (await ledger.list(crawlPartition(crawl, 'answered'), { limit })).length;
}
