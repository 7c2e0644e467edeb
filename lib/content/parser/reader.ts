import { attributesAt, decodeHtmlText, nameAt, plainAttributes, standsAt } from '../dom/decode.ts';
import { type Attributes, type Decode, type MarkupHandler, withLineFeeds } from '../dom/markup.ts';
import { plainNameEnd, plainTagEnd } from '../dom/plain-tags.ts';
import { Nesting } from './nesting.ts';
import { rawTextEnd } from './raw-text.ts';
import { startsToken, tokenAt } from './tokens.ts';
import { readXml } from './xml-reader.ts';

const [SLASH, LESS, GREATER] = [0x2f, 0x3c, 0x3e];

/** Reads HTML into a handler. No attribute or text is cut out unless it is wanted. */
class Reader {
  readonly #source: string;
  readonly #handler: MarkupHandler;
  readonly #decode: Decode | undefined;
  readonly #nesting: Nesting;
  #plainNameEnd = 0;

  constructor(source: string, handler: MarkupHandler, decode: Decode | undefined) {
    this.#decode = decode;
    this.#source = source;
    this.#handler = handler;
    this.#nesting = new Nesting(handler);
  }

  read(): void {
    const source = this.#source;
    const nesting = this.#nesting;
    this.#handler.begin?.(source, this.#decode);
    let textStart = 0;
    for (let at = 0; at < source.length;) {
      const start = source.charCodeAt(at) === LESS ? at : source.indexOf('<', at);
      if (start < 0) break;
      const { current } = nesting;
      // Most end tags are that of the current element.
      const endsCurrent =
        source.charCodeAt(start + 1) === SLASH &&
        source.charCodeAt(start + 2 + current.length) === GREATER &&
        standsAt(source, start + 2, current);
      const end = endsCurrent ? start + 3 + current.length : plainTagEnd(source, start);
      if (end === 0 && !startsToken(source, start)) {
        at = start + 1;
        continue;
      }
      if (start > textStart) this.#text(textStart, start);
      this.#handler.reach?.(start, nesting.isForeign);
      if (endsCurrent) nesting.end(current);
      textStart = at = endsCurrent ? end : end === 0 ? this.#token(start) : this.#plainTag(start, end);
    }
    if (textStart < source.length) this.#text(textStart, source.length);
    nesting.finish();
  }

  /** This and `#token` give the place to go on from. */
  #plainTag(start: number, end: number): number {
    const source = this.#source;
    if (source.charCodeAt(start + 1) === SLASH) {
      this.#nesting.end(nameAt(source, start + 2, end - 1));
      return end;
    }
    const nameEnd = (this.#plainNameEnd = plainNameEnd(source, start + 1));
    const isSelfClosing = source.charCodeAt(end - 2) === SLASH;
    return this.#open(nameAt(source, start + 1, nameEnd), this.#plainAttributes, isSelfClosing, nameEnd, end);
  }

  readonly #plainAttributes = (): Attributes => plainAttributes(this.#source, this.#plainNameEnd, this.#decode);

  #token(start: number): number {
    const { isForeign } = this.#nesting;
    let source = this.#source;
    let token = tokenAt(source, start, isForeign);
    const { end } = token;
    const written = source.slice(start, end);
    const text = this.#decode?.(written) ?? written;
    if (text !== written) token = tokenAt((source = text), 0, isForeign);
    if (token.kind === 'start') {
      const { name, offsets, isSelfClosing } = token;
      return this.#open(name, () => attributesAt(source, offsets), isSelfClosing, 0, end);
    }
    if (token.kind === 'end') this.#nesting.end(token.name);
    else if (token.kind === 'comment') this.#handler.comment?.(token.text);
    else if (token.kind === 'cdata' && token.text) this.#nesting.text(token.text);
    return end;
  }

  /** Opens an element, and reads its content if that is only text. `nameEnd` is 0 unless the tag is plain. */
  #open(name: string, attributes: () => Attributes, isSelfClosing: boolean, nameEnd: number, end: number): number {
    const tag = this.#nesting.tag(name);
    const isText = tag.holdsOnlyText && !isSelfClosing && !this.#nesting.isForeign;
    this.#nesting.start(tag, attributes, isSelfClosing, nameEnd, nameEnd && end);
    if (!isText) return end;
    const textEnd = rawTextEnd(this.#source, name, end);
    if (textEnd > end) this.#text(end, textEnd);
    return textEnd;
  }

  #text(start: number, end: number): void {
    const nesting = this.#nesting;
    if (!nesting.isOutsideBody) {
      if (!this.#handler.wantsText) return;
      if (this.#handler.textAt) return this.#handler.textAt(start, end);
    }
    const written = this.#source.slice(start, end);
    nesting.text(decodeHtmlText(this.#decode?.(written) ?? written, nesting.current));
  }
}

/** Reads the whole of a document into a handler. Only HTML may come as bytes, with `decode`. */
export function read(markup: string, isXml: boolean, handler: MarkupHandler, decode?: Decode): void {
  if (isXml) readXml(markup, handler);
  else new Reader(withLineFeeds(markup), handler, decode).read();
}
