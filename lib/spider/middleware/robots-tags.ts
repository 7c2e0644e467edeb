import { withoutFragment } from '../../content/links/resolver.ts';
import { nofollowUrls, robotsRules } from '../../content/links/robots-tags.ts';
import { isItem } from '../../model/item.ts';
import { markupOf } from '../../model/web/sniff.ts';
import type { SpiderMiddleware } from '../middleware.ts';
import { documentOf } from '../response/response.ts';
import { isSitemapRequest } from '../sitemap.ts';
import { looksLikeRequest } from './drop-requests.ts';

/** Obeys `rel=nofollow`, and `nofollow` and `noindex` in a robots `meta` element or the X-Robots-Tag header. */
export const robotsTags: SpiderMiddleware = async (response, next, { settings, stats }) => {
  const output = await next(response);
  // Sites send the header with their sitemaps, to keep those files themselves out of search results.
  if (isSitemapRequest(response.request)) return output;
  const { headers, body } = response;
  const page = markupOf(headers['content-type'], body) === 'html' ? documentOf(response) : undefined;
  const { noindex, nofollow } = robotsRules(headers['x-robots-tag'], page, settings.botName);
  const marked = page && nofollowUrls(page);
  return output.filter((value) => {
    const reason = looksLikeRequest(value)
      ? (nofollow || marked?.has(withoutFragment(value.url))) && 'nofollow'
      : noindex && isItem(value) && 'noindex';
    if (reason) stats.inc(`dropped/${reason}`);
    return !reason;
  });
};
