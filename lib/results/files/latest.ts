import { allFinished } from '../../base/concurrency.ts';
import type { Store } from '../../ports/store.ts';
import { RESULTS_PREFIX } from './names.ts';
import { DamagedFiles } from './reading.ts';

export const LATEST_PREFIX = `${RESULTS_PREFIX}dragline.latest/`;

/** A spider's last finished crawl, as a line that SQL can read. Replacing it switches the spider's `_current` views at once. */
export interface Latest {
  readonly spider: string;
  readonly crawl_id: string;
  readonly crawl_day: string;
  readonly started_at: string;
  /** Names the files of its current rows. It starts with a count of the versions so far, and is empty while there are none. */
  readonly version: string;
  /** The tables that they may be in, each with the fields of its key. */
  readonly keys: Readonly<Record<string, readonly string[]>>;
}

export const latestKey = (spider: string): string => `${LATEST_PREFIX}${spider}.json`;

export function writeLatest(store: Store, latest: Latest): Promise<void> {
  return store.put(latestKey(latest.spider), Buffer.from(`${JSON.stringify(latest)}\n`));
}

/** Of those of these spiders that have finished a crawl, the latest first. */
export async function readLatest(store: Store, spiders: readonly string[]): Promise<Latest[]> {
  const found = await allFinished(
    spiders.map(async (spider) => {
      const bytes = await store.get(latestKey(spider));
      try {
        return bytes ? [JSON.parse(Buffer.from(bytes).toString()) as Latest] : [];
      } catch {
        throw new DamagedFiles([
          { key: latestKey(spider), why: "it is not JSON; the spider's next crawl writes it anew" },
        ]);
      }
    }),
  );
  return found.flat().sort((a, b) => b.started_at.localeCompare(a.started_at));
}

/** Where the files of one version of a table's current rows start, or with no version those of all the spider's. */
export function currentPrefix(table: string, spider: string, version?: string): string {
  return `${RESULTS_PREFIX}${table}.current/${spider}=${version === undefined ? '' : `${version}-`}`;
}

/** Whether a key under `currentPrefix` is ours. */
export const isCurrentFile = (key: string): boolean => /=\d+-[\da-f]+-\d+\.jsonl\.gz$/.test(key);
