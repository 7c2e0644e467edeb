import { z } from 'zod';
import { firstSitemapUrl, isRobotsRequest, isSitemapRequest, sitemapRequest } from '../feeds/sitemap.ts';
import { hasExtension, IGNORED_EXTENSIONS } from '../links/extensions.ts';
import { isHttp, upToFragment, withoutFragment } from '../links/resolver.ts';
import { dropRequests } from '../middleware/spider/drop-requests.ts';
import { markupOf } from '../http/sniff.ts';
import { IgnoreRequest } from './failure.ts';
import { defineItem } from './item.ts';
import type { Request } from './request.ts';
import { pageOf, type Response } from './response.ts';
import { defineSpider } from './spider.ts';

const Page = defineItem('pages', { url: z.string(), status: z.int(), title: z.string() });

const isFile = hasExtension(IGNORED_EXTENSIONS);

/** A site is a host and port. Its `www.` twin and the other scheme are the same site. */
function siteOf(url: string): string | undefined {
  return /^https?:\/\/(?:[^/]*@)?(?:www\.)?([^/]+)/.exec(url)?.[1];
}

function reasonToDrop(url: string, home: string | undefined): string | undefined {
  if (!isHttp(url)) return 'not http';
  if (siteOf(url) !== home) return 'offsite';
  return isFile(url) ? 'file extension' : undefined;
}

/** A robots.txt may name a sitemap on any host. What that lists must be on its own site, or on the seed's. */
function leavesSitemap({ url }: Request, response: Response): boolean {
  if (!isSitemapRequest(response.request) || isRobotsRequest(response.request)) return false;
  return [response.url, firstSitemapUrl(response)].every(
    (home) => siteOf(URL.parse(url)?.href ?? url) !== siteOf(new URL(home).href),
  );
}

/** The built-in spider: a row for each HTML page of the site on which a seed lands. */
export const site = defineSpider({
  name: 'site',
  // With `sitemap`, a seed is a sitemap, and the pages that it lists are fetched in place of following links.
  args: { sitemap: z.boolean().default(false) },
  items: [Page],
  requestFromUrl(url) {
    return this.args.sitemap ? sitemapRequest(url) : this.request(url, 'parse');
  },
  spiderMiddleware: [dropRequests('offsite', leavesSitemap)],
  middleware: [
    {
      before: 'offsite',
      use(request, next, { redirects, referrer }) {
        const leaves = redirects > 0 && referrer !== undefined && siteOf(request.url) !== siteOf(referrer);
        if (leaves) throw new IgnoreRequest('offsite');
        return next(request);
      },
    },
  ],
  callbacks: {
    *parse(response) {
      const { status, headers, body } = response;
      if (status < 200 || status > 299 || markupOf(headers['content-type'], body) !== 'html') return;
      const page = pageOf(response);
      const { title, hrefs } = page.skim();
      yield Page({ url: response.url, status, title });
      if (this.args.sitemap) return;
      // A seed is as it was typed, and links are normalised.
      const home = siteOf(new URL(response.url).href);
      for (const href of new Set(hrefs.map(upToFragment))) {
        const url = withoutFragment(page.resolve(href) ?? '');
        const reason = url ? reasonToDrop(url, home) : 'invalid url';
        if (reason) this.stats.inc(`dropped/${reason}`);
        else yield this.request(url, 'parse');
      }
    },
  },
});
