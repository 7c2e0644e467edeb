import { decodeHtmlText, plainAttributes } from './decode.ts';
import { type Attributes, NO_ATTRIBUTES } from './markup.ts';

export type NodeKind = 'document' | 'element' | 'attribute' | 'text' | 'comment' | 'instruction';

/** What all the nodes of one kind and name share. */
export interface NodeType {
  readonly id: number;
  readonly kind: NodeKind;
  readonly name: string;
  /** The name without any XML prefix. */
  readonly local: string;
}

/** Stands for no row. */
export const NONE = -1;

const [TYPE, PARENT, PREVIOUS, LAST, START, END, WIDTH] = [0, 1, 2, 3, 4, 5, 6];
const [FIRST_ROWS, MANY_ROWS] = [32, 100_000];
/** Most pages have fewer nodes. Room that is never used costs too, as it makes the collector run sooner. */
const CHARACTERS_A_ROW = 40;

/**
 * Every node of a document but attributes, as rows of numbers in document order. A node's descendants are the run that
 * follows it. Queries touch a small part of a page, so text and attributes stay in the source until they are wanted,
 * and the collector has no objects to copy.
 */
export class NodeTable {
  size = 0;
  #source = '';
  #cells = new Int32Array(FIRST_ROWS * WIDTH);
  #types: NodeType[] = [];
  /** Content that did not come as a place in the source. A row points here with a negative start. */
  #given: (string | Attributes)[] = [];

  /** Sets the HTML that places refer to. */
  readFrom(source: string): void {
    this.#source = source;
    this.#grow(Math.floor(source.length / CHARACTERS_A_ROW));
  }

  newType(kind: NodeKind, name: string, local = name): NodeType {
    const type = { id: this.#types.length, kind, name, local };
    this.#types.push(type);
    return type;
  }

  /** Adds a row whose text or attributes lie between two places. */
  add(type: NodeType, parent: number, previous: number, start: number, end: number): number {
    const row = this.size++;
    const at = row * WIDTH;
    if (at === this.#cells.length) this.#grow(this.#rowsToCome(end));
    const cells = this.#cells;
    cells[at + TYPE] = type.id;
    cells[at + PARENT] = parent;
    cells[at + PREVIOUS] = previous;
    cells[at + LAST] = row;
    cells[at + START] = start;
    cells[at + END] = end;
    return row;
  }

  /** Sets a row's text or attributes. */
  give(row: number, content: string | Attributes): void {
    const start = this.#cells[row * WIDTH + START]!;
    if (start < 0) this.#given[~start] = content;
    else this.#cells[row * WIDTH + START] = -this.#given.push(content);
  }

  /** Makes all the rows after this one its descendants. */
  extend(row: number): void {
    this.#cells[row * WIDTH + LAST] = this.size - 1;
  }

  type(row: number): NodeType {
    return this.#types[this.#cells[row * WIDTH + TYPE]!]!;
  }

  parent(row: number): number {
    return this.#cells[row * WIDTH + PARENT]!;
  }

  previous(row: number): number {
    return this.#cells[row * WIDTH + PREVIOUS]!;
  }

  /** The row of the last descendant, or its own. */
  last(row: number): number {
    return this.#cells[row * WIDTH + LAST]!;
  }

  /** The text of the first text node directly within a row, or ''. */
  firstText(row: number): string {
    for (let child = row + 1, last = this.last(row); child <= last; child = this.last(child) + 1) {
      if (this.type(child).kind === 'text') return this.value(child);
    }
    return '';
  }

  /** The text of a row that is neither an element nor the document. */
  value(row: number): string {
    const start = this.#cells[row * WIDTH + START]!;
    if (start < 0) return this.#given[~start] as string;
    return decodeHtmlText(this.#written(row), this.type(this.parent(row)).name);
  }

  /** The attributes of an element's row. */
  attributes(row: number): Attributes {
    const start = this.#cells[row * WIDTH + START]!;
    if (start < 0) return this.#given[~start] as Attributes;
    return this.#cells[row * WIDTH + END] === start + 1 ? NO_ATTRIBUTES : plainAttributes(this.#source, start);
  }

  /** False only if no attribute of an element's row has this text within its value. */
  mayMention(row: number, text: string): boolean {
    if (this.#cells[row * WIDTH + START]! < 0) return true;
    const written = this.#written(row);
    return written.includes(text) || written.includes('&');
  }

  /** A table of the document's row and those that `isTaken`, with each old row's new number. */
  select(isTaken: (row: number) => boolean): { table: NodeTable; rows: Int32Array } {
    const table = new NodeTable();
    [table.#source, table.#types, table.#given] = [this.#source, this.#types, this.#given];
    const rows = new Int32Array(this.size).fill(NONE);
    const lastChildren: number[] = [];
    for (let row = 0; row < this.size; row++) {
      if (row > 0 && !isTaken(row)) continue;
      // A node whose parent is left behind becomes a child of the document.
      const parent = row === 0 ? NONE : Math.max(0, rows[this.parent(row)]!);
      const [start, end] = [this.#cells[row * WIDTH + START]!, this.#cells[row * WIDTH + END]!];
      rows[row] = table.add(this.type(row), parent, lastChildren[parent] ?? NONE, start, end);
      lastChildren.push(NONE);
      if (row > 0) lastChildren[parent] = rows[row]!;
    }
    for (let row = table.size - 1; row > 0; row--) {
      const parent = table.parent(row);
      table.#cells[parent * WIDTH + LAST] = Math.max(table.last(parent), table.last(row));
    }
    return { table, rows };
  }

  #written(row: number): string {
    return this.#source.slice(this.#cells[row * WIDTH + START], this.#cells[row * WIDTH + END]);
  }

  /** A large page grows by what the rest of its source seems to need, since each copy stays until it is collected. */
  #rowsToCome(place: number): number {
    const rest = this.size > MANY_ROWS && place > 0 ? this.#source.length / place - 1 : 0.9;
    return Math.ceil(this.size * Math.min(rest + 0.1, 8));
  }

  #grow(rows: number): void {
    const cells = new Int32Array(this.#cells.length + rows * WIDTH);
    cells.set(this.#cells);
    this.#cells = cells;
  }
}
