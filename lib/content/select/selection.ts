import { dropNodes } from '../dom/drop.ts';
import type { Decode, Syntax } from '../dom/markup.ts';
import { serialize } from '../dom/serialize.ts';
import { Node, type Tree } from '../dom/tree.ts';
import { contentTools } from '../on-demand/load.ts';
import { readHtml5 } from '../parser/html5.ts';
import { read } from '../parser/reader.ts';
import { TreeBuilder } from '../parser/tree-builder.ts';
import { removeNamespaces, streamElements } from '../parser/xml.ts';
import type { XPathVariables } from '../xpath/values.ts';
import { compileXPath } from '../xpath/xpath.ts';
import { compileCss } from './css.ts';

/** A node, or the string, number or boolean that an XPath gave, as text. */
type Match = Node | string;

const SHOWN_MATCHES = 5;
const SHOWN_LENGTH = 80;

function textOf(match: Match): string {
  return typeof match === 'string' ? match : serialize(match);
}

/** The nodes behind a selection, for Dragline's own use. */
export let nodesOf: (selection: Selection) => Node[];

/** The outermost element of HTML that is still bytes, for Dragline's own use. */
export let parseUndecoded: (source: string, decode: Decode) => Selection;

/** Any number of matches. Iterating gives a selection of one for each. */
export class Selection implements Iterable<Selection> {
  readonly #tree: Tree;
  readonly #matches: readonly Match[];

  static {
    nodesOf = (selection) => selection.#matches.filter((match) => match instanceof Node);
    parseUndecoded = (source, decode) => {
      const builder = new TreeBuilder(false);
      read(source, false, builder, decode);
      return new Selection(builder.tree);
    };
  }

  private constructor(tree: Tree, matches: readonly Match[] = [tree.root]) {
    this.#tree = tree;
    this.#matches = matches;
  }

  /** The outermost element of a document. The syntax defaults to `html`; `html5` builds the tree that a browser does. */
  static parse(text: string, syntax: Syntax = 'html'): Selection {
    const builder = new TreeBuilder(syntax === 'xml');
    builder.tree.isAsInBrowser = syntax === 'html5';
    if (syntax === 'html5') readHtml5(text, builder);
    else read(text, syntax === 'xml', builder);
    return new Selection(builder.tree);
  }

  /**
   * Each element called `tag` in an XML text, or in its pieces, as a document of its own, without building the whole.
   * A prefix in `tag` is looked up in `namespaces`, which queries can use too, or else taken as written. `*` is the root.
   * A default namespace that `namespaces` does not name is left out. Text that is cut off throws when it is reached.
   */
  static *stream(
    xml: string | Iterable<string>,
    tag: string,
    namespaces: Readonly<Record<string, string>> = {},
  ): Generator<Selection> {
    for (const tree of streamElements(typeof xml === 'string' ? [xml] : xml, tag, namespaces))
      yield new Selection(tree);
  }

  /** Selects by CSS within each match, the match included. `::text` and `::attr(name)` select text. */
  css(query: string): Selection {
    return this.#select(compileCss(query, this.#tree.isXml));
  }

  /** Evaluates XPath 1.0 at each match. `$name` in the query is a value from `variables`. */
  xpath(query: string, variables: XPathVariables = {}): Selection {
    const evaluate = compileXPath(query, this.#tree.isXml);
    return this.#select((node) => evaluate(node, variables));
  }

  /** The first match, as text or markup. */
  get(): string | undefined;
  get(fallback: string): string;
  get(fallback?: string): string | undefined {
    const [first] = this.#matches;
    return first === undefined ? fallback : textOf(first);
  }

  /** Every match, as text or markup. */
  getAll(): string[] {
    return this.#matches.map(textOf);
  }

  /** For each occurrence of the pattern: its group `extract` if it has one, else all its groups, else the whole. */
  re(pattern: RegExp | string): string[] {
    return [...this.#extract(pattern)];
  }

  /** The first string that `re` would give. */
  reFirst(pattern: RegExp | string): string | undefined;
  reFirst(pattern: RegExp | string, fallback: string): string;
  reFirst(pattern: RegExp | string, fallback?: string): string | undefined {
    const [first = fallback] = this.#extract(pattern);
    return first;
  }

  /** The matches' text as a browser lays it out: a line for each block, and nothing that is hidden. */
  toText(): string {
    return contentTools().toText(this.#asNodes());
  }

  /** The matches as CommonMark with GitHub's tables. Links and images are absolute if they come from a response. */
  toMarkdown(): string {
    return contentTools().toMarkdown(this.#asNodes(), this.#tree.resolve).markdown;
  }

  /** The rows of the table that the first match is or holds, each an object from the columns' headings to its text. */
  toRows(): Record<string, string>[] {
    const [first] = nodesOf(this);
    return first ? contentTools().tableRows(first) : [];
  }

  /** The attributes of the first match. */
  get attrib(): Readonly<Record<string, string>> {
    const [first] = this.#matches;
    return first instanceof Node ? Object.fromEntries(first.attributeNodes.map(({ name, text }) => [name, text])) : {};
  }

  /** The number of matches. */
  get length(): number {
    return this.#matches.length;
  }

  /** The match at an index, from the end if it is negative. The selection is empty if there is none. */
  at(index: number): Selection {
    const match = this.#matches.at(index);
    return new Selection(this.#tree, match === undefined ? [] : [match]);
  }

  /** What `transform` gives for each match, which it gets as a selection of one. */
  map<T>(transform: (match: Selection, index: number) => T): T[] {
    return Array.from(this, transform);
  }

  /** The matches that `isKept` accepts. */
  filter(isKept: (match: Selection, index: number) => unknown): Selection {
    return new Selection(
      this.#tree,
      this.#matches.filter((_, index) => isKept(this.at(index), index)),
    );
  }

  /** Removes the matches from their document, so that later queries do not see them. The text after an element stays. */
  drop(): void {
    dropNodes(nodesOf(this));
  }

  /** Lets every later query on this document use the prefix. The document's own prefixes need no registering. */
  registerNamespace(prefix: string, uri: string): this {
    this.#tree.namespaces.set(prefix, uri);
    return this;
  }

  /** Takes the whole document out of its namespaces, so that `//entry` finds an Atom feed's entries. */
  removeNamespaces(): this {
    removeNamespaces(this.#tree);
    return this;
  }

  *[Symbol.iterator](): Iterator<Selection> {
    for (const match of this.#matches) yield new Selection(this.#tree, [match]);
  }

  /** What `console.log` shows. */
  [Symbol.for('nodejs.util.inspect.custom')](): string {
    const shown = this.#matches.slice(0, SHOWN_MATCHES).map((match) => {
      const text = textOf(match);
      return `\n  ${JSON.stringify(text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text)}`;
    });
    if (this.length > SHOWN_MATCHES) shown.push('\n  …');
    return `Selection(${this.length}) [${shown.join(',')}${shown.length > 0 ? '\n' : ''}]`;
  }

  /** What an XPath computed is no part of the tree, and neither is an attribute, so it can pass for one. */
  #asNodes(): Node[] {
    return this.#matches.map((match) =>
      match instanceof Node ? match : new Node(this.#tree, 'attribute', 0, '', match),
    );
  }

  #select(query: (node: Node) => readonly Match[]): Selection {
    const [first] = this.#matches;
    if (this.#matches.length === 1 && first instanceof Node) return new Selection(this.#tree, query(first));
    return new Selection(
      this.#tree,
      this.#matches.flatMap((match) => (match instanceof Node ? query(match) : [])),
    );
  }

  *#extract(pattern: RegExp | string): Generator<string> {
    const regex = new RegExp(pattern, typeof pattern === 'string' ? 'g' : `${pattern.flags.replace('g', '')}g`);
    for (const match of this.#matches) {
      for (const found of textOf(match).matchAll(regex)) {
        if (found.groups && 'extract' in found.groups) yield found.groups.extract ?? '';
        else for (const group of found.length > 1 ? found.slice(1) : found) yield group ?? '';
      }
    }
  }
}
