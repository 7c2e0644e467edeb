import type { Clock } from '../ports/clock.ts';

/** Bodies up to this size are never counted or held back. */
const SMALL_BYTES = 256 * 1024;
/** Middleware that keeps a body for longer may be waiting for the very downloads that it holds back. */
const HANDING_ON_MS = 10_000;

/** Keeps the large bodies that a worker is downloading, or has yet to hand on, to about so many bytes. */
export class BodyBudget {
  readonly #limit: number;
  /** The bytes of each large transfer, the oldest first. */
  readonly #held = new Map<Transfer, number>();
  readonly #waiting = new Map<() => void, Transfer>();
  #total = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  set(transfer: Transfer, bytes: number): void {
    this.#total += bytes - (this.#held.get(transfer) ?? 0);
    this.#held.set(transfer, bytes);
  }

  /** The oldest always may, so that all end in their turn, even one that is larger than the limit. */
  mayGrow(transfer: Transfer): boolean {
    return this.#total <= this.#limit || this.#held.keys().next().value === transfer;
  }

  wait(transfer: Transfer, resume: () => void): void {
    this.#waiting.set(resume, transfer);
  }

  release(transfer: Transfer): void {
    this.set(transfer, 0);
    this.#held.delete(transfer);
    for (const [resume, waiter] of this.#waiting) {
      // A job may have several exchanges at once, and one that waits would now have no place in the line.
      if (waiter !== transfer && !this.mayGrow(waiter)) continue;
      this.#waiting.delete(resume);
      resume();
    }
  }
}

const TRANSFER = Symbol('transfer');

/** What the fetch stage and a transport tell each other about one job's download, past all middleware. */
export class Transfer {
  /** Whether it has a share of the budget, which `release` gives back. */
  isLarge = false;
  readonly #budget: BodyBudget;
  readonly #clock: Clock;
  #cancellers: ((error: Error) => void)[] = [];
  #cancelTimer: (() => void) | undefined;

  constructor(budget: BodyBudget, clock: Clock) {
    this.#clock = clock;
    this.#budget = budget;
  }

  /** Fields for a download's context. Copies of the context keep them, and users do not see them. */
  get inContext(): object {
    return { [TRANSFER]: this };
  }

  static of(context: object): Transfer | undefined {
    return (context as { [TRANSFER]?: Transfer })[TRANSFER];
  }

  /** A transport gives the way to end its exchange, which is kept until the function returned is called. */
  onCancel(cancel: (error: Error) => void): () => void {
    this.#cancellers.push(cancel);
    return () => (this.#cancellers = this.#cancellers.filter((other) => other !== cancel));
  }

  /** Ends the exchanges that are under way with this error. */
  cancel(error: Error): void {
    for (const cancel of this.#cancellers) cancel(error);
  }

  /** Counts the body as this large, and says whether there is room for it. If not, call `whenRoom`. */
  holds(bytes: number): boolean {
    if (bytes <= SMALL_BYTES && !this.isLarge) return true;
    this.isLarge = true;
    this.#budget.set(this, bytes);
    return this.#budget.mayGrow(this);
  }

  whenRoom(resume: () => void): void {
    this.#budget.wait(this, resume);
  }

  /** The body is whole, and keeps its room until it is handed on. */
  ended(bytes: number): void {
    this.holds(bytes);
    this.#cancelTimer?.();
    if (this.isLarge) this.#cancelTimer = this.#clock.after(HANDING_ON_MS, () => this.release());
  }

  release(): void {
    this.#cancelTimer?.();
    if (!this.isLarge) return;
    this.isLarge = false;
    this.#budget.release(this);
  }
}
