import { z } from 'zod';
import { hasDocumentName } from '../response/format.ts';
import { looksLikeFile, SURE_EXTENSIONS } from '../../content/links/extensions.ts';
import { isHttp, siteOf, upToFragment, withoutFragment } from '../../content/links/resolver.ts';
import { lookAt } from '../../content/shell.ts';
import { defineItem } from '../../model/item.ts';
import { IgnoreRequest } from '../../model/request/errors.ts';
import { urlOf } from '../../model/request/parsed-url.ts';
import type { Request } from '../../model/request/request.ts';
import { markupOf, mayBeHtml } from '../../model/web/sniff.ts';
import { withoutTracking } from '../../model/web/tracking.ts';
import { type DownloaderMiddleware, OURS, type SpiderMiddleware } from '../middleware.ts';
import { dropRequests } from '../middleware/drop-requests.ts';
import { documentOf, gatheringOf, type Response } from '../response/response.ts';
import { routeReader } from '../response/routes.ts';
import { firstSitemapUrl, isRobotsRequest, isSitemapRequest, sitemapRequest } from '../sitemap.ts';
import { defineSpider } from '../spider.ts';
import { collectLinkedFiles, collectUnnamedFiles, downloadArg, isCollected, leaveIfFile } from './site-files.ts';
import { isSourceOf, mayBeDocument, storeDocuments } from './site-content.ts';
import { storeModeRows } from './site-modes.ts';
import { scopeArgs, scopedStart, scopeLinks, scopeRedirects } from './site-scope.ts';

const PageRow = defineItem('pages', { url: z.string(), status: z.int(), title: z.string() });

const isFile = looksLikeFile(SURE_EXTENSIONS);

/** `home` is the page's origin and a slash, with which most links begin. */
function reasonToDrop(url: string, home: string, skipsFiles: boolean): string | undefined {
  if (!url.startsWith(home)) {
    if (!isHttp(url)) return 'not http';
    if (siteOf(url) !== siteOf(home)) return 'offsite';
  }
  return skipsFiles && isFile(url) ? 'file extension' : undefined;
}

/** To read a body up to this size costs less than the new connection that refusing it would. */
const SMALL_BODY_BYTES = 64 * 1024;

function isWorthReading(headers: Readonly<Record<string, string>>): boolean {
  if (Number(headers['content-length']) <= SMALL_BODY_BYTES || headers.refresh) return true;
  // Old radio servers send no media type.
  return mayBeHtml(headers['content-type']) && !('icy-name' in headers || 'icy-br' in headers);
}

/** To look at every page would slow the crawl, and a shell has hardly more links than a short menu. */
const MAX_SHELL_LINKS = 8;
const MAX_SHELL_BYTES = 200_000;
const PROSE = /<p>[^<]{150}/;

function isShell(response: Response): boolean {
  if (response.body.length >= MAX_SHELL_BYTES) return false;
  const { text } = response;
  const look = text.includes('<script') && !PROSE.test(text) ? lookAt(text) : undefined;
  return look !== undefined && look.hasScripts && look.isBlank;
}

/** A robots.txt may name a sitemap on any host. What that lists must be on its own site, or on the seed's. */
function leavesSitemap({ url }: Request, response: Response): boolean {
  return [response.url, firstSitemapUrl(response)].every(
    (home) => siteOf(URL.parse(url)?.href ?? url) !== siteOf(new URL(home).href),
  );
}

const dropOffsite = dropRequests('offsite', leavesSitemap);
const keepToSitemap: SpiderMiddleware = (response, next, spider) =>
  isSitemapRequest(response.request) && !isRobotsRequest(response.request)
    ? dropOffsite(response, next, spider)
    : next(response);

const keepToSite: DownloaderMiddleware = (request, next, context) => {
  const { redirects, referrer, args } = context;
  if (request.file) return next(request);
  if (redirects > 0 && referrer !== undefined && siteOf(request.url) !== siteOf(referrer))
    throw new IgnoreRequest('offsite');
  if (!args.download) return scopeRedirects(request, next, context);
  return collectUnnamedFiles(request, async (passed) => scopeRedirects(passed, next, context), context);
};
OURS.add(keepToSite);

/** The built-in spider: a row for each HTML page of the site on which a seed lands. */
export const site = defineSpider({
  name: 'site',
  // With `sitemap`, a seed is a sitemap, and the pages that it lists are fetched in place of following links.
  // Without `skipFiles`, links that end like a file's name are asked for too, and the answer's headers decide.
  args: {
    sitemap: z.boolean().default(false),
    skipFiles: z.boolean().default(true),
    download: downloadArg,
    // With no default, so that the arguments of other crawls, and so their scopes, do not depend on them.
    list: z.boolean().optional(),
    products: z.boolean().optional(),
    ...scopeArgs,
  },
  items: [PageRow],
  requestFromUrl(url) {
    return scopedStart(this.args.sitemap ? sitemapRequest(url) : this.request(url, 'parse'), url, this.args);
  },
  wantsBody(request, headers) {
    leaveIfFile(this, request, headers);
    return (
      // With no callback it is no link, but the one URL that a command was asked for.
      (request.callback === undefined && !request.file) ||
      isSitemapRequest(request) ||
      isWorthReading(headers) ||
      (this.settings.content && mayBeDocument(request.url, headers))
    );
  },
  spiderMiddleware: [keepToSitemap, collectLinkedFiles, scopeLinks, storeDocuments, storeModeRows],
  middleware: [{ before: 'offsite', use: keepToSite }],
  callbacks: {
    *parse(response) {
      const { status, headers, body } = response;
      if (status < 200 || status > 299 || markupOf(headers['content-type'], body) !== 'html') return;
      const page = documentOf(response);
      const { title, hrefs } = page.skim();
      yield PageRow({ url: response.url, status, title });
      if (!response.rendered && hrefs.length <= MAX_SHELL_LINKS && isShell(response)) this.stats.inc('shells');
      if (this.args.sitemap || this.args.list) return;
      // A seed is as it was typed, and links are normalised.
      const home = `${urlOf(response.url).origin}/`;
      const routeOf = routeReader(response);
      for (const href of new Set(
        hrefs.map(routeOf ? (href) => (routeOf(href) ? href : upToFragment(href)) : upToFragment),
      )) {
        const link = withoutFragment(page.resolve(href) ?? '');
        const url = this.args.products ? withoutTracking(link) : link;
        if (isCollected(this, url)) continue;
        const reason = url
          ? reasonToDrop(url, home, this.args.skipFiles && !(this.settings.content && hasDocumentName(url)))
          : 'invalid url';
        const target = routeOf ? url + routeOf(href) : url;
        if (reason) this.stats.inc(`dropped/${reason}`);
        else if (this.settings.content && isSourceOf(url, response.url)) this.stats.inc('dropped/page source');
        else if (gatheringOf(response).admits(target, page)) yield this.request(target, 'parse');
      }
    },
  },
});
