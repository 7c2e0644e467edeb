import { z } from 'zod';
import { IgnoreRequest } from './failure.ts';
import { defineItem } from './item.ts';
import { defineSpider } from './spider.ts';

const Page = defineItem('pages', { url: z.string(), status: z.int(), title: z.string() });

/** A site is a host and port. Its `www.` twin and the other scheme are the same site. */
function siteOf(url: string): string | undefined {
  return /^https?:\/\/(?:[^/]*@)?(?:www\.)?([^/]+)/.exec(url)?.[1];
}

/** The built-in spider: a row for each HTML page of the site on which a seed lands. */
export const site = defineSpider({
  name: 'site',
  items: [Page],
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
      if (!response.headers['content-type']?.includes('html')) return;
      yield Page({ url: response.url, status: response.status, title: response.css('title::text').get('').trim() });
      const home = siteOf(response.url);
      for (const request of response.followAll(response.css('a[href], area[href]'), 'parse')) {
        if (siteOf(request.url) === home) yield request;
        else this.stats.inc('dropped/offsite');
      }
    },
  },
});
