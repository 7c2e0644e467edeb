import { performance } from 'node:perf_hooks';
import type { Worker } from '../worker/worker.ts';
import { OVERDUE_MS } from './slots.ts';

const MAX_HELD_UP = 2000;
/** A request is held up once the process has had nothing to do for this long while it waited, or while it downloaded. */
const IDLE_MS = { waiting: 20, downloading: OVERDUE_MS / 2 };

type Phase = keyof typeof IDLE_MS;
/** For each request in a worker's memory, oldest first, how long the process had been idle when its phase began. */
type Marks = Record<Phase, Set<{ idleMs: number }>>;

const marks = new WeakMap<Worker, Marks>();

function marksOf(worker: Worker): Marks {
  if (!marks.has(worker)) marks.set(worker, { waiting: new Set(), downloading: new Set() });
  return marks.get(worker)!;
}

/**
 * How many of the requests in hand only wait for a slow host, so that the runner may take as many more.
 * It goes by idle time, not by the clock: when the processor is what holds a crawl back, taking more would only park more.
 */
export function heldUp(worker: Worker): number {
  const { idleTime } = performance.nodeTiming;
  let count = 0;
  for (const phase of ['waiting', 'downloading'] as const) {
    for (const { idleMs } of marksOf(worker)[phase]) {
      if (idleMs > idleTime - IDLE_MS[phase] || count === MAX_HELD_UP) break;
      count++;
    }
  }
  return count;
}

/** Whether so many requests wait that the rest of the room must be kept for hosts that answer. */
export function isCrowded(worker: Worker): boolean {
  return marksOf(worker).waiting.size > MAX_HELD_UP / 2;
}

/** Counts a request as held up, should the wait be long, until the function returned is called. */
export function beginWaiting(worker: Worker, phase: Phase = 'waiting'): () => void {
  const all = marksOf(worker)[phase];
  const mark = { idleMs: performance.nodeTiming.idleTime };
  all.add(mark);
  return () => all.delete(mark);
}
