import type { Clock } from '../ports/clock.ts';
import type { CrawlContext } from '../worker/context.ts';
import type { Passage } from '../worker/frontier.ts';
import { slotCount } from './roles.ts';

/** A download that has taken this long is overdue. */
export const OVERDUE_MS = 3000;

/** One host's part in the slots, for as long as it has a download under way or waiting. */
interface Share {
  readonly host: string;
  active: number;
  /** Its last download ended before it was overdue. */
  isPrompt: boolean;
  readonly waiting: ((download: Download) => void)[];
}

/** It must not lead to the page. V8 frees the tables that a busy set has outgrown, and all that they held, only seldom. */
export interface Mark {
  /** How long the process had been idle when the request began to wait, or to download. */
  readonly idleMs: number;
}

export interface Download extends Mark {
  readonly share: Share;
  readonly startedAt: number;
  /** Only until it is released. */
  passage: Passage | undefined;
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
  readonly running = new Set<Download>();
  /** As `heldUp` last read it. The runner asks before it starts any request, and the reading is not cheap. */
  idleMs = 0;
  readonly #limit: number;
  readonly #clock: Clock;
  readonly #shares = new Map<string, Share>();
  /** Those with a download that waits, the longest unserved first. */
  readonly #line = new Set<Share>();
  #cancelTimer: (() => void) | undefined;

  constructor(limit: number, clock: Clock) {
    this.#limit = limit;
    this.#clock = clock;
  }

  /** Calls `start` once the host has a slot, which must then be released. */
  take(host: string, start: (download: Download) => void): void {
    let share = this.#shares.get(host);
    if (!share) this.#shares.set(host, (share = { host, active: 0, isPrompt: false, waiting: [] }));
    if (this.running.size < this.#limit) return start(this.#start(share));
    share.waiting.push(start);
    this.#line.add(share);
    this.#grant();
  }

  release(download: Download): void {
    const { share, startedAt } = download;
    this.running.delete(download);
    download.passage = undefined;
    share.isPrompt = this.#clock.now() - startedAt < OVERDUE_MS;
    if (--share.active + share.waiting.length === 0) this.#shares.delete(share.host);
    this.#grant();
  }

  #start(share: Share): Download {
    const download = { share, startedAt: this.#clock.now(), idleMs: this.idleMs, passage: undefined };
    this.running.add(download);
    share.active++;
    return download;
  }

  /** When fewer than `limit` of the downloads will be prompt ones, so that a slot can be lent. */
  #lendableAt(): number {
    let older = this.running.size - this.#limit;
    for (const { startedAt } of this.running) if (older-- === 0) return startedAt + OVERDUE_MS;
    return 0;
  }

  #next(): Share | undefined {
    const isLoan = this.running.size >= this.#limit;
    let next: Share | undefined;
    for (const share of this.#line) {
      if (share.active === 0) return share;
      if (isLoan && !(share.isPrompt && share.active < this.#limit)) continue;
      if (!next || share.active < next.active) next = share;
    }
    return next;
  }

  #grant(): void {
    while (this.#line.size > 0) {
      const waitMs = this.#lendableAt() - this.#clock.now();
      if (waitMs > 0) {
        // That time only moves on, so a timer that is set is never late.
        this.#cancelTimer ??= this.#clock.after(waitMs, () => {
          this.#cancelTimer = undefined;
          this.#grant();
        });
        return;
      }
      const share = this.#next();
      if (!share) break;
      const start = share.waiting.shift()!;
      this.#line.delete(share);
      if (share.waiting.length > 0) this.#line.add(share);
      start(this.#start(share));
    }
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }
}

export function slotsOf(ctx: CrawlContext): Slots {
  return new Slots(slotCount(ctx), ctx.ports.clock);
}
