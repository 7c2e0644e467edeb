// What a browser would show of a tree, with no style sheet but its own.
import { indexFrom } from '../dom/axes.ts';
import { type NodeTable, NONE } from '../dom/node-table.ts';
import type { Node, Tree } from '../dom/tree.ts';
import { BLOCKS, COLOUR, FORMULA, NEVER_SHOWN, setOf, SWITCHED_OFF, traitsOf } from './traits.ts';

/** Whether an element has any of these traits. */
export const has = (element: Node, traits: number): boolean => (traitsOf(element.name, element.tag) & traits) !== 0;

/** 1 to 6 for a heading, and otherwise 0. */
export function headingLevel(name: string): number {
  return name.length === 2 && name[0] === 'h' && name[1]! <= '6' ? Number(name[1]) : 0;
}

export const isTexScript = (node: Node): boolean => node.name === 'script' && has(node, FORMULA);

const PERMALINK_CLASS = /headerlink|header-anchor|heading-(?:anchor|link)|hash-link|anchorjs|permalink|id_link/i;
const PERMALINK_SIGN = /^(?:[\s\p{Cf}\p{Co}¶#§⚓🔗]|\u{fe0f})*$/u;
/** A permalink holds a sign or an icon, so a larger element need not be read. */
const MAX_PERMALINK_NODES = 12;

/** Whether this is the `¶` that links to a heading. A style sheet shows it only under the pointer. */
export function isPermalink(node: Node): boolean {
  const { href } = node.attributes;
  if (node.name !== 'a' || !href?.includes('#') || node.last - node.order > MAX_PERMALINK_NODES) return false;
  const { text } = node;
  if (href[0] === '#') {
    if (/^\s*(?:permalink|link to this|anchor link|direct link|↩)/i.test(text)) return true;
    // Beside a heading, a link to it has only words for screen readers.
    const { previous } = node;
    if (previous && headingLevel(previous.name) > 0 && href === `#${previous.attributes.id}`) return true;
  }
  if (!PERMALINK_SIGN.test(text)) return false;
  const [parent, names = ''] = [node.parent, node.attributes.class];
  const isInHeading = headingLevel(parent!.name) > 0 || headingLevel(parent!.parent?.name ?? '') > 0;
  return text.includes('¶') || PERMALINK_CLASS.test(names) || (isInHeading && node.firstChild?.name !== 'img');
}

/** Tells which elements to leave out, with all that they hold. */
export type Skip = (element: Node) => boolean;

export const isHidden: Skip = (element) => has(element, NEVER_SHOWN | SWITCHED_OFF);

export interface Visitor {
  /** False passes over what the element holds, and `close` is then not called. */
  open(element: Node, traits: number): boolean;
  close(element: Node, traits: number): void;
  /** `collapsed` is the text after `collapse`, if that is at hand. */
  text(text: string, collapsed?: string): void;
  /** Comes between two numbers that only an element keeps apart. */
  part?(): void;
}

const TYPE_STYLES = setOf('b strong i em u mark font wbr bdi script style');
/** A page's texts are strings of so many inner kinds that V8 would look `charCodeAt` up anew at each use. */
export const codeAt = (text: string, at: number): number => String.prototype.charCodeAt.call(text, at);
const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39;

/** Whether an element may stand in the middle of a number. A style sheet can set any other apart. */
function isWithinWord(element: Node): boolean {
  const { name, attributes } = element;
  if (name !== 'span') return TYPE_STYLES.has(name);
  return (
    has(element, SWITCHED_OFF) ||
    (attributes.class === undefined && (attributes.style ?? attributes.lang) !== undefined)
  );
}

/** Whether the elements that end or begin between two rows of text part them. */
function isSeam({ tree }: Node, before: number, after: number): boolean {
  const { table } = tree;
  let ended = '';
  for (let row = table.parent(before); row > 0 && table.last(row) < after; row = table.parent(row)) {
    if (BLOCKS.has(table.type(row).name) || !isWithinWord(tree.node(row))) return true;
    ended = table.type(row).name;
  }
  for (let row = before + 1; row < after; row++) {
    const { kind, name } = table.type(row);
    if (kind === 'element' && (!isWithinWord(tree.node(row)) || (ended !== '' && name !== 'span'))) return true;
  }
  return after < before;
}

/** The children of a shadow root's host, by the name of the slot that shows them, and the slots around the host. */
interface Slots {
  readonly assigned: Map<string, Node[]>;
  readonly outer: Slots | undefined;
}

function slotsOf(shadow: Node, outer: Slots | undefined): Slots {
  const assigned = new Map<string, Node[]>();
  for (let child = shadow.next; child; child = child.next) {
    const { slot = '' } = child.attributes;
    if (!assigned.get(slot)?.push(child)) assigned.set(slot, [child]);
  }
  return { assigned, outer };
}

/** No page has this many nodes but by its tables. */
const BULK_ROWS = 50_000;

/** Whether a node is a table's row or a cell of bare text, in a page that has too many to keep an object for each. */
export function isBulk(table: NodeTable, row: number): boolean {
  if (row < BULK_ROWS) return false;
  const { name } = table.type(row);
  return name === 'tr' || (name === 'td' && table.last(row) <= row + 1);
}

/** Shadow roots within more than this many others are left out, as each takes room on the call stack. */
const MAX_SHADOWS = 200;

/** By row, as a page is written both as text and as Markdown. */
const collapsedTexts = ({ table }: Tree): (string | undefined)[] => Array<string>(Math.min(table.size, BULK_ROWS));

/** Visits a node and what it shows. The node itself was asked for, so it counts even if it is hidden. */
export function walk(root: Node, skip: Skip, visitor: Visitor): void {
  if (root.kind === 'attribute') return visitor.text(root.text);
  if ((root.name === 'script' || root.name === 'style') && !isTexScript(root)) return;
  const { tree } = root;
  const { table } = tree;
  const collapsed = visitor.part && tree.kept(collapsedTexts);
  /** The row of the last text, if it ended in a digit. */
  let number = NONE;
  const visit = (from: number, to: number, slots: Slots | undefined, depth: number): void => {
    // A page may nest deeper than the call stack allows.
    const open: Node[] = [];
    let closesAt = NONE;
    let codeEnd = NONE;
    for (let row = from; row <= to; row++) {
      const { kind, name } = table.type(row);
      if (kind === 'text') {
        const text = table.value(row);
        if (number !== NONE && isDigit(codeAt(text, 0)) && isSeam(root, number, row)) visitor.part?.();
        number = visitor.part && isDigit(codeAt(text, text.length - 1)) ? row : NONE;
        const isShared = collapsed && row > codeEnd && row < BULK_ROWS;
        visitor.text(text, isShared ? (collapsed[row] ??= collapse(text)) : undefined);
      } else if (kind === 'element') {
        // A highlighter's spans are most of a manual's elements, and need no node.
        if (row <= codeEnd && name === 'span' && traitsOf(name, table.tag(row)) === COLOUR && row < table.last(row))
          continue;
        const element = isBulk(table, row) ? tree.passing(row) : tree.node(row);
        const assigned = name === 'slot' ? slots?.assigned.get(element.attributes.name ?? '') : undefined;
        if (assigned) {
          slots!.assigned.delete(element.attributes.name ?? '');
          for (const node of assigned) visit(node.order, node.last, slots!.outer, depth + 1);
          row = table.last(row);
        } else if (
          name === 'template' &&
          element !== root &&
          element.attributes.shadowrootmode &&
          depth < MAX_SHADOWS
        ) {
          visit(row + 1, table.last(row), slotsOf(element, slots), depth + 1);
          row = Math.min(to, table.last(table.parent(row)));
        } else if ((element === root || !skip(element)) && visitor.open(element, traitsOf(element.name, element.tag))) {
          open.push(element);
          closesAt = table.last(row);
          if (row > codeEnd && (name === 'pre' || name === 'code')) codeEnd = closesAt;
        } else row = table.last(row);
      }
      while (closesAt === row) {
        const element = open.pop()!;
        visitor.close(element, traitsOf(element.name, element.tag));
        closesAt = open.length > 0 ? table.last(open[open.length - 1]!.order) : NONE;
      }
    }
  };
  visit(root.order, root.last, undefined, 0);
}

/** The first element of this name below a node. It costs a search, not a walk. */
export function firstBelow({ tree, order, last }: Node, name: string): Node | undefined {
  const rows = tree.rowsNamed(name);
  const row = rows[indexFrom(rows, order + 1)];
  return row !== undefined && row <= last ? tree.node(row) : undefined;
}

/** Each run of HTML's white space as one space. */
export function collapse(text: string): string {
  if (text === '\n' || text === ' ') return ' ';
  return text.replace(/[\t\n\f\r][ \t\n\f\r]*| [ \t\n\f\r]+/g, ' ');
}

/** Text on one line, with no space at its ends. */
export function oneLine(text: string): string {
  return text.replace(/\s{2,}|[^\S ]/g, ' ').trim();
}
