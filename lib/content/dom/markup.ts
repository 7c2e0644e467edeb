import { RequestError } from '../../model/request/errors.ts';

/** How text is read: as lxml reads HTML, as a browser does, or as XML. */
export type Syntax = 'html' | 'html5' | 'xml';

/** Makes text of a part of a source that is bytes, a character each. Most of a page is never read, so need not be decoded. */
export type Decode = (part: string) => string;

export type Attributes = Readonly<Record<string, string>>;

/** Takes a document as balanced events, so that one reader serves the tree, link extraction and serialising. */
export interface MarkupHandler {
  /** While this is false, a reader may skip the work of calling `text`. */
  readonly wantsText: boolean;
  /** Gives the HTML that places refer to, for a handler that would rather keep places and decode them later. */
  begin?(source: string, decode: Decode | undefined): void;
  /** Tells where the next tag, comment or CDATA section of HTML starts, and whether that is in SVG or MathML. */
  reach?(start: number, isForeign: boolean): void;
  /**
   * `attributes` costs nothing unless it is called, which must happen before `open` returns.
   * A plain HTML tag also gives the places where its name ends and where it ends.
   */
  open(name: string, attributes: () => Attributes, start?: number, end?: number): void;
  close(name: string): void;
  text(text: string): void;
  /** Takes the place of `text` wherever a reader need not look at the text. */
  textAt?(start: number, end: number): void;
  comment?(text: string): void;
  instruction?(target: string, text: string): void;
  /** A `</form>`, wherever it stands. It decides which controls a form has, whatever the tree says. */
  formEnd?(): void;
}

/** lxml reads 2,048 levels. Only a page that forgets thousands of end tags comes near. */
export const MAX_DEPTH = 5000;

export function assertDepth(depth: number): void {
  if (depth > MAX_DEPTH) {
    throw new RequestError(
      'nested too deep',
      `The page nests elements more than ${MAX_DEPTH} deep, which is the limit.`,
    );
  }
}

const NO_PROPERTIES: object = Object.create(null);

/** Inherits no `constructor` or `__proto__`, and unlike `Object.create(null)` stays in V8's fast mode. */
export function newAttributes(): Record<string, string> {
  return Object.create(NO_PROPERTIES) as Record<string, string>;
}

export const NO_ATTRIBUTES: Attributes = Object.freeze(newAttributes());

/** HTML and XML both read each kind of line break as a line feed. */
export function withLineFeeds(markup: string): string {
  return markup.includes('\r') ? markup.replace(/\r\n?/g, '\n') : markup;
}

/** Splits at ASCII white space, as HTML does for `class` and `rel`. */
export function words(text: string): string[] {
  return text.match(/[^ \t\n\f\r]+/g) ?? [];
}

export function localName(name: string): string {
  return name.slice(name.indexOf(':') + 1);
}

export const VOID_ELEMENTS: ReadonlySet<string> = new Set(
  words('area base basefont br col embed frame hr img input isindex keygen link meta param source track wbr'),
);

/** Elements whose text holds neither tags nor character references. */
export const RAW_TEXT_ELEMENTS: ReadonlySet<string> = new Set(
  words('script style iframe noembed noframes plaintext xmp'),
);
