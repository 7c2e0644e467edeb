import { fieldText } from '../dom/field-text.ts';
import type { Node } from '../dom/tree.ts';
import { candidatesFor } from './candidates.ts';
import type { Learned } from './learn.ts';
import { ancestorsOf, type Page } from './page.ts';
import { type Example, type Field, fieldOf, hintsFor, isAside, search, trial } from './search.ts';
import { namesField } from './steps.ts';
import { RESPELT } from './value.ts';

export interface Repaired extends Example {
  readonly before?: Page;
}

/** The old selector, if there is one that is known. */
export interface Broken {
  readonly name: string;
  readonly isList: boolean;
  readonly query?: string;
}

/** Over several pages, a fit is mostly the share of them that agree. On one it is only a likeness, and must be higher. */
const LEAST_FIT = 0.55;
const LEAST_FIT_ALONE = 0.72;
const HOLDS = RESPELT - 0.05;
const FORMER = /^(?:del|s|strike) |(?<![a-z])(?:was|old|former|previous|original|compare|strike|struck|line-through)/i;
/** An anchor that states a meaning, which a redesign does not give to something else. */
const MEANING = /^(?:h1$|\[(?:itemprop|property|data-test[\w-]*)="[^"]*"\](?:::attr\(\w+\))?$|\/\/(?:th|dt)\[)/;

/** For a value that has changed too: what the old page said that its place meant, if today's pages say so of one place. */
function byMeaning(field: Field, old: string, examples: readonly Repaired[]): string | undefined {
  const { before } = examples.find((example) => example.before) ?? {};
  const [node] = before?.select(old) ?? [];
  if (!before || typeof node !== 'object') return undefined;
  const gives = (page: Page, query: string): string =>
    JSON.stringify(
      page
        .select(query)
        .slice(0, field.isList ? undefined : 1)
        .map(fieldText),
    );
  const isPlaced = (page: Page, query: string): boolean => {
    const matches = page.select(query);
    return (field.isList || matches.length === 1) && fieldText(matches[0] ?? '') !== '';
  };
  return [...candidatesFor(before, node, hintsFor(field.name), field.isList)]
    .map(({ query }) => query)
    .find(
      (query) =>
        MEANING.test(query) &&
        gives(before, query) === gives(before, old) &&
        examples.every(({ page }) => isPlaced(page, query)),
    );
}

const isFormer = ({ name, attributes }: Node): boolean => FORMER.test(`${name} ${attributes.class ?? ''}`);

/** Whether a query may give the old values by accident, and not because it has found the field. */
function isAccident({ samples, isList }: Field, query: string, names: string): boolean {
  const known = samples.filter(({ wanted }) => wanted?.length);
  const nodes = known.flatMap(({ page }) => page.select(query).slice(0, 1)).filter((node) => typeof node === 'object');
  // When a price is cut, the old one stays on the page.
  if (!FORMER.test(names) && nodes.some((node) => [node, ...ancestorsOf(node, 2)].some(isFormer))) return true;
  // One page cannot tell the field from a mention in a menu, or from another small number.
  if (known.length > 1 || isList) return false;
  return nodes.some(isAside) || (known[0]!.wanted![0]!.text.length <= 2 && !namesField(query, hintsFor(names)));
}

/** On how many pages a selector gives the values, in whatever spelling. */
export function pagesGiving({ name, isList, query }: Required<Broken>, examples: readonly Example[]): number {
  return examples.filter((example) => trial(fieldOf(name, isList, [example], false), query).fit >= HOLDS).length;
}

export function repair(broken: readonly Broken[], examples: readonly Repaired[]): Learned {
  const fields = broken.map(({ name, isList }) => fieldOf(name, isList, examples, true));
  const place = (field: Field, old: string | undefined): string | undefined => {
    const fit = old === undefined ? 0 : trial(field, old).fit;
    if (fit >= HOLDS) return old;
    const names = `${field.name} ${/[\w-]+\W*$/.exec(old?.replace(/::.*/, '') ?? '')?.[0] ?? ''}`;
    const found = search(field, fields, names);
    // Some values change from day to day, so an old selector stays unless another does clearly better.
    if (fit >= LEAST_FIT && (found?.fit ?? 0) < fit + 0.1) return old;
    if (
      found &&
      found.fit >= (examples.length > 1 ? LEAST_FIT : LEAST_FIT_ALONE) &&
      !isAccident(field, found.query, names)
    )
      return found.query;
    return old === undefined ? undefined : byMeaning(field, old, examples);
  };
  return Object.fromEntries(
    fields.flatMap((field, at) => {
      const query = place(field, broken[at]!.query);
      return query === undefined ? [] : [[field.name, field.isList ? [query] : query]];
    }),
  );
}
