import { along, axisFor, firstOnAxis, inDocumentOrder, namedAttribute, type Wanted } from '../dom/axes.ts';
import { localName } from '../dom/markup.ts';
import { prefixOf } from '../dom/namespaces.ts';
import { type Node, uriForPrefix } from '../dom/tree.ts';
import type { Step } from './parse.ts';
import { listedSiblings } from './siblings.ts';
import type { Environment, Evaluate } from './values.ts';

export interface Predicate {
  readonly holds: Evaluate<boolean>;
  /** Whether it may depend on a node's position among the others, and not on the node alone. */
  readonly isPositional: boolean;
  /** The last position at which it can hold. */
  readonly limit: number;
}

export interface CompiledStep {
  select(nodes: readonly Node[], environment: Environment): readonly Node[];
  /** Whether `select` would find anything. It stops at the first. */
  finds(nodes: readonly Node[], environment: Environment): boolean;
  /** How many nodes `select` would find. */
  count(nodes: readonly Node[], environment: Environment): number;
}

/** The test for a step's nodes, and what is known of them if they have names. */
function compileTest({ axis, test }: Step, isXml: boolean): { wanted?: Wanted; matches: (node: Node) => boolean } {
  const { type } = test;
  if (type === 'node') return { matches: () => true };
  if (type !== 'name') return { matches: (node) => node.kind === type && (test.name ?? node.name) === node.name };
  const kind = axis === 'attribute' ? 'attribute' : 'element';
  if (test.name === '*') return { wanted: {}, matches: (node) => node.kind === kind };
  if (!isXml) {
    const local = test.name.toLowerCase();
    return { wanted: { local }, matches: (node) => node.local === local && node.kind === kind };
  }
  const prefix = prefixOf(test.name);
  const local = test.name.endsWith('*') ? undefined : localName(test.name);
  return {
    wanted: { local },
    matches(node) {
      const uri = prefix && uriForPrefix(node.tree, prefix);
      return node.kind === kind && (local ?? node.local) === node.local && node.uri === uri;
    },
  };
}

export function applyPredicates(
  nodes: readonly Node[],
  predicates: readonly Predicate[],
  environment: Environment,
): readonly Node[] {
  let left = nodes;
  for (const { holds } of predicates) {
    const { length } = left;
    left = left.filter((node, index) => holds(node, index + 1, length, environment));
  }
  return left;
}

export function compileStep(step: Step, predicates: readonly Predicate[], isXml: boolean): CompiledStep {
  const { wanted, matches } = compileTest(step, isXml);
  const attribute = step.axis === 'attribute' && !isXml ? wanted?.local : undefined;
  const axis = attribute === undefined ? axisFor(step.axis, wanted) : namedAttribute(attribute);
  // Until the first positional predicate, each is just a further test of the node.
  const firstPositional = predicates.findIndex(({ isPositional }) => isPositional);
  const plain = firstPositional < 0 ? predicates : predicates.slice(0, firstPositional);
  const positional = predicates.slice(plain.length);
  const testIn = (environment: Environment): ((node: Node) => boolean) =>
    plain.length === 0
      ? matches
      : (node) => {
          if (!matches(node)) return false;
          for (const { holds } of plain) if (!holds(node, 0, 0, environment)) return false;
          return true;
        };

  const isAlongSiblings = step.axis.endsWith('-sibling');
  const listed = (from: Node, environment: Environment): ReturnType<typeof listedSiblings> =>
    isAlongSiblings ? listedSiblings(step, from, testIn(environment), environment) : undefined;

  if (positional.length === 0) {
    const select: CompiledStep['select'] = (nodes, environment) => along(axis, nodes, testIn(environment));
    return {
      select,
      finds(nodes, environment) {
        if (nodes.length !== 1) return select(nodes, environment).length > 0;
        return (listed(nodes[0]!, environment) ?? firstOnAxis(axis, nodes[0]!, testIn(environment), 1)).length > 0;
      },
      count: (nodes, environment) =>
        ((nodes.length === 1 && listed(nodes[0]!, environment)) || select(nodes, environment)).length,
    };
  }
  const limit = Math.max(1, Math.ceil(positional[0]!.limit));
  const select: CompiledStep['select'] = (nodes, environment) => {
    const test = testIn(environment);
    const found = new Set<Node>();
    for (const from of nodes) {
      const candidates = listed(from, environment)?.nearest(limit) ?? firstOnAxis(axis, from, test, limit);
      if (candidates.length === 0) continue;
      for (const node of applyPredicates(candidates, positional, environment)) found.add(node);
    }
    return inDocumentOrder([...found]);
  };
  const count: CompiledStep['count'] = (nodes, environment) => select(nodes, environment).length;
  return { select, count, finds: (nodes, environment) => count(nodes, environment) > 0 };
}
