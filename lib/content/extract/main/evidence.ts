// A class or an id may be a subject, a style or an accident. Among an author's paragraphs, it only tips the balance.
import { setOf } from '../../text/traits.ts';
import { firstBelow, isHidden, oneLine } from '../../text/walk.ts';
import { BODY, CAPTION, CHROME, COMMENTS, hintsOfNames, hintsOfTag, MAIN, NAMED, UNSEEN } from './hints.ts';
import type { Box } from './survey.ts';

const PASSAGES = setOf('p ul ol dl blockquote pre table details');
const PARTS = setOf('li dt dd tr td th tbody thead summary');
const NOTE = /note|admonition|topic|callout|warning|caution|danger|\btip\b/;
/** An author's own text has no more than this share of links. */
const LINKED = 0.3;
/** With fewer still, it needs less to speak for it. */
const FEW_LINKS = 0.1;
/** An element holds a run of text if its own passages have this much prose. */
const RUN_PROSE = 80;
/** With this much text and no link, an element is not a site's menu. */
const NO_MENU = 100;

const MAX_CONTROL = 300;

/** What stands around a box. */
interface Place {
  /** Within the article or `main`. */
  readonly isInStory: boolean;
  /** Beside an author's passages, or within one. */
  readonly isAmongText: boolean;
  /** With prose both before and after it. */
  readonly isBetween: boolean;
  /** How many elements with prose within it are called comments. */
  readonly comments: number;
  /** The hints that were found to be wrong around it. An element's parts are often named after it. */
  readonly wrong: number;
}

const bare = (text: string): string => text.toLowerCase().replace(/[^\p{L}]+/gu, '');
const isWritten = ({ name, level }: Box): boolean => level > 0 || PASSAGES.has(name) || PARTS.has(name);

/** The heading that a box is or begins with, unless it leads to another page. */
function headingOf(boxes: readonly Box[], box: Box): Box | undefined {
  if (box.headings === 0) return undefined;
  for (const inner of boxes.slice(box.index, Math.min(box.end, box.index + 6))) {
    if (inner.level > 0) return inner.linkedHeadings > 0 ? undefined : inner;
    if (inner.length > 0 && inner.headings === 0) break;
  }
  return undefined;
}

/** Whether all that speaks against a section is an id that was made from its heading. */
function isNamedAfter({ node }: Box, heading: Box): boolean {
  const { id, class: names } = node.attributes;
  return (
    id !== undefined &&
    heading.length <= 2 * id.length &&
    !((hintsOfNames(names) | hintsOfTag(node)) & NAMED) &&
    bare(id).endsWith(bare(heading.node.text))
  );
}

/** Whether a box that is called a caption has a picture to go with. */
function isCaption(boxes: readonly Box[], box: Box): boolean {
  if (
    box.name === 'figcaption' ||
    (boxes[box.index - 1]!.images > 0 &&
      boxes[box.index - 1]!.parent!.ownProse === 0 &&
      !boxes[box.index - 1]!.holds(box))
  )
    return true;
  let outer = box.parent!;
  for (let up = 0; up < 3 && outer.parent && outer.images === 0 && !isWritten(outer); up++) outer = outer.parent;
  return outer.images > 0 && outer.headings === 0 && outer.name !== 'p'
    ? outer.prose - box.prose < RUN_PROSE
    : !isWritten(box) && !isWritten(box.parent!) && box.prose === 0;
}

/** A control says what it does in a word or two, or calls out. One that states or asks something is there to be read. */
const isSentenceInControl = ({ name, node, length }: Box): boolean =>
  (name === 'button' || name === 'label') &&
  length < MAX_CONTROL &&
  !isHidden(node) &&
  /\S \S+ \S*[^.\s][.?]$|.{6}[。？]$/.test(oneLine(node.text));

function isAuthors(boxes: readonly Box[], box: Box, place: Place): boolean {
  const { name, node, hints, parent } = box;
  const { isInStory, isAmongText, isBetween, comments } = place;
  if (name === 'aside' && NOTE.test(`${node.attributes.class} ${node.attributes.role}`)) return true;
  if (box.fields > 0) return false;
  const heading = headingOf(boxes, box);
  const isPlain = box.linked - (heading?.linked ?? 0) <= LINKED * box.length;
  if (heading?.length === box.length) return isAmongText || heading.anchors > 0 || (heading === box && isInStory);
  if (heading && comments === 0 && (isPlain || heading.anchors > 0) && isNamedAfter(box, heading)) return true;
  const isRepeat = (hints & NAMED & ~place.wrong) === 0;
  if (!box.isBlock && !(isRepeat && isPlain)) {
    const isInLine = parent!.name === 'p' ? parent!.ownShort + parent!.ownProse > 0 : isWritten(parent!);
    return isAmongText && isInLine && (name !== 'a' || parent!.linked < parent!.length);
  }
  if (!isPlain || (hints & COMMENTS && comments > 1)) return false;
  // A table of data is no menu and no advert.
  if (isRepeat || (isAmongText && firstBelow(node, 'th'))) return true;
  if (name === 'p') return isAmongText && (box.prose > 0 || (isBetween && (hints & NAMED) === CHROME));
  if (isWritten(box)) return isAmongText && (box.prose > 0 || box.linked === 0 || PARTS.has(name));
  if ((hints & NAMED) === CHROME && name !== 'aside' && isInStory && box.linked === 0 && box.length > NO_MENU)
    return true;
  if (!isAmongText || (box.prose === 0 && (!heading || box.linked > 0))) return false;
  // Its tag and its name agree.
  if (name === 'aside' && hintsOfNames(node.attributes.class) & NAMED & ~CHROME) return false;
  const hasFewLinks = box.linked < FEW_LINKS * box.length;
  // A card or an advert has a picture. So may a chapter, which has a heading too.
  if (box.images > 0)
    return (
      hasFewLinks &&
      (isBetween || isInStory) &&
      (name === 'section' || heading?.name === 'h2' || (isBetween && !!heading))
    );
  return isBetween || (isInStory && hasFewLinks);
}

/** Takes the hints off each element whose place and text show that it is part of what the author wrote. */
export function weighNames(boxes: readonly Box[], headline: Box | undefined): void {
  const numbers = (): Int32Array => new Int32Array(boxes.length);
  // For each box: the prose of its own passages, and the first and the last of its children that have prose.
  const [run, first, last, comments, wrong] = [numbers(), numbers(), numbers(), numbers(), numbers()];
  for (let at = boxes.length - 1; at > 0; at--) {
    const box = boxes[at]!;
    const outer = box.parent!.index;
    if (box.prose === 0 || box.hints & UNSEEN) continue;
    const isComment = box.hints & COMMENTS && /^(?:div|li|article)$/.test(box.name) && boxes[at + 1]?.name !== 'h2';
    comments[outer]! += comments[at]! + Number(Boolean(isComment));
    if (PASSAGES.has(box.name)) run[outer]! += box.prose;
    else if (box.hints & NAMED) continue;
    first[outer] = at;
    last[outer] ||= at;
  }
  const [inStory, inText] = [numbers(), numbers()];
  for (const box of boxes) {
    const { parent, index, name, hints } = box;
    if (!parent) continue;
    const outer = parent.index;
    const isStory = (hints & BODY) !== 0 || (name === 'article' && box.holds(headline));
    const isAmongText = run[outer]! >= RUN_PROSE || inText[outer] === 1;
    inStory[index] = Number(isStory || (hints & MAIN) !== 0) | inStory[outer]!;
    inText[index] = Number(isStory || (isAmongText && (!box.isBlock || name === 'section' || isWritten(box))));
    wrong[index] = wrong[outer]!;
    if (hints & CAPTION && !isCaption(boxes, box)) box.hints &= ~CAPTION;
    if (hints === UNSEEN && isAmongText && isSentenceInControl(box)) box.hints = 0;
    if (!(hints & NAMED) || hints & UNSEEN || (name !== 'aside' && hintsOfTag(box.node) & NAMED)) continue;
    const isBetween = first[outer]! < index && index < last[outer]!;
    const place = {
      isInStory: inStory[outer] === 1,
      isAmongText,
      isBetween,
      comments: comments[index]!,
      wrong: wrong[outer]!,
    };
    if (!isAuthors(boxes, box, place)) continue;
    box.hints &= ~NAMED;
    wrong[index]! |= hints & NAMED;
    inText[index] = 1;
  }
}
