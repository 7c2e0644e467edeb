import { type Attributes, type Decode, localName, type MarkupHandler } from '../dom/markup.ts';
import { type Scope, scopeWithin } from '../dom/namespaces.ts';
import { type NodeTable, type NodeType, NONE } from '../dom/node-table.ts';
import { Tree } from '../dom/tree.ts';

/** Builds a tree from events. */
export class TreeBuilder implements MarkupHandler {
  readonly wantsText = true;
  readonly tree: Tree;
  readonly #table: NodeTable;
  /** For each name as written: its type, and the list of rows that it shares with others of its local name. */
  readonly #elements = new Map<string, { type: NodeType; rows: number[] }>();
  readonly #text: NodeType;
  readonly #comment: NodeType;
  #source = '';
  #parent: number;
  #previous = NONE;

  /** `scope` holds the namespaces declared around a part of a larger document. */
  constructor(isXml: boolean, scope?: Scope) {
    this.tree = new Tree(isXml);
    this.#table = this.tree.table;
    this.#text = this.#table.newType('text', '');
    this.#comment = this.#table.newType('comment', '');
    this.#parent = this.#table.add(this.#table.newType('document', ''), NONE, NONE, 0, 0);
    this.tree.document.scope = scope;
  }

  /** Whether no element is open. */
  get isAtTop(): boolean {
    return this.#parent === 0;
  }

  begin(source: string, decode: Decode | undefined): void {
    this.#source = source;
    this.#table.readFrom(source, decode);
  }

  open(name: string, attributes: () => Attributes, start = 0, end = 0): void {
    const { type, rows } = this.#elements.get(name) ?? this.#newElement(name);
    const row = this.#append(type, start, end);
    rows.push(row);
    if (end === 0) this.#table.give(row, attributes());
    if (this.tree.isXml) this.#declareNamespaces(row);
    this.#parent = row;
    this.#previous = NONE;
  }

  close(): void {
    this.#table.extend(this.#parent);
    this.#previous = this.#parent;
    this.#parent = this.#table.parent(this.#parent);
    if (this.isAtTop) this.#table.extend(0);
  }

  text(text: string): void {
    if (this.#isAfterText) this.#table.give(this.#previous, this.#table.value(this.#previous) + text);
    else this.#table.give(this.#append(this.#text), text);
  }

  textAt(start: number, end: number): void {
    if (!this.#isAfterText) this.#append(this.#text, start, end);
    else this.text(this.#table.textOf(this.#source.slice(start, end), this.#parent));
  }

  comment(text: string): void {
    this.#table.give(this.#append(this.#comment), text);
  }

  instruction(target: string, text: string): void {
    this.#table.give(this.#append(this.#table.newType('instruction', target)), text);
  }

  formEnd(): void {
    this.tree.formEnds.push(this.#table.size - 1);
  }

  get #isAfterText(): boolean {
    return this.#previous !== NONE && this.#table.type(this.#previous) === this.#text;
  }

  #newElement(name: string): { type: NodeType; rows: number[] } {
    const { isXml, rowsByName } = this.tree;
    const local = isXml ? localName(name) : name;
    const element = { type: this.#table.newType('element', name, local), rows: rowsByName.get(local) ?? [] };
    rowsByName.set(local, element.rows);
    this.#elements.set(name, element);
    return element;
  }

  #declareNamespaces(row: number): void {
    const { tree } = this;
    const [element, outer] = [tree.node(row), tree.node(this.#parent).scope];
    element.scope = scopeWithin(outer, element.attributes);
    element.qualify(element.scope);
    if (element.scope === outer) return;
    for (const [prefix, uri] of element.scope!.declared) {
      if (!tree.namespaces.has(prefix)) tree.namespaces.set(prefix, uri);
    }
  }

  #append(type: NodeType, start = 0, end = 0): number {
    this.#previous = this.#table.add(type, this.#parent, this.#previous, start, end);
    if (this.#parent === 0) this.#table.extend(0);
    return this.#previous;
  }
}
