import { setImmediate } from 'node:timers';
import type { Clock } from '../../lib/ports/clock.ts';

interface Timer {
  readonly at: number;
  readonly order: number;
  act: (() => void) | undefined;
}

const isBefore = (a: Timer, b: Timer) => a.at < b.at || (a.at === b.at && a.order < b.order);

/** Numbers from 0 up to 1 that depend on the seed alone: a Weyl sequence through MurmurHash3's finalizer. */
export function seededRandom(seed: number): () => number {
  let state = Math.imul(seed, 0x2c1b3c6d);
  return () => {
    let bits = (state = (state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** Time that jumps from timer to timer. What a timer starts runs as far as it can before the next one fires. */
export class VirtualClock implements Clock {
  readonly random: () => number;
  #now = Date.UTC(2030, 0, 1);
  #made = 0;
  readonly #heap: Timer[] = [];

  constructor(seed = 1) {
    this.random = seededRandom(seed);
  }

  now = () => this.#now;

  after = (delayMs: number, act: () => void) => {
    const heap = this.#heap;
    const timer: Timer = { at: this.#now + Math.max(0, Math.ceil(delayMs)), order: this.#made++, act };
    let index = heap.length;
    for (let parent; index > 0 && isBefore(timer, heap[(parent = (index - 1) >> 1)]!); index = parent) {
      heap[index] = heap[parent]!;
    }
    heap[index] = timer;
    return () => void (timer.act = undefined);
  };

  #pop(): Timer {
    const heap = this.#heap;
    const first = heap[0]!;
    const last = heap.pop()!;
    let index = 0;
    for (let child = 1; child < heap.length; index = child, child = 2 * child + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1]!, heap[child]!)) child++;
      if (!isBefore(heap[child]!, last)) break;
      heap[index] = heap[child]!;
    }
    if (heap.length > 0) heap[index] = last;
    return first;
  }

  /** Lets up to `ms` pass, or less if `isOver` says so, which it gives. */
  async run(ms: number, isOver: () => boolean = () => false): Promise<boolean> {
    const end = this.#now + ms;
    await new Promise(setImmediate);
    for (;;) {
      // A tick that is asked for by a promise's handler comes after all other handlers, and needs no turn of the event loop.
      await new Promise((resolve) => process.nextTick(resolve));
      if (isOver()) return true;
      while (this.#heap[0] && !this.#heap[0].act) this.#pop();
      if (!this.#heap[0] || this.#heap[0].at > end) break;
      const { at, act } = this.#pop();
      this.#now = at;
      act!();
    }
    this.#now = end;
    return false;
  }
}
