import { decodeHTMLStrict } from 'entities/decode';
import { RequestError } from '../../model/request/errors.ts';
import {
  assertDepth,
  type Attributes,
  type MarkupHandler,
  newAttributes,
  NO_ATTRIBUTES,
  withLineFeeds,
} from '../dom/markup.ts';

/** How much is read between two pauses, and so how much is kept of what has been read. */
const STEP_LENGTH = 32 * 1024;
/** How far the end of a tag is looked for, past a `<` that may be within one of its values. */
const ODD_TAG_LENGTH = 16 * 1024;

const NAME = '([A-Za-z_:\\u00c0-\\uffff][^\\s<>/"\'=]*)(?=[\\s/<>]|$)';
const WELL_FORMED_TAG = new RegExp(`<(/?)${NAME}([^<>"']*(?:(?:"[^"<]*"|'[^'<]*')[^<>"']*){0,1000})>`, 'y');
const TAG_WITH_MARKUP = new RegExp(`<()${NAME}((?:\\s+[\\w:.-]+\\s*=\\s*(?:"[^"]*"|'[^']*'))+\\s*/?)>`, 'y');
/** One with a quote left open, or an end tag that lacks its `>`. */
const BROKEN_TAG = new RegExp(`<(/?)${NAME}([^<>]*)>?`, 'y');
const DECLARATION = /<!(?:[^<>"']|"[^"]*"|'[^']*')*>?/y;
const ATTRIBUTE = /([^\s=/"']+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|["']?(\S*)))?/g;
const END_TAG = /<\/([^\s<>]+)>/g;
const CDATA = '<![CDATA[';

export interface XmlHandler extends MarkupHandler {
  /** Whether a start tag ends the open element of its name, as that cannot hold another. */
  restarts?(name: string): boolean;
  /** `isImplied` if the element had no end tag. */
  close(name: string, isImplied?: boolean): void;
}

/** Feeds use HTML's entities without declaring them. Only those with a semicolon count, or `&copy=1` would be one. */
function decoded(text: string): string {
  return text.includes('&') ? decodeHTMLStrict(text) : text;
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/**
 * Reads XML as sites write it, from pieces of text. Whatever is left open (an element, a quote, a comment or a CDATA
 * section) ends as early as it could have, so that one bad entry does not swallow those after it.
 */
class XmlReader {
  /** The open elements, outermost first. */
  readonly open: string[] = [];
  /** The first outermost element that held others. What is left open after it is a template's noise. */
  root: string | undefined;
  readonly #pieces: Iterator<string>;
  readonly #handler: XmlHandler;
  readonly #openCounts = new Map<string, number>();
  /** Where each mark next stands, or Infinity. Without it, each of many unclosed sections would search to the end. */
  readonly #marks = new Map<string, number>();
  #text = '';
  #at = 0;
  #isAllRead = false;
  #endedWithReturn = false;
  #attributeText = '';

  constructor(pieces: Iterable<string>, handler: XmlHandler) {
    this.#pieces = pieces[Symbol.iterator]();
    this.#handler = handler;
  }

  /** Reads a part, and says whether there is more. */
  step(): boolean {
    this.#text = this.#text.slice(this.#at);
    for (const [mark, place] of this.#marks) this.#marks.set(mark, place - this.#at);
    for (this.#at = 0; this.#at < STEP_LENGTH;) {
      const start = this.#find('<', this.#at);
      this.#emit(this.#at, start, true);
      if (start === Infinity) return false;
      this.#at = this.#readMarkup(start);
    }
    return true;
  }

  closeTo(depth: number): void {
    while (this.open.length > depth) this.#pop(true);
  }

  /** Doubles the text in hand, so that a long search copies it only a few times. */
  #readMore(): boolean {
    const before = this.#text.length;
    while (!this.#isAllRead && this.#text.length <= 2 * before) {
      const { done, value } = this.#pieces.next() as IteratorResult<string, undefined>;
      if (done) this.#isAllRead = true;
      if (!value) continue;
      this.#text += withLineFeeds(this.#endedWithReturn && value[0] === '\n' ? value.slice(1) : value);
      this.#endedWithReturn = value.endsWith('\r');
    }
    return this.#text.length > before;
  }

  /** The next place of a mark, reading on as far as it takes, or Infinity. */
  #find(mark: string, from: number): number {
    for (;;) {
      const found = this.#text.indexOf(mark, from);
      if (found >= 0) return found;
      from = Math.max(from, this.#text.length - mark.length);
      if (!this.#readMore()) return Infinity;
    }
  }

  #findFar(mark: string, from: number): number {
    if (!(this.#marks.get(mark)! >= from)) this.#marks.set(mark, this.#find(mark, from));
    return this.#marks.get(mark)!;
  }

  #emit(start: number, end: number, hasEntities: boolean): void {
    if (end <= start || this.open.length === 0 || !this.#handler.wantsText) return;
    const text = this.#text.slice(start, end);
    if (text) this.#handler.text(hasEntities ? decoded(text) : text);
  }

  /** Reads what starts with the `<` at this place, and gives the place after it. */
  #readMarkup(start: number): number {
    const next = this.#find('<', start + 1);
    const kind = this.#text[start + 1];
    if (kind === '?') return this.#readInstruction(start, next);
    if (this.#text.startsWith(CDATA, start)) return this.#readCdata(start + CDATA.length);
    if (this.#text.startsWith('<!--', start)) {
      const end = this.#findFar('-->', start + 4);
      const comment = this.#text.slice(start + 4, end);
      // A `-->` that is a later comment's does not count, except at the top, where no entry can be lost.
      if (end === Infinity || (this.open.length > 0 && comment.includes('<!--')))
        return Math.min(next, this.#text.length);
      this.#handler.comment?.(comment);
      return end + 3;
    }
    let tag = matchAt(WELL_FORMED_TAG, this.#text, start);
    if (!tag) {
      while (this.#text.length < start + ODD_TAG_LENGTH && this.#readMore());
      const ahead = this.#text.slice(start, start + ODD_TAG_LENGTH);
      if (kind === '!' && this.open.length === 0) return start + matchAt(DECLARATION, ahead, 0)![0].length;
      tag = matchAt(TAG_WITH_MARKUP, ahead, 0) ?? matchAt(BROKEN_TAG, this.#text, start);
    }
    if (tag?.[1]) this.#end(tag[2]!);
    else if (tag?.[0].endsWith('>')) this.#start(tag[2]!, tag[3]!);
    else {
      this.#emit(start, start + 1, false);
      return start + 1;
    }
    return start + tag[0].length;
  }

  #readInstruction(start: number, next: number): number {
    const isDeclaration = /^xml\s/.test(this.#text.slice(start + 2, start + 6));
    const end = isDeclaration ? Infinity : this.#findFar('?>', start + 2);
    if (end === Infinity) return Math.min(next, this.#text.length);
    const [, target = '', text = ''] = /^(\S*)\s*(.*)/s.exec(this.#text.slice(start + 2, end))!;
    this.#handler.instruction?.(target, text);
    return end + 2;
  }

  #readCdata(start: number): number {
    let end = this.#findFar(']]>', start);
    let after = end + 3;
    const within = this.#text.slice(start, end);
    // If the `]]>` is a later section's, or there is none, this one ends with an element around it.
    if (end === Infinity || within.includes(CDATA)) {
      for (const { 1: name, index } of within.matchAll(END_TAG)) {
        if (!this.#openCounts.get(name!)) continue;
        if (end === Infinity || within.includes(CDATA, index)) end = after = start + index;
        break;
      }
    }
    this.#emit(start, end, false);
    return Math.min(after, this.#text.length);
  }

  readonly #attributes = (): Attributes => {
    if (this.#attributeText === '') return NO_ATTRIBUTES;
    const attributes = newAttributes();
    for (const [, name, double, single, bare = ''] of this.#attributeText.matchAll(ATTRIBUTE))
      attributes[name!] ??= decoded((double ?? single ?? bare).replace(/[\t\n]/g, ' '));
    return attributes;
  };

  #start(name: string, rest: string): void {
    if (this.#handler.restarts?.(name)) this.#end(name, true);
    const isEmpty = rest.endsWith('/');
    this.root ??= this.open[0];
    assertDepth(this.open.push(name));
    this.#openCounts.set(name, (this.#openCounts.get(name) ?? 0) + 1);
    this.#attributeText = isEmpty ? rest.slice(0, -1) : rest;
    this.#handler.open(name, this.#attributes);
    if (isEmpty) this.#pop(false);
  }

  #end(written: string, isImplied = false): void {
    const innermost = this.open.at(-1);
    const isMiscased = !this.#openCounts.get(written) && innermost?.toLowerCase() === written.toLowerCase();
    const name = isMiscased ? innermost : written;
    if (!this.#openCounts.get(name)) return;
    this.closeTo(this.open.lastIndexOf(name) + 1);
    this.#pop(isImplied);
  }

  #pop(isImplied: boolean): void {
    const name = this.open.pop()!;
    this.#openCounts.set(name, this.#openCounts.get(name)! - 1);
    this.#handler.close(name, isImplied);
  }
}

/** Reads the whole of a document into a handler. */
export function readXml(xml: string, handler: XmlHandler): void {
  const reader = new XmlReader([xml], handler);
  while (reader.step());
  reader.closeTo(0);
}

/** Reads XML a part at a time, so that a caller can stream. A document that was cut short throws at its end. */
export function* streamXml(xml: Iterable<string>, handler: XmlHandler): Generator<void> {
  const reader = new XmlReader(xml, handler);
  while (reader.step()) yield;
  yield;
  const [outermost, innermost] = [reader.open[0], reader.open.at(-1)];
  if (innermost === undefined || outermost !== (reader.root ?? outermost)) return;
  throw new RequestError(
    'truncated xml',
    `The XML ends inside <${innermost.slice(0, 50)}>. It may have been cut short.`,
  );
}
