// Where links and images point.
import type { Node } from '../dom/tree.ts';
import { undisguised } from './stand-ins.ts';
import { firstBelow } from './walk.ts';

/** Gives the absolute form of a URL on a page, or undefined if it has none. */
export type Resolve = (href: string) => string | undefined;

const LINK_SCHEMES = /^(?:https?|ftp|mailto|tel):/;
const DISGUISED = '/cdn-cgi/l/email-protection';
const LAZY_SOURCES = ['data-src', 'data-lazy-src', 'data-original', 'data-lazy', 'data-actualsrc', 'data-url'];
const SOURCE_SETS = ['data-srcset', 'data-lazy-srcset', 'srcset'];
const PLACEHOLDER = /(?:^|\/)(?:blank|spacer|placeholder|transparent|pixel|lazy|loading|1x1)[\w-]{0,20}\.\w+$/i;
/** Tells a relative URL from one with a scheme of its own, where the page has no URL. */
const SOME_BASE = 'https://base.invalid/';

/** A URL that is safe to link to: never `javascript:` or `data:`. With no `resolve`, a relative one stays as it is. */
export function safeUrl(href: string | undefined, resolve: Resolve | undefined): string | undefined {
  if (href === undefined) return undefined;
  if (href.includes(DISGUISED)) {
    const address = undisguised(href.slice(href.indexOf('#') + 1));
    return address && `mailto:${address}`;
  }
  const url = resolve ? resolve(href) : URL.parse(href, SOME_BASE)?.href;
  if (url === undefined || !LINK_SCHEMES.test(url)) return undefined;
  return resolve ? url : href.trim();
}

/** The largest candidate of a `srcset`. A URL may hold commas, so only a space ends it. */
function largestOf(srcset: string | undefined): string | undefined {
  let best: { url: string; size: number } | undefined;
  for (const [, url, size = 1] of srcset?.matchAll(/([^\s,]\S*)(?:(?<!,)\s+([\d.]+)[wx])?/g) ?? []) {
    if (!best || Number(size) > best.size) best = { url: url!.replace(/,$/, ''), size: Number(size) };
  }
  return best?.url;
}

/** The URL that an image shows once a script has loaded it. A tracking pixel has none. */
export function imageUrl(image: Node, resolve: Resolve | undefined): string | undefined {
  const { attributes, parent, next } = image;
  const { src = '', width, height } = attributes;
  const isPixel = ['0', '1'].includes(width!) && ['0', '1'].includes(height!);
  const source = parent?.name === 'picture' ? firstBelow(parent, 'source') : undefined;
  const sibling = next?.kind === 'text' ? next.next : next;
  const candidates = [
    ...LAZY_SOURCES.map((name) => attributes[name]),
    largestOf(attributes['data-srcset']),
    isPixel || PLACEHOLDER.test(src) ? undefined : src,
    ...SOURCE_SETS.map((name) => largestOf(attributes[name] ?? source?.attributes[name])),
    sibling?.name === 'noscript' ? firstBelow(sibling, 'img')?.attributes.src : undefined,
    isPixel ? undefined : src,
  ];
  for (const candidate of candidates) {
    const url = candidate?.trim() && candidate !== 'true' ? safeUrl(candidate, resolve) : undefined;
    if (url) return url;
  }
  return undefined;
}
