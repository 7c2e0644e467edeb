import { fieldText } from '../dom/field-text.ts';
import type { Node } from '../dom/tree.ts';
import { candidatesFor } from './candidates.ts';
import { ancestorsOf, type Page } from './page.ts';
import { type Hints, stemsOf, wordsOf } from './steps.ts';
import { Value } from './value.ts';

export type Values = Readonly<Record<string, string | readonly string[] | null | undefined>>;

export interface Example {
  readonly page: Page;
  readonly values: Values;
}

/** What one page says of one field. */
interface Sample {
  readonly page: Page;
  /** Empty if the page lacks the field, and undefined if that is not known. */
  readonly wanted: readonly Value[] | undefined;
  readonly holders: readonly Node[];
}

export interface Field {
  readonly name: string;
  readonly isList: boolean;
  readonly mayBeEdited: boolean;
  readonly samples: readonly Sample[];
}

export interface Found {
  readonly query: string;
  readonly cost: number;
  /** From 0 to 1, how well it gives the values. */
  readonly fit: number;
}

// These keep the work linear in a page's size.
const MOST_HOLDERS = 16;
const MOST_TRIES = 300;
const MOST_PAIRS = 2500;
const MOST_SOURCES = 3;
/** No elegance makes up for a wrong value. */
const MISFIT = 150;
const ASIDE =
  /(?:^|[\s_-])(?:nav|menu|breadcrumbs?|footer|sidebar|aside|related|comments?|widget|popular|head)(?:$|[\s_-])/i;

const isAround = ({ name, attributes }: Node): boolean =>
  !/^(?:html|body)$/.test(name) &&
  ASIDE.test(
    `${name} ${attributes.id ?? ''} ${attributes.class ?? ''}`.replace(
      /(?<=.)head\b|(?:has|with|no|content)-sidebar|elementor-widget/g,
      '',
    ),
  );

/** Whether a node is in what surrounds a page's own content. */
export const isAside = (node: Node): boolean => [node, ...ancestorsOf(node, 6)].some(isAround);

export function fieldOf(name: string, isList: boolean, examples: readonly Example[], mayBeEdited: boolean): Field {
  const samples = examples.map(({ page, values }): Sample => {
    const given = Object.hasOwn(values, name) ? values[name] : undefined;
    if (given === undefined) return { page, wanted: undefined, holders: [] };
    const wanted = [given ?? []]
      .flat()
      .map((text) => new Value(page, text))
      .filter(({ text }) => text);
    const probes = new Set([0, wanted.length >> 1, wanted.length - 1].flatMap((at) => wanted[at] ?? []));
    const holders = [...probes].flatMap((value) => {
      const all = value.holders(mayBeEdited).slice(0, 20 * MOST_HOLDERS);
      return all.sort((a, b) => Number(isAside(a)) - Number(isAside(b))).slice(0, MOST_HOLDERS);
    });
    return { page, wanted, holders };
  });
  return { name, isList, mayBeEdited, samples };
}

/** The F1 of the texts, in which one that is close counts in part. */
function agreement(wanted: readonly Value[], texts: readonly string[], mayBeEdited: boolean): number {
  const left = new Map<string, number>();
  for (const text of texts) left.set(text, (left.get(text) ?? 0) + 1);
  const take = (text: string): boolean => {
    const count = left.get(text) ?? 0;
    if (count > 1) left.set(text, count - 1);
    else left.delete(text);
    return count > 0;
  };
  const missed = wanted.filter(({ text }) => !take(text));
  let right = wanted.length - missed.length;
  for (const value of missed.slice(0, MOST_PAIRS / (left.size || 1))) {
    let [best, closest] = [0, ''];
    for (const text of left.keys()) {
      const closeness = value.closeness(text, mayBeEdited);
      if (closeness > best) [best, closest] = [closeness, text];
    }
    if (take(closest)) right += best;
  }
  return wanted.length + texts.length === 0 ? 1 : (2 * right) / (wanted.length + texts.length);
}

const placeOf = (node: Node): string =>
  [node, ...ancestorsOf(node, 3)].map(({ name, attributes }) => `${name}.${attributes?.class ?? ''}`).join('<');

/** How well a query gives a field's values, and what speaks against it although it does. */
export function trial(
  { samples, isList, mayBeEdited }: Field,
  query: string,
  leastFit = 0,
): { fit: number; doubt: number } {
  const known = samples.filter(({ wanted }) => wanted).length;
  let [fit, doubt] = [1, 0];
  const [right, wrong] = [new Set<string>(), new Set<string>()];
  const unchecked: string[] = [];
  for (const { page, wanted } of samples) {
    const matches = page.select(query);
    const isTooMany = isList && wanted && matches.length > 4 * wanted.length + 8;
    const texts = matches
      .slice(0, isList && !isTooMany ? undefined : 1)
      .map(fieldText)
      .filter(Boolean);
    if (wanted) fit -= (1 - (isTooMany ? 0 : agreement(wanted, texts, mayBeEdited))) / known;
    else if (texts.length === 0) doubt += 8 / (samples.length - known);
    if (fit < leastFit) return { fit: 0, doubt };
    if (!isList && known < samples.length) {
      const [first, ...others] = matches
        .slice(0, 4)
        .flatMap((match) => (typeof match === 'object' ? placeOf(match) : []));
      if (first !== undefined && wanted) right.add(first);
      else if (first !== undefined) unchecked.push(first);
      for (const place of wanted ? others : []) wrong.add(place);
    }
    // To rely on coming first is to rely on a position.
    if (!isList && matches.length > 1)
      doubt += (matches.slice(1, 4).some((match) => fieldText(match) !== texts[0]) ? 3 : 0.3) / samples.length;
  }
  // Where a page lacks the field, a loose query goes on to its like in a related product. That is worse than nothing.
  const strays = unchecked.filter((place) => !right.has(place) && wrong.has(place));
  doubt += (16 * strays.length) / (samples.length - known || 1);
  return { fit: known === 0 ? 0 : fit, doubt };
}

/** From 0 to 1, how much of the page must be taken in to reach the other fields. A record's fields stand together. */
function remoteness(node: Node, others: readonly (readonly Node[])[]): number {
  const ancestors = ancestorsOf(node, 40);
  const shares = others.map((holders) => {
    const around = ancestors.find(({ order, last }) =>
      holders.some((each) => each.order >= order && each.order <= last),
    );
    return around ? Math.log(around.last - around.order + 1) / Math.log(node.tree.table.size) : 1;
  });
  return shares.reduce((sum, share) => sum + share, 0) / (shares.length || 1);
}

export function hintsFor(names: string, wanted: readonly Value[] = []): Hints {
  const field = stemsOf(names);
  // Pages use either word for what a thing is called.
  if (field.includes('title') || field.includes('name')) field.push('title', 'name');
  const words = wanted.length === 1 && wanted[0]!.text.length < 80 ? wordsOf(wanted[0]!.text) : [];
  return { field, value: new Set(words.filter((word) => !field.includes(stemsOf(word)[0]!))) };
}

/** The best selector for a field, among the fields of its record. `names` has the words that it is known by. */
export function search(field: Field, record: readonly Field[], names = field.name): Found | undefined {
  const costs = new Map<string, number>();
  const sources = [...field.samples.entries()].filter(([, { holders }]) => holders.length > 0).slice(0, MOST_SOURCES);
  for (const [at, { page, wanted, holders }] of sources) {
    const hints = hintsFor(names, wanted);
    const others = record
      .filter((other) => other !== field)
      .map(({ samples }) => samples[at]!.holders)
      .filter(({ length }) => length > 0);
    for (const holder of holders) {
      const place = (isAside(holder) ? 2 : 0) + 4 * remoteness(holder, others);
      for (const { query, cost } of candidatesFor(page, holder, hints, field.isList))
        costs.set(query, Math.min(costs.get(query) ?? Infinity, cost + place));
    }
  }
  const ranked = [...costs].sort(([, a], [, b]) => a - b);
  // Paths of positions come last, and are all that is left when the others have failed.
  const lastResorts = ranked.slice(MOST_TRIES).filter(([query]) => /nth-of|^\/|^substring/.test(query));
  let best: Found | undefined;
  let least = MISFIT;
  for (const [query, cost] of [...ranked.slice(0, MOST_TRIES), ...lastResorts.slice(0, MOST_TRIES / 3)]) {
    if (cost >= least) break;
    const { fit, doubt } = trial(field, query, 1 - (least - cost) / MISFIT);
    const total = cost + doubt + MISFIT * (1 - fit);
    if (total < least) [best, least] = [{ query, cost: cost + doubt, fit }, total];
  }
  return best;
}
