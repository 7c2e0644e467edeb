import { lineOf } from '../text/plain-text.ts';
import { isHidden } from '../text/walk.ts';
import { CHROME, hintsOf, MAIN, UNSEEN } from './main/hints.ts';
import type { Declared } from './metadata.ts';
import type { Box } from './main/survey.ts';

const SEPARATOR = / [|–—·•»:/-]{1,2} |\s?[|｜]\s?/;
const MAX_TITLE_LENGTH = 400;
const MAX_CANDIDATES = 60;

/** Letters and digits alone, so that two spellings of a title compare equal. */
const bare = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '');

/** A title without the site's name at either end. */
function withoutSite(title: string, sites: readonly string[]): string {
  const parts = title.split(SEPARATOR);
  if (parts.length < 2) return title;
  const isSite = (part: string): boolean =>
    sites.some((site) => bare(part) !== '' && (site.startsWith(bare(part)) || bare(part).startsWith(site)));
  const [first, last] = [parts[0]!, parts.at(-1)!];
  if (isSite(last) || (!isSite(first) && /[|｜]/.test(title) && last.length < first.length))
    return title.slice(0, -last.length).replace(/[\s|｜–—·•»:/-]{1,5}$/, '');
  return isSite(first) ? title.slice(first.length).replace(/^[\s|｜–—·•»:/-]+/, '') : title;
}

/** The headings that could be a headline, and whether each is in `main` or in what surrounds the content. */
function headingsOf(boxes: readonly Box[]): { box: Box; level: number; isInMain: boolean; isOutside: boolean }[] {
  const headings = [];
  const around = new Uint8Array(boxes.length);
  for (let at = 0; at < boxes.length; at++) {
    const box = boxes[at]!;
    const { name, hints, length } = box;
    const against = name === 'main' || name === 'article' || box.level > 0 ? UNSEEN : CHROME | UNSEEN;
    const inherited = around[box.parent?.index ?? 0]! & (name === 'main' ? MAIN : MAIN | CHROME);
    const place = (around[at] = inherited | (hints & MAIN) | (hints & against ? CHROME : 0));
    if (!box.isBlock || length === 0 || length > MAX_TITLE_LENGTH) continue;
    // Some templates have only a name for the headline.
    const level = name === 'div' && box.node.attributes.class === 'title' ? 3 : box.level;
    if (level > 0 && level <= 3)
      headings.push({ box, level, isInMain: (place & MAIN) !== 0, isOutside: (place & CHROME) !== 0 });
  }
  return headings;
}

/** The page's title, and the heading that shows it. */
export function findTitle(boxes: readonly Box[], declared: Declared, url: string): { title?: string; headline?: Box } {
  const host = (URL.parse(url)?.hostname ?? '').replace(/^www\./, '');
  const sites = [...declared.meta('og:site_name application-name'), host.replace(/\.\w+$/, '')]
    .map(bare)
    .filter(Boolean);
  const stated = [...declared.property('headline'), ...declared.meta('og:title twitter:title'), declared.title]
    .filter(Boolean)
    .map((title) => withoutSite(title.slice(0, MAX_TITLE_LENGTH), sites));
  const statedBare = stated.map(bare).filter(Boolean);
  const firstParts = stated.map((title) => bare(title.split(SEPARATOR, 1)[0]!));
  const lastParts = stated.flatMap((title) =>
    title
      .split(/ [|–—·•»-] |: /)
      .slice(1)
      .slice(-1)
      .map(bare),
  );
  let best: { title: string; headline: Box; score: number } | undefined;
  let candidates = 0;
  for (const { box, level, isInMain, isOutside } of headingsOf(boxes)) {
    if (level > 1 && candidates++ > MAX_CANDIDATES) continue;
    // A lesser heading scores 1 at most.
    if (level > 1 && best && best.score >= 1) continue;
    const title = lineOf(box.node, (part) => isHidden(part) || (hintsOf(part) & UNSEEN) !== 0);
    const own = bare(title);
    const overlap = (other: string): number =>
      other.includes(own) || own.includes(other)
        ? Math.min(own.length, other.length) / Math.max(own.length, other.length)
        : 0;
    // A title that has the heading as one of its parts begins with it, unless the site's name comes first.
    const match = Math.max(
      0,
      ...statedBare.map(overlap),
      firstParts.includes(own) ? 0.8 : 0,
      box.name === 'div' && lastParts.includes(own) ? 0.85 : 0,
    );
    const isLogo =
      sites.includes(own) || (isOutside && lastParts.includes(own)) || (box.linkedHeadings > 0 && match < 0.5);
    const score =
      (level === 1 ? 0.7 : 0) +
      match -
      (isLogo ? 0.9 : 0) -
      (isOutside ? 0.3 : 0) +
      (level === 1 && isInMain ? 0.1 : 0);
    if (own && score > (best?.score ?? 0.55)) best = { title, headline: box, score };
  }
  return best ?? { title: stated[0] };
}
