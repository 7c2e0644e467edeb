import { UsageError } from '../base/errors.ts';
import { type Attributes, localName, type MarkupHandler, NO_ATTRIBUTES } from './markup.ts';

export type NodeKind = 'document' | 'element' | 'attribute' | 'text' | 'comment' | 'instruction';

/** A parsed document. */
export class Tree {
  readonly isXml: boolean;
  /** Every node but attributes, in document order. A node's descendants are the run that follows it. */
  readonly nodes: Node[] = [];
  /** The prefixes that queries may use: the document's own, then those that were registered. */
  readonly namespaces = new Map<string, string>();
  /** For each `</form>`, the `order` of the node before it. */
  readonly formEnds: number[] = [];
  #byName: Map<string, Node[]> | undefined;

  constructor(isXml: boolean) {
    this.isXml = isXml;
    this.nodes.push(new Node(this, 'document', undefined, '', ''));
  }

  /** The outermost element, or the document if it has none. */
  get root(): Node {
    return this.nodes.find((node) => node.kind === 'element') ?? this.nodes[0]!;
  }

  /** The elements with this local name, in document order. */
  named(local: string): readonly Node[] {
    if (!this.#byName) {
      this.#byName = new Map();
      for (const node of this.nodes) {
        if (node.kind !== 'element') continue;
        const named = this.#byName.get(node.local);
        if (named) named.push(node);
        else this.#byName.set(node.local, [node]);
      }
    }
    return this.#byName.get(local) ?? [];
  }
}

/** One class for every kind keeps the loops over nodes monomorphic. */
export class Node {
  readonly tree: Tree;
  readonly kind: NodeKind;
  readonly parent: Node | undefined;
  /** As written, with any prefix. */
  name: string;
  local: string;
  /** The namespace, or ''. HTML has none. */
  uri = '';
  /** The text of any node but an element or the document. */
  value: string;
  attributes: Attributes = NO_ATTRIBUTES;
  /** The index in `tree.nodes`. An attribute's lies between its element's and the next. */
  order: number;
  /** The `order` of the last descendant, or its own. */
  last: number;
  previous: Node | undefined = undefined;
  /** The prefixes in force at an XML element. */
  scope: Scope | undefined = undefined;
  #attributeNodes: Node[] | undefined = undefined;

  constructor(tree: Tree, kind: NodeKind, parent: Node | undefined, name: string, value: string) {
    this.tree = tree;
    this.kind = kind;
    this.parent = parent;
    this.name = this.local = name;
    this.value = value;
    this.order = this.last = tree.nodes.length;
  }

  get firstChild(): Node | undefined {
    return this.last > this.order ? this.tree.nodes[this.order + 1] : undefined;
  }

  get next(): Node | undefined {
    return this.kind !== 'attribute' && this.parent && this.last < this.parent.last
      ? this.tree.nodes[this.last + 1]
      : undefined;
  }

  get children(): Node[] {
    const children: Node[] = [];
    for (let child = this.firstChild; child; child = child.next) children.push(child);
    return children;
  }

  /** Made when first asked for, and then kept, since node sets compare nodes by identity. */
  get attributeNodes(): readonly Node[] {
    if (this.#attributeNodes) return this.#attributeNodes;
    const { isXml } = this.tree;
    const names = Object.keys(this.attributes).filter((name) => !isXml || declaredPrefix(name) === undefined);
    return (this.#attributeNodes = names.map((name, index) => {
      const node = new Node(this.tree, 'attribute', this, name, this.attributes[name]!);
      node.order = node.last = this.order + (index + 1) / (names.length + 1);
      if (isXml && name.includes(':')) node.qualify(this.scope);
      return node;
    }));
  }

  /** XPath's string value: for an element, all the text within it. */
  get text(): string {
    if (this.kind !== 'element' && this.kind !== 'document') return this.value;
    let text = '';
    for (let i = this.order + 1; i <= this.last; i++) {
      const node = this.tree.nodes[i]!;
      if (node.kind === 'text') text += node.value;
    }
    return text;
  }

  qualify(scope: Scope | undefined): void {
    this.local = localName(this.name);
    this.uri = namespaceOf(this.name, scope);
  }

  setAttributes(attributes: Attributes): void {
    this.attributes = attributes;
    this.#attributeNodes = undefined;
  }
}

/** The namespaces that one element declares, by prefix ('' for the default), and those around it. */
export interface Scope {
  readonly declared: ReadonlyMap<string, string>;
  readonly outer: Scope | undefined;
}

const XML_NAMESPACE = 'http://www.w3.org/XML/1998/namespace';

/** The prefix that an attribute of this name declares, if it declares one. */
export function declaredPrefix(name: string): string | undefined {
  return name === 'xmlns' || name.startsWith('xmlns:') ? name.slice('xmlns:'.length) : undefined;
}

export function scopeWithin(outer: Scope | undefined, attributes: Attributes): Scope | undefined {
  let declared: Map<string, string> | undefined;
  for (const name in attributes) {
    const prefix = declaredPrefix(name);
    if (prefix !== undefined) (declared ??= new Map()).set(prefix, attributes[name]!);
  }
  return declared ? { declared, outer } : outer;
}

export function prefixOf(name: string): string {
  return name.slice(0, Math.max(0, name.indexOf(':')));
}

/** The namespace of an element's name, or ''. */
export function namespaceOf(name: string, innermost: Scope | undefined): string {
  const prefix = prefixOf(name);
  for (let scope = innermost; scope; scope = scope.outer) {
    const uri = scope.declared.get(prefix);
    if (uri !== undefined) return uri;
  }
  return prefix === 'xml' ? XML_NAMESPACE : '';
}

/** The namespace that a query means by a prefix. */
export function uriForPrefix(tree: Tree, prefix: string): string {
  const uri = tree.namespaces.get(prefix) ?? namespaceOf(`${prefix}:`, tree.nodes[0]!.scope);
  if (uri) return uri;
  throw new UsageError(`The namespace prefix "${prefix}" is unknown. Call registerNamespace('${prefix}', uri).`);
}

/** Builds a tree from events. */
export class TreeBuilder implements MarkupHandler {
  readonly wantsText = true;
  readonly tree: Tree;
  #parent: Node;
  #previous: Node | undefined;

  /** `scope` holds the namespaces declared around a part of a larger document. */
  constructor(isXml: boolean, scope?: Scope) {
    this.tree = new Tree(isXml);
    this.#parent = this.tree.nodes[0]!;
    this.#parent.scope = scope;
  }

  /** Whether no element is open. */
  get isAtTop(): boolean {
    return this.#parent.kind === 'document';
  }

  open(name: string, attributes: () => Attributes): void {
    const element = this.#append('element', name, '');
    element.attributes = attributes();
    if (this.tree.isXml) {
      element.scope = scopeWithin(this.#parent.scope, element.attributes);
      element.qualify(element.scope);
      if (element.scope !== this.#parent.scope) {
        for (const [prefix, uri] of element.scope!.declared) {
          if (!this.tree.namespaces.has(prefix)) this.tree.namespaces.set(prefix, uri);
        }
      }
    }
    this.#parent = element;
    this.#previous = undefined;
  }

  close(): void {
    const element = this.#parent;
    this.#parent = element.parent!;
    this.#parent.last = element.last = this.tree.nodes.length - 1;
    this.#previous = element;
  }

  text(text: string): void {
    if (this.#previous?.kind === 'text') this.#previous.value += text;
    else this.#append('text', '', text);
  }

  comment(text: string): void {
    this.#append('comment', '', text);
  }

  instruction(target: string, text: string): void {
    this.#append('instruction', target, text);
  }

  formEnd(): void {
    this.tree.formEnds.push(this.tree.nodes.length - 1);
  }

  #append(kind: NodeKind, name: string, value: string): Node {
    const node = new Node(this.tree, kind, this.#parent, name, value);
    node.previous = this.#previous;
    this.#parent.last = node.order;
    this.tree.nodes.push(node);
    return (this.#previous = node);
  }
}

/** Gives a node and its descendants to a handler as the events that would build them. */
export function replay(top: Node, handler: MarkupHandler): void {
  const open: Node[] = [];
  let node = top;
  const attributes = (): Attributes => node.attributes;
  for (let i = top.order; i <= top.last && top.kind !== 'attribute'; i++) {
    node = top.tree.nodes[i]!;
    if (node.kind === 'element') {
      handler.open(node.name, attributes);
      open.push(node);
    } else if (node.kind === 'text') handler.text(node.value);
    else if (node.kind === 'comment') handler.comment?.(node.value);
    else if (node.kind === 'instruction') handler.instruction?.(node.name, node.value);
    while (open.at(-1)?.last === i) handler.close(open.pop()!.name);
  }
}
