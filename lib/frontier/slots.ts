import type { Clock } from '../ports/clock.ts';
import type { CrawlContext } from '../worker/context.ts';
import { slotCount } from './roles.ts';

/** A download that has taken this long is overdue. */
export const OVERDUE_MS = 3000;

/** A host, as the slots see it. Its requests wait with it. */
export interface Claimant {
  readonly active: number;
  /** Its last download ended before it was overdue. */
  readonly isPrompt: boolean;
  /** Offers it the slot that it asked for, which it may no longer want. */
  advance(hasSlot: true): void;
}

/** It must not lead to the page. V8 frees the tables that a busy set has outgrown, and all that they held, only seldom. */
export interface Mark {
  /** When the request began to wait or to download, and how long the process had been idle by then. */
  readonly at: number;
  readonly idleMs: number;
}

/**
 * A worker's `CONCURRENT_REQUESTS` downloads, shared among hosts. A free slot goes to the host that has fewest.
 *
 * Slots cannot be taken back, so hosts that hang would come to hold them all. The slot of an overdue download is
 * therefore lent: to a host that has none, or to one that answers promptly.
 */
export class Slots {
  /** The requests that wait for their hosts, and the downloads, oldest first. */
  readonly waiting = new Set<Mark>();
  readonly running = new Set<Mark>();
  /** As `heldUp` last read it. The runner asks before it starts any request, and the reading is not cheap. */
  idleMs = 0;
  readonly #limit: number;
  readonly #clock: Clock;
  /** Those that have asked for a slot, the longest unserved first. */
  readonly #line = new Set<Claimant>();
  #cancelTimer: (() => void) | undefined;

  constructor(limit: number, clock: Clock) {
    this.#limit = limit;
    this.#clock = clock;
  }

  get isFull(): boolean {
    return this.running.size >= this.#limit;
  }

  /** Counts a request as waiting or running. One that runs has a slot, and must release it. */
  mark(phase: 'waiting' | 'running'): Mark {
    const mark = { at: this.#clock.now(), idleMs: this.idleMs };
    this[phase].add(mark);
    return mark;
  }

  ask(claimant: Claimant): void {
    this.#line.add(claimant);
    this.#offer();
  }

  release(download: Mark): void {
    this.running.delete(download);
    this.#offer();
  }

  /** When fewer than `limit` of the downloads will be prompt ones, so that a slot can be lent. */
  #lendableAt(): number {
    let older = this.running.size - this.#limit;
    for (const { at } of this.running) if (older-- === 0) return at + OVERDUE_MS;
    return 0;
  }

  #next(): Claimant | undefined {
    let next: Claimant | undefined;
    for (const claimant of this.#line) {
      if (claimant.active === 0) return claimant;
      if (this.isFull && !(claimant.isPrompt && claimant.active < this.#limit)) continue;
      if (!next || claimant.active < next.active) next = claimant;
    }
    return next;
  }

  #offer(): void {
    while (this.#line.size > 0) {
      const waitMs = this.#lendableAt() - this.#clock.now();
      if (waitMs > 0) {
        // That time only moves on, so a timer that is set is never late.
        this.#cancelTimer ??= this.#clock.after(waitMs, () => {
          this.#cancelTimer = undefined;
          this.#offer();
        });
        return;
      }
      const next = this.#next();
      if (!next) break;
      this.#line.delete(next);
      next.advance(true);
    }
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }
}

export function slotsOf(ctx: CrawlContext): Slots {
  return new Slots(slotCount(ctx), ctx.ports.clock);
}
