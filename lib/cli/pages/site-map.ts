import { looksLikeFile, SURE_EXTENSIONS } from '../../content/links/extensions.ts';
import { siteOf, withoutFragment } from '../../content/links/resolver.ts';
import { RobotsFile } from '../../download/robots/robots-file.ts';
import { pageDownloader } from '../../download/single-page.ts';
import { memoryGate } from '../../frontier/local/memory-gate.ts';
import { withoutLogin } from '../../model/request/credentials.ts';
import type { Request } from '../../model/request/request.ts';
import { markupOf } from '../../model/web/sniff.ts';
import { resolveUrl } from '../../model/web/url.ts';
import { newCall } from '../../spider/call.ts';
import { site } from '../../spider/generic/site.ts';
import { folderOf, isOutside, isUnder } from '../../spider/generic/site-scope.ts';
import { runCallback } from '../../spider/invoke.ts';
import { httpErrorOf } from '../../spider/middleware/http-error.ts';
import type { Response } from '../../spider/response/response.ts';
import { entriesOf, namedSitemaps, SITEMAP, sitemapRequest } from '../../spider/sitemap.ts';
import { isError, reportOf } from '../../stages/shared/failures.ts';
import { markSeeded } from '../../state/seeded-hosts.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { checkUrl } from '../input/target.ts';

export interface MappedUrl {
  readonly url: string;
  /** Where it was first found. */
  readonly source: 'start' | 'sitemap' | 'llms.txt' | 'link';
  readonly lastmod?: Date;
}

export interface MapOptions {
  /** The most URLs to give. By default only following links has a limit. */
  readonly limit?: number;
  readonly under?: boolean;
  readonly include?: string[];
  readonly exclude?: string[];
  /** Told of what could not be read or was left unread. `isFailure` is false for what is the site's or the user's choice. */
  readonly warn?: (message: string, isFailure: boolean) => void;
}

const CRAWL_LIMIT = 1000;
/** The protocol allows no index within an index, but sites have them, and some have no end. */
const MAX_NESTING = 5;
const MARKDOWN_LINK = /\]\(\s?<?((?:[^\s()<>]|\([^\s()]{0,200}\)){1,2000})/g;

const isFile = looksLikeFile(SURE_EXTENSIONS);
const isHtml = ({ headers, body }: Response): boolean => markupOf(headers['content-type'], body) === 'html';

/** One listing of one site. */
class SiteMap {
  readonly #ctx: CrawlContext;
  readonly #options: MapOptions;
  readonly #download: (request: Request) => Promise<Response>;
  readonly #sites = new Set<string | undefined>();
  readonly #seen = new Set<string>();
  readonly #fetched = new Set<string>();
  #folder = '/';
  /** Whether a sitemap has listed a page that is wanted. */
  #isListed = false;

  constructor(ctx: CrawlContext, options: MapOptions) {
    const [download, gate] = [pageDownloader(ctx), memoryGate(ctx)];
    this.#ctx = ctx;
    this.#options = options;
    this.#download = (request) => download(request, { gate });
  }

  #report(url: string, thrown: unknown, isGuess: boolean): void {
    const report = reportOf(thrown, 'middleware error');
    const isFailure = isError({ ...report, attempts: 1, at: 0 });
    if (isGuess && (!isFailure || report.reason === 'not a feed')) return;
    this.#options.warn?.(
      `${withoutLogin(url)} was not read (${report.reason}). ${report.error ?? ''}`.trim(),
      isFailure,
    );
  }

  /** A guess is a file that nothing has named, and whose absence is no news. */
  async #get(request: Request, isGuess = false): Promise<Response | undefined> {
    try {
      const response = await this.#download(request);
      const error = httpErrorOf(response, this.#ctx.settings);
      if (!error) return response;
      this.#report(request.url, error, isGuess);
    } catch (error) {
      this.#report(request.url, error, isGuess);
    }
    return undefined;
  }

  #isWanted(url: string, otherSite?: string): boolean {
    const { under = false, include = [], exclude = [] } = this.#options;
    const home = siteOf(url);
    if (home === undefined || (!this.#sites.has(home) && home !== otherSite)) return false;
    return !isOutside(url, under ? this.#folder : undefined, { under, include, exclude });
  }

  #isNew(url: string): boolean {
    return this.#seen.size < this.#seen.add(url).size;
  }

  async *#listed(response: Response, isGuess: boolean, depth = 0): AsyncGenerator<MappedUrl> {
    // As in a crawl, a sitemap on another host may list that host's pages.
    const own = siteOf(response.url);
    const inner: string[] = [];
    try {
      // Nothing is kept for each entry but its URL, so DOWNLOAD_MAXSIZE is limit enough.
      for (const { type, loc, lastmod } of entriesOf(response, this.#ctx.context, Infinity)) {
        const url = withoutLogin(withoutFragment(loc));
        if (type === 'sitemap') inner.push(loc);
        else if (URL.canParse(url) && this.#isWanted(url, own)) {
          this.#isListed = true;
          if (this.#isNew(url)) yield { url, source: 'sitemap', lastmod };
        }
      }
    } catch (error) {
      this.#report(response.url, error, isGuess);
    }
    if (depth < MAX_NESTING) for (const url of inner) yield* this.#sitemap(url, false, depth + 1);
    else if (inner.length > 0)
      this.#options.warn?.(`${response.url} is an index within ${depth} others, and was not followed.`, true);
  }

  async *#sitemap(url: string, isGuess: boolean, depth = 0): AsyncGenerator<MappedUrl> {
    if (this.#fetched.size === this.#fetched.add(url).size) return;
    const response = await this.#get({ url, callback: SITEMAP }, isGuess);
    if (response) yield* this.#listed(response, isGuess, depth);
  }

  async *#llmsText(at: string): AsyncGenerator<MappedUrl> {
    // Asked for as a sitemap is, so that it is neither rendered nor refused for being no page.
    const response = await this.#get({ url: at, callback: SITEMAP }, true);
    if (!response || /^\s*</.test(response.text)) return;
    for (const [, href] of response.text.matchAll(MARKDOWN_LINK)) {
      const url = withoutLogin(withoutFragment(resolveUrl(href!, response.url)?.href ?? ''));
      if (this.#isWanted(url) && this.#isNew(url)) yield { url, source: 'llms.txt' };
    }
  }

  /** The wanted links that the built-in spider would follow, so none that logs out or deletes. */
  async #linksOf(response: Response | undefined): Promise<string[]> {
    if (!response || !this.#sites.has(siteOf(response.url))) return [];
    const page = response.replace({ request: { url: response.url, callback: 'parse' } });
    const output = await runCallback(site, newCall(this.#ctx.context), page);
    return output.flatMap((one) => ('url' in one ? withoutLogin(one.url) : [])).filter((url) => this.#isWanted(url));
  }

  /** Breadth first, a few pages at a time. Each page that it fetches is one that was given. */
  async *#crawl(): AsyncGenerator<MappedUrl> {
    const { limit, warn } = this.#options;
    const line = [...this.#seen].filter((url) => !this.#fetched.has(url) && !isFile(url));
    while (line.length > 0) {
      const batch = line.splice(0, this.#ctx.settings.concurrentRequestsPerDomain);
      const pages = await Promise.all(batch.map((url) => this.#get({ url, callback: 'parse' }, true)));
      for (const page of pages) {
        for (const url of await this.#linksOf(page)) {
          if (!this.#isNew(url)) continue;
          if (limit === undefined && this.#seen.size > CRAWL_LIMIT)
            return warn?.(
              `It found no sitemap, and stopped following links at ${CRAWL_LIMIT} URLs. --limit allows more.`,
              false,
            );
          line.push(url);
          yield { url, source: 'link' };
        }
      }
    }
  }

  async *from(given: string): AsyncGenerator<MappedUrl> {
    const { href, pathname } = new URL(given);
    const isSitemap = /\.(?:xml|gz)$/i.test(pathname);
    const start = await this.#get({ url: href, callback: isSitemap ? SITEMAP : 'parse' });
    const home = withoutLogin(start?.url ?? withoutFragment(href));
    this.#sites.add(siteOf(href)).add(siteOf(home));
    // A start URL may have moved, as `/docs` to `/manual/`.
    this.#folder = isUnder(home, folderOf(href)) ? folderOf(href) : folderOf(home);
    if (isSitemap && !(start && isHtml(start))) return start && (yield* this.#listed(start, false));
    this.#fetched.add(home);
    if (start && this.#isWanted(home) && this.#isNew(home)) yield { url: home, source: 'start' };

    const { origin } = new URL(home);
    const places = (name: string): string[] => [...new Set([origin + this.#folder + name, `${origin}/${name}`])];
    // Obeying it has downloaded it.
    const text = await new RobotsFile(this.#ctx, new URL(origin), false).known();
    const robots =
      text === undefined ? await this.#get(sitemapRequest(origin), true) : { url: origin, status: 200, text };
    for (const url of robots ? namedSitemaps(robots) : []) yield* this.#sitemap(url, false);
    for (const url of places('sitemap.xml')) if (!this.#isListed) yield* this.#sitemap(url, true);
    for (const url of places('llms.txt')) yield* this.#llmsText(url);
    for (const url of await this.#linksOf(start)) if (this.#isNew(url)) yield { url, source: 'link' };
    if (!this.#isListed) yield* this.#crawl();
  }
}

/** A site's URLs, each once and as it is found. `ctx` is that of the built-in spider. Leaving the loop ends the downloads. */
export async function* mapSite(ctx: CrawlContext, url: string, options: MapOptions = {}): AsyncGenerator<MappedUrl> {
  // Only this host: what a robots.txt or an index names is the site's word, and may be a private address.
  await markSeeded(ctx.ports.ledger, ctx.context.crawlId, [checkUrl(url)]);
  let left = options.limit ?? Infinity;
  for await (const found of new SiteMap(ctx, options).from(url)) {
    yield found;
    if (--left <= 0) return;
  }
}
