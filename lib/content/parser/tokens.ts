// HTML's syntax, for whatever is no plain tag.
import { nameAt } from '../dom/decode.ts';

export type Token = { readonly end: number } & (
  | { readonly kind: 'start'; readonly name: string; readonly offsets: number[]; readonly isSelfClosing: boolean }
  | { readonly kind: 'end'; readonly name: string }
  | { readonly kind: 'comment' | 'cdata'; readonly text: string }
  | { readonly kind: 'ignored' }
);

const SPACE = ' \\t\\n\\f\\r';
const TAG_NAME = new RegExp(`</?[a-z][^${SPACE}/>]*`, 'iy');
const GAP = new RegExp(`[${SPACE}/]*`, 'y');
const ATTRIBUTE_NAME = new RegExp(`[^][^${SPACE}/>=]*`, 'y');
const EQUALS = new RegExp(`[${SPACE}]*=[${SPACE}]*`, 'y');
const VALUE = new RegExp(`"[^"]*"?|'[^']*'?|[^${SPACE}>]*`, 'y');
const COMMENT_END = /--!?>/g;
const TOKEN_START = /<(?:[a-z!?]|\/[^])/iy;

export const CDATA = '<![CDATA[';

/** The place after what a pattern matches here, which is the same place if it does not. */
function after(pattern: RegExp, source: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(source) ? pattern.lastIndex : at;
}

function placeOf(mark: string, source: string, from: number): number {
  const found = source.indexOf(mark, from);
  return found < 0 ? source.length : found;
}

/** A tag within which the page ends is ignored. */
function startTag(source: string, name: string, nameEnd: number): Token {
  const offsets: number[] = [];
  for (let at = nameEnd; ;) {
    const start = after(GAP, source, at);
    if (start === source.length) return { kind: 'ignored', end: start };
    if (source[start] === '>')
      return { kind: 'start', name, offsets, isSelfClosing: source.slice(at, start).includes('/'), end: start + 1 };
    const end = after(ATTRIBUTE_NAME, source, start);
    const value = after(EQUALS, source, end);
    at = value > end ? after(VALUE, source, value) : end;
    const quotes = value > end && (source[value] === '"' || source[value] === "'") ? 1 : 0;
    offsets.push(start, end, value + quotes, at - quotes);
  }
}

function comment(source: string, from: number): Token {
  if (source[from] === '>' || source.startsWith('->', from))
    return { kind: 'comment', text: '', end: source.indexOf('>', from) + 1 };
  COMMENT_END.lastIndex = from;
  const mark = COMMENT_END.exec(source);
  if (mark) return { kind: 'comment', text: source.slice(from, mark.index), end: COMMENT_END.lastIndex };
  return { kind: 'comment', text: source.slice(from).replace(/(?:--!|--?)$/, ''), end: source.length };
}

/** Whether the `<` at this place is more than text. */
export function startsToken(source: string, start: number): boolean {
  return after(TOKEN_START, source, start) > start;
}

/** The token that starts here. Only SVG and MathML have CDATA sections. */
export function tokenAt(source: string, start: number, isForeign: boolean): Token {
  const nameEnd = after(TAG_NAME, source, start);
  if (nameEnd > start && source[start + 1] !== '/')
    return startTag(source, nameAt(source, start + 1, nameEnd), nameEnd);
  if (source.startsWith('<!--', start)) return comment(source, start + 4);
  if (isForeign && source.startsWith(CDATA, start)) {
    const close = placeOf(']]>', source, start);
    return { kind: 'cdata', text: source.slice(start + CDATA.length, close), end: close + 3 };
  }
  const end = placeOf('>', source, start) + 1;
  if (nameEnd > start) return { kind: 'end', name: nameAt(source, start + 2, nameEnd), end };
  if (/^<(?:\/>|!doctype)/i.test(source.slice(start, end))) return { kind: 'ignored', end };
  return { kind: 'comment', text: source.slice(start + (source[start + 1] === '?' ? 1 : 2), end - 1), end };
}
