import type { JsonObject } from '../../base/json.ts';
import type { Changes, Stats } from '../../model/crawl.ts';
import { maskLogins } from '../../model/web/url.ts';
import { type Cost, estimateCost, PRICE_BASIS } from '../../results/tables/cost.ts';
import { queued } from '../output/progress.ts';
import type { Snapshot } from '../output/summary.ts';
import type { Backend } from './backend.ts';
import { type CrawlState, stateOf } from './crawl-state.ts';

/** What `--json` says of a crawl. It has the names of the finish event. */
export interface CrawlJson {
  readonly crawl: string;
  readonly spider: string;
  readonly status: CrawlState;
  readonly reason: string | null;
  readonly problems: readonly string[];
  readonly args: JsonObject;
  readonly retryOf: string | null;
  readonly deleted: boolean;
  readonly startedAt: string;
  readonly finishedAt: string | null;
  readonly queued: number;
  readonly stats: Stats;
  /** Whether it moved the current rows. */
  readonly published: boolean;
  readonly changes: Changes | null;
  readonly cost: (Cost & { readonly basis: string }) | null;
}

export function crawlJson(backend: Backend, { crawl, stats }: Snapshot): CrawlJson {
  const { finish } = crawl;
  const cost = estimateCost(stats);
  return {
    crawl: crawl.id,
    spider: crawl.spider,
    status: stateOf(backend, crawl),
    reason: finish?.reason ?? crawl.stopping ?? null,
    problems: finish?.problems ?? [],
    args: JSON.parse(maskLogins(JSON.stringify(crawl.args))) as JsonObject,
    retryOf: crawl.retryOf?.[0] ?? null,
    deleted: crawl.deleted ?? false,
    startedAt: new Date(crawl.startedAt).toISOString(),
    finishedAt: finish ? new Date(finish.at).toISOString() : null,
    queued: finish ? 0 : queued(stats),
    stats: { scheduled: 0, done: 0, failed: 0, skipped: 0, items: 0, ...stats },
    published: Boolean(crawl.changes),
    changes: crawl.changes ?? null,
    cost: cost ? { ...cost, basis: PRICE_BASIS } : null,
  };
}
