// Finds what is not content, wherever on the page it stands.
import {
  ABOUT,
  AROUND_POST,
  AROUND_PRODUCT,
  BODY,
  CHROME,
  COMMENTS,
  EXTRA,
  HEADER,
  type Kind,
  MAIN,
  NOTICE,
  PANEL,
  UNSEEN,
} from './hints.ts';
import { weighNames } from './evidence.ts';
import { type Box, childrenOf, eachKept, showsPrice, tally } from './survey.ts';

const NEVER_CONTENT = UNSEEN | NOTICE | CHROME | EXTRA;
const NOISE: Readonly<Record<Kind, number>> = {
  article: NEVER_CONTENT | COMMENTS | ABOUT,
  product: NEVER_CONTENT | COMMENTS | AROUND_PRODUCT,
  other: NEVER_CONTENT | COMMENTS | ABOUT,
  discussion: NEVER_CONTENT | AROUND_POST | ABOUT | HEADER,
};

/** A form with less text than this is there to be filled in. Some sites wrap the whole page in one. */
const FORM_LENGTH = 1000;
/** A fold's button holds its question, and is longer than one that says what it does. */
const QUESTION_LENGTH = 20;
/** How much a dropped element's prose counts against the prose that is kept, when its name is in doubt. */
const TRUST_AFTER_HEADLINE = 1.5;
const TRUST_NAMED = 0.3;
const TRUST_COMMENTS = 0.05;
const TRUST_NOTICE = 0.02;
/** With no more prose than this between it and the headline, an element is where the content would begin. */
const NEAR_HEADLINE = 300;
/** What a letter outside prose counts for. */
const OTHER_TEXT = 0.25;
/** An element that is called an article's body is kept if it has this share of the page's prose. */
const BODY_PROSE = 0.3;
const DETAILS_LENGTH = 100;
const TEASER_LENGTH = 600;
const TEASER_LINKS = 0.15;
const LEAST_TEASERS = 3;
/** The prose that an entry of an article's list has, in the element named as its body and in the wider `article`. */
const [ENTRY_IN_BODY, ENTRY_IN_ARTICLE] = [100, 200];
/** With this much prose and so few links, a `div` in the article or in `main` is no menu, whatever its name. */
const [PASSAGE_IN_STORY, PASSAGE_IN_MAIN] = [400, 1000];
const PASSAGE_LINKS = 0.1;

const isStory = (box: Box, headline: Box | undefined): boolean =>
  (box.hints & BODY) !== 0 || (box.name === 'article' && box.holds(headline));

/** Whether a button or a label is the title of the fold that follows it. */
function opensFold(boxes: readonly Box[], box: Box): boolean {
  if (box.length > FORM_LENGTH) return true;
  const { attributes } = box.node;
  if (box.parent!.level > 0 || ('aria-expanded' in attributes && box.length > QUESTION_LENGTH)) return true;
  let outer = box;
  for (let up = 0; up < 2 && outer.parent?.length === box.length; up++) outer = outer.parent;
  let at = outer.end;
  while (boxes[at]?.length === 0 && at < outer.end + 5) at++;
  const fold = outer.parent?.holds(boxes[at]) ? boxes[at] : undefined;
  if (!fold?.isBlock || fold.fields > 0 || fold.linked > fold.length / 2) return false;
  const isFold =
    /[?？؟]\W{0,3}$/.test(box.node.text.trimEnd().slice(-4)) ||
    ((box.hints | fold.hints) & PANEL &&
      (fold.prose > 0 || box.node.previous?.name === 'input' || box.node.previous?.previous?.name === 'input'));
  if (isFold) fold.hints &= ~UNSEEN;
  return Boolean(isFold);
}

/** A shop may keep what it says of a product in a drawer or a dialog. */
function isDetails({ node, hints, length, linked }: Box): boolean {
  if (hints === 0 || hints & (COMMENTS | AROUND_PRODUCT | EXTRA) || length < DETAILS_LENGTH || linked > length / 5)
    return false;
  return /description|detail|specs|specifi/i.test(`${node.attributes.class} ${node.attributes.id}`);
}

function isNoise(boxes: readonly Box[], box: Box, kind: Kind, isInContent: boolean): boolean {
  const { name, hints, parent } = box;
  if ((name === 'button' || name === 'label') && hints !== 0 && box.length > 0)
    return !opensFold(boxes, box) && (name === 'button' || (hints & NOISE[kind]) !== 0);
  const isToFill = name === 'form' && box.fields > 0 && box.prose < FORM_LENGTH && box.length < 2 * FORM_LENGTH;
  // The form that buys a product often holds its price.
  if (isToFill && !(kind === 'product' && showsPrice(box))) return true;
  if (kind === 'product' && isDetails(box)) return false;
  // A quote's footer names its source.
  if (name === 'footer' && parent!.name === 'blockquote') return false;
  // A menu or an advert has no code to show.
  if (box.codeBlocks + box.terms > 0) return (hints & NOISE[kind] & (UNSEEN | COMMENTS | AROUND_POST)) !== 0;
  if (hints & HEADER && !isInContent && (name === 'header' || box.links > box.prose + box.short)) return true;
  return (hints & NOISE[kind]) !== 0;
}

/** Brings back a box and all that it lies in. `isSure` keeps that linear. */
function keep(from: Box | undefined, isSure: Set<Box>): void {
  for (let box = from; box && !isSure.has(box); box = box.parent) {
    isSure.add(box);
    box.isDropped = false;
  }
}

/** Names mislead, as when the content is in a `sidebar-layout`. This is the dropped box that outweighs all that is kept. */
function misnamed(boxes: readonly Box[], headline: Box | undefined): Box | undefined {
  const trust = new Float32Array(boxes.length).fill(1);
  const isOut = new Uint8Array(boxes.length);
  const weightOf = (box: Box): number => box.prose + OTHER_TEXT * (box.kept - box.prose);
  let [best, most]: [Box | undefined, number] = [undefined, weightOf(boxes[0]!)];
  let proseSinceHeadline = 0;
  for (const box of boxes) {
    const { index, parent, hints } = box;
    if (!parent) continue;
    const isAfterHeadline = headline !== undefined && index > headline.index;
    trust[index] = trust[parent.index]!;
    isOut[index] = Number(box.isDropped) | isOut[parent.index]!;
    if (isAfterHeadline && !isOut[index]) proseSinceHeadline += box.ownProse;
    if (!box.isDropped) continue;
    const isNear = isAfterHeadline && proseSinceHeadline < NEAR_HEADLINE;
    const own = trustIn(box, isNear);
    trust[index] = isOut[parent.index] ? Math.min(own, trust[index]) : own;
    // The parts of a misnamed element are often named after it.
    const size = isNear && hints === ABOUT ? Math.max(weightOf(box), OTHER_TEXT * box.length) : weightOf(box);
    if (size * trust[index] > most) [best, most] = [box, size * trust[index]];
  }
  return best;
}

function trustIn({ name, hints, prose }: Box, isNearHeadline: boolean): number {
  if (hints & (NOTICE | UNSEEN) || name === 'nav') return TRUST_NOTICE;
  if (hints & COMMENTS) return TRUST_COMMENTS;
  return isNearHeadline && (name !== 'aside' || prose > 0) ? TRUST_AFTER_HEADLINE : TRUST_NAMED;
}

/** Page builders call an article's own passages `widget` or `sidebar-content`. */
function keepPassages(boxes: readonly Box[], headline: Box | undefined): void {
  const needed = new Float32Array(boxes.length).fill(Infinity);
  for (const box of boxes) {
    if (!box.parent) continue;
    const least = needed[box.parent.index]!;
    const own = isStory(box, headline) ? PASSAGE_IN_STORY : box.hints & MAIN ? PASSAGE_IN_MAIN : Infinity;
    needed[box.index] = Math.min(least, own);
    const isPassage = box.prose > least && box.linked < PASSAGE_LINKS * box.length;
    if (isPassage && box.name === 'div' && (box.hints & ~PANEL) === CHROME) box.isDropped = false;
  }
}

/** Drops what its tag or name marks as no content, unless the page's headline or most of its text is in it. */
export function dropNoise(boxes: readonly Box[], kind: Kind, headline: Box | undefined): void {
  tally(boxes);
  if (kind !== 'discussion') weighNames(boxes, headline);
  const isInContent = new Uint8Array(boxes.length);
  // V8 would compile all of this function, many times over, for a loop over every box.
  boxes.forEach((box) => {
    const { name, hints, index, parent } = box;
    if (!parent) return;
    const isContent = hints & (MAIN | BODY) || name === 'article' || name === 'section' || name === 'table';
    isInContent[index] = isContent ? 1 : isInContent[parent.index]!;
    box.isDropped = (hints !== 0 || name === 'form') && isNoise(boxes, box, kind, isInContent[index] === 1);
  });
  keepPassages(boxes, headline);
  const [page, isSure] = [boxes[0]!, new Set<Box>()];
  const isNamedContent = ({ hints, prose, length }: Box): boolean =>
    hints === BODY ? prose > BODY_PROSE * page.prose : (hints & MAIN) !== 0 && length > page.length / 10;
  for (const box of [headline, ...boxes.filter(isNamedContent)]) keep(box, isSure);
  tally(boxes);
  const content = misnamed(boxes, headline);
  if (!content) return;
  keep(content, isSure);
  if (content.prose < content.kept / 2)
    for (const box of boxes.slice(content.index, content.end)) box.isDropped &&= box.hints !== content.hints;
  tally(boxes);
}

function isTeaser(box: Box): boolean {
  if (box.kept > TEASER_LENGTH || box.level > 0 || /^(?:p|t[dhr]|figure)$/.test(box.name)) return false;
  if (box.linkedHeadings === 1 && box.headings <= 2) return true;
  return box.images > 0 && box.links > 10 && box.links > TEASER_LINKS * box.kept;
}

/** The entries of "Ten trails to ride" look like teasers, but they stand in the article and say more. */
function isArticlesOwn(entries: readonly Box[], headline: Box | undefined): boolean {
  const prose = entries.reduce((sum, entry) => sum + entry.prose, 0) / entries.length;
  for (let box = entries[0]!.parent; box && prose >= ENTRY_IN_BODY; box = box.parent)
    if (isStory(box, headline)) return (box.hints & BODY) !== 0 || prose >= ENTRY_IN_ARTICLE;
  return false;
}

/** The cards that point to other pages, in rows of their like. They are a listing's content, and any other page's noise. */
export function findTeasers(boxes: readonly Box[], kind: Kind, headline: Box | undefined): Box[] {
  const found = new Set<Box>();
  eachKept(boxes, boxes[0]!, (box) => {
    if (box.linked === 0 || box.linkedHeadings + box.images === 0 || found.has(box)) return false;
    const children = childrenOf(boxes, box).filter((child) => child.kept > 0 && !child.isDropped);
    const teasers = children.filter((child) => isTeaser(child) && !child.holds(headline));
    const isRow = teasers.length >= (kind === 'product' ? 2 : LEAST_TEASERS) && 2 * teasers.length > children.length;
    if (isRow && !(kind === 'article' && isArticlesOwn(teasers, headline)))
      for (const teaser of teasers) found.add(teaser);
    return true;
  });
  return [...found];
}
