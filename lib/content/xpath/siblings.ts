import { indexFrom } from '../dom/axes.ts';
import type { Node } from '../dom/tree.ts';
import type { Step } from './parse.ts';
import type { Environment } from './values.ts';

/** Below these, walking is quicker than listing. */
const FEWEST_DESCENDANTS = 100;
const FEWEST_WALKS = 4;

/** The nodes that a step reaches: `length` of them, of which `nearest` gives the first few. */
interface Reach {
  readonly length: number;
  nearest(limit: number): Node[];
}

/**
 * Answers a step along siblings from a list made once for their parent, or gives undefined if it is not worth one.
 * `//p[count(preceding-sibling::h2) = 1]` would otherwise walk all the siblings of each of them.
 */
export function listedSiblings(
  step: Step,
  from: Node,
  test: (node: Node) => boolean,
  environment: Environment,
): Reach | undefined {
  const { parent } = from;
  if (!parent || from.kind === 'attribute' || parent.last - parent.order < FEWEST_DESCENDANTS) return undefined;
  let byParent = (environment.siblings ??= new Map()).get(step);
  if (!byParent) environment.siblings.set(step, (byParent = new Map()));
  const known: number | readonly number[] = byParent.get(parent) ?? 0;
  const listed =
    typeof known !== 'number'
      ? known
      : known < FEWEST_WALKS
        ? known + 1
        : parent.children.filter(test).map(({ order }) => order);
  byParent.set(parent, listed);
  if (typeof listed === 'number') return undefined;
  const nodes = (start: number, end: number): Node[] => listed.slice(start, end).map((row) => from.tree.node(row));
  if (step.axis === 'preceding-sibling') {
    const end = indexFrom(listed, from.order);
    return { length: end, nearest: (limit) => nodes(Math.max(0, end - limit), end).reverse() };
  }
  const start = indexFrom(listed, from.order + 1);
  return { length: listed.length - start, nearest: (limit) => nodes(start, start + limit) };
}
