import { isCode } from '../dom/field-text.ts';
import { perObject } from '../dom/memo.ts';
import type { Node } from '../dom/tree.ts';

/** A document, with the caller's own way of running a query on it. */
export interface Page {
  readonly root: Node;
  select(query: string): readonly (Node | string)[];
}

/** What is left of a text when spacing, letter case and the forms of characters do not count. */
export const keyOf = (text: string): string =>
  text.normalize('NFKC').toLowerCase().replace(/\s+/g, '').replaceAll('⁄', '/');

/** All of a page's text as one key, and where each row starts in it, so that a node's key costs nothing to find. */
const indexOf = perObject(({ root: { tree } }: Page) => {
  const { table } = tree;
  const starts = new Int32Array(table.size + 1);
  let text = '';
  for (let row = 0, codeEnd = -1; row < table.size; row++) {
    const { kind, name } = table.type(row);
    if (kind === 'element' && isCode(name)) codeEnd = table.last(row);
    else if (kind === 'text' && row > codeEnd) text += keyOf(table.value(row));
    starts[row + 1] = text.length;
  }
  return { text, starts };
});

export function keyAt(page: Page, { order, last }: Node): string {
  const { text, starts } = indexOf(page);
  return text.slice(starts[order], starts[last + 1]);
}

/** The elements and text nodes whose key has a length in this range and passes the test. */
export function nodesWith(page: Page, least: number, most: number, test: (key: string) => boolean): Node[] {
  const { text, starts } = indexOf(page);
  const { tree } = page.root;
  const nodes: Node[] = [];
  let [from, to, passes] = [-1, -1, false];
  for (let row = 1; row < tree.table.size; row++) {
    const [start, end] = [starts[row]!, starts[tree.table.last(row) + 1]!];
    if (end - start < Math.max(least, 1) || end - start > most) continue;
    const isWrapped = start === from && end === to;
    if (!isWrapped) [from, to, passes] = [start, end, test(text.slice(start, end))];
    // An element stands for the text node that is all its text.
    if (passes && !(isWrapped && tree.table.type(row).kind === 'text' && isAllOfParent(row, start, end)))
      nodes.push(tree.node(row));
  }
  return nodes;

  function isAllOfParent(row: number, start: number, end: number): boolean {
    const parent = tree.table.parent(row);
    return starts[parent] === start && starts[tree.table.last(parent) + 1] === end;
  }
}

/** The elements around a node, the nearest first. */
export function ancestorsOf(node: Node, most: number): Node[] {
  const ancestors: Node[] = [];
  for (let at = node.parent; at?.kind === 'element' && ancestors.length < most; at = at.parent) ancestors.push(at);
  return ancestors;
}
