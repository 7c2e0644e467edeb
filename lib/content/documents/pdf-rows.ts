// From the letters on a PDF's page to its rows of text.
import { oneLine } from '../text/walk.ts';
import type { PdfItem } from './pdf-items.ts';

/** Text on one line with no wide gap in it. */
export interface Span {
  readonly text: string;
  readonly left: number;
  readonly right: number;
  readonly y: number;
  readonly size: number;
  /** Its place in the order of drawing. */
  readonly order: number;
  readonly items: readonly PdfItem[];
}

/** The spans at one height, from the left. */
export type Row = readonly Span[];

/** In letter heights, as all distances here are. The gap between two columns is seldom under 1. */
export const WIDE_GAP = 0.8;
const WORD_GAP = 0.11;
const RIGHT_TO_LEFT = /[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/gu;
const UNSPACED = /[\u3000-\u9fff\uff00-\uffef]/;

export const isRightToLeft = (text: string): boolean => {
  const count = text.match(RIGHT_TO_LEFT)?.length ?? 0;
  return count > 0 && 2 * count > (text.match(/\p{L}/gu)?.length ?? 0);
};

/** Bold type and shadows are made by printing the same letters again, a hair apart. */
function withoutOverprints(items: readonly PdfItem[]): PdfItem[] {
  const seen = new Map<string, PdfItem[]>();
  const kept: PdfItem[] = [];
  for (let item of items) {
    const { text, x, y, size } = item;
    const near = size * (text.length > 2 ? 0.3 : 0.12);
    const keys = [-1, 0, 1].map((shift) => `${Math.round(y / size) + shift} ${text}`);
    if (
      keys.some((key) => seen.get(key)?.some((other) => Math.abs(other.x - x) < near && Math.abs(other.y - y) < near))
    )
      continue;
    seen.set(keys[1]!, [...(seen.get(keys[1]!) ?? []).slice(-200), item]);
    // Done a letter or a word at a time, each item begins by repeating the end of the last.
    const last = kept.at(-1);
    const overlap = last && Math.abs(last.y - y) < near && x > last.x - near ? last.x + last.width - x : 0;
    const length = overlap > 0.18 * size ? repeatedLength(last!.text, item, overlap) : 0;
    if (length > 0)
      item = { ...item, text: text.slice(length), x: x + overlap, width: Math.max(0, item.width - overlap) };
    if (item.text.trim() !== '') kept.push(item);
  }
  return kept;
}

function repeatedLength(before: string, { text, width }: PdfItem, overlap: number): number {
  const expected = (overlap / width) * text.length;
  for (
    let length = Math.min(text.length, Math.ceil(1.5 * expected), 100);
    length > 0 && length >= expected / 2;
    length--
  )
    if (before.endsWith(text.slice(0, length))) return length;
  return 0;
}

/** Small digits off the baseline are a power or an index, and must not run into the number before them. */
function shown({ text, y, size }: PdfItem, main: PdfItem): string {
  const rise = (y - main.y) / main.size;
  if (size > 0.85 * main.size || Math.abs(rise) < 0.1 || !/^[-−+]?\d+$/.test(text)) return text;
  return text.replace(/./g, (sign) => (rise > 0 ? '⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻' : '₀₁₂₃₄₅₆₇₈₉₊₋₋')['0123456789+-−'.indexOf(sign)]!);
}

/** Pieces that stand from left to right, in the order in which they are read. */
export function inReadingOrder(pieces: readonly string[]): string {
  const whole = pieces.join('');
  if (whole.search(RIGHT_TO_LEFT) < 0) return whole;
  const isBackwards = isRightToLeft(whole);
  const isAgainst = (text: string): boolean =>
    text.search(RIGHT_TO_LEFT) < 0 ? isBackwards && /[\p{L}\p{N}]/u.test(text) : !isBackwards;
  const ordered = isBackwards ? pieces.toReversed() : [...pieces];
  for (let start = 0; start < ordered.length; start++) {
    if (!isAgainst(ordered[start]!)) continue;
    let end = start;
    for (let at = start + 1; at < ordered.length; at++) {
      // Two numbers with a space between them each follow the line's direction.
      if (ordered[at] === ' ' && !/\p{L}/u.test(ordered[end]! + ordered[start]! + (ordered[at + 1] ?? ''))) break;
      if (isAgainst(ordered[at]!)) end = at;
      else if (/\p{L}/u.test(ordered[at]!)) break;
    }
    ordered.splice(start, end + 1 - start, ...ordered.slice(start, end + 1).reverse());
    start = end;
  }
  // A joined form of a letter is the same letter to a search.
  return ordered.join('').replace(/[\ufb1d-\ufdff\ufe70-\ufefc]/g, (form) => form.normalize('NFKC'));
}

function spanOf(drawn: readonly PdfItem[], order: number): Span {
  const items = drawn.toSorted((a, b) => a.x - b.x);
  // A line has the size and place of its longest part, and not of a footnote's mark.
  const weight = ({ text, size }: PdfItem): number => (/^[-−+]?\d{1,3}$/.test(text) ? 1 : text.length) + size / 1000;
  const main = items.reduce((best, item) => (weight(item) > weight(best) ? item : best));
  const pieces: string[] = [];
  let right = items[0]!.x;
  for (const item of items) {
    const isUnspaced = UNSPACED.test(item.text[0]!) && UNSPACED.test(pieces.at(-1)?.at(-1) ?? '');
    if (item.x - right > (isUnspaced ? 0.5 : WORD_GAP) * main.size) pieces.push(' ');
    pieces.push(shown(item, main));
    right = Math.max(right, item.x + item.width);
  }
  const text = oneLine(inReadingOrder(pieces).replaceAll('\0', ''));
  return { text, left: items[0]!.x, right, y: main.y, size: main.size, order, items };
}

function goesOn(last: PdfItem, item: PdfItem): boolean {
  const size = Math.max(last.size, item.size);
  const gap = Math.max(item.x - last.x - last.width, last.x - item.x - item.width);
  const isAfterInitial =
    last.text.length === 1 && last.size > 2 * item.size && item.y > last.y && item.y < last.y + last.size;
  // A large bracket hangs from above its line. A new line would not begin just where the last one ended.
  const reach = Math.abs(item.x - last.x - last.width) < 0.4 * size ? 1.15 : 0.6;
  return gap < WIDE_GAP * size && (Math.abs(item.y - last.y) < reach * size || isAfterInitial);
}

/** Groups neighbours in a list. */
export function runsOf<T>(values: readonly T[], belongs: (run: readonly T[], value: T) => boolean): T[][] {
  const runs: T[][] = [];
  for (const value of values) {
    if (runs.length > 0 && belongs(runs.at(-1)!, value)) runs.at(-1)!.push(value);
    else runs.push([value]);
  }
  return runs;
}

/** From the top down. */
export function rowsOf(spans: readonly Span[]): Row[] {
  const levels = runsOf(
    spans.toSorted((a, b) => b.y - a.y),
    ([first], { y, size }) => first!.y - y < 0.5 * Math.min(size, first!.size),
  );
  return levels.map((level) =>
    runsOf(
      level.sort((a, b) => a.left - b.left),
      (run, { left, size }) => left - run.at(-1)!.right < WIDE_GAP * size,
    ).map((run) =>
      run.length === 1
        ? run[0]!
        : spanOf(
            run.flatMap(({ items }) => items),
            run[0]!.order,
          ),
    ),
  );
}

/** The rows of a page for each direction that it has text in, the fullest first. */
export function pageRows(items: readonly PdfItem[]): Row[][] {
  return [...new Set(items.map(({ angle }) => angle))]
    .map((angle) => withoutOverprints(items.filter((item) => item.angle === angle)))
    .sort((a, b) => b.length - a.length)
    .map((turned) =>
      rowsOf(
        runsOf(turned, (run, item) => goesOn(run.at(-1)!, item))
          .map(spanOf)
          .filter(({ text }) => text),
      ),
    );
}
