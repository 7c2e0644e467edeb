import type { Node } from '../dom/tree.ts';
import { gridOf, isLayoutTable } from './grid.ts';
import { EMPHASIS, escapeLineStart, fenceFor, inlineMarkdown, type Run, STRONG, STRUCK } from './inline.ts';
import { type Anchor, Lines } from './lines.ts';
import { exactText, isLineNumbers } from './plain-text.ts';
import { codeLanguage, imageUrl, type Resolve, safeUrl } from './targets.ts';
import {
  BLOCKS,
  collapse,
  headingLevel,
  isHidden,
  isPermalink,
  oneLine,
  PREFORMATTED,
  setOf,
  type Skip,
  type Visitor,
  walk,
} from './walk.ts';

/** Markdown, and the places in it that a URL's fragment can name. */
export interface Rendered {
  readonly markdown: string;
  readonly anchors: readonly Anchor[];
}

const STYLES = new Map([
  ...['b', 'strong'].map((name) => [name, STRONG] as const),
  ...['i', 'em'].map((name) => [name, EMPHASIS] as const),
  ...['s', 'del', 'strike'].map((name) => [name, STRUCK] as const),
]);
const CODE = setOf('code kbd samp tt');
const LISTS = setOf('ul ol menu dir');
/** A longer text is written once, not at each place that its cell spans. */
const MAX_REPEATED_CELL = 200;
/** A link around many blocks is repeated in each, so its length has to be bounded. */
const MAX_URL_LENGTH = 4096;

interface OpenTable {
  readonly element: Node;
  readonly cells: Map<Node, string>;
  /** A cell holds one line, so a code block of several is given in full below the table. */
  readonly code: string[][];
}

class MarkdownWriter implements Visitor {
  readonly lines = new Lines();
  readonly #skip: Skip;
  readonly #resolve: Resolve | undefined;
  /** What to undo when each open element closes. */
  readonly #closers: ((() => void) | undefined)[] = [];
  #runs: Run[] = [];
  #style = 0;
  #link: string | undefined;
  #isCode = false;
  /** Whether a space here would be dropped, as at the start of a line. */
  #isAfterSpace = true;
  /** Within a heading or a cell, which has to stay on one line. */
  #isOneLine = false;
  #isInHeading = false;
  #table: OpenTable | undefined;
  /** The id that leads to the next block. */
  #id: string | undefined;

  constructor(skip: Skip, resolve: Resolve | undefined) {
    this.#skip = skip;
    this.#resolve = resolve;
  }

  open(element: Node): boolean {
    const { name } = element;
    const isBlock = BLOCKS.has(name);
    if (isBlock) this.endBlock();
    this.#noteId(element);
    if (name === 'a' ? isPermalink(element) : name === 'td' && isLineNumbers(element)) return false;
    if (PREFORMATTED.has(name)) this.#codeBlock(element);
    else if (name === 'img') this.#image(element);
    else if (name === 'br') this.#lineBreak();
    else {
      this.#closers.push(isBlock ? this.#openBlock(element) : this.#openInline(element));
      return true;
    }
    return false;
  }

  close({ name }: Node): void {
    if (BLOCKS.has(name)) this.endBlock();
    this.#closers.pop()?.();
  }

  text(text: string): void {
    let collapsed = collapse(text);
    if (this.#isAfterSpace && collapsed.startsWith(' ')) collapsed = collapsed.slice(1);
    if (collapsed === '') return;
    this.#isAfterSpace = collapsed.endsWith(' ');
    this.#append(this.#isCode ? 'code' : 'text', collapsed);
  }

  endBlock(): void {
    if (this.#isOneLine) return this.text(' ');
    if (this.#runs.length === 0) return;
    const lines = this.#take()
      .split('\n')
      .map((line) => escapeLineStart(line.trim()))
      .filter(Boolean);
    const broken = lines.map((line, at) => (at + 1 < lines.length ? `${line}  ` : line));
    if (lines.length > 0) this.#add(broken, true);
  }

  #append(kind: 'text' | 'code', text: string): void {
    const last = this.#runs.at(-1);
    // Two code spans that touch would read as one with backticks in it.
    const isAlike = last?.kind === kind && last.link === this.#link && (kind === 'code' || last.style === this.#style);
    if (isAlike) last.text += text;
    else this.#runs.push({ kind, text, style: this.#style, link: this.#link });
  }

  #take(): string {
    const markdown = inlineMarkdown(this.#runs).trim();
    this.#runs = [];
    this.#isAfterSpace = true;
    return markdown;
  }

  #add(lines: readonly string[], isParagraph = false): void {
    this.lines.add(lines, isParagraph, this.#id);
    this.#id = undefined;
  }

  #noteId(element: Node): void {
    const { name, attributes } = element;
    const id = attributes.id ?? (name === 'a' ? attributes.name : undefined);
    if (name === 'a' && attributes.href?.startsWith('#') && isPermalink(element))
      this.#id = attributes.href.slice(1) || this.#id;
    else if (!id || this.#table) return;
    else if (this.#isInHeading) this.#id = element.parent!.attributes.id ?? id;
    else if (this.#runs.length === 0) this.#id = id;
  }

  #lineBreak(): void {
    if (this.#isOneLine) this.text(' ');
    // Two in a row are how many pages part their paragraphs.
    else if (this.#isAfterSpace && this.#runs.at(-1)?.text.endsWith('\n')) this.endBlock();
    else if (this.#runs.length > 0) {
      this.#append('text', '\n');
      this.#isAfterSpace = true;
    }
  }

  #image(element: Node): void {
    const source = imageUrl(element, this.#resolve);
    if (source === undefined) return;
    const text = oneLine(element.attributes.alt ?? '');
    this.#runs.push({ kind: 'image', text, source, style: this.#style, link: this.#link });
    this.#isAfterSpace = false;
  }

  #codeBlock(element: Node): void {
    const code = exactText(element, this.#skip).replace(/\r\n?/g, '\n').replace(/\n$/, '');
    if (code.trim() === '') return;
    const fence = fenceFor(code, 3);
    const lines = [fence + codeLanguage(element), ...code.split('\n'), fence];
    if (!this.#isOneLine) return this.#add(lines);
    this.#append('code', oneLine(code));
    this.#append('text', ' ');
    if (code.trim().includes('\n')) this.#table?.code.push(lines);
  }

  #openInline({ name, attributes }: Node): (() => void) | undefined {
    if (name === 'a') return this.#openLink(attributes.href);
    if (CODE.has(name) && !this.#isCode) {
      this.#isCode = true;
      return () => (this.#isCode = false);
    }
    const added = (STYLES.get(name) ?? 0) & ~this.#style;
    this.#style |= added;
    return added === 0 ? undefined : () => (this.#style &= ~added);
  }

  #openLink(href: string | undefined): (() => void) | undefined {
    // A heading that links to itself is just a heading.
    const url = this.#isInHeading && href?.[0] === '#' ? undefined : safeUrl(href, this.#resolve);
    if (!url || url.length > MAX_URL_LENGTH) return undefined;
    const outer = this.#link;
    this.#link = url;
    return () => (this.#link = outer);
  }

  #openBlock(element: Node): (() => void) | undefined {
    if (this.#isOneLine) return undefined;
    const { name, attributes } = element;
    const { lines } = this;
    const table = this.#table;
    if (table && (name === 'td' || name === 'th'))
      return this.#openLine((cell) => table.cells.set(element, cell.replaceAll('|', '\\|')));
    if (headingLevel(name) > 0) return this.#openHeading(headingLevel(name));
    if (name === 'table') return this.#openTable(element);
    if (name === 'hr') lines.rule();
    else if (name === 'blockquote') {
      lines.openQuote();
      return () => lines.close();
    } else if (LISTS.has(name)) {
      lines.openList(name === 'ol' ? Number.parseInt(attributes.start ?? '1', 10) : undefined);
      return () => lines.close();
    } else if (name === 'li') {
      const isStray = !lines.isInList;
      if (isStray) lines.openList(undefined);
      lines.openItem(Number.parseInt(attributes.value ?? '', 10));
      if (isStray) return () => lines.close();
    }
    return undefined;
  }

  #openLine(finish: (line: string) => void): () => void {
    this.#isOneLine = true;
    return () => {
      this.#isOneLine = this.#isInHeading = false;
      finish(this.#take());
    };
  }

  #openHeading(level: number): () => void {
    this.#isInHeading = true;
    return this.#openLine(
      (line) => line && this.#add([`${'#'.repeat(level)} ${line.replace(/(?<=^|\s)#+$/, '\\$&')}`]),
    );
  }

  #openTable(element: Node): () => void {
    const outer = this.#table;
    const table = isLayoutTable(element, this.#skip) ? undefined : { element, cells: new Map(), code: [] };
    this.#table = table;
    return () => {
      this.#table = outer;
      if (table) this.#addTable(table);
    };
  }

  #addTable({ element, cells, code }: OpenTable): void {
    const grid = gridOf(element, this.#skip).filter((row) => row.cells.some((cell) => cell && cells.get(cell)));
    if (grid.length === 0) return;
    const textOf = (cell: Node | undefined): string => {
      const text = (cell && cells.get(cell)) ?? '';
      if (text.length > MAX_REPEATED_CELL) cells.delete(cell!);
      return text;
    };
    const rows = grid.map((row) => row.cells.map(textOf));
    // A table must have a header, and it must be as wide as the widest row.
    const header = grid[0]!.isHeader ? rows.shift()! : [];
    const width = rows.reduce((widest, { length }) => Math.max(widest, length), header.length);
    const top = [Array.from({ length: width }, (_, x) => header[x] ?? ''), Array<string>(width).fill('---')];
    this.#add([...top, ...rows].map((row) => `| ${row.join(' | ')} |`));
    for (const lines of code) this.#add(lines);
  }
}

/** The nodes as CommonMark with GitHub's tables, each beginning a block. */
export function toMarkdown(nodes: readonly Node[], resolve: Resolve | undefined, skip: Skip = isHidden): Rendered {
  const writer = new MarkdownWriter(skip, resolve);
  // Items that were selected without their list still make one.
  if (nodes.length > 0 && nodes.every(({ name }) => name === 'li')) writer.lines.openList(undefined);
  for (const node of nodes) {
    walk(node, skip, writer);
    writer.endBlock();
  }
  return { markdown: writer.lines.markdown, anchors: writer.lines.anchors };
}

/** Plain text as Markdown: a paragraph for each run of lines. */
export function paragraphsToMarkdown(text: string): string {
  const escape = (line: string): string =>
    escapeLineStart(inlineMarkdown([{ kind: 'text', text: line, style: 0, link: undefined }]));
  const lines = text.split(/\r\n?|\n/).map((line) => escape(line.trim()));
  return lines
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}
