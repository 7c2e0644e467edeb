import { perObject } from '../dom/memo.ts';
import type { Node } from '../dom/tree.ts';

export type Scalar = string | number | boolean;
/** A node set is in document order, with no node twice. */
export type Value = Scalar | readonly Node[];

/** The values of `$name` in a query. */
export type XPathVariables = Readonly<Record<string, string | number | boolean>>;

/** What stays the same throughout one evaluation. */
export interface Environment {
  readonly variables: XPathVariables;
  /** The results of absolute paths, which a predicate would otherwise work out again for every node. */
  absolute?: Map<object, readonly Node[]>;
  /** For each step along siblings and each parent: how often it was taken, and then the rows that it accepts. */
  siblings?: Map<object, Map<Node, number | readonly number[]>>;
}

export type Evaluate<T = Value> = (node: Node, position: number, size: number, environment: Environment) => T;

export function toNodes(value: Value): readonly Node[] {
  if (typeof value === 'object') return value;
  throw new TypeError(`expected nodes, not the ${typeof value} ${JSON.stringify(value)}`);
}

export function toText(value: Value): string {
  if (typeof value === 'object') return value[0]?.text ?? '';
  if (typeof value !== 'number' || !String(value).includes('e')) return String(value);
  // XPath writes no exponents.
  return value.toLocaleString('en-US', { useGrouping: false, maximumSignificantDigits: 17 });
}

const NUMERAL = /^[ \t\n\r]*-?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?[ \t\n\r]*$/;

export function toNumber(value: Value): number {
  if (typeof value === 'number' || typeof value === 'boolean') return Number(value);
  const text = toText(value);
  return NUMERAL.test(text) ? Number(text) : NaN;
}

export function toBoolean(value: Value): boolean {
  return typeof value === 'object' ? value.length > 0 : Boolean(value);
}

function equals(a: Scalar, b: Scalar): boolean {
  if (typeof a === typeof b) return a === b;
  return typeof a === 'boolean' || typeof b === 'boolean' ? Boolean(a) === Boolean(b) : toNumber(a) === toNumber(b);
}

const SCALAR_COMPARISONS: Readonly<Record<string, (a: Scalar, b: Scalar) => boolean>> = {
  '=': equals,
  '!=': (a, b) => !equals(a, b),
  '<': (a, b) => toNumber(a) < toNumber(b),
  '<=': (a, b) => toNumber(a) <= toNumber(b),
  '>': (a, b) => toNumber(a) > toNumber(b),
  '>=': (a, b) => toNumber(a) >= toNumber(b),
};

// An absolute path in a predicate gives the same set for every node, so what is known of a set is kept.
const textsOf = perObject((nodes: readonly Node[]) => new Set(nodes.map((node) => node.text)));

const rangeOf = perObject((nodes: readonly Node[]) => {
  const numbers = nodes.map((node) => toNumber(node.text)).filter((number) => !Number.isNaN(number));
  numbers.sort((a, b) => a - b);
  return { least: numbers[0] ?? NaN, most: numbers.at(-1) ?? NaN };
});

/** Whether any pair compares so, without trying every pair. */
function compareSets(operator: string, a: readonly Node[], b: readonly Node[]): boolean {
  if (operator === '=' || operator === '!=') {
    const [fewer, more] = a.length < b.length ? [a, b] : [b, a];
    const texts = textsOf(more);
    return fewer.some(({ text }) => (operator === '=' ? texts.has(text) : texts.size > 1 || !texts.has(text)));
  }
  const [left, right] = operator.startsWith('<')
    ? [rangeOf(a).least, rangeOf(b).most]
    : [rangeOf(a).most, rangeOf(b).least];
  return SCALAR_COMPARISONS[operator]!(left, right);
}

/** The comparison that an operator stands for, if it stands for one. A node set compares so if any of its nodes does. */
export function comparison(operator: string): ((a: Value, b: Value) => boolean) | undefined {
  const holds = SCALAR_COMPARISONS[operator];
  if (!holds) return undefined;
  return (a, b) => {
    if (typeof a === 'object') {
      if (typeof b === 'object') return compareSets(operator, a, b);
      return typeof b === 'boolean' ? holds(a.length > 0, b) : a.some((node) => holds(node.text, b));
    }
    if (typeof b !== 'object') return holds(a, b);
    if (operator === '=' && typeof a === 'string') return textsOf(b).has(a);
    return typeof a === 'boolean' ? holds(a, b.length > 0) : b.some((node) => holds(a, node.text));
  };
}
