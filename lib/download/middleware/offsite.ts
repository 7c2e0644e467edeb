import { onDomains } from '../../content/links/domains.ts';
import { IgnoreRequest } from '../../model/request/errors.ts';
import type { DownloaderMiddleware } from '../../spider/middleware.ts';

/** Catches what reaches the queue by another way, such as a redirect. Start URLs, files and their redirects are exempt. */
export function offsiteDownloads(domains: readonly string[]): DownloaderMiddleware | undefined {
  if (domains.length === 0) return undefined;
  const isAllowed = onDomains(domains, 'allowedDomains');
  return (request, next, { depth }) => {
    if (depth > 0 && !request.dontFilter && !request.file && !isAllowed(request.url))
      throw new IgnoreRequest('offsite');
    return next(request);
  };
}
