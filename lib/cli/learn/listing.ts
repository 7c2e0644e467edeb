import { UsageError } from '../../base/errors.ts';
import { LinkExtractor } from '../../spider/response/link-extractor.ts';
import type { Response } from '../../spider/response/response.ts';

/** How a listing leads to pages like the examples. */
export interface Listing {
  readonly response: Response;
  readonly links: readonly string[];
  /** What their URLs match. Without it, they are the links of the listing's records. */
  readonly pattern?: RegExp;
}

const escaped = (text: string): string => text.replace(/[$()*+./?[\\\]^{|}]/g, '\\$&');

/** What the URLs share: the segments in which they agree, and the names in the query. They have as many segments. */
function patternOf(urls: readonly URL[]): RegExp {
  const [first] = urls as [URL];
  const segments = first.pathname.split('/').map((segment, at) => {
    const all = urls.map(({ pathname }) => pathname.split('/')[at]!);
    if (all.every((each) => each === segment)) return escaped(segment);
    return all.every((each) => /^\d+$/.test(each)) ? '\\d+' : '[^/?]+';
  });
  const name = [...first.searchParams.keys()].find(
    (key) => /^[\w-]+$/.test(key) && urls.every(({ searchParams }) => searchParams.has(key)),
  );
  const query = name ? `\\?(?:.*&)?${name}=` : urls.some(({ search }) => search) ? '(?:\\?|$)' : '$';
  return new RegExp(`^https?:\\/\\/[^/]+${segments.join('\\/')}${query}`);
}

/** How many segments two URLs share, or -1 if they are not of one shape. */
function likeness(example: URL, other: URL): number {
  const [own, theirs] = [example.pathname.split('/'), other.pathname.split('/')];
  if (example.host !== other.host || own.length !== theirs.length) return -1;
  const sharesName = [...example.searchParams.keys()].some((key) => other.searchParams.has(key));
  return own.filter((segment, at) => segment === theirs[at]).length + Number(sharesName);
}

/** Neither way depends on the listing's classes, so both outlast a redesign. */
export function readListing(response: Response, examples: readonly string[]): Listing {
  const example = new URL(examples[0]!);
  const pager = [response.url, response.nextPage()];
  const all = [...new Set(new LinkExtractor().extractLinks(response).map(({ url }) => url))];
  const others = all.filter((url) => !pager.includes(url) && url !== example.href).map((url) => new URL(url));
  const most = others.reduce((best, url) => Math.max(best, likeness(example, url)), 0);
  const alike = others.filter((url) => likeness(example, url) === most);
  const pattern = alike.length > 0 ? patternOf([example, ...alike]) : undefined;
  const matching = all.filter((url) => pattern?.test(url) && new URL(url).host === example.host);
  const records = [...new Set(response.records().flatMap(({ url }) => url ?? []))];
  const shared = records.filter((url) => matching.includes(url)).length;
  // A pattern that is only a number of segments would come to take in the site's other pages.
  const isTelling = most > 1;
  if (pattern && isTelling && shared === records.length && shared === matching.length)
    return { response, links: matching, pattern };
  if (examples.some((url) => records.includes(url)) || 2 * shared > records.length) return { response, links: records };
  if (pattern && (isTelling || all.includes(example.href))) return { response, links: matching, pattern };
  const hint = response.rendered ? '' : ' If a script makes its links, add --render.';
  throw new UsageError(
    `${response.url} has no links to pages like ${example.href}. Give --from the page that lists them.${hint}`,
  );
}
