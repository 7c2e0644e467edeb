import { mirroredFolder, repeatsFolder } from '../../content/links/traps.ts';
import type { Request } from '../../model/request/request.ts';
import type { SpiderMiddleware } from '../middleware.ts';
import { documentOf } from '../response/response.ts';
import { isSitemapRequest } from '../sitemap.ts';
import { looksLikeRequest } from './drop-requests.ts';

const mayBeFiltered = (value: unknown): value is Request => looksLikeRequest(value) && !value.dontFilter;

/** Drops the links by which a site that answers every path would go on for ever. What a sitemap lists is meant. */
export function traps(repeatLimit: number): SpiderMiddleware {
  return async (response, next, spider) => {
    const output = await next(response);
    if (isSitemapRequest(response.request)) return output;
    const urls = output.filter(mayBeFiltered).map(({ url }) => url);
    const mirror = mirroredFolder(response.url, urls, (step) =>
      documentOf(response)
        .skim()
        .hrefs.some((href) => href.startsWith(step) || href.startsWith(`./${step}`)),
    );
    const isTrap = (url: string): boolean =>
      repeatsFolder(url, repeatLimit) || (mirror !== undefined && url.startsWith(mirror));
    if (!urls.some(isTrap)) return output;
    const kept = output.filter((value) => !(mayBeFiltered(value) && isTrap(value.url)));
    spider.stats.inc('dropped/repeating path', output.length - kept.length);
    return kept;
  };
}
