import { repeatsFolder } from '../../content/links/traps.ts';
import type { SpiderMiddleware } from '../middleware.ts';
import { isSitemapRequest } from '../sitemap.ts';
import { dropRequests } from './drop-requests.ts';

/** The hard limit of `PATH_REPEAT_LIMIT`. What a sitemap lists is meant. */
export function traps(limit: number): SpiderMiddleware {
  return dropRequests(
    'repeating path',
    ({ url, dontFilter }, { request }) => !dontFilter && !isSitemapRequest(request) && repeatsFolder(url, limit),
  );
}
