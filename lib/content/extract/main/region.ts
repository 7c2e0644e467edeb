// Finds the element that holds a page's content, once its noise is dropped.
import { setOf } from '../../text/traits.ts';
import { BODY } from './hints.ts';
import { type Box, childrenOf, eachKept } from './survey.ts';

/** What a letter is worth outside prose, where it is worth 1: in a short paragraph, and in links. */
const SHORT = 0.3;
const LINKS = -0.35;
const LISTING_SHORT = 0.6;
const LISTING_LINKS = 0.5;
/** The content is narrowed to an element that has this share of it. One that is named for it needs less. */
const ARTICLE_SHARE = 0.8;
const OTHER_SHARE = 0.85;
const LISTING_SHARE = 0.8;
const BODY_SHARE = 0.6;
const STORY_SHARE = 0.4;
const LEAD_LENGTH = 1000;
const SUBTITLE_LENGTH = 60;

const PARTS = setOf('p pre ul ol dl blockquote table');
/** Each of these is a part of the content, and so are its neighbours. */
const isPart = ({ name }: Box): boolean => PARTS.has(name);
const isNotes = ({ node: { attributes } }: Box): boolean =>
  /footnote|endnote/.test(`${attributes.class} ${attributes.id}`);
const weightOf = (box: Box): number => box.prose + SHORT * box.short;

function bestBox(boxes: readonly Box[], short: number, links: number): Box {
  const scoreOf = (box: Box): number => box.prose + short * box.short + links * box.links;
  let best = boxes[0]!;
  eachKept(boxes, best, (box) => {
    if (box.isBlock && box.kept > 0 && scoreOf(box) >= scoreOf(best)) best = box;
    return box.isBlock;
  });
  while (best.parent && (isPart(best) || /^(?:li|d[dt]|tbody|tr|h\d)$/.test(best.name))) best = best.parent;
  return best;
}

/** The element in which prose most outweighs the rest. */
export function proseRegion(boxes: readonly Box[]): Box {
  return bestBox(boxes, SHORT, LINKS);
}

export function listingRegion(boxes: readonly Box[]): Box {
  const outer = bestBox(boxes, LISTING_SHORT, LISTING_LINKS);
  let root = outer;
  eachKept(boxes, outer, (box) => {
    if (box.kept < LISTING_SHARE * outer.kept) return false;
    if (box.isBlock && !isPart(box) && box.name !== 'li') root = box;
    return box.name !== 'table';
  });
  return root;
}

/** The innermost element that the page calls its article or the article's body, if it has enough of the prose. */
function namedStory(boxes: readonly Box[], outer: Box, headline: Box | undefined): Box | undefined {
  let story: Box | undefined;
  eachKept(boxes, outer, (box) => {
    if (weightOf(box) < STORY_SHARE * weightOf(outer)) return false;
    const isBody =
      box.hints & BODY && !((story?.hints ?? 0) & BODY) && weightOf(box) >= BODY_SHARE * weightOf(story ?? outer);
    if (isBody || (box.name === 'article' && box.holds(headline))) story = box;
    return true;
  });
  return story;
}

/** Goes down to the innermost element that has most of the content, but never parts paragraphs from their like. */
export function narrow(boxes: readonly Box[], outer: Box, isArticle: boolean, headline: Box | undefined): Box {
  const story = isArticle ? namedStory(boxes, outer, headline) : undefined;
  const share = isArticle ? ARTICLE_SHARE : OTHER_SHARE;
  let whole = weightOf(outer);
  for (let root = outer; ;) {
    const children = childrenOf(boxes, root).filter((child) => !child.isDropped && child.kept > 0);
    const toStory = children.find((child) => child.holds(story));
    const inner = toStory ?? children.find((child) => weightOf(child) >= share * whole);
    if (!inner?.isBlock || (isPart(inner) && (inner.name !== 'table' || inner.prose < inner.short))) return root;
    const isAlike = (other: Box): boolean =>
      other.name === inner.name && other.node.attributes.class === inner.node.attributes.class;
    const belongs = (other: Box): boolean =>
      other !== inner && other.prose > 0 && (isPart(other) || isAlike(other) || isNotes(other));
    if (!(toStory && inner.holds(headline)) && (children.some(belongs) || (!toStory && root.ownProse > 0))) return root;
    if (toStory) whole = weightOf(inner);
    root = inner;
  }
}

/** The most prose that any one element has in paragraphs of its own. */
export function longestRun(boxes: readonly Box[], root: Box): number {
  const runs = new Map<Box, number>([[root, root.ownProse]]);
  eachKept(boxes, root, (box) => {
    if (box.prose === 0) return false;
    const isParagraph =
      box.name === 'p' ||
      box.name === 'blockquote' ||
      (isPart(box) && box.name !== 'table' && box.headings + box.images === 0);
    let owner = isParagraph ? box.parent! : box;
    // Some templates wrap each paragraph.
    for (let up = 0; up < 3 && owner.parent && owner.length === box.length; up++) owner = owner.parent;
    runs.set(owner, (runs.get(owner) ?? 0) + (isParagraph ? box.prose : box.ownProse));
    return !isParagraph;
  });
  return [...runs.values()].reduce((a, b) => Math.max(a, b));
}

/** The innermost element that holds both. */
export function around(root: Box, headline: Box): Box {
  let outer = root;
  while (!outer.holds(headline)) outer = outer.parent!;
  return outer;
}

/** The headline and the summary under it, which templates keep apart from an article's body. */
export function opening(boxes: readonly Box[], root: Box, headline: Box | undefined): Box[] {
  if (!headline || headline.end > root.index) return [];
  const lead: Box[] = [];
  eachKept(boxes, around(root, headline), (box) => {
    if (box.end <= headline.end || box.index >= root.index) return false;
    const isSubtitle = box.name === 'h2' && box.length > SUBTITLE_LENGTH && box.linked === 0;
    if ((box.ownProse === 0 && !isSubtitle) || box.holds(root) || box.holds(headline)) return true;
    lead.push(box);
    return false;
  });
  return [headline, ...(lead.reduce((sum, box) => sum + box.kept, 0) <= LEAD_LENGTH ? lead : lead.slice(0, 1))];
}
