import { badQuery, compiler } from '../dom/bad-query.ts';
import type { Node } from '../dom/tree.ts';
import { Compiler } from './compile.ts';
import { parseXPath } from './parse.ts';
import type { Scalar, XPathVariables } from './values.ts';

/** Gives nodes in document order, or one string. */
type Query = (node: Node, variables: XPathVariables) => readonly (Node | string)[];

/** As parsel shows it, so that ported code such as `=== '1'` keeps working. */
function show(value: Scalar): string {
  if (typeof value === 'boolean') return value ? '1' : '0';
  return Number.isSafeInteger(value) ? `${value}.0` : String(value);
}

export const compileXPath = compiler('XPath', (query, isXml): Query => {
  const evaluate = new Compiler(isXml).any(parseXPath(query));
  return (node, variables) => {
    try {
      const value = evaluate(node, 1, 1, { variables });
      return typeof value === 'object' ? value : [show(value)];
    } catch (error) {
      throw badQuery('XPath', query, error);
    }
  };
});
