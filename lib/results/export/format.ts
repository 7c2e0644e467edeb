import type { CrawlResults } from '../tables/visible-rows.ts';

/** Where a format's bytes go. */
export interface Sink {
  write(data: string | Uint8Array): Promise<void>;
}

export interface Format {
  /** Whether rows can follow those already in a file. */
  readonly appends?: true;
  /** The line that starts a file, and that rows added later share. */
  header?(results: Pick<CrawlResults, 'tables'>): string;
  /** Gives the number of rows. */
  write(results: CrawlResults, sink: Sink): Promise<number>;
}
