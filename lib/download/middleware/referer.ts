import { withDefaultHeader } from '../../model/request/headers.ts';
import { parsedUrl } from '../../model/request/parsed-url.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import type { DownloaderMiddleware } from '../../spider/middleware.ts';

/** The Referrer Policy standard sends only the origin of a longer URL. */
const MAX_LENGTH = 4096;

/** The Referer header for a link from one URL to another, if the policy allows one. It never holds credentials. */
export function refererFor(
  referrer: string,
  url: string,
  policy: ResolvedSettings['referrerPolicy'],
): string | undefined {
  const from = parsedUrl(referrer);
  if (!from?.protocol.startsWith('http') || policy === 'no-referrer') return undefined;
  const origin = `${from.origin}/`;
  const whole = from.origin + from.pathname + from.search;
  const full = whole.length > MAX_LENGTH ? origin : whole;
  const isDowngrade = from.protocol === 'https:' && !/^https:/i.test(url);
  if (isDowngrade && (policy === 'no-referrer-when-downgrade' || policy.startsWith('strict'))) return undefined;
  if (policy === 'no-referrer-when-downgrade' || policy === 'unsafe-url') return full;
  if (policy === 'origin' || policy === 'strict-origin') return origin;
  if (parsedUrl(url)?.origin === from.origin) return full;
  return policy === 'same-origin' ? undefined : origin;
}

export const referer: DownloaderMiddleware = (request, next, { referrer, settings }) => {
  const value = referrer && refererFor(referrer, request.url, settings.referrerPolicy);
  return next(value ? withDefaultHeader(request, 'Referer', value) : request);
};
