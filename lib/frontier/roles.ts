import type { CrawlContext } from '../worker/context.ts';
import type { Role } from '../worker/frontier.ts';

// The fetch and render stages share each host's limits, but neither can download the other's requests. So each parks
// its own, stands in a host's line by itself, and is woken through its own queue.

export const FETCH: Role = { name: 'fetch', queue: 'requests', mark: '', slots: 'concurrentRequests' };
/** It has a slot for each tab: a page that began its turn at a host and then waited for one could outlast the function. */
export const RENDER: Role = { name: 'render', queue: 'renders', mark: '#render', slots: 'renderConcurrency' };

export function roleOf({ worker }: CrawlContext): Role {
  return worker.frontier.role;
}

/** A host's or a crawl's name as the worker's stage keeps it. */
export function marked(ctx: CrawlContext, name: string): string {
  return name + roleOf(ctx).mark;
}

/** The name behind what `marked` gave, and the queue of the stage that keeps it. */
export function unmarked(kept: string): { name: string; queue: Role['queue'] } {
  const { mark, queue } = kept.endsWith(RENDER.mark) ? RENDER : FETCH;
  return { name: kept.slice(0, kept.length - mark.length), queue };
}
