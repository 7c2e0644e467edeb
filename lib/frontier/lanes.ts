import type { CrawlContext } from '../worker/context.ts';

// The fetch and render stages share each host's limits, but neither can download the other's requests. So each parks
// its own, stands in a host's line by itself, and is woken through its own queue.

/** No host or crawl id holds a `#`. */
const RENDER_LANE = '#render';

/** A host's or a crawl's name as the worker's stage keeps it. */
export function inLane({ worker }: CrawlContext, name: string): string {
  return worker.isRenderStage ? name + RENDER_LANE : name;
}

/** The queue of the worker's own stage. */
export function laneQueue({ worker }: CrawlContext): 'requests' | 'renders' {
  return worker.isRenderStage ? 'renders' : 'requests';
}

/** The name behind what `inLane` gave, and the queue of the stage that keeps it. */
export function outOfLane(kept: string): { name: string; queue: 'requests' | 'renders' } {
  return kept.endsWith(RENDER_LANE)
    ? { name: kept.slice(0, -RENDER_LANE.length), queue: 'renders' }
    : { name: kept, queue: 'requests' };
}
