import type { Node, Tree } from '../dom/tree.ts';
import { codeLanguage, isCodeBlock, isLineNumbers } from './code.ts';
import { DELIMITED, delimited, type Formula, formulaOf, written } from './formulas.ts';
import { dataRows, placesOf, type WrittenRow } from './grid.ts';
import { EMPHASIS, escapeLineStart, fenceFor, inlineMarkdown, type Run, STRONG, STRUCK } from './inline.ts';
import { type Anchor, Lines } from './lines.ts';
import { Notes } from './notes.ts';
import { exactText, type Labels } from './plain-text.ts';
import { type NoteMark, noteMarkOf, standInFor } from './stand-ins.ts';
import { imageUrl, type Resolve, safeUrl } from './targets.ts';
import { BLOCK, FORMULA, HAS_ID, LISTING, setOf, STAND_IN } from './traits.ts';
import {
  collapse,
  firstBelow,
  headingLevel,
  isHidden,
  isPermalink,
  oneLine,
  type Skip,
  type Visitor,
  walk,
} from './walk.ts';

/** Markdown, and the places in it that a URL's fragment can name. */
export interface Rendered {
  readonly markdown: string;
  readonly anchors: readonly Anchor[];
}

/** What the tags of a page do not say. */
interface Layout {
  readonly labels?: Labels;
  readonly headline?: Node | undefined;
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
  readonly rows: readonly WrittenRow[];
  /** Each cell's text, by how many rows of the tree it comes after the table. */
  readonly cells: (string | undefined)[];
  /** A cell holds one line, so a code block of several is given in full below the table. */
  readonly code: string[][];
}

/** What a list item's own checkbox says, if it begins with one. */
function taskMark(item: Node): string | undefined {
  const box = firstBelow(item, 'input');
  // Some pages draw the box with a style sheet or an icon font.
  const icon = firstBelow(item, 'i');
  const drawn = /^(un)?checked$|fa-(?:check-|())square(?:-o)?$/.exec(
    (icon && icon.order - item.order < 4 ? icon : item).attributes.class ?? '',
  );
  if (drawn) return (drawn[1] ?? drawn[2]) === undefined ? '[x] ' : '[ ] ';
  if (box?.attributes.type !== 'checkbox' || box.order - item.order > 6) return undefined;
  for (let row = item.order + 1; row < box.order; row++) {
    const { kind, name, text } = item.tree.node(row);
    if (name === 'li' || (kind === 'text' && text.trim() !== '')) return undefined;
  }
  return box.attributes.checked === undefined ? '[ ] ' : '[x] ';
}

/** Whether a heading only says "Note" or the like on a box. Markdown cannot end it, so it would head the text after the box. */
function isBoxTitle(heading: Node): boolean {
  const kind = /\b(?:note|tip|important|caution|warning)\b/.exec(heading.parent?.attributes.class ?? '')?.[0];
  return kind !== undefined && heading.last - heading.order < 6 && heading.text.trim().toLowerCase() === kind;
}

/** Whether a script of the page would typeset the TeX in its text. */
const typesets = (tree: Tree): boolean =>
  tree.elementsNamed('script').some(({ attributes }) => /mathjax|katex/i.test(attributes.src ?? ''));

function brokenLines(paragraph: string): string[] {
  const lines = paragraph.split('\n').flatMap((line) => escapeLineStart(line.trim()) || []);
  return lines.map((line, at) => (at + 1 < lines.length ? `${line}  ` : line));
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
  readonly #layout: Layout;
  readonly #notes: Notes;
  /** The label of a note whose text is yet to begin. The page repeats it there. */
  #note: string | undefined;
  /** The checkbox that goes before the next paragraph. */
  #task = '';
  readonly #isTypeset: boolean;

  constructor(nodes: readonly Node[], skip: Skip, resolve: Resolve | undefined, layout: Layout) {
    this.#layout = layout;
    this.#isTypeset = nodes.some(({ kind, tree }) => kind === 'element' && tree.kept(typesets));
    this.#notes = new Notes(nodes, skip);
    this.#skip = skip;
    this.#resolve = resolve;
  }

  open(element: Node, traits: number): boolean {
    const { name } = element;
    const isBlock = (traits & BLOCK) !== 0;
    if (isBlock) this.endBlock();
    const label = this.#layout.labels?.size ? this.#layout.labels.get(element) : undefined;
    if (label) this.#label(label);
    const isSign = name === 'a' && isPermalink(element);
    if (isSign || traits & HAS_ID) this.#noteId(element, isSign);
    if (isSign || (name === 'td' && isLineNumbers(element))) return false;
    if ((traits & (FORMULA | STAND_IN) || name === 'a' || this.#note !== undefined) && this.#standIn(element))
      return false;
    if (traits & LISTING && isCodeBlock(element)) this.#codeBlock(element);
    else if (name === 'img') this.#image(element);
    else if (name === 'br') this.#lineBreak();
    else {
      this.#closers.push(isBlock ? this.#openBlock(element) : this.#openInline(element));
      return true;
    }
    return false;
  }

  close(_element: Node, traits: number): void {
    if (traits & BLOCK) this.endBlock();
    this.#closers.pop()?.();
  }

  text(text: string, collapsed?: string): void {
    if (!this.#isTypeset || this.#isCode) return this.#words(collapsed ?? collapse(text));
    const parts = text.split(DELIMITED);
    for (let at = 0; at < parts.length; at += 4) {
      this.#words(collapse(parts[at]!));
      if (at + 1 < parts.length) this.#formula(delimited(parts.slice(at, at + 4)));
    }
  }

  part(): void {
    if (!this.#isCode) this.#words(' ');
  }

  #words(collapsed: string): void {
    if (this.#note !== undefined) {
      collapsed = collapsed.replace(/^ ?[.:^] /, '');
      if (collapsed.trim() !== '') this.#note = undefined;
    }
    if (this.#isAfterSpace && collapsed[0] === ' ') collapsed = collapsed.slice(1);
    if (collapsed === '') return;
    this.#isAfterSpace = collapsed[collapsed.length - 1] === ' ';
    this.#append(this.#isCode ? 'code' : 'text', collapsed);
  }

  endBlock(): void {
    if (this.#isOneLine) return this.#words(' ');
    if (this.#runs.length === 0) return;
    const text = this.#take();
    if (text === '') return;
    const lines = text.includes('\n') ? brokenLines(text) : [escapeLineStart(text)];
    lines[0] = this.#task + lines[0]!;
    this.#add(lines, true);
  }

  /** Writes what an element stands for, if that is not the text in it. */
  #standIn(element: Node): boolean {
    const isSmall = this.#note !== undefined && element.last - element.order < 12;
    if (isSmall && element.text.replace(/[\s[\].^↑]/g, '') === this.#note) return true;
    const formula = formulaOf(element);
    const mark = noteMarkOf(element);
    const text = standInFor(element);
    if (formula) this.#formula(formula);
    else if (mark) this.#noteMark(element, mark);
    else if (text !== undefined) this.#words(collapse(text));
    return (formula ?? mark ?? text) !== undefined;
  }

  #formula(formula: Formula): void {
    if (formula.tex === '') return;
    if (formula.isDisplay) this.endBlock();
    this.#markup(written(formula));
    if (formula.isDisplay) this.endBlock();
  }

  #noteMark(element: Node, mark: NoteMark): void {
    const label = this.#notes.labelFor(element, mark);
    if (label !== undefined) return this.#markup(`[^${label}]`);
    const close = this.#openLink(mark.href);
    this.#words(`[${mark.label}]`);
    close?.();
  }

  #markup(text: string): void {
    this.#append('markup', text);
    this.#isAfterSpace = false;
  }

  #label(text: string): void {
    this.#runs.push({ kind: 'text', text, style: STRONG, link: undefined });
    this.#isAfterSpace = false;
    this.endBlock();
  }

  #append(kind: Run['kind'], text: string): void {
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
    this.#task = '';
  }

  #noteId(element: Node, isSign: boolean): void {
    const { name, attributes } = element;
    const id = attributes.id ?? (name === 'a' ? attributes.name : undefined);
    if (isSign && attributes.href?.startsWith('#')) this.#id = attributes.href.slice(1) || this.#id;
    else if (!id || this.#table) return;
    else if (this.#isInHeading) this.#id = element.parent!.attributes.id ?? id;
    else if (this.#runs.length === 0) this.#id = id;
  }

  #lineBreak(): void {
    if (this.#isOneLine) this.#words(' ');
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

  #openInline(element: Node): (() => void) | undefined {
    const { name } = element;
    if (name === 'span') return undefined;
    if (name === 'a') return this.#openLink(element.attributes.href);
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
      return this.#openLine((cell) => (table.cells[element.order - table.element.order] = cell.replaceAll('|', '\\|')));
    const note = this.#notes.labels.size > 0 ? this.#notes.labels.get(element) : undefined;
    if (note !== undefined) {
      lines.openIndent('    ', `[^${note}]: `);
      this.#note = note.split('-', 1)[0];
      return () => {
        this.#note = undefined;
        lines.close();
      };
    }
    if (headingLevel(name) > 0) return isBoxTitle(element) ? this.#openStrong() : this.#openHeading(headingLevel(name));
    if (element === this.#layout.headline) return this.#openHeading(1);
    if (name === 'table') return this.#openTable(element);
    if (name === 'hr') lines.rule();
    else if (name === 'blockquote') {
      lines.openIndent('> ');
      return () => lines.close();
    } else if (LISTS.has(name)) {
      const countsDown = attributes.reversed !== undefined;
      const first = countsDown ? element.children.filter((child) => child.name === 'li').length : 1;
      lines.openList(name === 'ol' ? Number.parseInt(attributes.start ?? `${first}`, 10) : undefined, countsDown);
      return () => lines.close();
    } else if (name === 'li') {
      const isStray = !lines.isInList;
      if (isStray) lines.openList(undefined);
      lines.openItem(attributes.value === undefined ? -1 : Number.parseInt(attributes.value, 10));
      this.#task = taskMark(element) ?? '';
      return () => {
        this.#task = '';
        if (isStray) lines.close();
      };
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

  #openStrong(): () => void {
    const outer = this.#style;
    this.#style |= STRONG;
    return () => (this.#style = outer);
  }

  #openHeading(level: number): () => void {
    this.#isInHeading = true;
    return this.#openLine(
      (line) => line && this.#add([`${'#'.repeat(level)} ${line.replace(/(?<=^|\s)#+$/, '\\$&')}`]),
    );
  }

  #openTable(element: Node): () => void {
    const outer = this.#table;
    const rows = dataRows(element, this.#skip);
    const table = rows && { element, rows, cells: Array<string>(element.last - element.order + 1), code: [] };
    this.#table = table;
    return () => {
      this.#table = outer;
      if (table) this.#addTable(table);
    };
  }

  #addTable({ element, rows, cells, code }: OpenTable): void {
    const placeOf = (cell = element.order): number => cell - element.order;
    const grid = placesOf(element, rows).filter((row) => row.places.some((cell) => cells[placeOf(cell)]));
    if (grid.length === 0) return;
    const textOf = (cell: number | undefined): string => {
      const text = cells[placeOf(cell)] ?? '';
      if (text.length > MAX_REPEATED_CELL) cells[placeOf(cell)] = '';
      return text;
    };
    // A table must have a header, and it must be as wide as the widest row.
    const header = grid[0]!.isHeader ? grid.shift()!.places.map(textOf) : [];
    const width = grid.reduce((widest, row) => Math.max(widest, row.places.length), header.length);
    const top = [header.concat(Array<string>(width - header.length).fill('')), Array<string>(width).fill('---')];
    const lineOf = (row: readonly string[]): string => `| ${row.join(' | ')} |`;
    this.#add([...top.map(lineOf), ...grid.map((row) => lineOf(row.places.map(textOf)))]);
    for (const lines of code) this.#add(lines);
  }
}

/** The nodes as CommonMark with GitHub's tables, each beginning a block. */
export function toMarkdown(
  nodes: readonly Node[],
  resolve: Resolve | undefined,
  skip: Skip = isHidden,
  layout: Layout = {},
): Rendered {
  const writer = new MarkdownWriter(nodes, skip, resolve, layout);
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
