import { performance } from 'node:perf_hooks';
import type { Worker } from '../worker/worker.ts';
import { OVERDUE_MS } from './slots.ts';

const MAX_HELD_UP = 2000;
/** A request is held up once the process has had nothing to do for this long while it waited, or while it downloaded. */
const IDLE_MS = { waiting: 20, downloading: OVERDUE_MS / 2 };

type Phase = keyof typeof IDLE_MS;

/** It must not lead to the page. V8 frees the tables that a busy set has outgrown, and all that they held, only seldom. */
export interface Mark {
  /** How long the process had been idle when the request's phase began. */
  idleMs: number;
}

/** The requests in a worker's memory, oldest first. */
export class Marks {
  readonly waiting = new Set<Mark>();
  readonly downloading = new Set<Mark>();
  /** As `heldUp` last read it. The runner asks before it starts any request, and the reading is not cheap. */
  idleMs = 0;

  begin(phase: Phase, mark: Mark): void {
    mark.idleMs = this.idleMs;
    this[phase].add(mark);
  }
}

const marks = new WeakMap<Worker, Marks>();

export function marksOf(worker: Worker): Marks {
  return marks.get(worker) ?? marks.set(worker, new Marks()).get(worker)!;
}

/**
 * How many of the requests in hand only wait for a slow host, so that the runner may take as many more.
 * It goes by idle time, not by the clock: when the processor is what holds a crawl back, taking more would only park more.
 */
export function heldUp(worker: Worker): number {
  const all = marksOf(worker);
  const idleTime = (all.idleMs = performance.nodeTiming.idleTime);
  let count = 0;
  for (const phase of ['waiting', 'downloading'] as const) {
    for (const { idleMs } of all[phase]) {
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
export function beginWaiting(worker: Worker): () => void {
  const mark = { idleMs: 0 };
  marksOf(worker).begin('waiting', mark);
  return () => marksOf(worker).waiting.delete(mark);
}
