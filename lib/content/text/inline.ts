// The inside of a Markdown paragraph. Nothing that a page says may come out as markup.

export const [STRONG, EMPHASIS, STRUCK] = [1, 2, 4];

/** A stretch of a paragraph that is all of one kind and style. A line break in `text` is a `<br>`. */
export interface Run {
  /** `markup` is written as it is. */
  readonly kind: 'text' | 'code' | 'image' | 'markup';
  text: string;
  readonly style: number;
  readonly link: string | undefined;
  readonly source?: string;
}

const MARKERS: readonly (readonly [style: number, marker: string])[] = [
  [STRONG, '**'],
  [EMPHASIS, '*'],
  [STRUCK, '~~'],
];

/** An underscore within a word marks nothing, and an ampersand only if a character reference could follow. */
const MARKUP = /[\\`*[\]<~]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|&(?=#?\w{0,32}(?:;|$))/gu;
const MAY_BE_MARKUP = /[\\`*[\]<~_&]/;
const SPACE = /[\p{Zs}\t\n]/u;
/** What every version of CommonMark counts as a space or as punctuation. */
const SURE_BOUNDARY = /[\p{Zs}\t\n\p{P}!-/:-@[-`{-~]/u;
const SURE_LETTER = /[\p{L}\p{N}\p{M}]/u;

export function escapeText(text: string): string {
  return MAY_BE_MARKUP.test(text) ? text.replace(MARKUP, '\\$&') : text;
}

/** Keeps a line from beginning a heading, quote, list, rule or table. */
export function escapeLineStart(line: string): string {
  return line.charCodeAt(0) > 0x3e && line[0] !== '|'
    ? line
    : line.replace(/^(?:\d{1,9}(?=[.)](?:\s|$))|(?=[#>+=|-]|:-))/, '$&\\');
}

/** More backticks than the text has in a row, and at least `least`. */
export function fenceFor(text: string, least: number): string {
  let longest = least - 1;
  if (text.includes('`')) for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  return '`'.repeat(longest + 1);
}

function destination(url: string): string {
  if (/^[\w:/.#%?=-]*$/.test(url)) return url;
  const encode = (character: string): string =>
    `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return url.replace(/[^!-~\u0080-\uffff]|[<>\\|`]/g, encode).replace(/[()]|&(?=#?\w{1,32};)/g, '\\$&');
}

export function linkTo(label: string, url: string): string {
  return `[${label}](${destination(url)})`;
}

/** Applies `wrap` to the text between the spaces at its ends, if there is any. */
function withinSpaces(text: string, wrap: (core: string, before: string, after: string) => string): string {
  const core = text.trim();
  if (core === '') return text;
  if (core.length === text.length) return wrap(core, '', '');
  const start = text.length - text.trimStart().length;
  const before = text.slice(0, start);
  const after = text.slice(start + core.length);
  return before + wrap(core, before, after) + after;
}

function codeSpan(code: string): string {
  if (!code.includes('`')) return `\`${code}\``;
  const fence = fenceFor(code, 1);
  const pad = code.startsWith('`') || code.endsWith('`') ? ' ' : '';
  return fence + pad + code + pad + fence;
}

/** Consecutive runs that all have a style, or all lack it. */
function stretches(runs: readonly Run[], style: number): Run[][] {
  const groups: Run[][] = [];
  for (let start = 0, end = 0; start < runs.length; start = end) {
    while (end < runs.length && (runs[end]!.style & style) === (runs[start]!.style & style)) end++;
    groups.push(runs.slice(start, end));
  }
  return groups;
}

function unstyled({ kind, text, source }: Run, previous?: Run): string {
  // After the mark of a note, these would make a link or begin the note.
  if (kind === 'text' && previous?.kind === 'markup' && previous.text.endsWith(']'))
    return escapeText(text).replace(/^[(:]/, '\\$&');
  if (kind === 'markup') return text;
  if (kind === 'image') return `!${linkTo(escapeText(text), source!)}`;
  return kind === 'code' ? withinSpaces(text, codeSpan) : escapeText(text);
}

function plain(runs: readonly Run[], start: number, end: number): string {
  let text = unstyled(runs[start]!);
  for (let at = start + 1; at < end; at++) text += unstyled(runs[at]!, runs[at - 1]);
  return text;
}

/** Whether CommonMark would take a marker between these characters for one. If not, it would show as text. */
function flanks(outer: string, inner: string): boolean {
  if (outer === '*' || outer === '~') return false;
  return SURE_BOUNDARY.test(outer) || SURE_LETTER.test(inner);
}

/** `before` and `after` are the characters around the runs. A style that cannot be written there is left out. */
function styled(runs: readonly Run[], level: number, before: string, after: string): string {
  let used = 0;
  for (let at = 0; at < runs.length; at++) used |= runs[at]!.style;
  if (used >> level === 0) return plain(runs, 0, runs.length);
  if (!((used >> level) & 1)) return styled(runs, level + 1, before, after);
  const [style, marker] = MARKERS[level]!;
  const groups = stretches(runs, style);
  const parts: string[] = [];
  for (const [at, group] of groups.entries()) {
    const previous = parts.at(-1)?.at(-1) ?? before;
    const following = groups[at + 1]?.[0];
    const next = following ? unstyled(following)[0]! : after;
    const inner = styled(group, level + 1, previous, next);
    const wrap = (core: string, start: string, end: string): string => {
      const [left, right] = [start.at(-1) ?? previous, end[0] ?? next];
      // Within another style, a marker that touches text on both sides could close the outer one.
      const isClear = (group[0]!.style & (style - 1)) === 0 || SPACE.test(left) || (at === 0 && start === '');
      return isClear && flanks(left, core[0]!) && flanks(right, core.at(-1)!) ? marker + core + marker : core;
    };
    parts.push(group[0]!.style & style ? withinSpaces(inner, wrap) : inner);
  }
  return parts.join('');
}

/** A paragraph's runs as Markdown, with a line feed for each `<br>`. */
export function inlineMarkdown(runs: readonly Run[]): string {
  let written = '';
  for (let start = 0, end = 0; start < runs.length; start = end) {
    const { link } = runs[start]!;
    let used = 0;
    while (end < runs.length && runs[end]!.link === link) used |= runs[end++]!.style;
    const markdown = used === 0 ? plain(runs, start, end) : styled(runs.slice(start, end), 0, ' ', ' ');
    if (link !== undefined) written += withinSpaces(markdown, (label) => linkTo(label, link));
    // It would turn the link that follows into an image.
    else written += end < runs.length && markdown.endsWith('!') ? `${markdown.slice(0, -1)}\\!` : markdown;
  }
  return written;
}
