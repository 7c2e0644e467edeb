import { compile, type Options } from 'css-select';
import { type AttributeSelector, isTraversal, parse, type Selector, SelectorType } from 'css-what';
import {
  along,
  AXES,
  axisFor,
  type AxisName,
  firstOnAxis,
  inDocumentOrder,
  namedAttribute,
  nearestElement,
  type Wanted,
} from '../dom/axes.ts';
import { compiler } from '../dom/bad-query.ts';
import { localName } from '../dom/markup.ts';
import { memoized } from '../dom/memo.ts';
import { prefixOf } from '../dom/namespaces.ts';
import { type Node, uriForPrefix } from '../dom/tree.ts';
import nthCheck from 'nth-check';

/** One compound selector with the combinator before it, or a pseudo-element. */
type Step = (nodes: readonly Node[]) => readonly Node[];

const isElement = (node: Node): node is Node => node.kind === 'element';
const isText = (node: Node): boolean => node.kind === 'text';

const childLists = (): Map<Node, Node[]> => new Map();

function childrenOf(node: Node): Node[] {
  const lists = node.tree.kept(childLists);
  if (!lists.has(node)) lists.set(node, node.children);
  return lists.get(node)!;
}

/** `:nth-child` and its kin. css-select would count again for each element, which is quadratic in a long table. */
function nth(ofType: boolean, fromEnd: boolean): (element: Node, formula?: string | null) => boolean {
  const checkFor = memoized(nthCheck);
  const newIndexes = (): Map<Node, number> => new Map();
  return (element, formula) => {
    const indexes = element.tree.kept(newIndexes);
    if (!indexes.has(element)) {
      const counts = new Map<string, number>();
      const siblings = element.parent!.children.filter((node) => node.kind === 'element');
      for (const sibling of fromEnd ? siblings.reverse() : siblings) {
        const type = ofType ? sibling.name : '';
        indexes.set(sibling, counts.get(type) ?? 0);
        counts.set(type, indexes.get(sibling)! + 1);
      }
    }
    return checkFor(formula ?? '')(indexes.get(element)!);
  };
}

const OPTIONS: Options<Node, Node> = {
  // A compiled query outlives the page, and `removeNamespaces` changes what matches.
  cacheResults: false,
  relativeSelector: false,
  adapter: {
    isTag: isElement,
    getAttributeValue: (element, name) => element.attributes[name],
    hasAttrib: (element, name) => name in element.attributes,
    getName: (element) => element.local,
    getParent: (element) => element.parent ?? null,
    getChildren: childrenOf,
    getSiblings: (node) => (node.parent ? childrenOf(node.parent) : [node]),
    prevElementSibling: (node) => nearestElement(node, 'previous') ?? null,
    getText: (node) => (node.kind === 'comment' ? '' : node.text),
    removeSubsets: (nodes) => nodes,
  },
  pseudos: {
    'nth-child': nth(false, false),
    'nth-last-child': nth(false, true),
    'nth-of-type': nth(true, false),
    'nth-last-of-type': nth(true, true),
    'first-of-type': ':nth-of-type(1)',
    'last-of-type': ':nth-last-of-type(1)',
    'only-of-type': ':nth-of-type(1):nth-last-of-type(1)',
    empty: (element) => element.children.every((child) => child.kind === 'comment'),
  },
};

function run(steps: readonly Step[], node: Node): readonly Node[] {
  return steps.reduce<readonly Node[]>((nodes, step) => step(nodes), [node]);
}

/** css-select copies all of an element's later siblings to answer `:has(+ a)`. */
function compileHas(selectors: readonly Selector[][], isXml: boolean): (node: Node) => boolean {
  const alternatives = selectors.map((selector): ((node: Node) => boolean) => {
    const [first, ...rest] = selector;
    if (first!.type === SelectorType.Sibling && !rest.some(isTraversal)) {
      const { test } = compileCompound(rest, isXml);
      return (node) => firstOnAxis(AXES['following-sibling'], node, test, 1).length > 0;
    }
    const steps = compileSelector(
      isTraversal(first!) ? selector : [{ type: SelectorType.Descendant }, ...selector],
      isXml,
    );
    return (node) => run(steps, node).length > 0;
  });
  return (node) => alternatives.some((holds) => holds(node));
}

/** Tests all of a compound selector but its type. */
function compileConditions(tokens: readonly Selector[], isXml: boolean): (node: Node) => boolean {
  const index = tokens.findIndex((token) => token.type === SelectorType.Pseudo && token.name === 'has');
  const has = tokens[index];
  if (has?.type === SelectorType.Pseudo && Array.isArray(has.data)) {
    const [others, hasMatch] = [compileConditions(tokens.toSpliced(index, 1), isXml), compileHas(has.data, isXml)];
    return (node) => others(node) && hasMatch(node);
  }
  const plain = tokens.map((token) => {
    const isPrefixed = token.type === SelectorType.Attribute && token.namespace;
    return isPrefixed ? { ...token, name: `${token.namespace}:${token.name}`, namespace: null } : token;
  });
  return plain.length > 0 ? compile<Node, Node>([plain], { ...OPTIONS, xmlMode: isXml }) : isElement;
}

/** `.name` and `#name` are the only selectors whose case is left to quirks mode, which is never on here. */
function isClassOrId(token: Selector): token is AttributeSelector {
  return token.type === SelectorType.Attribute && token.ignoreCase === 'quirks';
}

/** Splits off the type selector, which the tree's index answers and which may have a namespace. */
function compileCompound(
  tokens: readonly Selector[],
  isXml: boolean,
): { wanted: Wanted; test: (node: Node) => boolean } {
  const [first] = tokens;
  const hasType = first?.type === SelectorType.Tag || first?.type === SelectorType.Universal;
  const matches = compileConditions(tokens.slice(hasType ? 1 : 0), isXml);
  const mention = tokens.find(isClassOrId)?.value;
  if (!hasType) return { wanted: { mention }, test: matches };
  const name = first.type === SelectorType.Tag ? first.name : undefined;
  const local = name && (isXml ? localName(name) : name.toLowerCase());
  const prefix = isXml ? (first.namespace ?? (prefixOf(name ?? '') || '*')) : '*';
  return {
    wanted: { local, mention },
    test: (node) =>
      (local === undefined || node.local === local) &&
      (prefix === '*' || node.uri === (prefix && uriForPrefix(node.tree, prefix))) &&
      matches(node),
  };
}

function combine(combinator: SelectorType | undefined, tokens: readonly Selector[], isXml: boolean): Step {
  const { wanted, test } = compileCompound(tokens, isXml);
  const alongAxis = (name: AxisName): Step => {
    const axis = axisFor(name, wanted);
    return (nodes) => along(axis, nodes, test);
  };
  switch (combinator) {
    case undefined:
      return alongAxis('descendant-or-self');
    case SelectorType.Descendant:
      return alongAxis('descendant');
    case SelectorType.Child:
      return alongAxis('child');
    case SelectorType.Sibling:
      return alongAxis('following-sibling');
    case SelectorType.Adjacent:
      return (nodes) => inDocumentOrder(nodes.flatMap((node) => nearestElement(node, 'next') ?? []).filter(test));
    default:
      throw new Error(`the ${combinator} combinator is not supported`);
  }
}

function pseudoElement({ name, data }: { name: string; data: string | null }, isXml: boolean): Step {
  if (name === 'text' && data === null) return (nodes) => along(AXES.child, nodes, isText);
  const written = data?.trim().replace(/^(["'])(.*)\1$/, '$2');
  if (name !== 'attr' || !written) throw new Error(`the pseudo-elements are ::text and ::attr(name), not ::${name}`);
  const attribute = isXml ? written.replace('|', ':') : written.toLowerCase();
  const axis = namedAttribute(attribute);
  return (nodes) => along(axis, nodes, (node) => node.name === attribute);
}

/**
 * css-select matches each compound, and the combinators go from left to right over whole sets. That is linear, and
 * keeps every part of a chained selector within the node that it starts from, that node included, as parsel does.
 */
function compileSelector(selector: readonly Selector[], isXml: boolean): Step[] {
  const last = selector.at(-1)!;
  const pseudo = last.type === SelectorType.PseudoElement ? last : undefined;
  const parts: { combinator?: SelectorType; tokens: Selector[] }[] = [{ tokens: [] }];
  for (const token of pseudo ? selector.slice(0, -1) : selector) {
    if (isTraversal(token)) parts.push({ combinator: token.type, tokens: [] });
    else parts.at(-1)!.tokens.push(token);
  }
  const steps = parts.map(({ combinator, tokens }, index): Step => {
    const [first, ...rest] = tokens;
    const isAny = !first || (rest.length === 0 && first.type === SelectorType.Universal && !first.namespace);
    const isLast = index === parts.length - 1;
    if (index === 0 && ((first?.type === SelectorType.Pseudo && first.name === 'scope') || (!first && !isLast))) {
      const { test } = compileCompound(rest, isXml);
      return (nodes) => nodes.filter(test);
    }
    if (!first && !(isLast && pseudo)) throw new Error('a combinator has nothing after it');
    // In parsel `p ::text` is all the text in the paragraph, its own included.
    const withSelf = isLast && pseudo && isAny && combinator === SelectorType.Descendant;
    return combine(withSelf ? undefined : combinator, tokens, isXml);
  });
  return pseudo ? [...steps, pseudoElement(pseudo, isXml)] : steps;
}

/** A function from a node to the matches within it, in document order. */
export const compileCss = compiler('CSS', (query, isXml): ((node: Node) => readonly Node[]) => {
  const selectors = parse(query).map((selector) => compileSelector(selector, isXml));
  if (selectors.length === 0) throw new Error('it is empty');
  return (node) =>
    selectors.length === 1 ? run(selectors[0]!, node) : inDocumentOrder(selectors.flatMap((steps) => run(steps, node)));
});
