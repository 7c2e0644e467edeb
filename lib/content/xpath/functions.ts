import { words } from '../dom/markup.ts';
import { memoized } from '../dom/memo.ts';
import type { Node } from '../dom/tree.ts';
import { toNumber, toText, type Value } from './values.ts';

export type TypeName = 'string' | 'number' | 'boolean' | 'nodes' | 'any';

export interface XPathFunction {
  readonly gives: TypeName;
  /** Arguments are converted to these before the call. */
  readonly takes: readonly TypeName[];
  /** The fewest and most arguments. Past `takes`, its last type repeats. Defaults to exactly `takes`. */
  readonly count?: readonly [number, number];
  /** `default`: the context node stands in for a missing argument. `first`: it is passed before the arguments. */
  readonly context?: 'default' | 'first';
  readonly run: (...args: never[]) => Value;
}

type Nodes = readonly Node[];

function define(
  gives: TypeName,
  takes: readonly TypeName[],
  run: XPathFunction['run'],
  more?: Pick<XPathFunction, 'count' | 'context'>,
): XPathFunction {
  return { gives, takes, run, ...more };
}

const OR_CONTEXT = { count: [0, 1], context: 'default' } as const;
const TWO_STRINGS = ['string', 'string'] as const;

/** XPath counts characters, not UTF-16 units. */
function characters(text: string): string | string[] {
  return /[\ud800-\udbff]/.test(text) ? Array.from(text) : text;
}

function substring(text: string, start: number, length?: number): string {
  const from = Math.round(start) - 1;
  const to = length === undefined ? Infinity : from + Math.round(length);
  if (!(to > from && to > 0)) return '';
  const part = characters(text).slice(Math.max(0, from), to);
  return typeof part === 'string' ? part : part.join('');
}

function translate(text: string, from: string, to: string): string {
  const [old, replacements] = [Array.from(from), Array.from(to)];
  return Array.from(text, (character) => {
    const index = old.indexOf(character);
    return index < 0 ? character : (replacements[index] ?? '');
  }).join('');
}

function isInLanguage(context: Node, language: string): boolean {
  for (let node: Node | undefined = context; node; node = node.parent) {
    const declared = node.attributes['xml:lang'] ?? (node.tree.isXml ? undefined : node.attributes.lang);
    if (declared !== undefined) return `${declared}-`.toLowerCase().startsWith(`${language}-`.toLowerCase());
  }
  return false;
}

function byId({ tree }: Node, ids: Value): Nodes {
  const wanted = new Set(words(typeof ids === 'object' ? ids.map((node) => node.text).join(' ') : toText(ids)));
  return tree.document.elements.filter(({ attributes }) =>
    wanted.delete(attributes[tree.isXml ? 'xml:id' : 'id'] ?? ''),
  );
}

function hasClass(node: Node, ...names: string[]): boolean {
  const value = node.attributes.class;
  return value !== undefined && names.every((name) => value.includes(name) && words(value).includes(name));
}

const regexFor = memoized((key) => new RegExp(key.slice(key.indexOf('/') + 1), key.slice(0, key.indexOf('/'))));

function regex(pattern: string, flags = ''): RegExp {
  return regexFor(`${flags.includes('g') ? 'g' : ''}${flags.includes('i') ? 'i' : ''}/${pattern}`);
}

function replace(text: string, pattern: string, flags: string, replacement: string): string {
  // Groups are \1 in lxml.
  return text.replace(regex(pattern, flags), replacement.replaceAll('$', '$$$$').replace(/\\(\d)/g, '$$$1'));
}

function membersOf(nodes: Nodes, others: Nodes, areKept: boolean): Nodes {
  const set = new Set(others);
  return nodes.filter((node) => set.has(node) === areKept);
}

function distinct(nodes: Nodes): Nodes {
  const seen = new Set<string>();
  return nodes.filter(({ text }) => !seen.has(text) && seen.add(text));
}

/** XPath 1.0's library but `position` and `last`, then parsel's `has-class` and the EXSLT functions in common use. */
export const FUNCTIONS: Readonly<Record<string, XPathFunction>> = {
  count: define('number', ['nodes'], (nodes: Nodes) => nodes.length),
  id: define('nodes', ['any'], byId, { context: 'first' }),
  'local-name': define('string', ['nodes'], (nodes: Nodes) => nodes[0]?.local ?? '', OR_CONTEXT),
  'namespace-uri': define('string', ['nodes'], (nodes: Nodes) => nodes[0]?.uri ?? '', OR_CONTEXT),
  name: define('string', ['nodes'], (nodes: Nodes) => nodes[0]?.name ?? '', OR_CONTEXT),

  string: define('string', ['string'], (text: string) => text, OR_CONTEXT),
  concat: define('string', ['string'], (...texts: string[]) => texts.join(''), { count: [2, Infinity] }),
  'starts-with': define('boolean', TWO_STRINGS, (text: string, part: string) => text.startsWith(part)),
  contains: define('boolean', TWO_STRINGS, (text: string, part: string) => text.includes(part)),
  'substring-before': define('string', TWO_STRINGS, (text: string, part: string) =>
    text.slice(0, Math.max(0, text.indexOf(part))),
  ),
  'substring-after': define('string', TWO_STRINGS, (text: string, part: string) =>
    text.includes(part) ? text.slice(text.indexOf(part) + part.length) : '',
  ),
  substring: define('string', ['string', 'number'], substring, { count: [2, 3] }),
  'string-length': define('number', ['string'], (text: string) => characters(text).length, OR_CONTEXT),
  'normalize-space': define('string', ['string'], (text: string) => words(text).join(' '), OR_CONTEXT),
  translate: define('string', ['string', 'string', 'string'], translate),

  boolean: define('boolean', ['boolean'], (value: boolean) => value),
  not: define('boolean', ['boolean'], (value: boolean) => !value),
  true: define('boolean', [], () => true),
  false: define('boolean', [], () => false),
  lang: define('boolean', ['string'], isInLanguage, { context: 'first' }),

  number: define('number', ['number'], (value: number) => value, OR_CONTEXT),
  sum: define('number', ['nodes'], (nodes: Nodes) => nodes.reduce((sum, node) => sum + toNumber(node.text), 0)),
  floor: define('number', ['number'], Math.floor),
  ceiling: define('number', ['number'], Math.ceil),
  round: define('number', ['number'], Math.round),

  'has-class': define('boolean', ['string'], hasClass, { count: [1, Infinity], context: 'first' }),
  're:test': define(
    'boolean',
    ['string'],
    (text: string, pattern: string, flags?: string) => text.search(regex(pattern, flags)) >= 0,
    { count: [2, 3] },
  ),
  're:replace': define('string', ['string'], replace, { count: [4, 4] }),
  'set:difference': define('nodes', ['nodes', 'nodes'], (a: Nodes, b: Nodes) => membersOf(a, b, false)),
  'set:intersection': define('nodes', ['nodes', 'nodes'], (a: Nodes, b: Nodes) => membersOf(a, b, true)),
  'set:distinct': define('nodes', ['nodes'], distinct),
};
