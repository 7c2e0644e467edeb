import { UsageError } from '../../base/errors.ts';
import { fieldText } from '../dom/field-text.ts';
import type { Node } from '../dom/tree.ts';
import { nodesOf, type Selection } from './selection.ts';

/** For each field, CSS or XPath. Alone it gives its first match's text, and in brackets the texts of all its matches. */
export type Selectors = Readonly<Record<string, string | readonly string[]>>;

type FieldOf<Selector> = Selector extends string ? string | null : string[];

/** What `response.extract` gives for these selectors. */
export type Fields<S extends Selectors> = { -readonly [Name in keyof S]: FieldOf<S[Name]> };

/** No CSS selector begins with a slash, a bracket or a call. */
export const isXPath = (query: string): boolean => /^\s*(?:\.{0,2}\/|\(|[a-z-]+\()/.test(query);

/** What a query matches, but for the white space between tags. */
export function matchesOf(root: Selection, query: string): (Node | string)[] {
  const found = isXPath(query) ? root.xpath(query) : root.css(query);
  const nodes = nodesOf(found);
  return nodes.length > 0 ? nodes.filter((node) => node.kind !== 'text' || /\S/.test(node.text)) : found.getAll();
}

export function queryOf(name: string, selector: unknown): string {
  const query: unknown = Array.isArray(selector) && selector.length === 1 ? selector[0] : selector;
  if (typeof query === 'string') return query;
  throw new UsageError(
    `The selector of ${name} must be a string, or one string in brackets, and is ${JSON.stringify(selector)}.`,
  );
}

export function extractFields<S extends Selectors>(root: Selection, selectors: S): Fields<S> {
  if (typeof selectors !== 'object' || selectors === null || Array.isArray(selectors))
    throw new UsageError("extract() takes a selector for each field, as in extract({ title: 'h1' }).");
  const fields = Object.entries(selectors).map(([name, selector]) => {
    const matches = matchesOf(root, queryOf(name, selector));
    return [
      name,
      Array.isArray(selector) ? matches.map(fieldText).filter(Boolean) : fieldText(matches[0] ?? '') || null,
    ];
  });
  return Object.fromEntries(fields) as Fields<S>;
}
