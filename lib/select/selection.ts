import { selectAll } from 'css-select';
import render from 'dom-serializer';
import { type AnyNode, hasChildren, isTag, isText } from 'domhandler';
import { parseDocument } from 'htmlparser2';

/** Any number of matches. Iterating gives a selection of one for each. */
export class Selection implements Iterable<Selection> {
  readonly #matches: readonly (AnyNode | string)[];

  constructor(matches: readonly (AnyNode | string)[]) {
    this.#matches = matches;
  }

  static parse(html: string): Selection {
    return new Selection([parseDocument(html)]);
  }

  /** Selects by CSS, with `::text` and `::attr(name)`. */
  css(query: string): Selection {
    const [, selector = query, text, attribute] = /^(.*)::(?:(text)|attr\((.+)\))$/.exec(query) ?? [];
    const nodes = this.#matches.flatMap((node) =>
      typeof node === 'string' ? [] : selector ? selectAll<AnyNode, AnyNode>(selector, node) : [node],
    );
    if (text)
      return new Selection(
        nodes.flatMap((node) => (hasChildren(node) ? node.children.filter(isText).map((child) => child.data) : [])),
      );
    if (attribute) return new Selection(nodes.flatMap((node) => (isTag(node) ? (node.attribs[attribute] ?? []) : [])));
    return new Selection(nodes);
  }

  /** The attributes of the first match. */
  get attrib(): Readonly<Record<string, string>> {
    const [first] = this.#matches;
    return typeof first === 'object' && isTag(first) ? first.attribs : {};
  }

  /** The first match as text or markup. */
  get(): string | undefined;
  get(fallback: string): string;
  get(fallback?: string): string | undefined {
    return new Selection(this.#matches.slice(0, 1)).getAll()[0] ?? fallback;
  }

  /** Every match as text or markup. */
  getAll(): string[] {
    return this.#matches.map((match) => (typeof match === 'string' ? match : render(match)));
  }

  *[Symbol.iterator](): Iterator<Selection> {
    for (const match of this.#matches) yield new Selection([match]);
  }
}
