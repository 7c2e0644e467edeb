import { performance } from 'node:perf_hooks';
import type { CrawlContext } from '../worker/context.ts';
import { OVERDUE_MS, slotsOf } from './slots.ts';

const MAX_HELD_UP = 2000;
/** A request is held up once the process has had nothing to do for this long while it waited, or while it downloaded. */
const IDLE_MS = { waiting: 20, running: OVERDUE_MS / 2 };

/**
 * How many of the requests in hand only wait for a slow host, so that the runner may take as many more.
 * It goes by idle time, not by the clock: when the processor is what holds a crawl back, taking more would only park more.
 */
export function heldUp(ctx: CrawlContext): number {
  const slots = ctx.once(slotsOf);
  slots.idleMs = performance.nodeTiming.idleTime;
  let count = 0;
  for (const phase of ['waiting', 'running'] as const) {
    for (const { idleMs } of slots[phase]) {
      if (idleMs > slots.idleMs - IDLE_MS[phase] || count === MAX_HELD_UP) break;
      count++;
    }
  }
  return count;
}

/** Whether so many requests wait that the rest of the room must be kept for hosts that answer. */
export function isCrowded(ctx: CrawlContext): boolean {
  return ctx.once(slotsOf).waiting.size > MAX_HELD_UP / 2;
}

/** Counts a request as held up, should the wait be long, until the function returned is called. */
export function beginWaiting(ctx: CrawlContext): () => void {
  const slots = ctx.once(slotsOf);
  const mark = slots.mark('waiting');
  return () => slots.waiting.delete(mark);
}
