import { badQuery } from '../dom/bad-query.ts';
import { memoized } from '../dom/memo.ts';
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

function compilerFor(isXml: boolean): (query: string) => Query {
  const compiler = new Compiler(isXml);
  return memoized((query): Query => {
    try {
      const evaluate = compiler.any(parseXPath(query));
      return (node, variables) => {
        try {
          const value = evaluate(node, 1, 1, { variables });
          return typeof value === 'object' ? value : [show(value)];
        } catch (error) {
          throw badQuery('XPath', query, error);
        }
      };
    } catch (error) {
      throw badQuery('XPath', query, error);
    }
  });
}

const compileForHtml = compilerFor(false);
const compileForXml = compilerFor(true);

export function compileXPath(query: string, isXml: boolean): Query {
  return isXml ? compileForXml(query) : compileForHtml(query);
}
