// One walk over a page, which weighs each paragraph and notes each element's hints.
import type { Node } from '../../dom/tree.ts';
import { isCodeBlock } from '../../text/code.ts';
import { formulaOf } from '../../text/formulas.ts';
import { BLOCK, FORMULA, HAS_ID, LINK, LISTING, NEVER_SHOWN } from '../../text/traits.ts';
import { codeAt, firstBelow, headingLevel, isBulk, type Visitor, walk } from '../../text/walk.ts';
import { hintsOf, UNSEEN } from './hints.ts';

/** An element, with sums over what it holds. Lengths are in letters, without spaces. */
export class Box {
  readonly node: Node;
  readonly name: string;
  /** 1 to 6 for a heading, and otherwise 0. */
  readonly level: number;
  readonly parent: Box | undefined;
  /** Its place in the list of boxes, and the place after its last descendant. */
  readonly index: number;
  end = 0;
  hints: number;
  /** Whether it is a block or holds one. */
  isBlock: boolean;
  /** All its text, and the part of that in links. */
  length = 0;
  linked = 0;
  /** The same for two boxes with the same text. */
  hash = 0;
  /** At least as many as the digits in its text, in any script. */
  digits = 0;
  images = 0;
  headings = 0;
  linkedHeadings = 0;
  fields = 0;
  codeBlocks = 0;
  /** The terms of definition lists that have an anchor, as those of a manual do. */
  terms = 0;
  /** The headings that link to themselves, as those of a manual do. */
  anchors = 0;
  /** The paragraphs directly in it: those that read as sentences, the short ones, and those that are mostly links. */
  ownProse = 0;
  ownShort = 0;
  ownLinks = 0;
  /** The same for all within it that is not dropped, as of the last `tally`. */
  prose = 0;
  short = 0;
  links = 0;
  isDropped = false;

  constructor(node: Node, parent: Box | undefined, index: number, isBlock: boolean) {
    this.node = node;
    this.name = node.name;
    this.level = isBlock ? headingLevel(node.name) : 0;
    this.parent = parent;
    this.index = index;
    this.hints = hintsOf(node);
    this.isBlock = isBlock;
  }

  get kept(): number {
    return this.prose + this.short + this.links;
  }

  holds(other: Box | undefined): boolean {
    return other !== undefined && other.index >= this.index && other.index < this.end;
  }
}

/** A character of Chinese, Japanese or Korean says about as much as this many letters. */
const IDEOGRAPH = 3;
const FIRST_OTHER_DIGIT = 0x660;
const SENTENCE_END = /[.!?:…。！？：؟।։።]["'”“’»)」]?$/;
/** A paragraph is prose if it has this many letters outside links, or fewer and ends as a sentence does. */
const PROSE_LENGTH = 80;
const SENTENCE_LENGTH = 30;
const MOSTLY_LINKS = 0.6;

const isDataTable = (node: Node): boolean => firstBelow(node, 'th') !== undefined && !firstBelow(node, 'table');

/** A site's menus can be most of a page's elements. A smaller list may be the labels of tabs. */
const MENU_NODES = 40;
const NOT_IN_MENUS = ['p', 'h1', 'pre', 'main', 'article', 'table'];

const isPlainMenu = (node: Node): boolean =>
  (node.name === 'nav' || node.name === 'ul' || node.name === 'div') &&
  node.last - node.order > MENU_NODES &&
  !NOT_IN_MENUS.some((name) => firstBelow(node, name));

function countHeading(box: Box): void {
  const { node } = box;
  const link = (firstBelow(node, 'a') ?? node.next)?.attributes;
  // A heading that links to itself does not point elsewhere.
  const isOwnLink = link !== undefined && /^#./.test(link.href ?? '');
  const id = node.attributes.id ?? link?.id ?? node.parent!.attributes.id;
  box.headings = 1;
  box.anchors = Number(isOwnLink && id !== undefined && !('role' in link || 'data-toggle' in link));
  box.linkedHeadings = Number(box.linked > 0.8 * box.length && !isOwnLink);
}

class Surveyor implements Visitor {
  readonly boxes: Box[] = [];
  readonly #readsNoscript: boolean;
  #box: Box | undefined;
  readonly #blocks: Box[] = [];
  #linkDepth = 0;
  /** Within a table that has headings, where a link is data like any other. */
  #dataDepth = 0;
  #menuDepth = 0;
  #length = 0;
  #linked = 0;
  #lastText = '';
  /** The outermost hinted elements within the paragraph. */
  #hinted: Box[] = [];

  constructor(readsNoscript: boolean) {
    this.#readsNoscript = readsNoscript;
  }

  open(element: Node, traits: number): boolean {
    const { name, tree, order } = element;
    if (name === 'br') return false;
    if (traits & NEVER_SHOWN && this.#box && !(name === 'noscript' && this.#readsNoscript)) {
      if (
        name === 'textarea' ||
        (name === 'input' && !/^(?:hidden|checkbox|radio)$/.test(element.attributes.type ?? ''))
      )
        this.#box.fields++;
      return false;
    }
    if (isBulk(tree.table, order) && !(hintsOf(element) & UNSEEN)) return true;
    const formula = traits & FORMULA && formulaOf(element);
    if (formula) {
      this.text(formula.tex);
      return false;
    }
    const isCode = traits & LISTING && isCodeBlock(element);
    const box = new Box(tree.node(order), this.#box, this.boxes.length, (traits & BLOCK) !== 0);
    this.boxes.push((this.#box = box));
    if (name === 'table' && isDataTable(element)) this.#dataDepth++;
    if (name === 'img') box.images = 1;
    if (isCode) box.codeBlocks = 1;
    if (name === 'dt' && traits & HAS_ID) box.terms = 1;
    // What stands in a table of data is data, whatever it is called.
    if (this.#dataDepth > 0 && name !== 'table') box.hints &= UNSEEN;
    if (traits & LINK) this.#linkDepth++;
    if (box.isBlock || !box.parent) {
      this.#endParagraph();
      this.#blocks.push(box);
    }
    if (name === 'nav' || name === 'footer') this.#menuDepth++;
    if (this.#menuDepth > 0 && isPlainMenu(element)) {
      this.#menu(element);
      return false;
    }
    // Names within code are a highlighter's, to which a comment is no reader's.
    if (!isCode && name !== 'code') return true;
    if (name === 'code') box.hints &= UNSEEN;
    this.text(element.text);
    this.close(element);
    return false;
  }

  close(element: Node, traits = 0): void {
    const { name } = element;
    const box = this.#box!;
    if (box.node.order !== element.order) return this.#endParagraph();
    box.end = this.boxes.length;
    if (box === this.#blocks.at(-1)) {
      this.#endParagraph();
      this.#blocks.pop();
    } else if (box.hints !== 0 && !box.isBlock) {
      while (box.holds(this.#hinted.at(-1))) this.#hinted.pop();
      this.#hinted.push(box);
    }
    if (traits & LINK) this.#linkDepth--;
    if (name === 'table' && isDataTable(element)) this.#dataDepth--;
    if (name === 'nav' || name === 'footer') this.#menuDepth--;
    if (box.level > 0 && box.length > 0) countHeading(box);
    const parent = (this.#box = box.parent);
    if (!parent) return;
    parent.isBlock ||= box.isBlock;
    parent.length += box.length;
    parent.linked += box.linked;
    parent.hash = (parent.hash + box.hash) | 0;
    parent.digits += box.digits;
    parent.images += box.images;
    parent.fields += box.fields;
    if (!box.isBlock) return;
    parent.headings += box.headings;
    parent.linkedHeadings += box.linkedHeadings;
    parent.codeBlocks += box.codeBlocks;
    parent.terms += box.terms;
    parent.anchors += box.anchors;
  }

  text(text: string): void {
    if (text === '\n') return;
    let length = 0;
    let hash = 0;
    let digits = 0;
    for (let at = 0, end = text.length; at < end; at++) {
      const code = codeAt(text, at);
      if (code <= 0x20 || code === 0xa0) continue;
      length += code >= 0x2e80 && code < 0xd7b0 ? IDEOGRAPH : 1;
      if ((code >= 0x30 && code <= 0x39) || code >= FIRST_OTHER_DIGIT) digits++;
      hash = (Math.imul(hash, 31) + code) | 0;
    }
    if (length === 0) return;
    const box = this.#box!;
    box.length += length;
    box.hash = (box.hash + hash) | 0;
    box.digits += digits;
    this.#length += length;
    this.#lastText = text;
    if (this.#linkDepth === 0 || this.#dataDepth > 0) return;
    box.linked += length;
    this.#linked += length;
  }

  /** Weighs all its text as links, with no box for any of its parts. */
  #menu(element: Node): void {
    const { table } = element.tree;
    this.#linkDepth++;
    for (let row = element.order, { last } = element; row <= last; row++) {
      const { kind, name } = table.type(row);
      if (kind === 'text') this.text(table.value(row));
      else if (name === 'script' || name === 'style' || name === 'svg') row = table.last(row);
    }
    this.#linkDepth--;
    this.close(element);
  }

  #endParagraph(): void {
    if (this.#length === 0) return;
    let length = this.#length;
    let linked = this.#linked;
    const isInSentence = length - this.#hinted.reduce((sum, box) => sum + box.length, 0) >= SENTENCE_LENGTH;
    for (const box of this.#hinted) {
      // A date or an author's name in a sentence is part of it.
      if (isInSentence) box.hints &= box.name === 'button' && box.parent!.name === 'p' ? 0 : UNSEEN;
      if (box.hints === 0) continue;
      length -= box.length;
      linked -= box.linked;
      this.#weigh(box, box.length, box.linked);
    }
    this.#weigh(this.#blocks.at(-1)!, length, linked);
    this.#length = this.#linked = 0;
    if (this.#hinted.length > 0) this.#hinted = [];
  }

  #weigh(box: Box, length: number, linked: number): void {
    const plain = length - linked;
    const isSentence = plain >= SENTENCE_LENGTH && SENTENCE_END.test(this.#lastText.trimEnd().slice(-2));
    if (box.codeBlocks > 0 && isCodeBlock(box.node)) box.ownProse += length;
    else if (linked > MOSTLY_LINKS * length && !isSentence) box.ownLinks += length;
    else if (box.level === 0 && (plain >= PROSE_LENGTH || isSentence)) box.ownProse += length;
    else box.ownShort += length;
  }
}

/** The boxes of an element and all within it, in document order. */
export function survey(root: Node, readsNoscript = false): Box[] {
  const surveyor = new Surveyor(readsNoscript);
  walk(root, () => false, surveyor);
  return surveyor.boxes;
}

/** Sums each box's paragraphs again, after some were dropped or brought back. */
export function tally(boxes: readonly Box[]): void {
  for (const box of boxes) {
    box.prose = box.ownProse;
    box.short = box.ownShort;
    box.links = box.ownLinks;
  }
  for (let at = boxes.length - 1; at > 0; at--) {
    const box = boxes[at]!;
    const parent = box.parent!;
    if (!box.isDropped) {
      parent.prose += box.prose;
      parent.short += box.short;
      parent.links += box.links;
    }
  }
}

export const showsPrice = ({ digits, node }: Box): boolean => digits > 0 && /\p{Sc}\s*\d|\d\s*\p{Sc}/u.test(node.text);

export function childrenOf(boxes: readonly Box[], box: Box): Box[] {
  const children: Box[] = [];
  for (let at = box.index + 1; at < box.end; at = boxes[at]!.end) children.push(boxes[at]!);
  return children;
}

/** Visits what is kept below a box. What a visit drops, or answers with false, is not entered. */
export function eachKept(boxes: readonly Box[], root: Box, visit: (box: Box) => boolean | void): void {
  for (let at = root.index + 1; at < root.end; at++) {
    const box = boxes[at]!;
    if (box.isDropped || visit(box) === false || box.isDropped) at = box.end - 1;
  }
}
