/** Time and chance, so that a simulation can replay both. */
export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** Calls `act` after the delay, unless the function returned is called first. */
  after(delayMs: number, act: () => void): () => void;
  /** From 0 up to 1. */
  random(): number;
}

/** Node's timers take 32 bits, and fire at once when given more. Given less than 0, they print a warning. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  after(delayMs, act) {
    const timer = setTimeout(act, Math.min(Math.max(delayMs, 0), MAX_TIMER_MS));
    return () => clearTimeout(timer);
  },
  random: Math.random,
};

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

let lastCount = 0;

/** By small integers, as V8 writes a larger number in base 36 by slow divisions. */
function digits(value: number, width: number): string {
  const low = value % 36 ** 5;
  if (width > 5) return digits((value - low) / 36 ** 5, width - 5) + digits(low, 5);
  return (value | 0).toString(36).padStart(width, '0');
}

/** A unique token. Tokens sort by the time of their making, and in one process by its order. */
export function uniqueToken(clock: Clock): string {
  lastCount = (lastCount + 1) % 36 ** 6;
  return digits(clock.now(), 9) + digits(lastCount, 6) + digits(clock.random() * 36 ** 8, 8);
}

/** A time limit runs down in this many steps. */
const STEPS = 16;
/** What starts each countdown that has no timer yet. */
const unarmed: (() => void)[] = [];

function armAll(): void {
  for (const arm of unarmed.splice(0)) arm();
}

/**
 * Like `clock.after`, for a time limit. A step counts for its own length however late it ends, so code that blocks the
 * process costs the work beside it one step at most. Work that ends without waiting for anything costs no timer.
 */
export function countDown(clock: Clock, limitMs: number, act: () => void): () => void {
  let leftMs = Math.max(0, limitMs);
  let cancel: (() => void) | undefined;
  const step = (): void => {
    if (leftMs < 0) return;
    const stepMs = Math.min(leftMs, Math.ceil(limitMs / STEPS));
    leftMs -= stepMs;
    cancel = clock.after(stepMs, leftMs > 0 ? step : act);
  };
  if (unarmed.push(step) === 1) process.nextTick(armAll);
  return () => (cancel ? cancel() : void (leftMs = -1));
}

/** Gives up on work that takes too long. The work itself is not stopped. */
export function within<T>(clock: Clock, limitMs: number, tooLate: () => Error, work: () => T | Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const started = Promise.resolve(work());
    const cancel = countDown(clock, limitMs, () => reject(tooLate()));
    started.then(
      (value) => (cancel(), resolve(value)),
      (error: unknown) => (cancel(), reject(error)),
    );
  });
}
