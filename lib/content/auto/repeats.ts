// Finds the parts of a page that one template made many times over.
import type { Node } from '../dom/tree.ts';
import { setOf } from '../text/traits.ts';
import { isCalled, type Page } from './page.ts';

/** Classes that tell one record from the next, and not one kind of thing from another. */
const STATE = /odd|even|alt|first|last|active|current|selected|clear|^(?:is|has|tag|category)-/i;
/** These are of one kind whatever their classes. */
const ITEMS = setOf('li tr tbody article');
const AROUND =
  /(?<![a-z])(?:nav|navbar|navigation|aside|footer|sidebar|menu|megamenu|submenu|dropdown|breadcrumbs?|filters?|facets?|related|pagination|contentinfo|complementary)(?![a-z])/i;

export const classesOf = ({ attributes }: Node): string[] =>
  attributes.class?.split(/\s+/).filter((name) => name && !STATE.test(name)) ?? [];

export interface Repeats {
  /** By row. Elements share a number if they and all their ancestors are of the same kinds. */
  readonly paths: Int32Array;
  /** By row, 1 within a menu, a sidebar or the like. */
  readonly isAround: Uint8Array;
  /** The elements of each path. */
  readonly groups: readonly Node[][];
}

export function repeatsOf(page: Page): Repeats {
  const { table } = page.tree;
  const lists = new Map<string | undefined, { names: string[]; uses: number; kind?: string }>();
  for (const element of page.elements) {
    const written = element.attributes.class;
    if (!lists.has(written))
      lists.set(written, { names: classesOf(element).map((name) => name.replace(/\d+/g, '')), uses: 0 });
    lists.get(written)!.uses++;
  }
  const uses = new Map<string, number>();
  for (const list of lists.values()) for (const name of list.names) uses.set(name, (uses.get(name) ?? 0) + list.uses);
  // An element's commonest class is the one that it shares with the others of its kind.
  for (const list of lists.values())
    list.kind = list.names.reduce((best, name) => (uses.get(name)! > (uses.get(best) ?? 0) ? name : best), '');

  const paths = new Int32Array(table.size);
  const isAround = new Uint8Array(table.size);
  const numbers = new Map<string, number>();
  const groups: Node[][] = [[]];
  const whole = page.length(page.tree.document);
  for (const element of page.elements) {
    const { name, order, attributes } = element;
    const parent = table.parent(order);
    const id = attributes.id && !/\d/.test(attributes.id) && page.pieces(element) > 20 ? attributes.id : '';
    const key = `${paths[parent]} ${name} ${ITEMS.has(name) ? '' : lists.get(attributes.class)!.kind || id}`;
    if (!numbers.has(key)) numbers.set(key, groups.push([]) - 1);
    groups[(paths[order] = numbers.get(key)!)]!.push(element);
    // A wrapper of most of the page may be named for the sidebar that it also holds.
    const mayBeAround = page.pieces(element) > 2 && (name === 'nav' || page.length(element) < whole * 0.6);
    isAround[order] = isAround[parent] || Number(mayBeAround && (name === 'header' || isCalled(element, AROUND)));
  }
  return { paths, isAround, groups };
}
