import { sha1 } from '../../base/hash.ts';
import { HTTP_CACHE_PREFIX } from '../../model/archive.ts';
import { IgnoreRequest, throughPort } from '../../model/request/errors.ts';
import { fingerprint } from '../../model/request/fingerprint.ts';
import type { Request } from '../../model/request/request.ts';
import { sealSecrets } from '../../model/request/secret.ts';
import { routeOf } from '../../model/web/rendered.ts';
import { renderPlanOf } from '../../worker/render-plan.ts';
import { Response } from '../../spider/response/response.ts';
import type { CrawlContext } from '../../worker/context.ts';
import type { BuiltIn } from '../middleware/attempt.ts';
import { type Kept, keptIn, OWN_FIELDS, responseRecord, unzipRecord, zipped } from './records.ts';

/** A file is one WARC record. A damaged one is a miss. */
function unpack(file: Uint8Array): Kept | undefined {
  try {
    return keptIn(unzipRecord(file));
  } catch {
    return undefined;
  }
}

/**
 * Keeps responses for later crawls of the same spider, whatever their cache headers say. It is an archive whose records
 * are found by their files' names, and which keeps cookies, as a session has to go on from a cached page.
 */
export function httpCache({ spider, ports, settings, spiderTally: stats }: CrawlContext): BuiltIn {
  const lifeMs = settings.httpcacheExpirationSecs * 1000 || Infinity;
  const isKept = (status: number): boolean =>
    status < 500 && ![304, 408, 429, ...settings.httpcacheIgnoreHttpCodes].includes(status);

  // The URL as it is sent and the hop count both count, or a redirect to the same page would be its own answer.
  const keyOf = (request: Request, redirects: number): string => {
    const print = fingerprint(sealSecrets(request));
    const variant = [spider.fingerprint?.(request), request.url.split('#', 1)[0], request.cookiejar, redirects];
    const plan = renderPlanOf(request, spider, settings);
    if (plan) variant.push(JSON.stringify(plan), routeOf(request.url));
    return `${HTTP_CACHE_PREFIX}${spider.name}/${sha1(print, JSON.stringify(variant))}.gz`;
  };

  return async (request, next, { depth, redirects }, attempt) => {
    if (request.dontCache) return next(request);
    const key = keyOf(request, redirects);
    const file = attempt.refreshCache ? undefined : await throughPort(ports.store.get(key));
    const stored = file && unpack(file);
    if (stored && ports.clock.now() - stored.at < lifeMs) {
      stats.inc('httpcache/hit');
      const response = new Response(request, { ...stored, depth, parser: spider.parser });
      await attempt.onExchange?.(request, response, attempt);
      return response;
    }
    if (settings.httpcacheIgnoreMissing) throw new IgnoreRequest('not in cache');
    const result = await next(request);
    stats.inc('httpcache/miss');
    // A file's copy is its own cache.
    if (
      result instanceof Response &&
      isKept(result.status) &&
      !result.isTruncated &&
      !(request.file && result.status < 300)
    ) {
      const { url, status, headers, body } = result;
      const record = responseRecord(
        {
          target: request.url,
          url: url === request.url ? undefined : url,
          at: ports.clock.now(),
          status,
          headers,
          body,
        },
        { [OWN_FIELDS.fingerprint]: fingerprint(sealSecrets(request)) },
      );
      await throughPort(ports.store.put(key, zipped(record)));
    }
    return result;
  };
}
