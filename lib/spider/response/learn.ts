import { UsageError } from '../../base/errors.ts';
import type { Page } from '../../content/learn/page.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { matchesOf, queryOf, type Selectors } from '../../content/select/fields.ts';
import { nodesOf } from '../../content/select/selection.ts';
import type { Response } from './response.ts';

/** A page and what it should give. */
export interface SelectorExample {
  readonly response: Pick<Response, 'selector'>;
  /** A text or a list of texts for each field. Null says that the page lacks it. A field that is left out may be anything. */
  readonly values: Readonly<Record<string, string | readonly string[] | null | undefined>>;
}

/** Today's page, and the values that its URL last gave. */
export interface RepairExample extends SelectorExample {
  /** The page that gave them. */
  readonly before?: Pick<Response, 'selector'>;
}

export function pageOf({ selector }: Pick<Response, 'selector'>): Page {
  return { root: nodesOf(selector)[0]!, select: (query) => matchesOf(selector, query) };
}

function checked(examples: readonly RepairExample[]) {
  if (
    !Array.isArray(examples as unknown) ||
    examples.some((example) => !example?.response?.selector || !example.values)
  )
    throw new UsageError('The examples must be a list of { response, values }.');
  return examples.map(({ response, values, before }) => {
    for (const [name, value] of Object.entries(values)) {
      if ([value ?? []].flat().some((text) => typeof text !== 'string'))
        throw new UsageError(`The value of ${name} must be a text or a list of texts.`);
    }
    return { page: pageOf(response), values, before: before && pageOf(before) };
  });
}

/** Selectors for `response.extract` that give these values on these pages. A field that none gives is left out. */
export function learnSelectors(examples: readonly SelectorExample[]): Record<string, string | [string]> {
  return contentTools().learn(checked(examples));
}

/** Selectors for today's pages. One that still holds is kept, and a field that cannot be placed with confidence is left out. */
export function repairSelectors(
  selectors: Selectors,
  examples: readonly RepairExample[],
): Record<string, string | [string]> {
  const fields = Object.entries(selectors).map(([name, selector]) => ({
    name,
    isList: Array.isArray(selector),
    query: queryOf(name, selector),
  }));
  return contentTools().repair(fields, checked(examples));
}
