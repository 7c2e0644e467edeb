/** Where an element with an id begins: the number of its line in the Markdown, from 0. */
export interface Anchor {
  readonly line: number;
  readonly id: string;
}

/** A quote, a footnote, or a list with its current item. */
interface Container {
  /** What ends the marker of a list's items. Undefined for any other. */
  readonly sign: string | undefined;
  readonly isOrdered: boolean;
  next: number;
  readonly countsDown?: boolean;
  /** Goes before the next line, once. */
  marker: string | undefined;
  indent: string;
  isStarted: boolean;
}

/** Each level lengthens every line within it, and parsers stop at some depth too. Deeper levels are flattened. */
const MAX_LEVELS = 20;
const MAX_START = 99_999_999;

/** The lines of a Markdown document, with the quotes and lists that they stand in. */
export class Lines {
  readonly #lines: string[] = [];
  readonly anchors: Anchor[] = [];
  readonly #open: Container[] = [];
  #flattened = 0;
  /** The list that the last block ended, which the next would join if it had the same sign. */
  #ended: { sign: string | undefined; level: number } | undefined;
  #isAfterParagraph = false;
  #owesRule = false;

  get markdown(): string {
    return this.#lines.join('\n');
  }

  get isInList(): boolean {
    return this.#flattened > 0 || this.#open.at(-1)?.sign !== undefined;
  }

  /** Begins a quote, or with a marker a footnote. */
  openIndent(indent: string, marker?: string): void {
    this.#push({ sign: undefined, isOrdered: false, next: 0, marker, indent, isStarted: false });
  }

  /** `start` is the first number of an ordered list. */
  openList(start: number | undefined, countsDown = false): void {
    const isOrdered = start !== undefined;
    const [usual, other] = isOrdered ? ['.', ')'] : ['-', '*'];
    const follows = this.#ended?.sign === usual && this.#ended.level === this.#open.length;
    const next = start !== undefined && start >= 0 && start <= MAX_START ? start : 1;
    const sign = follows ? other : usual;
    this.#push({ sign, isOrdered, next, countsDown, marker: undefined, indent: '', isStarted: false });
  }

  /** Begins an item, which lasts until the next one: a list that a page puts between items belongs to the one before. */
  openItem(value: number): void {
    if (this.#flattened > 0) return;
    const list = this.#open.at(-1)!;
    if (value >= 0 && value <= MAX_START) list.next = value;
    list.marker = `${list.isOrdered ? list.next : ''}${list.sign} `;
    // A negative number begins no item in Markdown.
    list.next = Math.max(0, list.next + (list.countsDown ? -1 : 1));
    list.indent = ' '.repeat(list.marker.length);
  }

  close(): void {
    const closed = this.#flattened > 0 ? undefined : this.#open.pop()!;
    if (!closed) this.#flattened--;
    else if (closed.isStarted) this.#ended = { sign: closed.sign, level: this.#open.length };
  }

  /** A rule is written only between blocks, where it cannot pass for front matter. */
  rule(): void {
    this.#owesRule = this.#lines.length > 0 && this.#open.length === 0;
  }

  add(lines: readonly string[], isParagraph: boolean, id?: string): void {
    if (this.#owesRule) this.#lines.push('', '---');
    if (this.#lines.length > 0 && (this.#owesRule || !this.#isTight())) {
      this.#lines.push(
        this.#open.reduce((prefix, { indent, isStarted }) => (isStarted ? prefix + indent : prefix), '').trimEnd(),
      );
    }
    if (id !== undefined) this.anchors.push({ line: this.#lines.length, id });
    for (const line of lines) {
      let prefix = '';
      for (const container of this.#open) {
        prefix += container.marker ?? container.indent;
        container.marker = undefined;
        container.isStarted ||= container.indent !== '';
      }
      this.#lines.push(line === '' ? prefix.trimEnd() : prefix + line);
    }
    this.#ended = undefined;
    this.#owesRule = false;
    this.#isAfterParagraph = isParagraph;
  }

  /** Whether the next block begins an item that needs no empty line before it. */
  #isTight(): boolean {
    const at = this.#open.findIndex(({ marker }) => marker !== undefined);
    if (at < 0) return false;
    const list = this.#open[at]!;
    if (list.isStarted) return true;
    const outer = at > 0 ? this.#open[at - 1] : undefined;
    // Only a list that begins at 1 may interrupt a paragraph.
    const mayInterrupt = !list.isOrdered || list.marker === `1${list.sign} `;
    return outer?.sign !== undefined && outer.isStarted && this.#isAfterParagraph && !this.#ended && mayInterrupt;
  }

  #push(container: Container): void {
    if (this.#open.length < MAX_LEVELS) this.#open.push(container);
    else this.#flattened++;
  }
}
