import { suggest } from '../../base/suggest.ts';
import { inDocumentOrder } from '../dom/axes.ts';
import type { Node } from '../dom/tree.ts';
import { FUNCTIONS, type TypeName, type XPathFunction } from './functions.ts';
import type { Binary, Expression, Path, Step } from './parse.ts';
import { applyPredicates, type CompiledStep, compileStep, type Predicate } from './steps.ts';
import { comparison, type Evaluate, toBoolean, toNodes, toNumber, toText, type Value } from './values.ts';

const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  div: (a, b) => a / b,
  mod: (a, b) => a % b,
};
const CONTEXT_NODE: Path = { type: 'path', from: 'context', steps: [] };

function functionNamed(name: string): XPathFunction {
  if (Object.hasOwn(FUNCTIONS, name)) return FUNCTIONS[name]!;
  throw new Error(`XPath 1.0 has no function ${name}().${suggest(name, Object.keys(FUNCTIONS))}`);
}

function isContextCall(expression: Expression, ...names: string[]): boolean {
  return expression.type === 'call' && names.includes(expression.name) && expression.args.length === 0;
}

function usesPosition(expression: Expression): boolean {
  switch (expression.type) {
    case 'call':
      return isContextCall(expression, 'position', 'last') || expression.args.some(usesPosition);
    case 'binary':
      return usesPosition(expression.left) || usesPosition(expression.right);
    case 'filter':
      return usesPosition(expression.nodes);
    case 'path':
      return typeof expression.from === 'object' && usesPosition(expression.from);
    default:
      return false;
  }
}

function mayBeNumber(expression: Expression): boolean {
  switch (expression.type) {
    case 'call':
      return isContextCall(expression, 'position', 'last') || functionNamed(expression.name).gives === 'number';
    case 'binary':
      return expression.operator in ARITHMETIC;
    case 'literal':
      return typeof expression.value === 'number';
    default:
      return expression.type === 'variable';
  }
}

function isPositional(predicate: Expression): boolean {
  return mayBeNumber(predicate) || usesPosition(predicate);
}

/** The last position at which `[3]` or `[position() <= 3]` can hold. */
function limitOf(predicate: Expression): number {
  const isBound =
    predicate.type === 'binary' &&
    ['=', '<', '<='].includes(predicate.operator) &&
    isContextCall(predicate.left, 'position');
  const bound = isBound ? predicate.right : predicate;
  return bound.type === 'literal' && typeof bound.value === 'number' ? bound.value : Infinity;
}

function isAnyNode(step: Step | undefined, axis: Step['axis']): boolean {
  return step?.axis === axis && step.test.type === 'node' && step.predicates.length === 0;
}

function isOwnText({ axis, test, predicates }: Step): boolean {
  return axis === 'child' && test.type === 'text' && predicates.length === 0;
}

/** Rewrites `//a` to use the index of names, rather than ask every node for its children. */
function simplify(steps: readonly Step[]): Step[] {
  const simple: Step[] = [];
  for (const step of steps) {
    if (step.axis === 'child' && isAnyNode(simple.at(-1), 'descendant-or-self')) {
      simple.pop();
      if (step.predicates.some(isPositional)) {
        const parent: Step = { axis: 'parent', test: { type: 'node' }, predicates: [] };
        simple.push({ ...step, axis: 'descendant', predicates: [] }, parent, step);
      } else simple.push({ ...step, axis: 'descendant' });
    } else if (!isAnyNode(step, 'self')) simple.push(step);
  }
  return simple;
}

/** `a/b` exists if `a[b]` does, and that can stop at the first `a` that has one. */
function foldForExistence(path: Path): Path {
  const [before, last] = [path.steps.at(-2), path.steps.at(-1)];
  if (!before || !last || !/^(?:following|preceding)/.test(before.axis)) return path;
  if (last.axis !== 'child' && last.axis !== 'attribute') return path;
  const predicates = [...before.predicates, { ...CONTEXT_NODE, steps: [last] }];
  return { ...path, steps: [...path.steps.slice(0, -2), { ...before, predicates }] };
}

/** Turns expressions into closures. */
export class Compiler {
  readonly #isXml: boolean;

  constructor(isXml: boolean) {
    this.#isXml = isXml;
  }

  any(expression: Expression): Evaluate {
    switch (expression.type) {
      case 'literal':
        return () => expression.value;
      case 'variable':
        return (_node, _position, _size, { variables }) => {
          const value = Object.hasOwn(variables, expression.name) ? variables[expression.name] : undefined;
          if (value === undefined || typeof value === 'object') {
            throw new ReferenceError(`$${expression.name} needs a string, number or boolean among the variables`);
          }
          return value;
        };
      case 'call':
        return this.#call(expression.name, expression.args);
      case 'binary':
        return this.#binary(expression);
      case 'path':
        return this.#path(expression.from, this.#steps(expression));
      case 'filter': {
        const nodes = this.nodes(expression.nodes);
        const predicates = expression.predicates.map((predicate) => this.#predicate(predicate));
        return (n, p, s, environment) => applyPredicates(nodes(n, p, s, environment), predicates, environment);
      }
    }
  }

  nodes(expression: Expression): Evaluate<readonly Node[]> {
    return this.#converted(expression, toNodes);
  }

  number(expression: Expression): Evaluate<number> {
    return this.#converted(expression, toNumber);
  }

  string(expression: Expression): Evaluate<string> {
    const attribute = this.#attributeName(expression);
    if (attribute) return (node) => node.attributes[attribute] ?? '';
    if (expression.type === 'literal' && typeof expression.value === 'string') return () => expression.value as string;
    const steps = expression.type === 'path' && expression.from === 'context' ? simplify(expression.steps) : undefined;
    if (steps?.length === 0) return (node) => node.text;
    // As in `contains(text(), …)`, which is asked of every element and needs no nodes for their children.
    if (steps?.length === 1 && isOwnText(steps[0]!))
      return ({ kind, tree, order }) => (kind === 'attribute' ? '' : tree.table.firstText(order));
    return this.#converted(expression, toText);
  }

  boolean(expression: Expression): Evaluate<boolean> {
    const attribute = this.#attributeName(expression);
    if (attribute) return (node) => attribute in node.attributes;
    if (expression.type !== 'path' || expression.from === 'root') return this.#converted(expression, toBoolean);
    const steps = this.#steps(foldForExistence(expression));
    const last = steps.pop();
    const before = this.#path(expression.from, steps);
    return (n, p, s, environment) =>
      last?.finds(before(n, p, s, environment), environment) ?? before(n, p, s, environment).length > 0;
  }

  #count(path: Path): Evaluate<number> {
    const steps = this.#steps(path);
    const last = steps.pop();
    const before = this.#path(path.from, steps);
    return (n, p, s, e) => last?.count(before(n, p, s, e), e) ?? before(n, p, s, e).length;
  }

  #converted<T>(expression: Expression, convert: (value: Value) => T): Evaluate<T> {
    const evaluate = this.any(expression);
    return (n, p, s, e) => convert(evaluate(n, p, s, e));
  }

  /** The name in a plain `@name`, which most predicates test and which can be read without making its node. */
  #attributeName(expression: Expression): string | undefined {
    if (expression.type !== 'path' || expression.from !== 'context' || expression.steps.length !== 1) return undefined;
    const { axis, test, predicates } = expression.steps[0]!;
    if (axis !== 'attribute' || test.type !== 'name' || predicates.length > 0 || /[*:]|^xmlns$/.test(test.name))
      return undefined;
    return this.#isXml ? test.name : test.name.toLowerCase();
  }

  #predicate(expression: Expression): Predicate {
    let holds = this.boolean(expression);
    if (mayBeNumber(expression)) {
      const evaluate = this.any(expression);
      holds = (n, position, s, e) => {
        const value = evaluate(n, position, s, e);
        return typeof value === 'number' ? value === position : toBoolean(value);
      };
    }
    return { holds, isPositional: isPositional(expression), limit: limitOf(expression) };
  }

  #steps(path: Path): CompiledStep[] {
    return simplify(path.steps).map((step) =>
      compileStep(
        step,
        step.predicates.map((predicate) => this.#predicate(predicate)),
        this.#isXml,
      ),
    );
  }

  #path(from: Path['from'], steps: readonly CompiledStep[]): Evaluate<readonly Node[]> {
    const start: Evaluate<readonly Node[]> =
      typeof from === 'object' ? this.nodes(from) : (node) => [from === 'root' ? node.tree.document : node];
    const walk: Evaluate<readonly Node[]> = (n, p, s, environment) => {
      let nodes = start(n, p, s, environment);
      for (const step of steps) nodes = step.select(nodes, environment);
      return nodes;
    };
    if (from !== 'root') return walk;
    return (n, p, s, environment) => {
      let nodes = (environment.absolute ??= new Map<object, readonly Node[]>()).get(walk);
      if (!nodes) environment.absolute.set(walk, (nodes = walk(n, p, s, environment)));
      return nodes;
    };
  }

  #binary({ operator, left, right }: Binary): Evaluate {
    if (operator === '|') {
      const [a, b] = [this.nodes(left), this.nodes(right)];
      return (n, p, s, e) => inDocumentOrder([...a(n, p, s, e), ...b(n, p, s, e)]);
    }
    if (operator === 'and' || operator === 'or') {
      const [a, b] = [this.boolean(left), this.boolean(right)];
      if (operator === 'and') return (n, p, s, e) => a(n, p, s, e) && b(n, p, s, e);
      return (n, p, s, e) => a(n, p, s, e) || b(n, p, s, e);
    }
    const attribute = this.#attributeName(left);
    if (attribute && operator === '=' && right.type === 'literal' && typeof right.value === 'string') {
      return (node) => node.attributes[attribute] === right.value;
    }
    const compare = comparison(operator);
    if (compare) {
      const [a, b] = [this.any(left), this.any(right)];
      return (n, p, s, e) => compare(a(n, p, s, e), b(n, p, s, e));
    }
    const [a, b, calculate] = [this.number(left), this.number(right), ARITHMETIC[operator]!];
    return (n, p, s, e) => calculate(a(n, p, s, e), b(n, p, s, e));
  }

  #call(name: string, given: readonly Expression[]): Evaluate {
    if (name === 'position' && given.length === 0) return (_node, position) => position;
    if (name === 'last' && given.length === 0) return (_node, _position, size) => size;
    const [only] = given;
    if (name === 'count' && given.length === 1 && only?.type === 'path' && only.from !== 'root')
      return this.#count(only);
    const { takes, count: [fewest, most] = [takes.length, takes.length], context, run } = functionNamed(name);
    if (given.length < fewest || given.length > most) {
      const wanted = fewest === most ? fewest : most === Infinity ? `${fewest} or more` : `${fewest} or ${most}`;
      throw new Error(`${name}() takes ${wanted} argument${most === 1 ? '' : 's'}, not ${given.length}`);
    }
    const args: Evaluate<Value | Node>[] = (context === 'default' && given.length === 0 ? [CONTEXT_NODE] : given).map(
      (arg, index) => this[(takes[index] ?? takes.at(-1)) as TypeName](arg),
    );
    if (context === 'first') args.unshift((node) => node);
    const [a, b] = args;
    if (args.length === 1) return (n, p, s, e) => run(a!(n, p, s, e) as never);
    if (args.length === 2) return (n, p, s, e) => run(a!(n, p, s, e) as never, b!(n, p, s, e) as never);
    return (n, p, s, e) => run(...(args.map((arg) => arg(n, p, s, e)) as never[]));
  }
}
