import { type Clock, sleep } from '../../ports/clock.ts';

/** The size of an SDK client's socket pool. A call that waits for a socket uses up its timeout, so callers queue first. */
export const CALLS_AT_ONCE = 50;

/** For every SDK client. By default a call has no timeout, and one on a socket that died in a freeze hangs for good. */
export const CLIENT_OPTIONS = {
  maxAttempts: 6,
  // The request's timeout ends with the answer's headers, and the socket's covers its body.
  requestHandler: {
    connectionTimeout: 5000,
    requestTimeout: 20_000,
    throwOnRequestTimeout: true,
    socketTimeout: 20_000,
  },
} as const;

const MAX_ROUNDS = 8;
const FIRST_BACKOFF_MS = 50;

/** Batch calls answer 200 with part of the work undone. `attempt` gives that part, and gets it again after a pause. */
export async function untilAllDone<T>(
  clock: Clock,
  what: string,
  work: readonly T[],
  attempt: (work: readonly T[]) => Promise<readonly T[]>,
): Promise<void> {
  for (let round = 1; (work = await attempt(work)).length > 0; round++) {
    if (round === MAX_ROUNDS) throw new Error(`${what} left ${work.length} undone after ${MAX_ROUNDS} tries.`);
    await sleep(clock, clock.random() * FIRST_BACKOFF_MS * 2 ** round);
  }
}
