import { UsageError } from '../../base/errors.ts';
import { type Node, Tree } from './tree.ts';

function dropAttribute({ parent, name }: Node): void {
  const { [name]: _, ...rest } = parent!.attributes;
  parent!.setAttributes(Object.assign(Object.create(null) as object, rest));
}

/** Text that was on both sides of a dropped node becomes one node, as it does in lxml. */
function joinText({ table }: Tree, isGone: Uint8Array): void {
  for (let row = 1, kept = 0; row < table.size; row++) {
    if (isGone[row]) continue;
    const isJoined =
      kept < row - 1 &&
      table.type(row).kind === 'text' &&
      table.type(kept).kind === 'text' &&
      table.parent(kept) === table.parent(row);
    if (!isJoined) kept = row;
    else {
      table.give(kept, table.value(kept) + table.value(row));
      isGone[row] = 1;
    }
  }
}

/** Takes nodes out of their documents. They move to a tree of their own, so a selection of them can still be read. */
export function dropNodes(nodes: readonly Node[]): void {
  for (const tree of new Set(nodes.map((node) => node.tree))) {
    const own = nodes.filter((node) => node.tree === tree && !(tree.isDropped && node.parent?.kind === 'document'));
    if (own.some((node) => node.kind === 'document' || node === tree.root))
      throw new UsageError("A document's outermost element cannot be dropped.");
    const isGone = new Uint8Array(tree.table.size);
    for (const node of own) {
      if (node.kind === 'attribute') dropAttribute(node);
      else if (!isGone[node.order]) isGone.fill(1, node.order, node.last + 1);
    }
    joinText(tree, isGone);
    tree.split(isGone);
  }
}
