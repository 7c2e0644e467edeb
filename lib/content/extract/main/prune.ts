// Takes out of the chosen part of a page what no name gave away.
import { codeLanguage } from '../../text/code.ts';
import { setOf } from '../../text/traits.ts';
import { firstBelow } from '../../text/walk.ts';
import { CAPTION } from './hints.ts';
import { type Box, eachKept, showsPrice, tally } from './survey.ts';

/** What an author writes with. Text outside these, in a page that uses them, was put there by a template. */
const WRITTEN = setOf('p li dl table pre blockquote h1 h2 h3 h4 h5 h6 summary');
const LINK_LIST = 0.7;
const MOSTLY_WRITTEN = 0.8;
const LABEL_LENGTH = 80;
const CAPTION_LENGTH = 500;
const BANNER_LENGTH = 100;
const COPY_LENGTH = 100;
const PHRASE_LENGTH = 20;
const LEAST_REPEATS = 3;
const REPEATED_LENGTH = 40;

const BUTTON = /(?:^|[\s_-])(?:btn|button)(?:$|[\s_-])/i;
const BUTTON_LENGTH = 40;

/** Drops the links that are dressed as buttons and stand alone, such as "Learn more". */
export function dropButtons(boxes: readonly Box[], root: Box): void {
  eachKept(boxes, root, (box) => {
    if (box.linked === 0 || box.name === 'table' || box.level > 0) return false;
    if (box.name !== 'a') return box.name !== 'p' || box.prose === 0;
    const { class: names = '', role, href = '' } = box.node.attributes;
    // One that leads within the page may be the question of a fold.
    const isAlone = box.length < BUTTON_LENGTH && box.headings + box.parent!.ownProse === 0 && !/^#./.test(href);
    box.isDropped = isAlone && (role === 'button' || BUTTON.test(names));
    return false;
  });
}

/** Drops the blocks that are little but links. A post may be no more than a link, so there a paragraph stays. */
export function dropLinkLists(boxes: readonly Box[], root: Box, hasPosts = false): void {
  eachKept(boxes, root, (box) => {
    if (box.name === 'table' || box.name === 'blockquote' || box.linked === 0) return false;
    if (hasPosts && box.name === 'p') return false;
    if (hasPosts && firstBelow(box.node, 'p')) return true;
    const isWhole = box.isBlock && !/^(?:li|d[td]|h\d)$/.test(box.name);
    box.isDropped = isWhole && box.links > LINK_LIST * box.kept && box.prose < box.links / 4;
    return box.name !== 'li';
  });
}

/** Drops the likes of "Advertisement" and "5 min read" from between an article's paragraphs. */
export function dropLabels(boxes: readonly Box[], root: Box): void {
  const labels: Box[] = [];
  let written = 0;
  eachKept(boxes, root, (box) => {
    if (WRITTEN.has(box.name)) written += box.prose;
    else if (box.isBlock && box.prose === 0 && box.kept > 0 && box.kept < LABEL_LENGTH) {
      const parts = boxes.slice(box.index, Math.min(box.end, box.index + 50));
      if (box.images > 0 || parts.some(({ name }) => WRITTEN.has(name) || name === 'code')) return true;
      labels.push(box);
    } else return true;
    return false;
  });
  if (written > MOSTLY_WRITTEN * root.prose) for (const label of labels) label.isDropped = true;
}

function groupByText(boxes: readonly Box[], root: Box, isWanted: (box: Box) => boolean): Iterable<Box[]> {
  const groups = new Map<number, Box[]>();
  eachKept(boxes, root, (box) => {
    if (box.name === 'table' || box.name === 'pre' || box.name === 'dl') return false;
    if (!box.isBlock || box.length === 0 || !isWanted(box)) return true;
    const group = groups.get(box.hash);
    if (!group) groups.set(box.hash, [box]);
    else if (!group.at(-1)!.holds(box)) group.push(box);
    return true;
  });
  return groups.values();
}

/** Drops the second copy of a part that the page has once for wide screens and once for narrow. */
export function dropCopies(boxes: readonly Box[], root: Box): void {
  for (const group of groupByText(boxes, root, ({ name, length }) => length >= COPY_LENGTH && !WRITTEN.has(name))) {
    if (group.length <= 3) for (const copy of group.slice(1)) copy.isDropped = true;
  }
}

/** Drops each sentence that has been said before, as a shop says it again in each tab and for each variant. */
export function dropRepeats(boxes: readonly Box[], root: Box): void {
  for (const group of groupByText(boxes, root, ({ length }) => length >= PHRASE_LENGTH))
    for (const repeat of group.slice(1)) repeat.isDropped = true;
}

/** Drops the few words that every post or card has, such as "Reply" and "Add to basket". A price has digits, and stays. */
export function dropRepeatedLabels(boxes: readonly Box[], root: Box): void {
  const isLabel = (box: Box): boolean => box.length < REPEATED_LENGTH && box.images === 0 && box.name !== 'p';
  for (const group of groupByText(boxes, root, isLabel)) {
    if (group.length >= LEAST_REPEATS && !/\d/.test(group[0]!.node.text)) for (const box of group) box.isDropped = true;
  }
}

/** Drops each heading whose section was all dropped. */
export function dropEmptiedHeadings(boxes: readonly Box[], root: Box, headline: Box | undefined): void {
  tally(boxes);
  let open: Box[] = [];
  let hasLoss = false;
  const closeFrom = (level: number): void => {
    while ((open.at(-1)?.level ?? 0) >= level) open.pop()!.isDropped = hasLoss;
  };
  for (let at = root.index + 1; at < root.end; at++) {
    const box = boxes[at]!;
    const { level } = box;
    if (box.isDropped) hasLoss ||= box.length > 0;
    else if (level > 0 && box !== headline) {
      closeFrom(level);
      open.push(box);
      hasLoss = false;
    } else if (box.ownProse + box.ownShort + box.ownLinks > 0 || box.name === 'img') open = [];
    if (box.isDropped || level > 0) at = box.end - 1;
  }
  closeFrom(1);
}

/** Drops the bars and banners that stand above the headline. */
export function dropAbove(boxes: readonly Box[], root: Box, headline: Box | undefined): void {
  if (!headline || !root.holds(headline)) return;
  eachKept(boxes, root, (box) => {
    box.isDropped =
      box.end <= headline.index && box.prose < box.kept / 2 && box.kept < Math.max(root.kept / 4, BANNER_LENGTH);
  });
}

/** Drops what stands above a product's name, and the words around a field such as "Tell me when it is back". */
export function dropAroundProduct(boxes: readonly Box[], root: Box, headline: Box | undefined): void {
  const start = headline && root.holds(headline) ? headline.index : 0;
  eachKept(boxes, root, (box) => {
    if (box.kept === 0 || box.holds(headline) || box.kept > root.kept / 4) return;
    const isAround =
      box.end <= start ? box.prose < COPY_LENGTH : box.isBlock && box.fields > 0 && box.length < CAPTION_LENGTH;
    box.isDropped = isAround && !showsPrice(box);
    return !isAround;
  });
}

/** Drops the name of its language from beside a code block, as the fence has it. */
export function dropLanguageLabels(boxes: readonly Box[], root: Box): void {
  if (root.codeBlocks === 0) return;
  eachKept(boxes, root, (box) => {
    const before = boxes[box.index - 1]!;
    if (box.name === 'pre' && before.length > 0 && /^(?:span|div)$/.test(before.name) && !before.holds(box))
      before.isDropped ||= before.node.text.trim().toLowerCase() === codeLanguage(box.node).toLowerCase();
    return box.codeBlocks > 0;
  });
}

/** Drops the words that go with an article's pictures. */
export function dropCaptions(boxes: readonly Box[], root: Box): void {
  const dropText = (figure: Box): void =>
    eachKept(boxes, figure, (box) => {
      if (box.name === 'table' || box.name === 'blockquote') return false;
      box.isDropped = box.images === 0 && box.kept < root.kept / 4;
      return true;
    });
  eachKept(boxes, root, (box) => {
    if (box.name === 'table' || box.kept === 0) return false;
    if (box.images === 0) box.isDropped = (box.hints & CAPTION) !== 0;
    else if (box.name === 'figure' && box.kept < CAPTION_LENGTH * box.images) {
      dropText(box);
      return false;
    }
    return true;
  });
}

/** Drops the lines and links after an article's last sentence, unless they are a list or a table. */
export function dropTail(boxes: readonly Box[], root: Box): void {
  let tail: Box[] = [];
  eachKept(boxes, root, (box) => {
    const isData = /^(?:[uod]l|table|blockquote)$/.test(box.name) && box.short > box.links;
    if (box.ownProse > 0 || isData) tail = [];
    else if (
      box.isBlock &&
      box.prose === 0 &&
      box.kept > 0 &&
      box.images === 0 &&
      !(box.name === 'p' && box.links === 0)
    )
      tail.push(box);
    else return true;
    return !isData && box.prose > box.ownProse;
  });
  if (tail.reduce((sum, box) => sum + box.short, 0) < root.prose / 4) for (const box of tail) box.isDropped = true;
}
