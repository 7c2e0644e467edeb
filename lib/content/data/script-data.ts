// Reads the data in a page's scripts from their syntax. Nothing is ever run.
import type * as Acorn from 'acorn';
import { MAX_NESTING, type ParsedJson } from '../../base/json.ts';
import { onDemand } from '../../base/on-demand.ts';
import { parseExactly } from '../../model/exact-json.ts';
import type { Tree } from '../dom/tree.ts';

const acorn = onDemand<typeof Acorn>('#acorn');

/** What follows a name that is given a value: `= `, `: `, `"] = `, the `(` of a call, or the `,` after a quoted name. */
const GIVEN = String.raw`(?:["']?\]?\s*(?:(?:\|\||\?\?)?=(?![=>])|:|\()|["']\s*,)\s*`;
/** A name can be in a script many times before its value. This bounds the time that all the tries may take. */
const MAX_TRIES = 50;
const DECODERS: Readonly<Record<string, (text: string) => string>> = {
  decodeURIComponent,
  decodeURI,
  atob,
  unescape,
};

type Expression = Acorn.AnyNode;

function parseJson(text: string): ParsedJson | undefined {
  try {
    return parseExactly(text) as ParsedJson;
  } catch {
    return undefined;
  }
}

function calledName(callee: Expression): string {
  if (callee.type === 'Identifier') return callee.name;
  const isPlain = callee.type === 'MemberExpression' && callee.object.type === 'Identifier';
  return isPlain ? `${calledName(callee.object)}.${calledName(callee.property)}`.replace(/^window\./, '') : '';
}

function callValue(name: string, argument: ParsedJson | undefined): ParsedJson | undefined {
  if (name === 'Object.freeze' || name === 'Date') return argument;
  if (typeof argument !== 'string') return undefined;
  if (name === 'JSON.parse') return parseJson(argument);
  return Object.hasOwn(DECODERS, name) ? DECODERS[name]!(argument) : undefined;
}

function literalValue({ value, raw }: Acorn.Literal): ParsedJson | undefined {
  // An id past 2^53 would be rounded, so it keeps its digits as text.
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number' && !Number.isSafeInteger(value) && /^\d+$/.test(raw!)) return raw;
  return value instanceof RegExp || value === Infinity ? undefined : value;
}

/** The value that an expression spells out, or undefined if only running it would tell. */
function valueOf(node: Expression | null | undefined, depth: number): ParsedJson | undefined {
  if (depth > MAX_NESTING)
    throw new RangeError(`A script's data is nested over ${MAX_NESTING} deep, which is the limit.`);
  const inner = (child: Expression | null | undefined): ParsedJson | undefined => valueOf(child, depth + 1);
  switch (node?.type) {
    case 'Literal':
      return literalValue(node);
    case 'TemplateLiteral':
      return node.expressions.length === 0 ? node.quasis[0]!.value.cooked : undefined;
    case 'ArrayExpression':
      return node.elements.map((element) => inner(element) ?? null);
    case 'ObjectExpression':
      return Object.fromEntries(
        node.properties.flatMap((property) => {
          if (property.type !== 'Property') return [];
          const { key, computed, value } = property;
          const name = key.type === 'Identifier' && !computed ? key.name : inner(key);
          return typeof name === 'string' || typeof name === 'number' ? [[name, inner(value) ?? null]] : [];
        }),
      );
    case 'UnaryExpression': {
      const value = inner(node.argument);
      if (node.operator === '!') return value === undefined ? undefined : !value;
      if (node.operator === '-' && node.argument.type === 'Literal' && typeof value === 'string') return `-${value}`;
      return typeof value === 'number' ? { '-': -value, '+': value }[node.operator as string] : undefined;
    }
    case 'BinaryExpression': {
      const [left, right] = [inner(node.left), inner(node.right)];
      return node.operator === '+' && typeof left === 'string' && typeof right === 'string' ? left + right : undefined;
    }
    case 'CallExpression':
    case 'NewExpression':
      return callValue(calledName(node.callee), inner(node.arguments[0]));
    case 'LogicalExpression':
      return inner(node.left) ?? inner(node.right);
    case 'AssignmentExpression':
      return inner(node.right);
    default:
      return undefined;
  }
}

/** The value that begins a text. Whatever follows it is not read, and so need not be valid. */
function firstValue(source: string): ParsedJson | undefined {
  // The public `parseExpressionAt` would go on past a comma, into the next property or declaration.
  const Parser = acorn().Parser as unknown as new (
    options: Acorn.Options,
    source: string,
  ) => { nextToken(): void; parseMaybeAssign(): Expression };
  try {
    const parser = new Parser({ ecmaVersion: 'latest' }, source);
    parser.nextToken();
    return valueOf(parser.parseMaybeAssign(), 0);
  } catch (error) {
    if (error instanceof RangeError) throw error;
    return undefined;
  }
}

const hasContent = (value: ParsedJson | undefined): boolean =>
  typeof value === 'object' && value !== null && Object.keys(value).length > 0;

/** The value of the script with this id, or the first that any script gives to this name. */
export function scriptData(tree: Tree, name: string): ParsedJson | undefined {
  const scripts = tree.elementsNamed('script');
  const whole = scripts.find(({ attributes }) => attributes.id === name)?.text.replace(/^\s*<!--/, '');
  const own = whole === undefined ? undefined : firstValue(whole);
  if (own !== undefined) return own;
  const bare = name.replace(/^(?:window|self|globalThis)\./, '').replace(/[^\w\s]/g, '\\$&');
  const pattern = new RegExp(String.raw`(?<![\w$])${bare}${GIVEN}`, 'g');
  let triesLeft = MAX_TRIES;
  let fallback: ParsedJson | undefined;
  for (const { text } of scripts) {
    for (const { index, 0: match } of text.matchAll(pattern)) {
      if (triesLeft-- === 0) return fallback;
      const value = firstValue(text.slice(index + match.length));
      // Pages declare a name as null or `{}`, and fill it later.
      if (hasContent(value)) return value;
      if (value !== undefined) fallback ??= value;
    }
  }
  return fallback;
}
