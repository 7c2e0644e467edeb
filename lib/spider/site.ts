import { z } from 'zod';
import { hasExtension, IGNORED_EXTENSIONS } from '../links/extensions.ts';
import { isHttp, upToFragment, withoutFragment } from '../links/resolver.ts';
import { markupOf } from '../select/sniff.ts';
import { IgnoreRequest } from './failure.ts';
import { defineItem } from './item.ts';
import { pageOf } from './response.ts';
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
      const { status, headers, body } = response;
      if (status < 200 || status > 299 || markupOf(headers['content-type'], body) !== 'html') return;
      const page = pageOf(response);
      const { title, anchors } = page.outline();
      yield Page({ url: response.url, status, title });
      // A seed is as it was typed, and links are normalised.
      const home = siteOf(new URL(response.url).href);
      for (const href of new Set(anchors.map((anchor) => upToFragment(anchor.href)))) {
        const url = withoutFragment(page.resolve(href) ?? '');
        const reason = url ? reasonToDrop(url, home) : 'invalid url';
        if (reason) this.stats.inc(`dropped/${reason}`);
        else yield this.request(url, 'parse');
      }
    },
  },
});
