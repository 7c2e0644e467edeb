import type { Clock } from '../ports/clock.ts';

/** Bodies up to this size are never counted or held back. */
const SMALL_BYTES = 256 * 1024;
/** Middleware that keeps a body for longer may be waiting for the very downloads that it holds back. */
const HANDING_ON_MS = 10_000;

/** The large bodies that a worker is downloading, or has yet to hand on, oldest first. They are kept to about `limit` bytes. */
export interface BodyBudget {
  readonly limit: number;
  readonly held: Set<Transfer>;
  total: number;
}

/** The key under which a download's context has its transfer. Copies of the context keep it, and users do not see it. */
export const TRANSFER = Symbol('transfer');

export const transferOf = (context: object): Transfer | undefined => (context as { [TRANSFER]?: Transfer })[TRANSFER];

/** What the fetch stage and a transport tell each other about one job's download, past all middleware. */
export class Transfer {
  /** Transports add the ways to end their exchanges. One that has ended must ignore it. */
  readonly cancellers: ((error: Error) => void)[] = [];
  /** What goes on once there is room. A job may have several exchanges at once. */
  readonly waiting: (() => void)[] = [];
  readonly #budget: BodyBudget;
  readonly #clock: Clock;
  #bytes = 0;
  #cancelTimer: (() => void) | undefined;

  constructor(budget: BodyBudget, clock: Clock) {
    this.#clock = clock;
    this.#budget = budget;
  }

  /** Whether it has a share of the budget, which `release` gives back. */
  get isLarge(): boolean {
    return this.#budget.held.has(this);
  }

  /** The oldest always may, so that all end in their turn, even one that is larger than the limit. */
  get #mayGrow(): boolean {
    const { total, limit, held } = this.#budget;
    return total <= limit || held.values().next().value === this;
  }

  /** Counts the body as this large, and says whether there is room for it. If not, add to `waiting`. */
  holds(bytes: number): boolean {
    if (bytes <= SMALL_BYTES && !this.isLarge) return true;
    this.#budget.held.add(this);
    this.#budget.total += bytes - this.#bytes;
    this.#bytes = bytes;
    return this.#mayGrow;
  }

  /** The body is whole, and keeps its room until it is handed on. */
  ended(bytes: number): void {
    this.holds(bytes);
    this.#cancelTimer?.();
    if (this.isLarge) this.#cancelTimer = this.#clock.after(HANDING_ON_MS, () => this.release());
  }

  release(): void {
    this.#cancelTimer?.();
    if (!this.#budget.held.delete(this)) return;
    this.#budget.total -= this.#bytes;
    this.#bytes = 0;
    // Its own would now have no place in the line.
    for (const one of [this, ...this.#budget.held])
      if (one === this || one.#mayGrow) for (const resume of one.waiting.splice(0)) resume();
  }
}
