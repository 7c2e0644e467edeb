// What a reader sees of a page, worked out in one pass.
import { isSmall, SMALL, withPoints } from '../dom/field-text.ts';
import type { Node, Tree } from '../dom/tree.ts';
import { BLOCKS } from '../text/traits.ts';
import { isHidden, oneLine, type Skip } from '../text/walk.ts';

/** A parsed page and where it came from. */
export interface Source {
  readonly root: Node;
  readonly url: string;
}

/** Whether an element's name, role, class or id matches. */
export function isCalled({ name, attributes }: Node, pattern: RegExp): boolean {
  return pattern.test(`${name} ${attributes.role ?? ''} ${attributes.class ?? ''} ${attributes.id ?? ''}`);
}

/** Whether a fragment names a page of a single-page app, as `#/lamps/2` does. A bare `#!` only stops a click. */
export const isRoute = (fragment: string): boolean => /^#(?:!\/?|\/)\w/.test(fragment);

/** The absolute form of a link, if it leads to a web page. */
export function webUrl({ tree }: Node, href: string | undefined): string | undefined {
  const link = href?.trim();
  const url = link && (!link.startsWith('#') || isRoute(link)) ? tree.resolve?.(link) : undefined;
  return url && /^https?:/.test(url) ? url : undefined;
}

/** An element and so many of its ancestors. */
export function above(node: Node, levels: number): Node[] {
  const found: Node[] = [];
  for (let at: Node | undefined = node; at?.kind === 'element' && found.length <= levels; at = at.parent)
    found.push(at);
  return found;
}

export class Page {
  readonly tree: Tree;
  /** The elements that are shown, in document order. */
  readonly elements: Node[] = [];
  /** By row, each text that is shown and is not blank. */
  readonly texts: (string | undefined)[];
  /** Running totals by row, so that any element is measured at once. */
  readonly #characters: Int32Array;
  readonly #pieces: Int32Array;

  constructor(tree: Tree, skip: Skip = isHidden) {
    const { table } = (this.tree = tree);
    this.texts = Array<string | undefined>(table.size);
    this.#characters = new Int32Array(table.size + 1);
    this.#pieces = new Int32Array(table.size + 1);
    let [characters, pieces, hiddenTo] = [0, 0, 0];
    for (let row = 1; row < table.size; row++) {
      const kind = row > hiddenTo && table.type(row).kind;
      if (kind === 'element') {
        const element = tree.node(row);
        // A script reveals a page that is hidden whole.
        if (skip(element) && element.name !== 'body' && element.name !== 'html') hiddenTo = table.last(row);
        else this.elements.push(element);
      } else if (kind === 'text') {
        const text = table.value(row);
        const { length } = text.trim();
        if (length > 0) [this.texts[row], characters, pieces] = [text, characters + length, pieces + 1];
      }
      this.#characters[row + 1] = characters;
      this.#pieces[row + 1] = pieces;
    }
  }

  /** How many characters an element shows. */
  length({ order, last }: Node): number {
    return this.#characters[last + 1]! - this.#characters[order]!;
  }

  /** How many separate texts an element shows. */
  pieces({ order, last }: Node): number {
    return this.#pieces[last + 1]! - this.#pieces[order]!;
  }

  /** Whether an element shows a digit. It takes as long as the element is large. */
  hasDigit({ order, last }: Node): boolean {
    for (let row = order; row <= last; row++) if (/\d/.test(this.texts[row] ?? '')) return true;
    return false;
  }

  /** How many characters are shown before an element. */
  offset({ order }: Node): number {
    return this.#characters[order]!;
  }

  /** The text that is shown just before an element, if it is near. */
  before({ order }: Node): string {
    return (
      this.texts
        .slice(Math.max(0, order - 10), order)
        .findLast(Boolean)
        ?.trim() ?? ''
    );
  }

  /** The text directly within an element. */
  ownText({ order, last }: Node): string {
    let text = '';
    for (let row = order + 1; row <= last; row = this.tree.table.last(row) + 1) text += ` ${this.texts[row] ?? ''}`;
    return oneLine(text);
  }

  /** What an element shows, on one line. */
  text({ order, last }: Node): string {
    const { table } = this.tree;
    let text = '';
    for (let row = order; row <= last; row++) {
      const { kind, name } = table.type(row);
      const before = table.previous(row);
      if (name === 'br' || BLOCKS.has(name) || (before >= 0 && BLOCKS.has(table.type(before).name))) text += ' ';
      if (kind === 'text') text += this.texts[row] ?? ' ';
      else if (kind === 'element' && isSmall(this.tree, row)) text += SMALL;
    }
    return oneLine(withPoints(text));
  }
}
