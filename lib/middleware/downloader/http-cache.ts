import { gunzipSync, gzipSync } from 'node:zlib';
import { sha1 } from '../../base/hash.ts';
import { IgnoreRequest, throughPort } from '../../spider/failure.ts';
import { fingerprint } from '../../spider/fingerprint.ts';
import type { Request } from '../../spider/request.ts';
import { Response } from '../../spider/response.ts';
import { sealSecrets } from '../../spider/secret.ts';
import type { BuiltIn, DownloadSetup } from './attempt.ts';

/** A file is gzipped, and holds this as a line of JSON and then the body. */
interface Head {
  readonly at: number;
  /** Only if it is not the request's. */
  readonly url?: string;
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
}

/** A damaged file is a miss. */
function unpack(file: Uint8Array): (Head & { body: Buffer }) | undefined {
  try {
    const bytes = gunzipSync(file);
    const end = bytes.indexOf('\n');
    return { ...(JSON.parse(bytes.toString('utf8', 0, end)) as Head), body: bytes.subarray(end + 1) };
  } catch {
    return undefined;
  }
}

/** Keeps responses for later crawls of the same spider, whatever their cache headers say. */
export function httpCache({ spider, ports, context: { settings } }: DownloadSetup): BuiltIn {
  const lifeMs = settings.httpcacheExpirationSecs * 1000 || Infinity;
  const isKept = (status: number): boolean =>
    status < 500 && ![304, 408, 429, ...settings.httpcacheIgnoreHttpCodes].includes(status);

  // The URL as it is sent and the hop count both count, or a redirect to the same page would be its own answer.
  const keyOf = (request: Request, redirects: number): string => {
    const print = fingerprint(sealSecrets(request));
    const variant = [spider.fingerprint?.(request), request.url.split('#', 1)[0], request.cookiejar, redirects];
    return `httpcache/${spider.name}/${sha1(print, JSON.stringify(variant))}.gz`;
  };

  return async (request, next, { stats, depth, redirects }, attempt) => {
    if (request.dontCache) return next(request);
    const key = keyOf(request, redirects);
    const file = attempt.refreshCache ? undefined : await throughPort(ports.store.get(key));
    const stored = file && unpack(file);
    if (stored && ports.clock.now() - stored.at < lifeMs) {
      stats.inc('httpcache/hit');
      return new Response(request, { ...stored, depth, parser: spider.parser });
    }
    if (settings.httpcacheIgnoreMissing) throw new IgnoreRequest('not in cache');
    const result = await next(request);
    stats.inc('httpcache/miss');
    if (result instanceof Response && isKept(result.status)) {
      const { url, status, headers, body } = result;
      const head: Head = { at: ports.clock.now(), url: url === request.url ? undefined : url, status, headers };
      const bytes = Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), body]);
      await throughPort(ports.store.put(key, gzipSync(bytes, { level: 1 })));
    }
    return result;
  };
}
