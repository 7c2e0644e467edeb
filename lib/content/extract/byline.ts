// Who wrote a page and when: from what it declares, or else from what it shows near its headline.
import { lineOf } from '../text/plain-text.ts';
import { firstBelow, oneLine } from '../text/walk.ts';
import { COMMENTS } from './main/hints.ts';
import { type Declared, isoDate } from './metadata.ts';
import type { Box } from './main/survey.ts';

const AUTHOR_TAGS =
  'author article:author citation_author dc.creator dcterms.creator parsely-author sailthru.author byl';
const DATE_TAGS = `article:published_time datepublished og:published_time og:article:published_time citation_publication_date
  citation_date parsely-pub-date sailthru.date pubdate publishdate publish-date publish_date publication_date
  dc.date.issued dcterms.issued dcterms.created dc.date dcterms.date date datecreated`;
const BY =
  /^(?:(?:written|posted|published|words|story|geschrieben|écrit|escrito) )?(?:by|von|par|por|door|di|av|af|authors?|autor(?:in)?|auteur|text|автор)(?::\s*|\s+)|^(?:written|posted) by|^(?:作者|文|著者|撰文)\s?[:：/]\s*/i;
const AFTER_NAME =
  / (?:on|am|le|in|updated|published|posted|last updated|Updated|Published|Posted|Last)\b(?! \p{Ll}{2,3} )|\s?[|•·]| [–—/-] |,? (?:\p{L}+\.? )?\d/u;
const AUTHOR_NAME = /author|byline|autor|writer|username/i;
const DATE_NAME = /date|publish|posted|time|datum|meta|byline/i;
const CHANGED = /updat|modif|aktualis/i;
const MAX_BYLINE = 120;
/** As in `5 May 24`. */
const LEAST_DIGITS = 3;
/** The elements after the headline, and before it, among which a byline is looked for. */
const [AFTER, BEFORE] = [400, 25];

function nameIn(text: string): string | undefined {
  const name = oneLine(text)
    .slice(0, 300)
    .replace(BY, '')
    .split(AFTER_NAME, 1)[0]!
    .replace(/[\s,:;]+$/, '');
  const isName =
    /\p{L}/u.test(name) &&
    name.length <= MAX_BYLINE &&
    !/^https?:|^\w+\.\w+\.\w|[{}]|^(?:by|authors?|about .*)$/i.test(name);
  return isName ? name : undefined;
}

const isShort = (box: Box): boolean => box.length <= MAX_BYLINE && box.end - box.index < 40;

/** The short elements around the start of the content, those after it first. */
export function nearby(boxes: readonly Box[], start: Box, hasPosts: boolean): Box[] {
  const found: Box[] = [];
  for (let at = start.index, end = Math.min(boxes.length, start.index + AFTER); at < end; at++) {
    const box = boxes[at]!;
    if (box.hints & COMMENTS && !hasPosts && at > start.index) at = box.end - 1;
    else if (isShort(box)) found.push(box);
  }
  return found.concat(boxes.slice(Math.max(0, start.index - BEFORE), start.index).filter(isShort));
}

function namesOf({ node: { attributes } }: Box): string {
  const { class: names = '', itemprop = '', rel = '' } = attributes;
  return itemprop || rel ? `${names} ${itemprop} ${rel}` : names;
}

/** A date in code is an example. */
const showsCode = ({ name, codeBlocks, node }: Box): boolean =>
  name === 'code' || codeBlocks > 0 || firstBelow(node, 'code') !== undefined;

/** As in `8.17.10`, which is a section or a version unless the page calls it a date. */
const isNumbering = (text: string): boolean => /\d\.\d/.test(text) && !/\d{4}|(?<!\d)0\d\./.test(text);

export function authorOf(declared: Declared, near: readonly Box[]): string | undefined {
  const stated = [...declared.property('author'), ...declared.meta(AUTHOR_TAGS)].map(nameIn).find(Boolean);
  if (stated) return stated;
  const shown = near.filter(({ length }) => length > 1);
  const marked = shown.filter(
    (box) => AUTHOR_NAME.test(namesOf(box)) || /\/authors?\//.test(box.node.attributes.href ?? ''),
  );
  // Of a byline's parts, the link or the one that is called a name holds the name alone.
  const part =
    marked[0] && shown.find((box) => marked[0]!.holds(box) && (box.name === 'a' || /name|fn\b/i.test(namesOf(box))));
  for (const box of part ? [part, ...marked] : marked) {
    const name = nameIn(lineOf(box.node));
    if (name) return name;
  }
  // To lay a line out costs more than to look for the word.
  const mayName = (box: Box): boolean =>
    box.length > 5 && /(?:[bB][yY]|[vV]on|VON|[pP][ao]r|P[AO]R)(?![a-z])/.test(box.node.text);
  const lines = shown
    .slice(0, 40)
    .filter(mayName)
    .map((box) => lineOf(box.node));
  const line = lines.find((text) => /^(?:\w+ )?(?:by|von|par|por):? \p{Lu}\S+ \p{Lu}/iu.test(text) && BY.test(text));
  const name = line && nameIn(line);
  return name && /^\p{Lu}\S+ \p{Lu}/u.test(name) && name.split(' ').length < 7 ? name : undefined;
}

/** The likeliest first. Were it nested in its caller, V8 would keep the page until a full collection. */
function* possibleDates(declared: Declared, near: readonly Box[], url: string): Generator<string | undefined> {
  yield* [...declared.property('datePublished'), ...declared.meta(DATE_TAGS), ...declared.property('dateCreated')];
  const times = near.filter((box) => box.name === 'time' || namesOf(box).includes('datePublished'));
  const isChange = (box: Box): number => Number(CHANGED.test(namesOf(box)) && !/publish/i.test(namesOf(box)));
  for (const { node } of times.sort((a, b) => isChange(a) - isChange(b)))
    yield* [node.attributes.datetime, node.attributes.content, lineOf(node)];
  // A date in a sentence is not the page's, so a line counts only if it is named as a date or is little else.
  const isDateLine = (box: Box, at: number): boolean =>
    box.length >= 6 &&
    box.digits >= LEAST_DIGITS &&
    ((at < 40 && box.length < 40 && box.prose === 0 && !isNumbering(box.node.text)) || DATE_NAME.test(namesOf(box))) &&
    !showsCode(box);
  const lines = near.filter(isDateLine);
  // Wrappers repeat their text.
  for (const [at, box] of lines.entries()) if (box.hash !== lines[at - 1]?.hash) yield lineOf(box.node);
  yield /\/((?:19|20)\d\d[/-]\d\d[/-]\d\d)\b/.exec(url)?.[1];
}

export function publishedOf(
  declared: Declared,
  near: readonly Box[],
  url: string,
  language?: string,
): string | undefined {
  for (const text of possibleDates(declared, near, url)) {
    const date = isoDate(text, language);
    if (date) return date;
  }
  return undefined;
}
