import type { CrawlContext } from '../worker/context.ts';

// The fetch and render stages share each host's limits, but neither can download the other's requests. So each parks
// its own, stands in a host's line by itself, and is woken through its own queue.

/** Follows the names of the hosts and crawls that the render stage keeps in the ledger, none of which holds a `#`. */
const MARK = '#render';

const renders = ({ worker }: CrawlContext): boolean => worker.frontier.stage === 'render';

export const queueOf = (ctx: CrawlContext): 'requests' | 'renders' => (renders(ctx) ? 'renders' : 'requests');

/** A worker's downloads at once. A page that began its turn at a host and then waited for a tab could outlast the function. */
export function slotCount(ctx: CrawlContext): number {
  return renders(ctx) ? ctx.settings.renderConcurrency : ctx.settings.concurrentRequests;
}

/** A host's or a crawl's name as the worker's stage keeps it. */
export const marked = (ctx: CrawlContext, name: string): string => (renders(ctx) ? name + MARK : name);

/** The name behind what `marked` gave, and the queue of the stage that keeps it. */
export function unmarked(kept: string): { name: string; queue: 'requests' | 'renders' } {
  return { name: kept.replace(MARK, ''), queue: kept.endsWith(MARK) ? 'renders' : 'requests' };
}
