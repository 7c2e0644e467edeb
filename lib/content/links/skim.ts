// A spider that only goes from page to page needs few of a page's tags. One regular expression passes over all the
// others, in a fraction of the time that it takes to follow their nesting.
import { decodeHTML, decodeHTMLAttribute } from 'entities/decode';
import { nameAt } from '../dom/decode.ts';
import { RAW_TEXT_ELEMENTS, VOID_ELEMENTS, withLineFeeds, words } from '../dom/markup.ts';
import { ATTRIBUTE, MAX_ATTRIBUTES, NAME, SPACE, VALUE } from '../dom/plain-tags.ts';
import { holdsOnlyText, rawTextEnd } from '../parser/raw-text.ts';
import { read } from '../parser/reader.ts';
import { CDATA, startsToken, tokenAt } from '../parser/tokens.ts';
import { ASIDES } from './outline.ts';

/** A page's title, the `href` of its first `base` that has one, and where its `a`, `area` and frame elements lead. */
export interface Skim {
  readonly title: string;
  readonly base: string | undefined;
  readonly hrefs: readonly string[];
  /** Whether a link names a method for the page's scripts to use, if that is known. */
  readonly hasMethods?: boolean;
}

const WANTED = ['a', 'area', 'frame', 'base', 'title', 'textarea', ...RAW_TEXT_ELEMENTS, ...ASIDES].join('|');
const NAME_END = '(?![\\w:-])';
const ATTRIBUTES = `(?:${ATTRIBUTE}){0,${MAX_ATTRIBUTES}}${SPACE}*/?>`;
const UNWANTED = `/${NAME}>|(?!(?:${WANTED})${NAME_END})${NAME}${ATTRIBUTES}`;
const METHODS = ['data-method', 'data-turbo-method'];
const OTHERS = `(?:(?!${SPACE}+(?:href|${METHODS.join('|')})${NAME_END})${ATTRIBUTE}){0,${MAX_ATTRIBUTES}}`;
/** Up to 250 plain tags that do not matter, and then a plain link, if one is next. It always matches. */
const STEP = new RegExp(
  `[^<]*(?:<(?:${UNWANTED})[^<]*){0,250}(?:<a${OTHERS}${SPACE}+href=(${VALUE})${OTHERS}${SPACE}*/?>)?`,
  'iy',
);

/** The places of the markup that stands in SVG or MathML, and of the elements that stand in any aside. */
interface Places {
  readonly foreign: Set<number>;
  readonly aside: Set<number>;
}

function placesIn(source: string): Places {
  const places: Places = { foreign: new Set(), aside: new Set() };
  let [place, asides] = [0, 0];
  // A line feed in the place of each carriage return keeps the places as they are.
  read(source.replaceAll('\r', '\n'), false, {
    wantsText: false,
    text() {},
    reach(start, isForeign) {
      place = start;
      if (isForeign) places.foreign.add(start);
    },
    open(name) {
      if (ASIDES.includes(name)) asides++;
      else if (asides > 0) places.aside.add(place);
    },
    close(name) {
      if (ASIDES.includes(name)) asides--;
    },
  });
  return places;
}

/**
 * What reading all of this HTML would give. The source may be bytes, a character each, with `decode` to make text of
 * the few parts that are wanted.
 *
 * Nesting matters only within an aside, which is surely over once its tags balance. Until then the parser is asked about
 * any markup whose meaning depends on where it stands, so that none of its rules are repeated here.
 */
export function skim(source: string, decode = (part: string): string => part): Skim {
  const hrefs: string[] = [];
  let title: string | undefined;
  let base: string | undefined;
  let hasMethods = false;
  /** The elements that may be open, from an aside inwards. */
  const open: string[] = [];
  let places: Places | undefined;
  const isIn = (kind: keyof Places, place: number): boolean =>
    open.length > 0 && (places ??= placesIn(source))[kind].has(place);

  const valueOf = (written: string): string => {
    const value = withLineFeeds(decode(written));
    return value.includes('&') ? decodeHTMLAttribute(value) : value;
  };
  const attribute = (offsets: readonly number[], name: string): string | undefined => {
    for (let i = 0; i < offsets.length; i += 4) {
      if (nameAt(source, offsets[i]!, offsets[i + 1]!) === name)
        return valueOf(source.slice(offsets[i + 2], offsets[i + 3]));
    }
    return undefined;
  };

  for (let at = 0; at < source.length;) {
    if (open.length === 0) {
      STEP.lastIndex = at;
      const href = STEP.exec(source)![1];
      at = STEP.lastIndex;
      if (href !== undefined) {
        hrefs.push(valueOf(href[0] === '"' || href[0] === "'" ? href.slice(1, -1) : href));
        continue;
      }
    }
    const start = source.indexOf('<', at);
    if (start < 0) break;
    at = start + 1;
    if (!startsToken(source, start)) continue;
    const token = tokenAt(source, start, source.startsWith(CDATA, start) && isIn('foreign', start));
    at = token.end;
    if (token.kind === 'end' && token.name === open.at(-1)) open.pop();
    if (token.kind !== 'start') continue;

    const { name, offsets, isSelfClosing } = token;
    if (name === 'a' || name === 'area') {
      const href = attribute(offsets, 'href');
      if (href !== undefined) hrefs.push(href);
      hasMethods ||= METHODS.some((method) => attribute(offsets, method));
    } else if (name === 'frame' || name === 'iframe') {
      const src = attribute(offsets, 'src');
      if (src) hrefs.push(src);
    } else if (name === 'base' && base === undefined && !isIn('aside', start)) base = attribute(offsets, 'href');

    const end = holdsOnlyText(name) && !isSelfClosing ? rawTextEnd(source, name, at) : at;
    if (name === 'title' && title === undefined && !isIn('aside', start))
      title = words(decodeHTML(decode(source.slice(at, end)))).join(' ');
    // Content with no `<` is passed over alike, whether it is text or markup.
    if (end > at && (source.indexOf('<', at) === end || !isIn('foreign', start))) at = end;
    if ((open.length > 0 || ASIDES.includes(name)) && !isSelfClosing && !VOID_ELEMENTS.has(name)) open.push(name);
  }
  return { title: title ?? '', base, hrefs, hasMethods };
}
