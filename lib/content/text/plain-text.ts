import type { Node } from '../dom/tree.ts';
import { isCodeBlock, isLine, isLineNumbers } from './code.ts';
import { formulaOf, written } from './formulas.ts';
import { noteMarkOf, standInFor } from './stand-ins.ts';
import { BLOCK, FORMULA, LISTING, SPACED, STAND_IN } from './traits.ts';
import { collapse, has, isHidden, isPermalink, oneLine, type Skip, type Visitor, walk } from './walk.ts';

/** Words to write before an element, such as the label of a tab before its panel. */
export type Labels = ReadonlyMap<Node, string>;

/** Small strings take several times their length, so they are joined as they come. */
const PARTS_A_PIECE = 4096;

/** HTML ignores a line break right after `<pre>`. The default parser keeps it, as lxml does. */
function startsWithIgnoredBreak({ tree, firstChild }: Node): boolean {
  return !tree.isAsInBrowser && firstChild?.kind === 'text' && firstChild.text.startsWith('\n');
}

/** Lays text out as `innerText` does: a line a block, an empty line around a paragraph, and a tab between cells. */
class TextWriter implements Visitor {
  readonly #labels: Labels | undefined;
  readonly #pieces: string[] = [];
  readonly #parts: string[] = [];
  /** What is owed before the next text, and is never written if none comes. */
  #breaks = 0;
  #gap = '';
  /** The line breaks that end what has been written. */
  #endBreaks = 0;
  /** The outermost code block that is open. */
  #code: Node | undefined;
  /** Whether this is between the lines of a listing that is no `pre`. */
  #isBetweenLines = false;
  #inlineCode = 0;
  #dropsBreak = false;
  #cellsInRow = 0;
  /** A block at the edge of a cell does not break the row. */
  #isAtCellStart = false;

  constructor(labels: Labels | undefined) {
    this.#labels = labels;
  }

  get written(): string {
    return this.#pieces.join('') + this.#parts.join('');
  }

  open(element: Node, traits: number): boolean {
    const { name } = element;
    if (this.#isLeftOut(element)) return false;
    if ((traits & (FORMULA | STAND_IN) || name === 'a') && this.#standIn(element)) return false;
    const label = this.#labels?.size ? this.#labels.get(element) : undefined;
    if (label) {
      this.#break(BLOCK | SPACED);
      this.text(label);
    }
    if (name === 'code') this.#inlineCode++;
    if (name === 'br') {
      if (this.#code) this.#write('\n');
      else this.#breaks++;
    } else if (name === 'td' || name === 'th') {
      if (this.#cellsInRow++ > 0) {
        this.#breaks = 0;
        this.#gap = this.#gap === ' ' ? '\t' : `${this.#gap}\t`;
      }
      this.#isAtCellStart = true;
    } else {
      if (name === 'tr') [this.#cellsInRow, this.#isAtCellStart] = [0, false];
      this.#break(traits);
    }
    this.#isBetweenLines = false;
    if (traits & LISTING && (name === 'pre' || (!this.#code && isCodeBlock(element)))) {
      this.#code ??= element;
      this.#isBetweenLines = name === 'div';
      this.#dropsBreak = name !== 'div' && startsWithIgnoredBreak(element);
    }
    return true;
  }

  close(element: Node, traits: number): void {
    const { name } = element;
    if (name === 'code') this.#inlineCode--;
    if (element === this.#code) this.#code = undefined;
    this.#isBetweenLines = this.#code?.name === 'div' && element.parent === this.#code;
    // An empty line is still a line.
    if (this.#isBetweenLines && element.text === '') this.#write('\n');
    if (name === 'td' || name === 'th') this.#isAtCellStart = false;
    else this.#break(traits);
  }

  text(text: string, collapsed?: string): void {
    if (this.#isBetweenLines) return;
    if (this.#code) {
      this.#write(this.#dropsBreak ? text.slice(1) : text);
      this.#dropsBreak = false;
      return;
    }
    collapsed ??= collapse(text);
    if (collapsed === ' ') {
      this.#gap ||= ' ';
      return;
    }
    const start = collapsed[0] === ' ' ? 1 : 0;
    const endsInSpace = collapsed[collapsed.length - 1] === ' ';
    if (start > 0) this.#gap ||= ' ';
    this.#write(collapsed.slice(start, endsInSpace ? -1 : undefined));
    if (endsInSpace) this.#gap ||= ' ';
  }

  part(): void {
    if (!this.#code && this.#inlineCode === 0) this.#gap ||= ' ';
  }

  #standIn(element: Node): boolean {
    const formula = formulaOf(element);
    const mark = noteMarkOf(element);
    const standIn = formula ? written(formula) : mark ? `[${mark.label}]` : standInFor(element);
    if (formula?.isDisplay) this.#break(BLOCK);
    if (standIn) this.text(standIn);
    if (formula?.isDisplay) this.#break(BLOCK);
    return standIn !== undefined;
  }

  #isLeftOut(element: Node): boolean {
    const { name } = element;
    if (this.#isBetweenLines) return !isLine(element);
    if (name === 'a' && isPermalink(element)) return true;
    // A callout's number points to a remark below the code.
    const isCallout = name === 'b' && (element.attributes.class ?? element.previous?.attributes.class) === 'conum';
    return this.#code
      ? name === 'button' || isCallout || isLineNumbers(element, true)
      : name === 'td' && isLineNumbers(element);
  }

  #break(traits: number): void {
    if (!(traits & BLOCK) || this.#isAtCellStart) return;
    this.#breaks = Math.max(this.#breaks, traits & SPACED && !this.#code ? 2 : 1);
    this.#gap = '';
  }

  #write(text: string): void {
    if (text === '') return;
    const parts = this.#parts;
    if (parts.length > 0 || this.#pieces.length > 0) {
      for (let owed = this.#breaks - this.#endBreaks; owed > 0; owed--) parts.push('\n');
      if (this.#gap !== '' && (this.#gap !== ' ' || this.#breaks === 0)) parts.push(this.#gap);
    }
    if (parts.push(text) > PARTS_A_PIECE) this.#pieces.push(parts.splice(0).join(''));
    this.#endBreaks = text[text.length - 1] === '\n' ? 1 : 0;
    this.#breaks = 0;
    this.#gap = '';
    this.#isAtCellStart = false;
  }
}

/** The text of one node, with any white space that a `pre` has at its ends. */
export function exactText(node: Node, skip: Skip = isHidden, labels?: Labels): string {
  const writer = new TextWriter(labels);
  walk(node, skip, writer);
  return writer.written;
}

/** The text of each node as a browser lays it out, each beginning a line. */
export function toText(nodes: readonly Node[], skip: Skip = isHidden, labels?: Labels): string {
  const texts = nodes.map((node) => exactText(node, skip, labels).trimEnd()).filter(Boolean);
  return texts.join(nodes.some((node) => has(node, SPACED)) ? '\n\n' : '\n');
}

/** What a node shows, on one line. */
export function lineOf(node: Node, skip: Skip = isHidden): string {
  return oneLine(exactText(node, skip));
}
