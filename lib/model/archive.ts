import type { JsonObject } from '../base/json.ts';

export const ARCHIVE_PREFIX = 'archive/';
export const HTTP_CACHE_PREFIX = 'httpcache/';

/** The reason for which a replayed crawl skips a request that it has no answer to. */
export const NOT_IN_ARCHIVE = 'not in archive';

/** The id of the seed that lists every page in others' WARC files. The user did not choose its hosts. */
export const EVERY_PAGE = '0'.repeat(40);

/** Where a record's gzip member is in the store. */
export interface RecordPlace {
  readonly key: string;
  readonly offset: number;
  readonly length: number;
}

/** A seed as the archive keeps it, with its URLs in hand. */
export interface ArchivedSeed {
  readonly id: string;
  readonly urls?: readonly { readonly url: string; readonly meta?: JsonObject }[];
}

/** What is in a crawl's archive: its WARC files, its seeds, its requests' aliases, and the index that a replay reads. */
export function archivePrefix(crawl: string, part: 'warc' | 'seeds' | 'aliases' | 'index'): string {
  return `${ARCHIVE_PREFIX}${crawl}/${part}/`;
}

/** What became of a request. One with no record was forbidden, or was for a file that was not downloaded. */
export interface IndexEntry {
  /** When it was fetched, in epoch milliseconds. */
  readonly at: number;
  readonly record?: RecordPlace;
  /** For a record that only says "as before": the one that holds the body. */
  readonly original?: RecordPlace;
  /** Set if robots.txt forbade it. */
  readonly isForbidden?: boolean;
}
