import { withDefaultHeader } from '../../model/request/headers.ts';
import { parsedUrl } from '../../model/request/parsed-url.ts';
import { BROWSERS_POLICY, type ReferrerPolicy } from '../../model/web/referrer.ts';
import type { BuiltIn } from './attempt.ts';

/** The Referrer Policy standard sends only the origin of a longer URL. */
const MAX_LENGTH = 4096;

/** The Referer header for a link from one URL to another, if the policy allows one. It never holds credentials. */
export function refererFor(referrer: string, url: string, policy: ReferrerPolicy): string | undefined {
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

/** A page's policy takes the place of the browsers' default. It can only tighten one that the user has chosen. */
export const referer: BuiltIn = (request, next, { referrer, settings }, { referrerPolicy: pages }) => {
  if (!referrer) return next(request);
  let value = refererFor(referrer, request.url, settings.referrerPolicy);
  if (pages) {
    const asked = refererFor(referrer, request.url, pages) ?? '';
    if (settings.referrerPolicy === BROWSERS_POLICY || asked.length < (value ?? '').length) value = asked;
  }
  return next(value ? withDefaultHeader(request, 'Referer', value) : request);
};
