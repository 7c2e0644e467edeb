// What a browser would show of a tree, with no style sheet but its own.
import { words } from '../dom/markup.ts';
import { NONE } from '../dom/node-table.ts';
import type { Node } from '../dom/tree.ts';

export const setOf = (names: string): ReadonlySet<string> => new Set(words(names));

/** Elements that begin and end a line. */
export const BLOCKS = setOf(`address article aside blockquote body caption center dd details dialog dir div dl dt
  fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu nav ol p
  plaintext pre search section summary table tbody td tfoot th thead tr ul xmp`);

export const PREFORMATTED = setOf('pre listing plaintext xmp');

const NEVER_TEXT = setOf('script style');
const NOT_SHOWN = setOf(`annotation annotation-xml audio canvas datalist embed head iframe input link meta noembed
  noframes noscript object rp script select style svg template textarea title video`);
const HIDING_STYLE = /(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))/i;

/** 1 to 6 for a heading, and otherwise 0. */
export function headingLevel(name: string): number {
  return name.length === 2 && name[0] === 'h' && name[1]! <= '6' ? Number(name[1]) : 0;
}

export function isNeverShown(name: string): boolean {
  return NOT_SHOWN.has(name);
}

/** Whether an element's attributes hide it. */
export function isSwitchedOff({ name, attributes: { hidden, style, open } }: Node): boolean {
  if (hidden !== undefined && hidden !== 'until-found') return true;
  return name === 'dialog' ? open === undefined : style !== undefined && HIDING_STYLE.test(style);
}

const PERMALINK_CLASS = /headerlink|header-anchor|heading-(?:anchor|link)|hash-link|anchorjs|permalink|id_link/i;
const PERMALINK_SIGN = /^(?:[\s\p{Cf}\p{Co}¶#§⚓🔗]|\u{fe0f})*$/u;
/** A permalink holds a sign or an icon, so a larger element need not be read. */
const MAX_PERMALINK_NODES = 12;

/** Whether this is the `¶` that links to a heading. A style sheet shows it only under the pointer. */
export function isPermalink(node: Node): boolean {
  const { href, class: names = '' } = node.attributes;
  if (node.name !== 'a' || !href?.includes('#') || node.last - node.order > MAX_PERMALINK_NODES) return false;
  const { text, parent } = node;
  if (/^\s*(?:permalink|link to this|anchor link|direct link)/i.test(text)) return href.startsWith('#');
  if (!PERMALINK_SIGN.test(text)) return false;
  const isInHeading = headingLevel(parent!.name) > 0 || headingLevel(parent!.parent?.name ?? '') > 0;
  return text.includes('¶') || PERMALINK_CLASS.test(names) || (isInHeading && node.firstChild?.name !== 'img');
}

/** Tells which elements to leave out, with all that they hold. */
export type Skip = (element: Node) => boolean;

export const isHidden: Skip = (element) => isNeverShown(element.name) || isSwitchedOff(element);

export interface Visitor {
  /** False passes over what the element holds, and `close` is then not called. */
  open(element: Node): boolean;
  close(element: Node): void;
  text(text: string): void;
}

/** Visits a node and what it shows. The node itself was asked for, so it counts even if it is hidden. */
export function walk(root: Node, skip: Skip, visitor: Visitor): void {
  if (root.kind === 'attribute') return visitor.text(root.text);
  if (NEVER_TEXT.has(root.name)) return;
  const { tree, last } = root;
  const { table } = tree;
  // A page may nest deeper than the call stack allows.
  const open: Node[] = [];
  let closesAt = NONE;
  for (let row = root.order; row <= last; row++) {
    const { kind } = table.type(row);
    if (kind === 'text') visitor.text(table.value(row));
    else if (kind === 'element') {
      const element = tree.node(row);
      if ((element === root || !skip(element)) && visitor.open(element)) {
        open.push(element);
        closesAt = table.last(row);
      } else row = table.last(row);
    }
    while (closesAt === row) {
      visitor.close(open.pop()!);
      closesAt = open.length > 0 ? table.last(open[open.length - 1]!.order) : NONE;
    }
  }
}

/** The first element of this name below a node. It costs a search, not a walk. */
export function firstBelow({ tree, order, last }: Node, name: string): Node | undefined {
  const rows = tree.rowsNamed(name);
  let low = 0;
  let high = rows.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle]! > order) high = middle;
    else low = middle + 1;
  }
  return low < rows.length && rows[low]! <= last ? tree.node(rows[low]!) : undefined;
}

/** Each run of HTML's white space as one space. */
export function collapse(text: string): string {
  if (text === '\n') return ' ';
  return text.replace(/[\t\n\f\r][ \t\n\f\r]*| [ \t\n\f\r]+/g, ' ');
}

/** Text on one line, with no space at its ends. */
export function oneLine(text: string): string {
  return text.replace(/\s{2,}|[^\S ]/g, ' ').trim();
}
