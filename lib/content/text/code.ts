// What a block of code is, and what a highlighter puts around it.
import { nearestElement } from '../dom/axes.ts';
import type { Node } from '../dom/tree.ts';
import { LINE_NUMBERS, LISTING, NUMBERS } from './traits.ts';
import { firstBelow, has } from './walk.ts';

const LINE = /(?:^|[\s_-])line(?:$|\s)/;

export const isLine = ({ name, attributes: { class: names = '' } }: Node): boolean =>
  name === 'div' && names.includes('line') && LINE.test(names);

/** A `pre`, or a listing that has a `div` for each line and leaves the spaces to a style sheet. */
export function isCodeBlock(element: Node): boolean {
  if (!has(element, LISTING)) return false;
  if (element.name !== 'div') return true;
  const { tree, order, last } = element;
  if (last <= order + 1) return false;
  const first = tree.table.type(order + 1).kind === 'text' ? order + 2 : order + 1;
  return isLine(tree.node(first)) && !firstBelow(element, 'pre');
}

/** Whether an element numbers the lines of a code block, and so is no part of the code. */
export function isLineNumbers(element: Node, isInCode = false): boolean {
  const { name, attributes } = element;
  const isNamed = has(element, NUMBERS) || (isInCode && LINE_NUMBERS.test(attributes.style ?? ''));
  if (isNamed ? name === 'pre' || name === 'code' : name !== 'td' || !firstBelow(element, 'pre')) return false;
  const { table } = element.tree;
  for (let row = element.order; row <= element.last; row++) {
    if (table.type(row).kind === 'text' && /[^\d\s]/.test(table.value(row))) return false;
  }
  const next = nearestElement(element, 'next');
  const isBesideCode = firstBelow(next ?? element, 'pre') !== undefined;
  if (!isNamed) return next !== undefined && isBesideCode && /^\s*1\s+(?:2\s|$)/.test(`${element.text} `);
  return isInCode || isBesideCode || /code|line/.test(next?.attributes.class ?? '');
}

const LANGUAGE_CLASS =
  /(?:^|\s)(?:lang(?:uage)?-|highlight-(?:source-|text-)?|src-|brush: ?|sourceCode |hljs )([\w+#.-]+)/g;
const NO_LANGUAGE = /^(?:default|none|auto|undefined|nohighlight|notranslate|wrap|wrapper|container|sourcecode)$/i;
/** Highlighters name the language on a wrapper up to this far out. A table of line numbers does not count. */
const WRAPPERS = 3;

/** The language that a page gives for a code block, or ''. */
export function codeLanguage(pre: Node): string {
  const places = [firstBelow(pre, 'code'), pre];
  for (let outer = pre.parent; outer && places.length < WRAPPERS + 2; outer = outer.parent) {
    if (outer.name === 'div' || outer.name === 'figure') places.push(outer);
    else if (!/^(?:t[dr]|tbody|table)$/.test(outer.name)) break;
  }
  for (const place of places) {
    if (!place) continue;
    const { 'data-language': language, 'data-lang': lang, class: names = '' } = place.attributes;
    const given = [language, lang];
    for (let match; (match = LANGUAGE_CLASS.exec(names));) given.push(match[1]);
    if (place.name === 'figure') given.push(/^highlight (\w+)$/.exec(names)?.[1]);
    const named = given
      .map((name) => name?.replace(/^lang(?:uage)?-/, ''))
      .find((name) => name && /^[\w+#.-]{1,30}$/.test(name) && !NO_LANGUAGE.test(name));
    if (named) return named;
  }
  return '';
}
