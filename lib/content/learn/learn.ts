import type { Page } from './page.ts';
import { type Example, fieldOf, search } from './search.ts';
import { Value } from './value.ts';

export type Learned = Record<string, string | [string]>;

const LEAST_FIT = 0.5;

export function learn(examples: readonly Example[]): Learned {
  const names = new Set(examples.flatMap(({ values }) => Object.keys(values)));
  const isList = (name: string): boolean => examples.some(({ values }) => Array.isArray(values[name]));
  const fields = [...names].map((name) => fieldOf(name, isList(name), examples, false));
  return Object.fromEntries(
    fields.flatMap((field) => {
      const found = search(field, fields);
      return found && found.fit >= LEAST_FIT ? [[field.name, field.isList ? [found.query] : found.query]] : [];
    }),
  );
}

/** The texts of a page that are most like one that it lacks. Undefined if it has that text. */
export function nearestTexts(page: Page, text: string): string[] | undefined {
  const value = new Value(page, text);
  return value.holders(false).length > 0 ? undefined : value.nearest(3);
}
