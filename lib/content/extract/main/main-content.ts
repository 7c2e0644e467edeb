// Chooses the part of a page that is its content. The numbers in this folder were tuned with `bench/content/score.mjs`.
import type { Node } from '../../dom/tree.ts';
import { ABOUT, HEADER, type Kind } from './hints.ts';
import { dropNoise, findTeasers } from './noise.ts';
import {
  dropAbove,
  dropAroundProduct,
  dropButtons,
  dropCaptions,
  dropCopies,
  dropEmptiedHeadings,
  dropLabels,
  dropLanguageLabels,
  dropLinkLists,
  dropRepeatedLabels,
  dropRepeats,
  dropTail,
} from './prune.ts';
import { around, listingRegion, longestRun, narrow, opening, proseRegion } from './region.ts';
import { dropSignposted } from './signposts.ts';
import { type Box, eachKept, tally } from './survey.ts';

export interface MainContent {
  /** In document order. */
  readonly nodes: Node[];
  /** What to leave out of them. */
  readonly dropped: ReadonlySet<Node>;
}

/** A page is a listing if its prose is less than this share of its teasers' text, or of all its text. */
const PROSE_TO_TEASERS = 1.1;
const PROSE_TO_ALL = 0.25;
/** A page that says what it is needs this much less prose to be believed. */
const DECLARED = 0.5;
/** With this much prose in one run of paragraphs, and this share of it, a page is an article whatever it says. */
const ARTICLE_PROSE = 1500;
const RUN_SHARE = 0.6;
/** With this much, a page that says it is an article or a product is one, however many teasers stand around it. */
const BRIEF_PROSE = 600;
const PRODUCT_PROSE = 100;

function listing(boxes: readonly Box[], teasers: readonly Box[], headline: Box | undefined): Box {
  for (const teaser of teasers) teaser.isDropped = false;
  // Here the dates and authors are those of the entries.
  for (const box of boxes) if (box.hints === ABOUT || box.hints === HEADER) box.isDropped &&= box.name === 'header';
  tally(boxes);
  const root = listingRegion(boxes);
  dropAbove(boxes, root, headline);
  if (teasers.length > 0) dropRepeatedLabels(boxes, root);
  dropCopies(boxes, root);
  dropButtons(boxes, root);
  return root;
}

/** Widens the content to take in its headline, as a product's price lies between that and its description. */
function fromHeadline(boxes: readonly Box[], root: Box, headline: Box | undefined): Box {
  if (!headline || headline.end > root.index) return root;
  const outer = around(root, headline);
  eachKept(boxes, outer, (box) => {
    box.isDropped = box.end <= headline.index || (box.index >= root.end && box.prose < box.links);
    return box !== root;
  });
  return outer;
}

function wholeManual(boxes: readonly Box[], whole: Box, headline: Box): Box {
  eachKept(boxes, whole, (box) => {
    box.isDropped = box.end <= headline.index;
    return box.index < headline.index;
  });
  return whole;
}

function prose(boxes: readonly Box[], region: Box, kind: Kind, headline: Box | undefined): Box {
  let root = narrow(boxes, region, kind === 'article', headline);
  // Each section of a manual is its author's, however little prose it has.
  const whole = headline && around(root, headline);
  if (whole && whole.anchors > Math.max(1, root.anchors) && kind !== 'discussion')
    root = wholeManual(boxes, whole, headline);
  else if (kind === 'other' || kind === 'product') root = fromHeadline(boxes, root, headline);
  // A manual has lists of links, labels and repeats that its author meant.
  const isManual = root.codeBlocks > 0 || root.terms > 1 || root.anchors > 1;
  if (kind === 'article' && !isManual) {
    dropLinkLists(boxes, root);
    dropLabels(boxes, root);
    dropTail(boxes, root);
    dropCaptions(boxes, root);
  }
  if (kind === 'discussion' || kind === 'product') dropRepeatedLabels(boxes, root);
  if (kind === 'product') {
    dropLinkLists(boxes, root);
    dropAroundProduct(boxes, root, headline);
    dropRepeats(boxes, root);
  }
  if (!isManual) dropButtons(boxes, root);
  if (kind === 'discussion') dropLinkLists(boxes, root, true);
  if (isManual) dropLanguageLabels(boxes, root);
  else dropCopies(boxes, root);
  dropEmptiedHeadings(boxes, root, headline);
  return root;
}

export function findMainContent(boxes: readonly Box[], kind: Kind, headline: Box | undefined): MainContent {
  const page = boxes[0]!;
  dropNoise(boxes, kind, headline);
  dropSignposted(boxes, kind === 'product', headline);
  const all = page.kept;
  const teasers = kind === 'discussion' ? [] : findTeasers(boxes, kind, headline);
  for (const teaser of teasers) teaser.isDropped = true;
  tally(boxes);
  const region = proseRegion(boxes);
  const run = longestRun(boxes, region);
  const readsAsArticle = kind === 'other' && run > ARTICLE_PROSE && run > RUN_SHARE * region.prose;
  const needed = Math.max(PROSE_TO_TEASERS * (all - page.kept), PROSE_TO_ALL * all);
  const isBelieved =
    kind === 'article' ? run > BRIEF_PROSE : kind === 'product' && headline && page.prose > PRODUCT_PROSE;
  const isListing = page.prose < needed * (kind === 'other' ? 1 : DECLARED) && !isBelieved;
  const root = isListing
    ? listing(boxes, teasers, headline)
    : prose(boxes, region, readsAsArticle ? 'article' : kind, headline);
  return {
    nodes: [...opening(boxes, root, headline), root].map(({ node }) => node),
    dropped: new Set(boxes.filter((box) => box.isDropped).map((box) => box.node)),
  };
}
