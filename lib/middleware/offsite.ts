import { UsageError } from '../base/errors.ts';
import { IgnoreRequest } from '../spider/failure.ts';
import type { DownloaderMiddleware, SpiderMiddleware } from '../spider/middleware.ts';
import { dropRequests } from './spider/drop-requests.ts';

/** Tests whether a URL is on one of the domains or their subdomains. A domain with a port means that port alone. */
function onDomains(domains: readonly string[]): (url: string) => boolean {
  const allowed = new Set(
    domains.map((domain) => {
      const url = domain.includes('/') ? null : URL.parse(`http://${domain.replace(/^\./, '')}`);
      if (!url) throw new UsageError(`allowedDomains takes domains such as example.com, not "${domain}".`);
      return url.hostname + (/:\d+$/.exec(domain)?.[0] ?? '');
    }),
  );
  return (text) => {
    const url = new URL(text);
    const port = url.port || (url.protocol === 'https:' ? '443' : '80');
    const labels = url.hostname.split('.');
    return labels.some((_, index) => {
      const domain = labels.slice(index).join('.');
      return allowed.has(domain) || allowed.has(`${domain}:${port}`);
    });
  };
}

/** Drops links to other domains before they cost a ledger row. */
export function offsiteLinks(domains: readonly string[]): SpiderMiddleware | undefined {
  if (domains.length === 0) return undefined;
  const isAllowed = onDomains(domains);
  return dropRequests('offsite', ({ url, dontFilter }) => !dontFilter && URL.canParse(url) && !isAllowed(url));
}

/** Catches what reaches the queue by another way, such as a redirect. A start URL and its redirects are exempt. */
export function offsiteDownloads(domains: readonly string[]): DownloaderMiddleware | undefined {
  if (domains.length === 0) return undefined;
  const isAllowed = onDomains(domains);
  return (request, next, { depth }) => {
    if (depth > 0 && !request.dontFilter && !isAllowed(request.url)) throw new IgnoreRequest('offsite');
    return next(request);
  };
}
