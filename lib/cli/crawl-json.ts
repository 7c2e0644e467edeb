import type { JsonObject } from '../base/json.ts';
import { estimateCost, PRICE_BASIS } from '../results/cost.ts';
import type { Backend } from './backend.ts';
import { stateOf } from './crawl-state.ts';
import { queued } from './progress.ts';
import type { Snapshot } from './thread-messages.ts';

/** What `--json` says of a crawl. It has the names of the finish event. */
export function crawlJson(backend: Backend, { crawl, stats }: Snapshot): JsonObject {
  const { finish } = crawl;
  const cost = estimateCost(stats);
  return {
    crawl: crawl.id,
    spider: crawl.spider,
    status: stateOf(backend, crawl),
    reason: finish?.reason ?? crawl.stopping ?? null,
    problems: finish?.problems ?? [],
    args: crawl.args,
    retryOf: crawl.retryOf?.[0] ?? null,
    deleted: crawl.deleted ?? false,
    startedAt: new Date(crawl.startedAt).toISOString(),
    finishedAt: finish ? new Date(finish.at).toISOString() : null,
    queued: finish ? 0 : queued(stats),
    stats: { scheduled: 0, done: 0, failed: 0, skipped: 0, items: 0, ...stats },
    cost: cost ? { dollars: cost.dollars, basis: PRICE_BASIS, lines: cost.lines.map((line) => ({ ...line })) } : null,
  };
}
