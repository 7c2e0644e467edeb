import { Cache } from '../../base/collections.ts';
import { onDomains } from '../../content/links/domains.ts';
import { isHarmless } from '../../model/request/credentials.ts';
import { throughPort } from '../../model/request/errors.ts';
import { withDefaultHeader } from '../../model/request/headers.ts';
import { urlOf } from '../../model/request/parsed-url.ts';
import type { Request } from '../../model/request/request.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import { matchHosts } from '../../model/web/host-patterns.ts';
import { listFrom } from '../../spider/args.ts';
import type { DownloaderMiddleware } from '../../spider/middleware.ts';
import { seededSchemes } from '../../state/seeded-hosts.ts';
import type { CrawlContext } from '../../worker/context.ts';

/** What Scrapy's `JsonRequest` and jQuery send. */
const JSON_ACCEPT = 'application/json, text/javascript, */*; q=0.01';
const CACHED_ORIGINS = 2000;

/** The user has chosen to tell every site a default `Referer`. */
const isForAll = ([name, value]: [string, unknown]): boolean => isHarmless(name, value) || /^referer$/i.test(name);

export const hasCredentials = (headers: object): boolean => !Object.entries(headers).every(isForAll);

export const hasDefaultCredentials = (settings: ResolvedSettings): boolean =>
  hasCredentials(settings.defaultRequestHeaders);

/** Tests for the spider's own sites. Only a yes is cached, as a later seed may add a host. */
function ownSites({ spider, context, settings, ports }: CrawlContext): (url: string) => Promise<boolean> {
  const isListed = matchHosts(settings.credentialHosts);
  const isAllowed = onDomains(listFrom(spider.allowedDomains, context.args), 'allowedDomains');
  const own = new Cache<boolean>(CACHED_ORIGINS);
  return async (href) => {
    const url = urlOf(href);
    if (own.get(url.origin) || isListed(url)) return true;
    const schemes = await throughPort(seededSchemes(ports.ledger, context.crawlId, url.host));
    const isOwn = schemes ? schemes === 'any' || url.protocol === 'https:' : isAllowed(href);
    if (isOwn) own.set(url.origin, true);
    return isOwn;
  };
}

/** Adds `DEFAULT_REQUEST_HEADERS`. Those that may be credentials go only to the spider's own sites. */
export function defaultHeaders(ctx: CrawlContext): DownloaderMiddleware {
  const all = Object.entries(ctx.settings.defaultRequestHeaders);
  const harmless = all.filter(isForAll);
  const add = (request: Request, defaults: typeof all): Request => {
    if (request.accept === 'json' || request.json !== undefined)
      request = withDefaultHeader(request, 'Accept', JSON_ACCEPT);
    return defaults.reduce((result, [name, value]) => withDefaultHeader(result, name, value), request);
  };
  if (harmless.length === all.length) return (request, next) => next(add(request, all));
  const isOwn = ownSites(ctx);
  return async (request, next) => {
    if (await isOwn(request.url)) return next(add(request, all));
    const result = await next(add(request, harmless));
    ctx.spiderTally.inc('withheld/default headers');
    return result;
  };
}
