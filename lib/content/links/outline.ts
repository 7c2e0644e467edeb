import { type Attributes, localName, type MarkupHandler, words } from '../dom/markup.ts';

/** A link as it is written. */
export interface Anchor {
  readonly href: string;
  readonly rel: string | undefined;
  /** Whether it is the `src` of a frame or an iframe. */
  readonly isFrame?: boolean;
  /** Its text is this run of the outline's pieces. */
  readonly firstPiece: number;
  endPiece: number;
}

/** Where links are looked for. */
export interface LinkPlaces {
  readonly tags: ReadonlySet<string>;
  readonly attrs: readonly string[];
}

/** With these, the sources of frames are gathered too. */
export const USUAL_PLACES: LinkPlaces = { tags: new Set(['a', 'area']), attrs: ['href'] };

/** A `title` or `base` within these is not the page's. */
export const ASIDES: readonly string[] = ['svg', 'math', 'template'];
const isAside = (name: string): boolean => ASIDES.includes(name);

/** A page's title, base and links, gathered in one pass with no tree. */
export class Outline implements MarkupHandler {
  wantsText = false;
  readonly anchors: Anchor[] = [];
  /** The `href` of the first `base` that has one. */
  base: string | undefined;
  readonly #places: LinkPlaces;
  readonly #isXml: boolean;
  readonly #pieces: string[] = [];
  /** The elements whose text is being gathered, innermost last. */
  readonly #open: { depth: number; run: Pick<Anchor, 'endPiece'> }[] = [];
  #title: Pick<Anchor, 'firstPiece' | 'endPiece'> | undefined;
  #depth = 0;
  #asides = 0;

  constructor(places: LinkPlaces, isXml: boolean) {
    this.#places = places;
    this.#isXml = isXml;
  }

  /** As a browser's `document.title` gives it. */
  get title(): string {
    return this.#title ? words(this.textOf(this.#title)).join(' ') : '';
  }

  textOf({ firstPiece, endPiece }: Pick<Anchor, 'firstPiece' | 'endPiece'>): string {
    return this.#pieces.slice(firstPiece, endPiece).join('');
  }

  open(name: string, attributes: () => Attributes): void {
    this.#depth++;
    const firstPiece = this.#pieces.length;
    const { tags, attrs } = this.#places;
    if (tags.has(name) || (this.#isXml && tags.has(localName(name)))) {
      const found = attributes();
      for (const attr of attrs.length > 1 ? Object.keys(found).filter((key) => attrs.includes(key)) : attrs) {
        const href = found[attr];
        if (href !== undefined) this.anchors.push(this.#gather({ href, rel: found.rel, firstPiece, endPiece: 0 }));
      }
    } else if ((name === 'frame' || name === 'iframe') && this.#places === USUAL_PLACES) {
      const href = attributes().src;
      if (href) this.anchors.push({ href, rel: undefined, isFrame: true, firstPiece, endPiece: firstPiece });
    }
    if (isAside(name)) this.#asides++;
    else if (this.#asides > 0) return;
    else if (name === 'base') this.base ??= attributes().href;
    else if (name === 'title') this.#title ??= this.#gather({ firstPiece, endPiece: 0 });
  }

  close(name: string): void {
    if (isAside(name)) this.#asides--;
    while (this.wantsText && this.#open.at(-1)!.depth === this.#depth) {
      this.#open.pop()!.run.endPiece = this.#pieces.length;
      this.wantsText = this.#open.length > 0;
    }
    this.#depth--;
  }

  text(text: string): void {
    if (this.wantsText) this.#pieces.push(text);
  }

  #gather<T extends Pick<Anchor, 'endPiece'>>(run: T): T {
    this.#open.push({ depth: this.#depth, run });
    this.wantsText = true;
    return run;
  }
}
