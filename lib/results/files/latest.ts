import { allFinished } from '../../base/concurrency.ts';
import type { Store } from '../../ports/store.ts';
import { type CrawlPlace, dayOf, RESULTS_PREFIX } from './names.ts';
import { DamagedFiles } from './reading.ts';

export const LATEST_PREFIX = `${RESULTS_PREFIX}dragline.latest/`;
export const PUBLISHED_PREFIX = `${RESULTS_PREFIX}dragline.published/`;

/** A spider's last finished crawl, and its edition. Replacing its file switches `_current` and `_changes` at once. */
export interface Latest {
  readonly spider: string;
  readonly crawl_id: string;
  readonly crawl_day: string;
  readonly started_at: string;
  readonly scope: string;
  /** The edition, and the crawl that made it. Absent until one is published. */
  readonly edition?: string;
  readonly published_id?: string;
  readonly published_day?: string;
}

export const latestKey = (spider: string): string => `${LATEST_PREFIX}${spider}.json`;

/** Marks a crawl whose changes count. The latest such crawl needs no mark, as `Latest` names it. */
export function publishedKey({ id, startedAt }: CrawlPlace): string {
  return `${PUBLISHED_PREFIX}crawl_day=${dayOf(startedAt)}/${id}.json`;
}

/** After its own line comes one for each of `versions`: the files of current rows that the views are to show. */
export function writeLatest(store: Store, latest: Latest, versions: readonly string[]): Promise<void> {
  const lines = [latest, ...versions.map((version) => ({ spider: latest.spider, version }))];
  return store.put(latestKey(latest.spider), Buffer.from(lines.map((line) => `${JSON.stringify(line)}\n`).join('')));
}

/** Of those of these spiders that have finished a crawl, the latest first. */
export async function readLatest(
  store: Store,
  spiders: readonly string[],
): Promise<(Latest & { readonly versions: readonly string[] })[]> {
  const found = await allFinished(
    spiders.map(async (spider) => {
      const bytes = await store.get(latestKey(spider));
      if (!bytes) return [];
      try {
        const texts = Buffer.from(bytes).toString().trimEnd().split('\n');
        const lines = texts.map((text) => JSON.parse(text) as Latest & { version?: string });
        return [{ ...lines[0]!, versions: lines.flatMap(({ version }) => version ?? []) }];
      } catch {
        throw new DamagedFiles([
          { key: latestKey(spider), why: "it is not JSON; the spider's next crawl writes it anew" },
        ]);
      }
    }),
  );
  return found.flat().sort((a, b) => b.started_at.localeCompare(a.started_at));
}

/** Where a spider's files of a table's current rows start. */
export const currentPrefix = (table: string, spider: string): string => `${RESULTS_PREFIX}${table}.current/${spider}=`;

/** The version that the lines of such a file have. */
export const versionOf = (key: string): string | undefined => /=([\w-]+)-\w+\.jsonl\.gz$/.exec(key)?.[1];
