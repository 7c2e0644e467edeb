import { Tokenizer, type TokenizerCallbacks } from 'htmlparser2';
import { attributesAt, decodeHtmlText, nameAt, plainAttributes } from '../dom/decode.ts';
import { type Attributes, type MarkupHandler, withLineFeeds } from '../dom/markup.ts';
import { Nesting } from './nesting.ts';
import { plainNameEnd, plainTagEnd } from '../dom/plain-tags.ts';
import { holdsOnlyText, rawTextEnd } from './raw-text.ts';
import { readXml } from './xml-reader.ts';

const [SLASH, LESS] = [0x2f, 0x3c];

/**
 * Reads HTML into a handler. It drives htmlparser2's tokenizer itself: the library's parser cuts out every
 * attribute and text whether or not it is wanted, and shifts its whole stack at each tag.
 */
class Reader implements TokenizerCallbacks {
  readonly #source: string;
  readonly #handler: MarkupHandler;
  readonly #nesting: Nesting;
  readonly #tokenizer: Tokenizer;
  /** The place in the source that the tokenizer's offsets count from. */
  #base = 0;
  /** Where plain tags are looked for again, once the tokenizer has been paused. */
  #resumeAt: number | undefined;
  #tagName = '';
  /** Those of the current tag's attributes. */
  #offsets: number[] = [];
  #plainNameEnd = 0;
  /** Text is held back until it ends, as the tokenizer may give it in parts. */
  #textStart = 0;
  #textEnd = 0;

  constructor(markup: string, handler: MarkupHandler) {
    this.#source = withLineFeeds(markup);
    this.#handler = handler;
    this.#nesting = new Nesting(handler);
    this.#tokenizer = new Tokenizer({ decodeEntities: false, recognizeSelfClosing: true }, this);
  }

  /** Runs of plain tags are read directly, and the tokenizer takes over for whatever else comes between them. */
  read(): void {
    this.#handler.begin?.(this.#source);
    for (this.#resumeAt = 0; this.#resumeAt !== undefined;) {
      this.#base = this.#readPlainTags(this.#resumeAt);
      this.#resumeAt = undefined;
      this.#tokenizer.reset();
      this.#tokenizer.write(this.#source.slice(this.#base));
    }
    this.#tokenizer.end();
  }

  /** Gives the place after the last tag that it read. */
  #readPlainTags(from: number): number {
    const source = this.#source;
    const nesting = this.#nesting;
    for (let at = from; ;) {
      const start = source.charCodeAt(at) === LESS ? at : source.indexOf('<', at);
      const end = plainTagEnd(source, start);
      if (end === 0) {
        if (start < 0 || !source.startsWith('<![CDATA[', start) || nesting.isForeign) return at;
        if (start > at) this.#emitText(at, start);
        at = this.#readBogusComment(start);
        continue;
      }
      const isEndTag = source.charCodeAt(start + 1) === SLASH;
      const nameStart = start + (isEndTag ? 2 : 1);
      this.#plainNameEnd = isEndTag ? end - 1 : plainNameEnd(source, nameStart);
      const name = this.#nameAt(nameStart, this.#plainNameEnd);
      if (start > at) this.#emitText(at, start);
      if (isEndTag) nesting.end(name);
      at = isEndTag ? end : this.#open(name, true, source.charCodeAt(end - 2) === SLASH, end);
    }
  }

  /** In HTML a CDATA section is a comment that ends at the first `>`. Gives the place after it. */
  #readBogusComment(start: number): number {
    const found = this.#source.indexOf('>', start);
    const end = found < 0 ? this.#source.length : found;
    this.#comment(this.#source.slice(start + 2, end));
    return end + 1;
  }

  /** Opens the element whose tag ends here, reads its content if that is only text, and gives the place to go on from. */
  #open(name: string, isPlain: boolean, isSelfClosing: boolean, end: number): number {
    const isText = holdsOnlyText(name) && !isSelfClosing && !this.#nesting.isForeign;
    if (isPlain) this.#nesting.start(name, this.#plainAttributes, isSelfClosing, this.#plainNameEnd, end);
    else this.#nesting.start(name, this.#attributes, isSelfClosing);
    if (!isText) return end;
    const textEnd = rawTextEnd(this.#source, name, end);
    if (textEnd > end) this.#emitText(end, textEnd);
    return textEnd;
  }

  /** Stops the tokenizer, to look for plain tags again from this place. */
  #takeOverAt(place: number): void {
    this.#tokenizer.pause();
    this.#resumeAt = place;
  }

  #nameAt(start: number, end: number): string {
    return nameAt(this.#source, start, end);
  }

  readonly #attributes = (): Attributes => attributesAt(this.#source, this.#offsets);

  readonly #plainAttributes = (): Attributes => plainAttributes(this.#source, this.#plainNameEnd);

  #emitText(start: number, end: number): void {
    const nesting = this.#nesting;
    if (!nesting.isOutsideBody) {
      if (!this.#handler.wantsText) return;
      if (this.#handler.textAt) return this.#handler.textAt(start, end);
    }
    const text = this.#source.slice(start, end);
    nesting.text(decodeHtmlText(text, nesting.current));
  }

  #flushText(): void {
    if (this.#textStart !== this.#textEnd) this.#emitText(this.#textStart, this.#textEnd);
    this.#textStart = this.#textEnd;
  }

  #slice(start: number, end: number): string {
    return this.#source.slice(this.#base + start, this.#base + end);
  }

  #comment(text: string): void {
    this.#flushText();
    this.#handler.comment?.(text);
  }

  ontext(start: number, end: number): void {
    // The tokenizer gives this for a document that ends within a tag.
    if (start < 0) return;
    if (this.#base + start !== this.#textEnd) {
      this.#flushText();
      this.#textStart = this.#base + start;
    }
    this.#textEnd = this.#base + end;
  }

  onopentagname(start: number, end: number): void {
    this.#flushText();
    this.#tagName = this.#nameAt(this.#base + start, this.#base + end);
    this.#offsets = [];
  }

  onattribname(start: number, end: number): void {
    this.#offsets.push(this.#base + start, this.#base + end, 0, 0);
  }

  onattribdata(start: number, end: number): void {
    const offsets = this.#offsets;
    offsets[offsets.length - 2] ||= this.#base + start;
    offsets[offsets.length - 1] = this.#base + end;
  }

  onopentagend(end: number): void {
    this.#takeOverAt(this.#open(this.#tagName, false, false, this.#base + end + 1));
  }

  onselfclosingtag(end: number): void {
    this.#takeOverAt(this.#open(this.#tagName, false, true, this.#base + end + 1));
  }

  onclosetag(start: number, end: number): void {
    this.#flushText();
    this.#nesting.end(this.#nameAt(this.#base + start, this.#base + end));
    if (this.#source[this.#base + end] === '>') this.#takeOverAt(this.#base + end + 1);
  }

  oncomment(start: number, end: number, trailing: number): void {
    this.#comment(this.#slice(start, end - trailing));
  }

  oncdata(start: number, end: number, trailing: number): void {
    const text = this.#slice(start, end - trailing);
    if (!this.#nesting.isForeign) return this.#comment(`[CDATA[${text}]]`);
    this.#flushText();
    if (text) this.#nesting.text(text);
  }

  onprocessinginstruction(start: number, end: number): void {
    this.#flushText();
    const [, target = '', text = ''] = /^(\S*)\s*(.*)/s.exec(this.#slice(start, end))!;
    if (target !== 'xml') this.#handler.instruction?.(target, text);
  }

  onend(): void {
    this.#flushText();
    this.#nesting.finish();
  }

  isInForeignContext(): boolean {
    return this.#nesting.isForeign;
  }

  onattribend(): void {}
  onattribentity(): void {}
  ondeclaration(): void {}
  ontextentity(): void {}
}

/** Reads the whole of a document into a handler. */
export function read(markup: string, isXml: boolean, handler: MarkupHandler): void {
  if (isXml) readXml(markup, handler);
  else new Reader(markup, handler).read();
}
