import { AXES, type AxisName } from '../dom/axes.ts';

export type NodeTest =
  | { readonly type: 'name'; readonly name: string }
  | { readonly type: 'node' | 'text' | 'comment' | 'instruction'; readonly name?: string };

export interface Step {
  readonly axis: AxisName;
  readonly test: NodeTest;
  readonly predicates: readonly Expression[];
}

export type Path = {
  readonly type: 'path';
  readonly from: 'root' | 'context' | Expression;
  readonly steps: readonly Step[];
};
export type Binary = {
  readonly type: 'binary';
  readonly operator: string;
  readonly left: Expression;
  readonly right: Expression;
};

export type Expression =
  | Path
  | Binary
  | { readonly type: 'literal'; readonly value: string | number }
  | { readonly type: 'variable'; readonly name: string }
  | { readonly type: 'call'; readonly name: string; readonly args: readonly Expression[] }
  | { readonly type: 'filter'; readonly nodes: Expression; readonly predicates: readonly Expression[] };

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.·-]*`;
const NUMBER = String.raw`(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`;
const TOKEN = new RegExp(
  String.raw`"[^"]*"|'[^']*'|${NUMBER}|\$?${NAME}(?::(?:${NAME}|\*))?|\/\/|::|\.\.|[!<>]=|\S`,
  'gu',
);
/** From the loosest to the tightest. */
const OPERATORS = [['or'], ['and'], ['=', '!='], ['<', '<=', '>', '>='], ['+', '-'], ['*', 'div', 'mod']];
const NODE_TYPES = new Map<string, Exclude<NodeTest['type'], 'name'>>([
  ['node', 'node'],
  ['text', 'text'],
  ['comment', 'comment'],
  ['processing-instruction', 'instruction'],
]);

const isName = (token: string): boolean => /^[\p{L}_]/u.test(token);
const isString = (token: string): boolean => /^["']./s.test(token);
const isNumber = (token: string): boolean => /^\.?\d/.test(token);
const anyNode = (axis: AxisName): Step => ({ axis, test: { type: 'node' }, predicates: [] });

/** Parses XPath 1.0. Whether `*` or `div` is a name or an operator follows from where the grammar meets it. */
export function parseXPath(query: string): Expression {
  const tokens = [...query.matchAll(TOKEN)];
  let at = 0;

  const peek = (ahead = 0): string => tokens[at + ahead]?.[0] ?? '';
  const take = (): string => tokens[at++]![0];
  const accept = (token: string): boolean => peek() === token && take() === token;

  function fail(wanted: string): never {
    const token = tokens[at];
    throw new Error(`expected ${wanted} at ${token ? `character ${token.index + 1}, not ${token[0]}` : 'the end'}`);
  }

  function expect(token: string): void {
    if (!accept(token)) fail(token);
  }

  function expression(level = 0): Expression {
    const operators = OPERATORS[level];
    if (!operators) return unary();
    let left = expression(level + 1);
    while (operators.includes(peek())) left = { type: 'binary', operator: take(), left, right: expression(level + 1) };
    return left;
  }

  function unary(): Expression {
    if (accept('-')) return { type: 'binary', operator: '*', left: { type: 'literal', value: -1 }, right: unary() };
    let left = path();
    while (accept('|')) left = { type: 'binary', operator: '|', left, right: path() };
    return left;
  }

  function path(): Expression {
    const start = primary();
    if (start) {
      const filters = predicates();
      const from: Expression = filters.length > 0 ? { type: 'filter', nodes: start, predicates: filters } : start;
      return peek().startsWith('/') ? { type: 'path', from, steps: laterSteps() } : from;
    }
    if (!peek().startsWith('/')) return { type: 'path', from: 'context', steps: [step(), ...laterSteps()] };
    const isBare = !isName(peek(1)) && !/^[.@*]/.test(peek(1)) && accept('/');
    return { type: 'path', from: 'root', steps: isBare ? [] : laterSteps() };
  }

  function primary(): Expression | undefined {
    const token = peek();
    if (isString(token)) return { type: 'literal', value: take().slice(1, -1) };
    if (isNumber(token)) return { type: 'literal', value: Number(take()) };
    if (/^\$./.test(token)) return { type: 'variable', name: take().slice(1) };
    if (accept('(')) {
      const inner = expression();
      expect(')');
      return inner;
    }
    if (!isName(token) || peek(1) !== '(' || NODE_TYPES.has(token)) return undefined;
    at += 2;
    const args: Expression[] = [];
    if (peek() !== ')') {
      do args.push(expression());
      while (accept(','));
    }
    expect(')');
    return { type: 'call', name: token, args };
  }

  function laterSteps(): Step[] {
    const steps: Step[] = [];
    while (peek().startsWith('/')) {
      // lxml reads any run of slashes as two, and spiders have come to depend on it.
      let slashes = '';
      while (peek().startsWith('/')) slashes += take();
      if (slashes !== '/') steps.push(anyNode('descendant-or-self'));
      steps.push(step());
    }
    return steps;
  }

  function step(): Step {
    if (accept('.')) return anyNode('self');
    if (accept('..')) return anyNode('parent');
    let axis: AxisName = 'child';
    if (accept('@')) axis = 'attribute';
    else if (peek(1) === '::') {
      if (!Object.hasOwn(AXES, peek())) fail('an axis');
      axis = take() as AxisName;
      at++;
    }
    return { axis, test: nodeTest(), predicates: predicates() };
  }

  function nodeTest(): NodeTest {
    if (peek() !== '*' && !isName(peek())) fail('a name');
    const type = peek(1) === '(' ? NODE_TYPES.get(peek()) : undefined;
    if (!type) return { type: 'name', name: take() };
    at += 2;
    const name = type === 'instruction' && isString(peek()) ? take().slice(1, -1) : undefined;
    expect(')');
    return { type, name };
  }

  function predicates(): Expression[] {
    const found: Expression[] = [];
    while (accept('[')) {
      found.push(expression());
      expect(']');
    }
    return found;
  }

  const whole = expression();
  if (at < tokens.length) fail('an operator');
  return whole;
}
