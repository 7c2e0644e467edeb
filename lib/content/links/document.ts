import { RequestError } from '../../model/request/errors.ts';
import { decodeAs, undecoded } from '../../model/web/text.ts';
import { resolveUrl } from '../../model/web/url.ts';
import type { Syntax } from '../dom/markup.ts';
import { replay } from '../dom/tree.ts';
import { read } from '../parser/reader.ts';
import { nodesOf, parseUndecoded, Selection } from '../select/selection.ts';
import { type LinkPlaces, Outline, USUAL_PLACES } from './outline.ts';
import { resolverFor } from './resolver.ts';
import { type Skim, skim } from './skim.ts';

/** Every relative link repeats the base, and few servers take a longer URL. */
const MAX_BASE_LENGTH = 8192;

/** A page. Each view of it is made when first asked for, and links need neither its tree nor its text. */
export class Document {
  readonly url: string;
  readonly encoding: string;
  readonly syntax: Syntax;
  readonly #body: Uint8Array;
  #text: string | undefined;
  #bytes: ReturnType<typeof undecoded>;
  #root: Selection | undefined;
  #outline: Outline | undefined;
  /** The table of nodes that the outline was made from, if any. Dropping a node replaces it. */
  #outlined: object | undefined;
  #skim: Skim | undefined;
  #resolver: ((href: string) => string | undefined) | undefined;

  constructor(url: string, body: Uint8Array, encoding: string, syntax: Syntax) {
    this.url = url;
    this.#body = body;
    this.encoding = encoding;
    this.syntax = syntax;
  }

  get text(): string {
    return (this.#text ??= decodeAs(this.#body, this.encoding));
  }

  get #undecoded(): ReturnType<typeof undecoded> {
    return (this.#bytes ??= undecoded(this.#body, this.encoding));
  }

  get root(): Selection {
    if (this.#root) return this.#root;
    const bytes = this.syntax === 'html' ? this.#undecoded : undefined;
    this.#root = bytes ? parseUndecoded(...bytes) : Selection.parse(this.text, this.syntax);
    // V8 puts a function literal that is assigned to a property in the old generation, where it would keep the page alive.
    nodesOf(this.#root)[0]!.tree.resolve = this.resolve.bind(this);
    return this.#root;
  }

  /** Runs `use`, and keeps no tree that was built for it. A batch's trees together would outlive the young generation. */
  inPassing<T>(use: () => T): T {
    const root = this.#root;
    const result = use();
    this.#root = root;
    return result;
  }

  outline(places: LinkPlaces = USUAL_PLACES): Outline {
    const table = this.#root && nodesOf(this.#root)[0]!.tree.table;
    if (places === USUAL_PLACES && this.#outline && this.#outlined === table) return this.#outline;
    const outline = new Outline(places, this.syntax === 'xml');
    if (this.#root || this.syntax === 'html5') replay(nodesOf(this.root)[0]!, outline);
    else read(this.text, this.syntax === 'xml', outline);
    if (places === USUAL_PLACES) [this.#outline, this.#outlined] = [outline, table];
    return outline;
  }

  /** The title and where the links lead, which is much quicker than their outline. */
  skim(): Skim {
    if (this.#skim) return this.#skim;
    if (this.syntax === 'html' && !this.#outline) {
      const [source, decode] = this.#undecoded ?? [this.text];
      return (this.#skim = skim(source, decode));
    }
    const { title, base, anchors } = this.outline();
    return (this.#skim = { title, base, hrefs: anchors.map(({ href }) => href) });
  }

  /** False only if no link has `data-method` or `data-turbo-method`. */
  get mayHaveMethods(): boolean {
    const { buffer, byteOffset, length } = this.#body;
    return (
      this.#skim?.hasMethods ??
      (Buffer.from(buffer, byteOffset, length).includes('-method=') && /data-(?:turbo-)?method=/.test(this.text))
    );
  }

  /** The absolute URL of a link, or undefined if it is no URL. */
  resolve(href: string): string | undefined {
    return (this.#resolver ??= resolverFor(this.#baseUrl(), this.encoding))(href);
  }

  #baseUrl(): string {
    const mayHaveBase = this.#root
      ? nodesOf(this.#root)[0]!.tree.rowsNamed('base').length > 0
      : this.syntax === 'html' || /<base[\s/]/i.test(this.text);
    const href = (this.#skim ?? this.#outline ?? (mayHaveBase ? this.skim() : undefined))?.base;
    const base = href === undefined ? undefined : resolveUrl(href, this.url, this.encoding);
    if (!base || base.protocol === 'javascript:' || base.protocol === 'data:') return this.url;
    if (href!.length <= MAX_BASE_LENGTH) return base.href;
    throw new RequestError('base too long', `The page's base URL is over ${MAX_BASE_LENGTH} characters, the limit.`);
  }
}
