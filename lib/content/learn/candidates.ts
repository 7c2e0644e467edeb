import { fieldText } from '../dom/field-text.ts';
import type { Node } from '../dom/tree.ts';
import { ancestorsOf, keyAt, type Page } from './page.ts';
import { type Candidate, type Hints, NAME, namesField, stepsFor, tagOf } from './steps.ts';
import { INLINE_LABEL } from './value.ts';

const MOST_ANCESTORS = 10;
const LONGEST_LABEL = 40;
const LABEL_TAGS = /^(?:th|dt|label|b|strong|h[2-6])$/;
const POSITION = 4;

/** Which of its parent's children of that tag it is, or which of its text nodes that are not blank. */
function positionOf(node: Node): number {
  let position = 1;
  for (let at = node.previous; at; at = at.previous)
    if (at.kind === node.kind && (at.kind === 'text' ? /\S/.test(at.text) : at.name === node.name)) position++;
  return position;
}

function* cssFor(element: Node, hints: Hints, isList: boolean): Generator<Candidate> {
  const own = stepsFor(element, hints);
  yield* own;
  // Within a named element, a bare tag says enough.
  const inner = own.map(({ query, cost }) => ({ query, cost: query === tagOf(element) ? Math.min(cost, 2) : cost }));
  const nth = (node: Node): string => `${tagOf(node)}:nth-of-type(${positionOf(node)})`;
  let [tags, places] = [tagOf(element), nth(element)];
  const ancestors = ancestorsOf(element, MOST_ANCESTORS);
  for (const [distance, ancestor] of ancestors.entries()) {
    // A page's body has the classes of that one page.
    const steps = /^(?:body|html)$/.test(ancestor.name)
      ? [{ query: ancestor.name, cost: 4 }]
      : stepsFor(ancestor, hints).slice(0, 4);
    for (const outer of steps) {
      const base = outer.cost + 0.1 * distance;
      const within = (rest: string, cost: number): Candidate => ({
        query: `${outer.query} ${rest}`,
        cost: base + cost,
      });
      for (const { query, cost } of inner) {
        yield within(query, 0.2 + cost / (cost < 20 ? 2 : 1));
        if (distance === 0) yield within(`> ${query}`, 0.5 + cost / (cost < 20 ? 2 : 1));
      }
      // Authors write the items of one list as paragraphs, and those of the next with bullets.
      if (isList && element.name === 'p' && namesField(outer.query, hints)) yield within(':is(li, p:not(li p))', 1.1);
      if (distance > 0) yield within(`${tagOf(ancestors[0]!)} ${tagOf(element)}`, 2);
      if (distance > 0 && distance < 4) yield within(`> ${tags}`, 2 + 0.3 * distance);
      if (outer !== steps[0]) continue;
      yield within(`> ${places}`, POSITION + 1.5 + distance);
      if (distance > 0) yield within(`${nth(ancestors[0]!)} > ${inner[0]!.query}`, POSITION + 1 + inner[0]!.cost / 2);
      if (isList) yield within(`${tagOf(element)}:not([class])`, 3);
    }
    tags = `${tagOf(ancestor)} > ${tags}`;
    places = `${nth(ancestor)} > ${isList && distance === 0 ? tagOf(element) : places}`;
  }
  let before = element.previous;
  while (before && before.kind !== 'element') before = before.previous;
  for (const { query, cost } of before && !isList ? stepsFor(before, hints).slice(0, 2) : [])
    yield { query: `${query} + ${tagOf(element)}`, cost: cost + 3 };
}

/** XPath has no escapes, and its `normalize-space` knows only ASCII's white space. */
function literalOf(node: Node): string | undefined {
  const text = node.text.replace(/[ \t\r\n]+/g, ' ').replace(/^ | $/g, '');
  return text.includes('"') || text.length > 2 * LONGEST_LABEL ? undefined : `"${text}"`;
}

/** XPaths that go from a label before the node, or before an element around it. */
function* labelledFor(page: Page, node: Node, hints: Hints, isList: boolean): Generator<Candidate> {
  const testOf = (each: Node): string => (each.kind === 'text' ? 'text()[normalize-space()]' : tagOf(each));
  const chain = [node, ...ancestorsOf(node, 3)];
  for (const [distance, holder] of chain.entries()) {
    let label = holder.previous;
    while (label && !/\p{L}/u.test(keyAt(page, label).slice(0, LONGEST_LABEL))) {
      if (/\d/.test(keyAt(page, label))) label = undefined;
      else label = label.previous;
    }
    const literal = label && keyAt(page, label).length <= LONGEST_LABEL && literalOf(label);
    if (!label || !literal || label.name === 'a') continue;
    const text = fieldText(label);
    const isPlain = /[:：]$/.test(text) || LABEL_TAGS.test(label.name) || /label/i.test(label.attributes.class ?? '');
    const isFirstCell = label.name === 'td' && positionOf(label) === 1;
    const cost =
      (isPlain || isFirstCell ? 3 : 6) +
      (isList && !namesField(text, hints) ? 2 : 0) -
      (namesField(text, hints) ? 1 : 0) +
      (/\d/.test(text) ? 4 : 0) +
      (/^h\d$/.test(label.name) ? 1.2 : 0) +
      0.3 * distance;
    // The label of a list is in the plural on some pages only.
    const stem = isList ? /^("[^"]{4,}?)(?:s ?:?| ?:)"$/.exec(literal)?.[1] : undefined;
    const test = stem ? `starts-with(normalize-space(), ${stem}")` : `normalize-space()=${literal}`;
    const from = `//${label.kind === 'text' ? 'text()' : tagOf(label)}[${test}]/following-sibling::${testOf(holder)}`;
    const down = chain.slice(0, distance).reverse();
    const path = down.map((each) => `/${testOf(each)}`).join('');
    yield { query: `${from}[1]${distance > 1 && node.kind !== 'text' ? `//${testOf(node)}` : path}`, cost };
    if (distance > 1) yield { query: `${from}[1]${path}`, cost: cost + 0.5 };
    if (isList) yield { query: from + path, cost: cost + (distance === 0 || /^[uo]l$/.test(holder.name) ? -0.1 : 0.5) };
    else if (distance > 0)
      yield {
        query: `${from}[1]${down.map((each) => `/${testOf(each)}[${positionOf(each)}]`).join('')}`,
        cost: cost + 3,
      };
  }
}

/** The XPath of what a step of CSS with one condition selects. */
function asXPath(step: string): string {
  const [, tag, sign, name] = /^([\w-]*)([.#])([\w-]+)$/.exec(step) ?? [];
  if (name) return `//${tag || '*'}[${sign === '#' ? `@id="${name}"` : `contains(@class, "${name}")`}]`;
  return step.includes('[') ? `//${step.replace(/^\[/, '*[').replace('[', '[@')}` : `//${step}`;
}

/** Selectors that may give a node's text, of which the caller tries the cheapest. */
export function* candidatesFor(page: Page, node: Node, hints: Hints, isList: boolean): Generator<Candidate> {
  const element = node.kind === 'element' ? node : node.parent!;
  if (element.kind !== 'element') return;
  if (node.kind === 'attribute') {
    if (!NAME.test(node.name)) return;
    const extra = /^(?:href|src|datetime)$/.test(node.name) ? 0 : node.name === 'content' ? 3 : 5;
    for (const { query, cost } of cssFor(element, hints, isList))
      yield { query: `${query}::attr(${node.name})`, cost: cost + extra };
    for (const { query, cost } of labelledFor(page, element, hints, isList))
      yield { query: `${query}/@${node.name}`, cost: cost + extra };
    return;
  }
  yield* labelledFor(page, node, hints, isList);
  const [label] = INLINE_LABEL.exec(fieldText(node)) ?? [];
  if (label && !isList && !label.includes('"')) {
    const holder = `//${node.kind === 'text' ? 'text()' : tagOf(node)}[starts-with(normalize-space(), "${label}")]`;
    yield { query: holder, cost: namesField(label, hints) ? 3 : 6 };
    yield { query: `substring-after(${holder}, ":")`, cost: 3.5 };
  }
  if (node === element) return yield* cssFor(element, hints, isList);
  for (const { query, cost } of cssFor(element, hints, isList)) yield { query: `${query}::text`, cost: cost + 0.5 };
  for (const { query, cost } of stepsFor(element, hints).slice(0, 3))
    yield { query: `${asXPath(query)}/text()[normalize-space()][${positionOf(node)}]`, cost: cost + POSITION };
}
