import type { Node } from '../dom/tree.ts';
import {
  BLOCKS,
  collapse,
  headingLevel,
  isHidden,
  isPermalink,
  oneLine,
  PREFORMATTED,
  type Skip,
  type Visitor,
  walk,
} from './walk.ts';

const LINE_NUMBERS = /(?:^|[\s_-])(?:linenos?|line-?numbers?-rows|gutter|lnt?|ln-numbers|blob-num)(?:$|\s)/;

/** Whether an element numbers the lines of a code block, and so is no part of the code. */
export function isLineNumbers(element: Node): boolean {
  const { class: names } = element.attributes;
  if (names === undefined || !LINE_NUMBERS.test(names)) return false;
  const { table } = element.tree;
  for (let row = element.order; row <= element.last; row++) {
    if (table.type(row).kind === 'text' && /[^\d\s]/.test(table.value(row))) return false;
  }
  return true;
}

/** HTML ignores a line break right after `<pre>`. The default parser keeps it, as lxml does. */
function startsWithIgnoredBreak({ tree, firstChild }: Node): boolean {
  return !tree.isAsInBrowser && firstChild?.kind === 'text' && firstChild.text.startsWith('\n');
}

function breaksAround(name: string): number {
  return name === 'p' || name === 'pre' || headingLevel(name) > 0 ? 2 : BLOCKS.has(name) ? 1 : 0;
}

/** Lays text out as `innerText` does: a line a block, an empty line around a paragraph, and a tab between cells. */
class TextWriter implements Visitor {
  written = '';
  /** What is owed before the next text, and is never written if none comes. */
  #breaks = 0;
  #gap = '';
  /** The line breaks that end what has been written. */
  #endBreaks = 0;
  #preDepth = 0;
  #dropsBreak = false;
  #cellsInRow = 0;
  /** A block at the edge of a cell does not break the row. */
  #isAtCellStart = false;

  open(element: Node): boolean {
    const { name } = element;
    if (name === 'a' ? isPermalink(element) : (this.#preDepth > 0 || name === 'td') && isLineNumbers(element))
      return false;
    if (name === 'br') {
      if (this.#preDepth > 0) this.#write('\n');
      else this.#breaks++;
    } else if (name === 'td' || name === 'th') {
      if (this.#cellsInRow++ > 0) [this.#breaks, this.#gap] = [0, `${this.#gap === ' ' ? '' : this.#gap}\t`];
      this.#isAtCellStart = true;
    } else {
      if (name === 'tr') [this.#cellsInRow, this.#isAtCellStart] = [0, false];
      this.#break(name);
    }
    if (PREFORMATTED.has(name)) {
      this.#preDepth++;
      this.#dropsBreak = startsWithIgnoredBreak(element);
    }
    return true;
  }

  close({ name }: Node): void {
    if (PREFORMATTED.has(name)) this.#preDepth--;
    if (name === 'td' || name === 'th') this.#isAtCellStart = false;
    else this.#break(name);
  }

  text(text: string): void {
    if (this.#preDepth > 0) {
      this.#write(this.#dropsBreak ? text.slice(1) : text);
      this.#dropsBreak = false;
      return;
    }
    const collapsed = collapse(text);
    if (collapsed === ' ') {
      this.#gap ||= ' ';
      return;
    }
    const start = collapsed.startsWith(' ') ? 1 : 0;
    const endsInSpace = collapsed.endsWith(' ');
    if (start > 0) this.#gap ||= ' ';
    this.#write(collapsed.slice(start, endsInSpace ? -1 : undefined));
    if (endsInSpace) this.#gap ||= ' ';
  }

  #break(name: string): void {
    const breaks = breaksAround(name);
    if (breaks === 0 || this.#isAtCellStart) return;
    this.#breaks = Math.max(this.#breaks, this.#preDepth > 0 ? 1 : breaks);
    this.#gap = '';
  }

  #write(text: string): void {
    if (text === '') return;
    if (this.written !== '') {
      if (this.#breaks > this.#endBreaks) this.written += '\n'.repeat(this.#breaks - this.#endBreaks);
      if (this.#gap !== ' ' || this.#breaks === 0) this.written += this.#gap;
    }
    this.written += text;
    this.#endBreaks = text.endsWith('\n') ? 1 : 0;
    this.#breaks = 0;
    this.#gap = '';
    this.#isAtCellStart = false;
  }
}

/** The text of one node, with any white space that a `pre` has at its ends. */
export function exactText(node: Node, skip: Skip = isHidden): string {
  const writer = new TextWriter();
  walk(node, skip, writer);
  return writer.written;
}

/** The text of each node as a browser lays it out, each beginning a line. */
export function toText(nodes: readonly Node[], skip: Skip = isHidden): string {
  const texts = nodes.map((node) => exactText(node, skip).trimEnd()).filter(Boolean);
  return texts.join(nodes.some(({ name }) => breaksAround(name) > 1) ? '\n\n' : '\n');
}

/** What a node shows, on one line. */
export function lineOf(node: Node, skip: Skip = isHidden): string {
  return oneLine(exactText(node, skip));
}
