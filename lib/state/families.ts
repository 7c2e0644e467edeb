// What the workers of a crawl know together about each family of URLs that may be a trap.
import type { Crawl } from '../model/crawl.ts';
import type { PageJob } from '../model/jobs.ts';
import type { Key, Ledger } from '../ports/ledger.ts';
import { readEntry } from './entries.ts';
import { shardPartition } from './partitions.ts';
import { expiryOf } from './retention.ts';

export interface Family {
  /** The start of the id of each page since the last that brought anything new, so that a repeat counts once. */
  readonly barren: readonly string[];
  /** Whether every page so far was a view that is marked `noindex`, such as an old revision. */
  readonly isView: boolean;
  /** Hashes of the latest marks, for workers that have not seen them. */
  readonly marks: string;
  /** The numbers of its latest page, if it is a series of dates. */
  readonly numbers?: string;
}

/** Barren pages in a row after which a family is given up. A year of weeks in both directions is 104. */
export const PATIENCE = 120;
/** The same for views and combinations of parameters that are marked `noindex`, which are far less likely to hide anything. */
export const ASIDE_PATIENCE = 12;

const keyOf = (crawl: Crawl, kind: string, id: string): Key => ({
  partition: shardPartition(crawl.id, 'keys', id),
  sort: `${kind} ${id}`,
});

export const familyKey = (crawl: Crawl, family: string): Key => keyOf(crawl, 'family', family);

/**
 * Settles for good whether a job in doubt is fetched, and gives what stands. The fetch stage may give it up just as a
 * start page asks for the same URL, and the first to write wins.
 */
export async function decide(ledger: Ledger, crawl: Crawl, job: string, fate: 'fetch' | 'skip'): Promise<string> {
  const write = { ...keyOf(crawl, 'fate', job), tag: fate, value: 0, expiresAt: expiryOf(crawl) };
  const [result] = await ledger.put([{ ...write, if: 'absent' }]);
  return result!.written ? fate : result!.current!.tag;
}

/** Whether a job is to be skipped. It is asked as late as can be, when most is known of the family. */
export async function isGivenUp(ledger: Ledger, crawl: Crawl, { id, trail }: PageJob): Promise<boolean> {
  if (!trail?.patience) return false;
  const family = (await readEntry<Family>(ledger, familyKey(crawl, trail.family)))?.value;
  if (!family || family.barren.length < (family.isView ? ASIDE_PATIENCE : trail.patience)) return false;
  return (await decide(ledger, crawl, id, 'skip')) === 'skip';
}
