import type { LogLevel } from '../../ports/ports.ts';
import type { OutputValues } from '../input/options.ts';
import type { Snapshot } from '../output/summary.ts';

/** A crawl as it was asked for on the command line. */
export interface CrawlOrder {
  /** A spider's name, a spider's file or a URL. An existing crawl needs none. */
  readonly target?: string;
  /** Every URL, if there are several. The first is the target. */
  readonly urls?: string[];
  readonly crawl?: string;
  /** The finished crawl whose failed requests this one starts from. */
  readonly retry?: string;
  /** The crawl whose spider this one runs again, over the archive that its settings name. */
  readonly reparse?: string;
  /** WARC files to crawl in the place of the network. */
  readonly replay?: readonly string[];
  /** As typed: `name=value`. */
  readonly args?: readonly string[];
  readonly settings?: readonly string[];
  readonly outputs?: OutputValues;
  readonly crashed?: boolean;
}

/** What the crawl thread tells the main thread. */
export type ThreadReport =
  | ({ readonly type: 'started'; readonly isNew: boolean; readonly hangMs: number } & Snapshot)
  | ({ readonly type: 'progress' } & Snapshot)
  | { readonly type: 'log'; readonly level: LogLevel; readonly text: string }
  | { readonly type: 'print'; readonly stream: 'stdout' | 'stderr'; readonly bytes: Uint8Array }
  /** The spider's code has run. Only the outputs are left to write. */
  | ({ readonly type: 'crawled'; readonly tables: readonly string[]; readonly wantsThreads?: boolean } & Snapshot)
  | { readonly type: 'ended' }
  | { readonly type: 'failed'; readonly message: string; readonly isUsage: boolean };

/** The settings of an order, once its crawl has an id. WARC files are copied into that crawl's own archive. */
export function settingsOf({ settings = [], replay }: CrawlOrder, crawl: string): readonly string[] {
  return replay ? [...settings, `REPLAY=${crawl}`] : settings;
}

/** Node 20's own size. Later versions take four times as much, which doubles a crawl's memory and saves it no time. */
export const resourceLimits = { maxYoungGenerationSizeMb: 48 };
