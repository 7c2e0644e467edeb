import type { Clock } from './clock.ts';

/** Gives up on work that takes too long. The work itself is not stopped. */
export function within<T>(clock: Clock, limitMs: number, tooLate: () => Error, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const started = Promise.resolve(work());
    const cancel = clock.after(limitMs, () => reject(tooLate()));
    started.then(resolve, reject).finally(cancel);
  });
}
