import { Cache } from '../base/collections.ts';
import { resolveUrl } from '../http/url.ts';

const CACHED_LINKS = 5000;
/** Printable ASCII that has a path or a host of its own: all that it takes from a page is the folder. */
const SAME_THROUGHOUT_FOLDER = /^(?:https?:\/\/|(?![a-z]+:)[\w./])[ -~]{0,500}$/i;

/** The pages of a folder mostly share their navigation. */
const resolved = new Cache<string>(CACHED_LINKS);

/** A function from a link on one page to its absolute URL, or to undefined if it is no URL. */
export function resolverFor(base: string, encoding: string): (href: string) => string | undefined {
  const path = URL.parse(base)?.href.split(/[?#]/, 1)[0] ?? '';
  const folder = isHttp(path) ? `${path.slice(0, path.lastIndexOf('/'))}/ ` : undefined;
  return (href) => {
    if (folder === undefined || !SAME_THROUGHOUT_FOLDER.test(href)) return resolveUrl(href, base, encoding)?.href;
    const key = folder + href;
    let url = resolved.get(key);
    if (url === undefined && (url = resolveUrl(href, base, encoding)?.href) !== undefined) resolved.set(key, url);
    return url;
  };
}

export function withoutFragment(url: string): string {
  const hash = url.indexOf('#');
  return hash < 0 ? url : url.slice(0, hash);
}

/** What links with the same target have in common. The `#` stays, since a space before it is part of the URL. */
export function upToFragment(href: string): string {
  const hash = href.indexOf('#');
  return hash < 0 ? href : href.slice(0, href.charCodeAt(hash - 1) <= 0x20 ? hash + 1 : hash);
}

export function isHttp(url: string): boolean {
  return url.startsWith('http://') || url.startsWith('https://');
}
