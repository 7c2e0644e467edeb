import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { type Clock, sleep } from '../../ports/clock.ts';

/** The size of the pool of sockets to each host. A call that waits for a socket uses up its timeout, so callers queue first. */
export const CALLS_AT_ONCE = 50;

const pooling = { keepAlive: true, maxSockets: CALLS_AT_ONCE };
const agents = { httpAgent: new HttpAgent(pooling), httpsAgent: new HttpsAgent(pooling) };

/** For every SDK client. They share their sockets, so none is to be destroyed. By default a call has no timeout. */
export const CLIENT_OPTIONS = {
  maxAttempts: 6,
  // The request's timeout ends with the answer's headers, and the socket's covers its body.
  requestHandler: {
    ...agents,
    connectionTimeout: 5000,
    requestTimeout: 20_000,
    throwOnRequestTimeout: true,
    socketTimeout: 20_000,
  },
} as const;

/** Under the shortest time for which AWS's services are known to keep an idle connection. */
const SAFE_IDLE_MS = 4000;

/**
 * For the start of an invocation. A frozen process does not see its connections close, and a call on one that was
 * dropped in silence hangs until its timeout.
 */
export function thawSockets(frozenMs: number): void {
  if (frozenMs > SAFE_IDLE_MS) for (const agent of Object.values(agents)) agent.destroy();
}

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
