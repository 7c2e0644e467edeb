import { hasBody, methodOf } from '../../model/request/encode-body.ts';
import { RequestError } from '../../model/request/errors.ts';
import { withoutHeaders } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import { sealSecrets } from '../../model/request/secret.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import type { GoodUrl } from './entries.ts';

/** Being too large is an answer too, so a probe never downloads much. */
const MAX_PROBE_BYTES = 1024 * 1024;
const MAX_URL_LENGTH = 2000;
/** Headers that are about one URL or one body. */
const NOT_PASSED_ON = /^(?:if-|content-|range$)/i;

/** The reason, if a status is one that a host in trouble gives. */
export function troubleInStatus(status: number): string | undefined {
  return (status >= 500 && status < 600) || status === 429 || status === 408 ? `http ${status}` : undefined;
}

export function troubleInError(error: unknown): string | undefined {
  return error instanceof RequestError && error.retryable ? error.reason : undefined;
}

/** Only a plain GET can be asked for again by its URL alone. */
function isPlain(request: Request): boolean {
  return methodOf(request) === 'GET' && !hasBody(request) && request.url.length <= MAX_URL_LENGTH;
}

/** What to ask for again in place of a request that was answered. */
export function goodUrlOf(request: Request, origin: string, status: number, latencyMs: number): GoodUrl {
  if (!isPlain(request)) return { url: `${origin}/robots.txt`, latencyMs, isPage: false };
  return { url: request.url, latencyMs, isPage: status < 300 || status === 304 };
}

/** Seconds. A host that hangs must not take a whole `DOWNLOAD_TIMEOUT` to fail each probe. */
export function probeTimeout(request: Request, settings: ResolvedSettings, good: GoodUrl): number {
  const enough = Math.max(settings.downloadStallTimeout, (3 * good.latencyMs) / 1000);
  return Math.min(request.downloadTimeout ?? settings.downloadTimeout, enough);
}

/** Asks for the good URL as `like` would be asked for: through its proxy, and with its credentials. */
export function probeRequest(good: GoodUrl, like: Request, settings: ResolvedSettings): Request {
  const { headers, cookies, auth, proxy, secrets } = sealSecrets(like);
  const isKept = ([option, name = '']: readonly string[]): boolean =>
    option === 'headers' ? !NOT_PASSED_ON.test(name) : option !== 'form' && option !== 'json';
  const limits = { downloadTimeout: probeTimeout(like, settings, good), downloadMaxsize: MAX_PROBE_BYTES };
  const kept = { headers, cookies, auth, proxy, secrets: secrets?.filter(({ path }) => isKept(path)) };
  return withoutHeaders({ url: good.url, ...kept, ...limits }, (name) => NOT_PASSED_ON.test(name));
}
