import { unescape } from 'node:querystring';
import { toError } from '../../base/errors.ts';
import { askedPauseMs } from '../../frontier/retry-after.ts';
import { type Clock, sleep } from '../../ports/clock.ts';

const TIMEOUT_MS = 20_000;
const WAITS_MS = [500, 1000, 2000];
/** With the tries themselves, this fits in an invocation. */
const MAX_WAITING_MS = 60_000;
const MAX_ASKED_MS = 86_400_000;

/** The receiver has asked for a longer wait than can be spent here. */
export class AskedToWait extends Error {
  readonly until: number;

  constructor(until: number) {
    super(`It asked, with Retry-After, to be left alone until ${new Date(until).toISOString()}.`);
    this.until = until;
  }
}

/** Posts JSON until it is accepted, or a few tries have failed. The user named the address, so it may be private. */
export async function post(clock: Clock, address: URL, body: string, headersNow = () => ({})): Promise<void> {
  const url = new URL(address);
  const login = `${unescape(url.username)}:${unescape(url.password)}`;
  const auth = login.length > 1 && { authorization: `Basic ${Buffer.from(login).toString('base64')}` };
  [url.username, url.password] = ['', ''];
  for (let tries = 0, waited = 0; ; tries++) {
    const headers = { 'content-type': 'application/json', 'user-agent': 'Dragline', ...auth, ...headersNow() };
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    // A redirect would turn the post into a GET, whose success would lose the batch.
    const answer = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch(toError);
    let [problem, askedMs] = ['', 0];
    if (answer instanceof Error) {
      const cause = toError(answer.cause ?? answer) as NodeJS.ErrnoException;
      problem = `It could not be reached: ${cause.message || cause.code}.`;
    } else {
      await answer.body?.cancel().catch(() => {});
      const { ok, status } = answer;
      if (ok) return;
      problem = `It answered HTTP ${status}.`;
      if (status < 500 && status !== 408 && status !== 429) throw new Error(problem);
      askedMs = askedPauseMs({ status: 429, headers: Object.fromEntries(answer.headers) }, clock.now())!;
    }
    const waitMs = Math.max(askedMs, WAITS_MS[tries] ?? Infinity);
    if ((waited += waitMs) > MAX_WAITING_MS)
      throw askedMs > 0 ? new AskedToWait(clock.now() + Math.min(askedMs, MAX_ASKED_MS)) : new Error(problem);
    await sleep(clock, waitMs);
  }
}
