import { UsageError } from '../../base/errors.ts';
import { type Attributes, localName, type MarkupHandler, NO_ATTRIBUTES } from './markup.ts';
import { declaredPrefix, namespaceOf, type Scope } from './namespaces.ts';
import { type NodeKind, NodeTable, NONE, StartTag } from './node-table.ts';

/** A parsed document. */
export class Tree {
  readonly isXml: boolean;
  /** Replaced when nodes are dropped. */
  table = new NodeTable();
  /** The rows of the elements, by local name. */
  readonly rowsByName = new Map<string, number[]>();
  /** The prefixes that queries may use: the document's own, then those that were registered. */
  readonly namespaces = new Map<string, string>();
  /** For each `</form>`, the `order` of the node before it. */
  readonly formEnds: number[] = [];
  /** Whether it was built as a browser builds it, and not as lxml does. */
  isAsInBrowser = false;
  /** Makes a link absolute. Only the tree of a downloaded page has it. */
  resolve: ((href: string) => string | undefined) | undefined = undefined;
  /** Whether it only holds what was dropped from another. */
  isDropped = false;
  #nodes: (Node | undefined)[] = [];
  #kept: Map<unknown, unknown> | undefined;

  constructor(isXml: boolean) {
    this.isXml = isXml;
  }

  get document(): Node {
    return this.node(0);
  }

  /** The outermost element, or the document if it has none. */
  get root(): Node {
    return this.document.children.find((node) => node.kind === 'element') ?? this.document;
  }

  /** Made when first asked for, and then kept, since node sets compare nodes by identity. */
  node(row: number): Node {
    const known = this.#nodes[row];
    if (known) return known;
    // V8 would turn an array with wide gaps into a dictionary, unless its length is set first.
    if (row >= this.#nodes.length) this.#nodes.length = this.table.size;
    const { kind, name } = this.table.type(row);
    return (this.#nodes[row] = new Node(this, kind, row, name));
  }

  /** A node that is not kept, unless it already is, for a reader that passes a great many and compares none. */
  passing(row: number): Node {
    const { kind, name } = this.table.type(row);
    return this.#nodes[row] ?? new Node(this, kind, row, name);
  }

  /** What `compute` gives, kept until nodes are dropped. A WeakMap would hold the page until a full collection. */
  kept<T>(compute: (tree: Tree) => T): T {
    const kept = (this.#kept ??= new Map());
    if (!kept.has(compute)) kept.set(compute, compute(this));
    return kept.get(compute) as T;
  }

  /** Moves the marked rows to a new tree. Nodes keep their identity, so selections that were made earlier stay right. */
  split(isGone: Uint8Array): void {
    const { table: whole, formEnds } = this;
    const [nodes, named] = [this.#nodes, [...this.rowsByName]];
    const dropped = Object.assign(new Tree(this.isXml), {
      isDropped: true,
      resolve: this.resolve,
      namespaces: this.namespaces,
    });
    for (const tree of [dropped, this]) {
      const { table, rows } = whole.select((row) => (isGone[row] === 1) === (tree === dropped));
      tree.table = table;
      tree.#kept = undefined;
      tree.#nodes = [];
      tree.#nodes.length = table.size;
      nodes.forEach((node, row) => {
        if (node && rows[row] !== NONE && (row > 0 || tree === this))
          (tree.#nodes[rows[row]!] = node).move(tree, rows[row]!);
      });
      for (const [name, old] of named)
        tree.rowsByName.set(
          name,
          old.map((row) => rows[row]!).filter((row) => row !== NONE),
        );
      if (tree !== this) continue;
      for (const [at, end] of formEnds.entries())
        formEnds[at] = rows.findLast((now, row) => row <= end && now !== NONE)!;
    }
  }

  /** The rows of the elements with this local name, in document order. */
  rowsNamed(local: string): readonly number[] {
    return this.rowsByName.get(local) ?? [];
  }

  elementsNamed(local: string): Node[] {
    return this.rowsNamed(local).map((row) => this.node(row));
  }

  /** The name of an element's row, which its node may have changed. */
  nameAt(row: number): string {
    return (this.#nodes[row] ?? this.table.type(row)).name;
  }
}

/** One class for every kind keeps the loops over nodes monomorphic. */
export class Node {
  tree: Tree;
  readonly kind: NodeKind;
  /** The row in the tree's table. An attribute's lies between its element's and the next. */
  order: number;
  /** As written, with any prefix. */
  name: string;
  local: string;
  /** The namespace, or ''. HTML has none. */
  uri = '';
  /** The prefixes in force at an XML element. */
  scope: Scope | undefined = undefined;
  #tag: StartTag | undefined = undefined;
  /** The first that was asked for, or all. They are kept, since node sets compare nodes by identity. */
  #attributeNodes: Node[] | undefined = undefined;
  #value: string | undefined;

  constructor(tree: Tree, kind: NodeKind, order: number, name: string, value?: string) {
    this.tree = tree;
    this.kind = kind;
    this.order = order;
    this.name = this.local = name;
    this.#value = value;
  }

  /** The `order` of the last descendant, or its own. */
  get last(): number {
    return this.kind === 'attribute' ? this.order : this.tree.table.last(this.order);
  }

  get parent(): Node | undefined {
    return this.#at(this.kind === 'attribute' ? Math.floor(this.order) : this.tree.table.parent(this.order));
  }

  get previous(): Node | undefined {
    return this.kind === 'attribute' ? undefined : this.#at(this.tree.table.previous(this.order));
  }

  get next(): Node | undefined {
    if (this.kind === 'attribute' || this.kind === 'document') return undefined;
    const { table } = this.tree;
    const last = table.last(this.order);
    return last < table.last(table.parent(this.order)) ? this.tree.node(last + 1) : undefined;
  }

  get firstChild(): Node | undefined {
    return this.last > this.order ? this.tree.node(this.order + 1) : undefined;
  }

  get children(): Node[] {
    const children: Node[] = [];
    for (let child = this.firstChild; child; child = child.next) children.push(child);
    return children;
  }

  /** The elements below this node, in document order. */
  get elements(): Node[] {
    const { tree, last } = this;
    const elements: Node[] = [];
    for (let row = this.order + 1; row <= last; row++) {
      if (tree.table.type(row).kind === 'element') elements.push(tree.node(row));
    }
    return elements;
  }

  get tag(): StartTag {
    return (this.#tag ??= this.kind === 'element' ? this.tree.table.tag(this.order) : new StartTag(NO_ATTRIBUTES));
  }

  get attributes(): Attributes {
    return (this.#tag ?? this.tag).attributes;
  }

  get attributeNodes(): readonly Node[] {
    const made = this.#attributeNodes ?? [];
    if (made.length > 1) return made;
    const { attributes } = this;
    const names = Object.keys(attributes).filter((name) => this.#hasNode(name));
    return (this.#attributeNodes = names.map((name, index) => {
      const node = made[0]?.name === name ? made[0] : this.#newAttribute(name, attributes[name]!);
      node.order = this.order + (index + 1) / (names.length + 1);
      return node;
    }));
  }

  /** The node of the attribute that is written so. Most queries want only one, so the rest of the tag is left unread. */
  attributeNode(name: string): Node | undefined {
    if (this.kind !== 'element' || !this.#hasNode(name)) return undefined;
    const made = this.#attributeNodes;
    if (made) return made[0]?.name === name ? made[0] : this.attributeNodes.find((node) => node.name === name);
    const value = this.#tag ? this.#tag.attributes[name] : this.tree.table.attribute(this.order, name);
    return value === undefined ? undefined : (this.#attributeNodes = [this.#newAttribute(name, value)])[0];
  }

  /** XPath's string value: for an element, all the text within it. */
  get text(): string {
    const { table } = this.tree;
    if (this.kind !== 'element' && this.kind !== 'document') return (this.#value ??= table.value(this.order));
    let text = '';
    for (let row = this.order + 1, { last } = this; row <= last; row++) {
      if (table.type(row).kind === 'text') text += table.value(row);
    }
    return text;
  }

  /** Only for `Tree.split`. */
  move(tree: Tree, order: number): void {
    for (const attribute of this.#attributeNodes ?? []) {
      [attribute.tree, attribute.order] = [tree, attribute.order - this.order + order];
    }
    [this.tree, this.order, this.#value] = [tree, order, undefined];
  }

  qualify(scope: Scope | undefined): void {
    this.local = localName(this.name);
    this.uri = namespaceOf(this.name, scope);
  }

  setAttributes(attributes: Attributes): void {
    this.tree.table.give(this.order, attributes);
    this.#tag = this.#attributeNodes = undefined;
  }

  #hasNode(attribute: string): boolean {
    return !this.tree.isXml || declaredPrefix(attribute) === undefined;
  }

  #newAttribute(name: string, value: string): Node {
    const node = new Node(this.tree, 'attribute', this.order + 0.5, name, value);
    if (this.tree.isXml && name.includes(':')) node.qualify(this.scope);
    return node;
  }

  #at(row: number): Node | undefined {
    return row === NONE ? undefined : this.tree.node(row);
  }
}

/** The namespace that a query means by a prefix. */
export function uriForPrefix(tree: Tree, prefix: string): string {
  const uri = tree.namespaces.get(prefix) ?? namespaceOf(`${prefix}:`, tree.document.scope);
  if (uri) return uri;
  throw new UsageError(`The namespace prefix "${prefix}" is unknown. Call registerNamespace('${prefix}', uri).`);
}

/** Gives a node and its descendants to a handler as the events that would build them. */
export function replay({ tree, kind, order, last }: Node, handler: MarkupHandler): void {
  const { table } = tree;
  const open: number[] = [];
  let row = order;
  const attributes = (): Attributes => table.tag(row).attributes;
  for (; row <= last && kind !== 'attribute'; row++) {
    const type = table.type(row);
    if (type.kind === 'element') {
      handler.open(tree.nameAt(row), attributes);
      open.push(row);
    } else if (type.kind === 'text' && handler.wantsText) handler.text(table.value(row));
    else if (type.kind === 'comment') handler.comment?.(table.value(row));
    else if (type.kind === 'instruction') handler.instruction?.(type.name, table.value(row));
    while (open.length > 0 && table.last(open.at(-1)!) === row) handler.close(tree.nameAt(open.pop()!));
  }
}
