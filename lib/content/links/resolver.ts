import { Cache } from '../../base/collections.ts';
import { parsedUrl } from '../../model/request/parsed-url.ts';
import { resolveUrl } from '../../model/web/url.ts';

const CACHED_FOLDERS = 8;
const CACHED_LINKS = 1500;
/** Printable ASCII that has a path or a host of its own: all that it takes from a page is the folder. */
const SAME_THROUGHOUT_FOLDER = /^(?:https?:\/\/|(?![a-z]+:)[\w./])[ -~]{0,500}$/i;
/** No part of it is trimmed, and its fragment needs no escapes. */
const PLAIN_WITH_FRAGMENT = /^[\w./-]*#[\w.:-]+$/;

/** The pages of a folder mostly share their navigation. */
const folders = new Cache<Cache<string>>(CACHED_FOLDERS);

/** A function from a link on one page to its absolute URL, or to undefined if it is no URL. */
export function resolverFor(base: string, encoding: string): (href: string) => string | undefined {
  const path = parsedUrl(base)?.href.split(/[?#]/, 1)[0] ?? '';
  if (!isHttp(path)) return (href) => resolveUrl(href, base, encoding)?.href;
  const folder = path.slice(0, path.lastIndexOf('/'));
  const resolved = folders.get(folder) ?? new Cache<string>(CACHED_LINKS);
  folders.set(folder, resolved);
  const resolve = (href: string): string | undefined => {
    let url = resolved.get(href);
    if (url === undefined && (url = resolveUrl(href, base, encoding)?.href) && SAME_THROUGHOUT_FOLDER.test(href))
      resolved.set(href, url);
    return url;
  };
  let own: string | undefined;
  // Many links differ only in their fragments.
  return (href) => {
    const hash = href.indexOf('#');
    if (hash < 0 || !PLAIN_WITH_FRAGMENT.test(href)) return resolve(href);
    const url = hash === 0 ? (own ??= resolve('')) : resolve(href.slice(0, hash));
    return url && url + href.slice(hash);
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

/** A site is a host and port. Its `www.` twin and the other scheme are the same site. */
export function siteOf(url: string): string | undefined {
  return /^https?:\/\/(?:[^/]*@)?(?:www\.)?([^/]+)/.exec(url)?.[1];
}
