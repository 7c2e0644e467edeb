import { isUtf8 } from 'node:buffer';
import { decodedPieces } from '../content/feeds/pieces.ts';
import { sitemapEntries, type SitemapEntry } from '../content/feeds/sitemap-entries.ts';
import { createRequest, type Request, type Routes } from '../model/request/request.ts';
import { resolveUrl } from '../model/web/url.ts';
import type { SpiderContext } from './context.ts';
import { feedEncoding, gunzipped } from './response/feed-text.ts';
import type { Response } from './response/response.ts';
import type { Route } from './rules.ts';
import type { FromArgs } from './spider.ts';

/** A regular expression, or its source. It may match anywhere in the URL. */
type Pattern = RegExp | string;

/** The part of a spider that crawls from sitemaps. */
export interface SitemapOptions<R extends Routes = Routes, Args = Readonly<Record<string, unknown>>> {
  /** Each is a sitemap, an index of them, a robots.txt that names them, or the root of a site with such a robots.txt. */
  readonly sitemapUrls?: FromArgs<Args>;
  /** A page goes to the first rule that allows its URL, and is not fetched if none does. Defaults to all to `parse`. */
  readonly sitemapRules?: readonly ({ readonly allow?: Pattern } & Route<R>)[];
  /** Which sitemaps of an index are read. Defaults to all. */
  readonly sitemapFollow?: readonly Pattern[];
  /** Whether a page's versions in other languages are fetched too. Defaults to false. */
  readonly sitemapAlternateLinks?: boolean;
  /** Picks or changes the entries of each sitemap and index, as by `lastmod`. */
  sitemapFilter?(
    this: SpiderContext<R, Args>,
    entries: Iterable<SitemapEntry>,
    response: Response<R>,
  ): Iterable<SitemapEntry>;
}

// These names are in stored requests, so they must stay as they are.
const ROBOTS = '$robots';
export const SITEMAP = '$sitemap';

/** Whether a request is for a sitemap or for the robots.txt that names them, which Dragline reads itself. */
export function isSitemapRequest({ callback }: Request): boolean {
  return callback === SITEMAP || callback === ROBOTS;
}

export function isRobotsRequest({ callback }: Request): boolean {
  return callback === ROBOTS;
}

export function usesSitemaps({ sitemapUrls, sitemapRules }: SitemapOptions): boolean {
  return sitemapUrls !== undefined || sitemapRules !== undefined;
}

function robotsRequest(url: string): Request {
  // With no robots.txt there may still be a sitemap in the usual place.
  return { url, callback: ROBOTS, handleHttpstatusList: [401, 403, 404, 410] };
}

/** The first request of a crawl from a sitemap. A site's root is not fetched, so that the sitemap can still list it. */
export function sitemapRequest(url: string): Request {
  const parsed = URL.parse(url);
  if (parsed?.pathname === '/' && parsed.search === '') return robotsRequest(new URL('/robots.txt', parsed).href);
  return parsed?.pathname.endsWith('/robots.txt') ? robotsRequest(url) : { url, callback: SITEMAP };
}

/** The URL of the robots.txt or index with which the way to this sitemap began, or else its own. */
export function firstSitemapUrl({ request, url }: Response): string {
  return (request.cbKwargs?.first as string | undefined) ?? url;
}

/** A seed's `meta` is handed down, as it describes the pages that the seed leads to. */
function nextSitemap(url: string, from: Response): Request {
  return { url, callback: SITEMAP, cbKwargs: { first: firstSitemapUrl(from) }, meta: from.request.meta };
}

/** The sitemaps that a robots.txt names. */
export function namedSitemaps(response: Pick<Response, 'url' | 'status' | 'text'>): string[] {
  const lines = response.status < 300 ? response.text.matchAll(/^[ \t]*sitemap[ \t]*:[ \t]*([^\s#]+)/gim) : [];
  return Array.from(lines, ([, href]) => resolveUrl(href!, response.url)?.href ?? href!);
}

function fromRobots(context: SpiderContext, response: Response): Request[] {
  const urls = namedSitemaps(response);
  if (urls.length === 0) {
    urls.push(new URL('/sitemap.xml', response.url).href);
    context.log.warning(`${response.url} names no sitemap. Trying ${urls[0]}.`);
  }
  return urls.map((url) => nextSitemap(url, response));
}

/** A sitemap must be UTF-8, so a server's default charset counts only for one that is not. */
function sitemapText({ body, headers }: Response): Iterable<string> {
  return decodedPieces(body, feedEncoding(body, isUtf8(body) ? 'application/xml' : headers['content-type']));
}

/** The entries of a sitemap or an index, zipped or not. It throws after `most` of them. */
export function entriesOf(response: Response, { settings }: SpiderContext, most?: number): Iterable<SitemapEntry> {
  return sitemapEntries(sitemapText(gunzipped(response, settings)), response.url, most);
}

/** `search` ignores the position that a `g` flag would keep from one URL to the next. */
const matches = (url: string, pattern: Pattern = ''): boolean => url.search(pattern) >= 0;

/** The requests that a sitemap, an index or a robots.txt leads to. */
export function* followSitemap(
  options: SitemapOptions & Pick<Request, 'remember'>,
  context: SpiderContext,
  response: Response,
): Generator<Request> {
  if (isRobotsRequest(response.request)) return yield* fromRobots(context, response);
  const { sitemapRules = [{ callback: 'parse' }], sitemapFollow = [''], sitemapAlternateLinks } = options;
  const { meta } = response.request;
  const rules = sitemapRules.map(({ allow, callback, ...rest }) => ({
    allow,
    callback,
    options: meta ? { ...rest, meta: { ...meta, ...rest.meta } } : rest,
  }));
  const remember = context.settings.remember ?? options.remember;
  const dated = (request: Request, lastmod?: Date): Request =>
    lastmod && (request.remember ?? remember) ? { ...request, lastmod: Number(lastmod) || undefined } : request;
  const entries = entriesOf(response, context);
  for (const { type, loc, alternate, lastmod } of options.sitemapFilter?.call(context, entries, response) ?? entries) {
    for (const url of sitemapAlternateLinks ? [loc, ...alternate] : [loc]) {
      const rule = type === 'page' ? rules.find(({ allow }) => matches(url, allow)) : undefined;
      if (rule) yield dated(createRequest(url, rule.callback, rule.options), url === loc ? lastmod : undefined);
      else if (type === 'sitemap' && sitemapFollow.some((allow) => matches(url, allow)))
        yield nextSitemap(url, response);
      else context.stats.inc('dropped/no sitemap rule');
    }
  }
}
