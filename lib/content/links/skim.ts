// A spider that only goes from page to page needs few of a page's tags. One regular expression passes over all the
// others, in a fifth of the time that it takes to follow their nesting.
import { decodeHTML, decodeHTMLAttribute } from 'entities/decode';
import { plainAttributes } from '../dom/decode.ts';
import { RAW_TEXT_ELEMENTS, withLineFeeds, words } from '../dom/markup.ts';
import { ATTRIBUTE, MAX_ATTRIBUTES, NAME, VALUE } from '../dom/plain-tags.ts';
import { rawTextEnd } from '../parser/raw-text.ts';

/** A page's title, the `href` of its first `base` that has one, and where its `a`, `area` and frame elements lead. */
export interface Skim {
  readonly title: string;
  readonly base: string | undefined;
  readonly hrefs: readonly string[];
}

const WANTED = ['a', 'area', 'frame', 'base', 'title', 'textarea', ...RAW_TEXT_ELEMENTS].join('|');
/** What these hold is read by other rules, and only the nesting tells where they end. */
const ASIDES = 'svg|math|template';
const SHAPES = 'path|g|use|circle|ellipse|rect|line|polyline|polygon|defs|symbol|stop|mask|clippath|lineargradient';

const SPACE = '[ \\t\\n]';
const NAME_END = '(?![\\w:-])';
const ATTRIBUTES = `(?:${ATTRIBUTE}){0,${MAX_ATTRIBUTES}}${SPACE}*`;
const ICON_PART = `<(?:/(?:${SHAPES})|(?:${SHAPES})${ATTRIBUTES}/?|title${ATTRIBUTES}>[^<]*</title)>`;
const UNWANTED = [
  `/${NAME}>`,
  `(?!(?:${WANTED}|${ASIDES})${NAME_END})${NAME}${ATTRIBUTES}/?>`,
  `svg${ATTRIBUTES}>[^<]*(?:${ICON_PART}[^<]*){0,200}</svg>`,
  '!--(?!-?>)(?:(?!--!>)[^])*?-->',
  '(?:!doctype|\\?xml)[^>]*>',
  '[ =\\d]',
].join('|');
const BEFORE_HREF = `(?:(?!${SPACE}+href${NAME_END})${ATTRIBUTE}){0,${MAX_ATTRIBUTES}}`;
const FROM_HREF = `${SPACE}+href((?:=(?:${VALUE}))?)${ATTRIBUTES}`;
/** Up to 250 tags that do not matter, and then one that does, if it is next. It always matches. */
const STEP = new RegExp(
  `[^<]*(?:<(?:${UNWANTED})[^<]*){0,250}` +
    `(?:<(?:(i?frame)(${ATTRIBUTES})|(${WANTED})${BEFORE_HREF}(?:${FROM_HREF}|${SPACE}*))(/?)>)?`,
  'iy',
);

/** `written` is empty, or starts with the equals sign. */
function valueOf(written: string): string {
  const value = written[1] === '"' || written[1] === "'" ? written.slice(2, -1) : written.slice(1);
  return value.includes('&') ? decodeHTMLAttribute(value) : value;
}

/** What reading all of this HTML would give. Undefined if it has markup that only such a reading can judge. */
export function skim(html: string): Skim | undefined {
  const source = withLineFeeds(html);
  const hrefs: string[] = [];
  let title: string | undefined;
  let base: string | undefined;
  for (let at = 0; at < source.length;) {
    STEP.lastIndex = at;
    const match = STEP.exec(source)!;
    const from = at;
    at = STEP.lastIndex;
    const name = (match[1] ?? match[3])?.toLowerCase();
    const href = match[4];
    const slash = match[5];
    if (name === undefined) {
      // Either it is stuck, or no element has ended for so long that the page may be past the limit of nesting.
      if (at < source.length && !source.slice(from, at).includes('</')) return undefined;
    } else if (name === 'a' || name === 'area') {
      if (href !== undefined) hrefs.push(valueOf(href));
    } else if (name === 'base') {
      if (href !== undefined) base ??= valueOf(href);
    } else {
      const src = match[1] && plainAttributes(source, at - 1 - slash!.length - match[2]!.length).src;
      if (src) hrefs.push(src);
      const end = slash || name === 'frame' ? at : rawTextEnd(source, name, at);
      if (name === 'title') title ??= words(decodeHTML(source.slice(at, end))).join(' ');
      at = end;
    }
  }
  return { title: title ?? '', base, hrefs };
}
