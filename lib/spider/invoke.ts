import { describeIssues } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import { checkExactly } from '../model/exact-json.ts';
import type { Item } from '../model/item.ts';
import { unpackCarried } from '../model/request/carried.ts';
import { RequestError } from '../model/request/errors.ts';
import { actionOf } from '../model/request/render.ts';
import type { Request } from '../model/request/request.ts';
import { listFrom } from './args.ts';
import { collect, type Drain } from './call.ts';
import type { Failure, SpiderContext } from './context.ts';
import type { Output } from './middleware.ts';
import { gatheringOf, type Response } from './response/response.ts';
import { followRules } from './rules.ts';
import { followSitemap, isSitemapRequest, sitemapRequest, usesSitemaps } from './sitemap.ts';
import type { Spider, Yields } from './spider.ts';

function unknownName(spider: Spider, kind: string, name: string | undefined, known?: object): RequestError | undefined {
  if (name === undefined || Object.hasOwn((known ??= {}), name)) return undefined;
  const hint = suggest(name, Object.keys(known)) || ' Was it removed or renamed after the request was made?';
  return new RequestError(`unknown ${kind}`, `Spider ${spider.name} has no ${kind} "${name}".${hint}`);
}

/** Why the spider cannot take this request's response, if it cannot. */
export function routingError(spider: Spider, request: Request): RequestError | undefined {
  return (
    (isSitemapRequest(request) ? undefined : unknownName(spider, 'callback', request.callback, spider.callbacks)) ??
    unknownName(spider, 'errback', request.errback, spider.errbacks) ??
    unknownName(spider, 'action', actionOf(request.render), spider.actions)
  );
}

function outputOf(values: Output[], error: Error | undefined): Output[] {
  return error ? [...values, error] : values;
}

function callNamed(spider: Spider, context: SpiderContext, response: Response): Yields<Item | Request> {
  const { callback } = response.request;
  if (callback === undefined) return [];
  if (isSitemapRequest(response.request)) return followSitemap(spider, context, response);
  const cbKwargs = unpackCarried(response.request.cbKwargs);
  const schema = spider.cbKwargs?.[callback];
  const checked = schema && checkExactly(schema, cbKwargs ?? {});
  if (checked?.error) {
    throw new RequestError('bad cbKwargs', `Bad cbKwargs for "${callback}": ${describeIssues(checked.error.issues)}`);
  }
  return spider.callbacks[callback]!.call(context, response, checked ? checked.data : cbKwargs);
}

/** Runs the callback that the response's request names, and then the rules if it asks for them. */
export async function runCallback(
  spider: Spider,
  context: SpiderContext,
  response: Response,
  drain?: Drain<Output>,
): Promise<Output[]> {
  const gathering = gatheringOf(response);
  gathering.skipsActions = context.settings.skipActionLinks;
  const { values, error } = await collect<Output>(context, () => callNamed(spider, context, response), drain);
  const { rules } = spider;
  const isRuled = rules && response.request.followRules && context.settings.crawlspiderFollowLinks;
  // Unlike in Scrapy, a callback that throws does not cost the crawl every page that only this one links to.
  const links = isRuled ? await collect(context, () => followRules(rules, context, response)) : undefined;
  if (gathering.actions) context.stats.inc('dropped/action link', gathering.actions.size);
  return outputOf(links ? values.concat(links.values) : values, error ?? links?.error);
}

/** Runs the errback that the failed request names, if it names one. */
export async function runErrback(spider: Spider, context: SpiderContext, failure: Failure): Promise<Output[]> {
  const { errback } = failure.request;
  const { values, error } = await collect(context, () =>
    errback === undefined ? [] : spider.errbacks?.[errback]?.call(context, failure),
  );
  return outputOf(values, error);
}

function pageRequest({ rules, callbacks }: Spider, url: string): Request {
  if (!rules) return { url, callback: 'parse' };
  return { url, callback: 'parseStartUrl' in callbacks ? 'parseStartUrl' : undefined, followRules: true };
}

/** The request for a URL that was seeded. A spider that crawls from sitemaps alone takes it as a sitemap. */
export function startRequest(spider: Spider, url: string, context: SpiderContext): Request {
  if (spider.requestFromUrl) return spider.requestFromUrl.call(context, url);
  return usesSitemaps(spider) && !spider.startUrls ? sitemapRequest(url) : pageRequest(spider, url);
}

/** The requests that begin a crawl which was given no URLs. */
export async function* startRequests(spider: Spider, context: SpiderContext): AsyncGenerator<Request> {
  for (const url of listFrom(spider.startUrls, context.args)) yield startRequest(spider, url, context);
  for (const url of listFrom(spider.sitemapUrls, context.args)) yield sitemapRequest(url);
  yield* (await spider.startRequests?.call(context)) ?? [];
}
