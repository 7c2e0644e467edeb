import { NONE } from './node-table.ts';
import type { Node } from './tree.ts';

/** Takes each node on an axis, nearest first. Gives false to stop. */
type Visit = (node: Node) => boolean;

export interface Axis {
  /** Whether nearest first is against document order. */
  readonly isReverse?: boolean;
  walk(from: Node, visit: Visit): void;
  /** Of some nodes in document order, those whose walks reach all that any of them would, each node once. */
  cover?(nodes: readonly Node[]): readonly Node[];
}

function walkLinks(first: Node | undefined, link: 'parent' | 'next' | 'previous', visit: Visit): void {
  for (let node = first; node && visit(node);) node = node[link];
}

export function nearestElement(from: Node, link: 'next' | 'previous'): Node | undefined {
  let node = from[link];
  while (node && node.kind !== 'element') node = node[link];
  return node;
}

function walkRun({ tree }: Node, first: number, last: number, visit: Visit): void {
  for (let i = first; i <= last && visit(tree.node(i));) i++;
}

function outermost(nodes: readonly Node[]): Node[] {
  let reached = -1;
  return nodes.filter((node) => {
    if (node.kind === 'attribute') return true;
    if (node.order <= reached) return false;
    reached = node.last;
    return true;
  });
}

function firstOfEachParent(nodes: readonly Node[]): Node[] {
  const parents = new Set<Node | undefined>();
  return nodes.filter(({ kind, parent }) => kind !== 'attribute' && !parents.has(parent) && parents.add(parent));
}

/** XPath's axes, which CSS's combinators use too. */
export const AXES = {
  self: { walk: (from, visit) => visit(from) },
  attribute: { walk: (from, visit) => from.attributeNodes.every(visit) },
  child: { walk: (from, visit) => walkLinks(from.firstChild, 'next', visit) },
  parent: { walk: (from, visit) => from.parent && visit(from.parent) },
  ancestor: { isReverse: true, walk: (from, visit) => walkLinks(from.parent, 'parent', visit) },
  'ancestor-or-self': { isReverse: true, walk: (from, visit) => walkLinks(from, 'parent', visit) },
  descendant: { walk: (from, visit) => walkRun(from, from.order + 1, from.last, visit), cover: outermost },
  'descendant-or-self': {
    walk: (from, visit) => visit(from) && walkRun(from, from.order + 1, from.last, visit),
    cover: outermost,
  },
  'following-sibling': { walk: (from, visit) => walkLinks(from.next, 'next', visit), cover: firstOfEachParent },
  'preceding-sibling': {
    isReverse: true,
    walk: (from, visit) => walkLinks(from.previous, 'previous', visit),
    cover: (nodes) => firstOfEachParent(nodes.toReversed()),
  },
  following: {
    walk: (from, visit) => walkRun(from, Math.floor(from.last) + 1, from.tree.table.size - 1, visit),
    cover: (nodes) => [nodes.reduce((earliest, node) => (node.last < earliest.last ? node : earliest))],
  },
  preceding: {
    isReverse: true,
    walk(from, visit) {
      const order = Math.floor(from.order);
      for (let i = order - 1; i > 0; i--) {
        const node = from.tree.node(i);
        if (node.last < order && !visit(node)) return;
      }
    },
    cover: (nodes) => nodes.slice(-1),
  },
} satisfies Record<string, Axis>;

export type AxisName = keyof typeof AXES;

/** The nodes in document order, each once. It may reorder the array. */
export function inDocumentOrder(nodes: Node[]): Node[] {
  let sorted = 1;
  while (sorted < nodes.length && nodes[sorted - 1]!.order < nodes[sorted]!.order) sorted++;
  if (sorted >= nodes.length) return nodes;
  return nodes.sort((a, b) => a.order - b.order).filter((node, i) => i === 0 || node !== nodes[i - 1]);
}

/** How many of some rows in document order come before this `order`. */
export function indexFrom(rows: readonly number[], order: number): number {
  let low = 0;
  for (let high = rows.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (rows[middle]! < order) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** What is known of the elements that a step can accept, so that nodes need not be made for the rest. */
export interface Wanted {
  readonly local?: string;
  /** Text that is within the value of one of their attributes. */
  readonly mention?: string;
}

/** Walks the descendants that may be wanted, through the tree's index if they have one name. */
function wantedDescendants({ local, mention }: Wanted, withSelf: boolean): Axis {
  return {
    cover: outermost,
    walk({ tree, order, last, kind }, visit) {
      if (kind === 'attribute') return;
      const { table } = tree;
      const first = withSelf ? order : order + 1;
      const goesOn = (row: number): boolean =>
        (mention !== undefined && !table.mayMention(row, mention)) || visit(tree.node(row));
      if (local === undefined) {
        for (let row = first; row <= last && (table.type(row).kind !== 'element' || goesOn(row));) row++;
      } else {
        const rows = tree.rowsNamed(local);
        for (let at = indexFrom(rows, first); at < rows.length && rows[at]! <= last && goesOn(rows[at]!);) at++;
      }
    },
  };
}

/** Walks the children, or the siblings on one side, that may be wanted. */
function wantedInRow(name: 'child' | 'following-sibling' | 'preceding-sibling', { local }: Wanted): Axis {
  return {
    ...AXES[name],
    walk({ tree, order, kind }, visit) {
      if (kind === 'attribute' || (kind === 'document' && name !== 'child')) return;
      const { table } = tree;
      const isBack = name === 'preceding-sibling';
      const last = table.last(name === 'child' ? order : table.parent(order));
      let row = isBack ? table.previous(order) : name === 'child' ? order + 1 : table.last(order) + 1;
      for (; row !== NONE && row <= last; row = isBack ? table.previous(row) : table.last(row) + 1) {
        const type = table.type(row);
        if (type.kind === 'element' && (local === undefined || type.local === local) && !visit(tree.node(row))) return;
      }
    },
  };
}

/** The attribute that is written so. */
export function namedAttribute(name: string): Axis {
  return {
    walk(from, visit) {
      const node = from.attributeNode(name);
      if (node) visit(node);
    },
  };
}

/** An axis, which may skip nodes other than the wanted elements. */
export function axisFor(name: AxisName, wanted?: Wanted): Axis {
  if (!wanted) return AXES[name];
  if (name === 'child' || name === 'following-sibling' || name === 'preceding-sibling')
    return wantedInRow(name, wanted);
  return name.startsWith('descendant') ? wantedDescendants(wanted, name === 'descendant-or-self') : AXES[name];
}

/** What passes the test on the axis of any of the nodes. Both lists are in document order. */
export function along(axis: Axis, nodes: readonly Node[], test: (node: Node) => boolean): Node[] {
  const found: Node[] = [];
  // Lines of ancestors merge, and each need only be followed until it meets another.
  const seen = axis.isReverse && !axis.cover && nodes.length > 1 ? new Set<Node>() : undefined;
  const visit: Visit = (node) => {
    if (seen?.has(node)) return false;
    seen?.add(node);
    if (test(node)) found.push(node);
    return true;
  };
  for (const node of axis.cover && nodes.length > 1 ? axis.cover(nodes) : nodes) axis.walk(node, visit);
  return inDocumentOrder(axis.isReverse ? found.reverse() : found);
}

/** The nearest nodes on an axis that pass the test. */
export function firstOnAxis(axis: Axis, from: Node, test: (node: Node) => boolean, limit: number): Node[] {
  const found: Node[] = [];
  axis.walk(from, (node) => !test(node) || found.push(node) < limit);
  return found;
}
