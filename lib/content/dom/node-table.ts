import { decodeHtmlText, MAY_BE_ENCODED, plainAttributes } from './decode.ts';
import type { Attributes, Decode } from './markup.ts';

export type NodeKind = 'document' | 'element' | 'attribute' | 'text' | 'comment' | 'instruction';

/** What all the nodes of one kind and name share. */
export interface NodeType {
  readonly id: number;
  readonly kind: NodeKind;
  readonly name: string;
  /** The name without any XML prefix. */
  readonly local: string;
}

/** An element's start tag. Those of a page that are written alike share one, with all that has been worked out from it. */
export class StartTag {
  readonly attributes: Attributes;
  /** What `traitsOf` and `hintsOf` gave, or -1. */
  traits = -1;
  hints = -1;

  constructor(attributes: Attributes) {
    this.attributes = attributes;
  }
}

/** Stands for no row. */
export const NONE = -1;

const [TYPE, PARENT, PREVIOUS, LAST, START, END, WIDTH] = [0, 1, 2, 3, 4, 5, 6];
/** V8 keeps an array of the first size on its own heap, where it costs far less. */
const [FIRST_ROWS, LEAST_ROWS, MANY_ROWS] = [2, 32, 100_000];
/** Most pages have fewer nodes. Room that is never used costs too, as it makes the collector run sooner. */
const CHARACTERS_A_ROW = 40;
const MAX_SHARED_TAGS = 5000;

/**
 * Every node of a document but attributes, as rows of numbers in document order. A node's descendants are the run that
 * follows it. Queries touch a small part of a page, so text and attributes stay in the source until they are wanted,
 * and the collector has no objects to copy.
 */
export class NodeTable {
  size = 0;
  #source = '';
  #decode: Decode | undefined;
  #cells = new Int32Array(FIRST_ROWS * WIDTH);
  #types: NodeType[] = [];
  /** Content that did not come as a place in the source. A row points here with a negative start. */
  #given: (string | StartTag)[] = [];
  /** The start of each row that has a tag written so. */
  readonly #shared = new Map<string, number>();

  /** Sets the HTML that places refer to. */
  readFrom(source: string, decode: Decode | undefined): void {
    this.#decode = decode;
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
    if (start < 0 && typeof content === 'string') this.#given[~start] = content;
    else
      this.#cells[row * WIDTH + START] = -this.#given.push(
        typeof content === 'string' ? content : new StartTag(content),
      );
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
    const written = this.#source.slice(start, this.#cells[row * WIDTH + END]);
    if (written === '\n') return written;
    const text = MAY_BE_ENCODED.test(written) ? this.textOf(written, this.parent(row)) : written;
    // Several walks read a text, but a huge page has too many to keep.
    if (this.size < MANY_ROWS) this.#cells[row * WIDTH + START] = -this.#given.push(text);
    return text;
  }

  /** The text that a part of the source stands for, within an element's row. */
  textOf(written: string, parent: number): string {
    return decodeHtmlText(this.#decode?.(written) ?? written, this.type(parent).name);
  }

  /** The start tag of an element's row. */
  tag(row: number): StartTag {
    const at = row * WIDTH;
    const start = this.#cells[at + START]!;
    if (start < 0) return this.#given[~start] as StartTag;
    const { name } = this.type(row);
    // Few links or pictures are alike.
    if (name === 'a' || name === 'img') return new StartTag(plainAttributes(this.#source, start, this.#decode));
    const end = this.#cells[at + END]!;
    const written = end === start + 1 ? name : this.#source.slice(start - name.length, end);
    let shared = this.#shared.get(written);
    if (shared === undefined) {
      const tag = new StartTag(plainAttributes(this.#source, start, this.#decode));
      if (this.#shared.size === MAX_SHARED_TAGS) return tag;
      this.#shared.set(written, (shared = -this.#given.push(tag)));
    }
    return this.#given[~(this.#cells[at + START] = shared)] as StartTag;
  }

  /** One attribute of an element's row, for less than its whole `tag` costs. */
  attribute(row: number, name: string): string | undefined {
    const start = this.#cells[row * WIDTH + START]!;
    return (start < 0 ? this.tag(row).attributes : plainAttributes(this.#source, start, this.#decode, name))[name];
  }

  /** False only if no attribute of an element's row has this text within its value. */
  mayMention(row: number, text: string): boolean {
    if (this.#cells[row * WIDTH + START]! < 0) return true;
    const written = this.#source.slice(this.#cells[row * WIDTH + START], this.#cells[row * WIDTH + END]);
    return written.includes(text) || MAY_BE_ENCODED.test(written);
  }

  /** A table of the document's row and those that `isTaken`, with each old row's new number. */
  select(isTaken: (row: number) => boolean): { table: NodeTable; rows: Int32Array } {
    const table = new NodeTable();
    [table.#source, table.#decode, table.#types, table.#given] = [this.#source, this.#decode, this.#types, this.#given];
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

  /** A large page grows by what the rest of its source seems to need, since each copy stays until it is collected. */
  #rowsToCome(place: number): number {
    const rest = this.size > MANY_ROWS && place > 0 ? this.#source.length / place - 1 : 0.9;
    return Math.ceil(this.size * Math.min(rest + 0.1, 8));
  }

  #grow(rows: number): void {
    const cells = new Int32Array(this.#cells.length + Math.max(rows, LEAST_ROWS) * WIDTH);
    cells.set(this.#cells);
    this.#cells = cells;
  }
}
