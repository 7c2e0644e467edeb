import { onDomains } from '../links/domains.ts';
import { IgnoreRequest } from '../spider/failure.ts';
import type { DownloaderMiddleware, SpiderMiddleware } from '../spider/middleware.ts';
import { dropRequests } from './spider/drop-requests.ts';

/** Drops links to other domains before they cost a ledger row. */
export function offsiteLinks(domains: readonly string[]): SpiderMiddleware | undefined {
  if (domains.length === 0) return undefined;
  const isAllowed = onDomains(domains, 'allowedDomains');
  return dropRequests('offsite', ({ url, dontFilter }) => !dontFilter && URL.canParse(url) && !isAllowed(url));
}

/** Catches what reaches the queue by another way, such as a redirect. A start URL and its redirects are exempt. */
export function offsiteDownloads(domains: readonly string[]): DownloaderMiddleware | undefined {
  if (domains.length === 0) return undefined;
  const isAllowed = onDomains(domains, 'allowedDomains');
  return (request, next, { depth }) => {
    if (depth > 0 && !request.dontFilter && !isAllowed(request.url)) throw new IgnoreRequest('offsite');
    return next(request);
  };
}
