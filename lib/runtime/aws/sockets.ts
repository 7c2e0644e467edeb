import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { CALLS_AT_ONCE, CLIENT_OPTIONS } from './client.ts';

/** Under the shortest time for which AWS's services are known to keep an idle connection. */
const SAFE_IDLE_MS = 4000;

const pooling = { keepAlive: true, maxSockets: CALLS_AT_ONCE };
const agents = { httpAgent: new HttpAgent(pooling), httpsAgent: new HttpsAgent(pooling) };

/** For the clients that last from one invocation to the next. The limit on sockets is for each host. */
export const LASTING_CLIENT_OPTIONS = {
  ...CLIENT_OPTIONS,
  requestHandler: { ...CLIENT_OPTIONS.requestHandler, ...agents },
};

/**
 * For the start of an invocation. A frozen process does not see its connections close, and a call on one that was
 * dropped in silence hangs until its timeout.
 */
export function thawSockets(frozenMs: number): void {
  if (frozenMs > SAFE_IDLE_MS) for (const agent of Object.values(agents)) agent.destroy();
}
