import type { ZodType } from 'zod';
import { describeIssues } from '../../base/errors.ts';
import type { ParsedJson, ParsedObject } from '../../base/json.ts';
import type { Product } from '../../content/auto/product.ts';
import type { ListRecord } from '../../content/auto/records.ts';
import type { StructuredTypes } from '../../content/data/schema-org.ts';
import type { Content, Extracted } from '../../content/extract/content.ts';
import { isAction } from '../../content/links/actions.ts';
import { Document } from '../../content/links/document.ts';
import { fillForm, type FormOptions } from '../../content/links/form.ts';
import { withoutFragment } from '../../content/links/resolver.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { extractFields, type Fields, type Selectors } from '../../content/select/fields.ts';
import { jsonLdOf } from '../../content/select/json-ld.ts';
import { nodesOf, Selection } from '../../content/select/selection.ts';
import type { Chunk, ChunkOptions } from '../../content/text/chunks.ts';
import type { XPathVariables } from '../../content/xpath/values.ts';
import { checkExactly, parseExactly } from '../../model/exact-json.ts';
import type { StoredFile } from '../../model/files/file.ts';
import { unpackCarried } from '../../model/request/carried.ts';
import { RequestError } from '../../model/request/errors.ts';
import { TRUNCATED_HEADER } from '../../model/request/headers.ts';
import {
  type CallbackName,
  createRequest,
  type OptionsFor,
  type Request,
  type RequestOptions,
  type Routes,
} from '../../model/request/request.ts';
import { capturedIn, RENDERED_HEADER, renderNotesOf, routeOf } from '../../model/web/rendered.ts';
import { isXmlType, markupOf } from '../../model/web/sniff.ts';
import { encodingOf } from '../../model/web/text.ts';
import { type ContentOptions, extract, formatIn } from './extract.ts';
import {
  type FileOptionsFor,
  fileRequest,
  type FileRequest,
  type SaveOptions,
  type UnsavedFile,
  unsavedFile,
} from './files.ts';
import { Gathering } from './gathering.ts';
import type { Link } from './link.ts';
import { routeReader } from './routes.ts';

/** What a response is made from. */
export interface ResponseInit {
  /** Defaults to the request's URL. */
  readonly url?: string;
  /** Defaults to 200. */
  readonly status?: number;
  /** Names are in lower case. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Text is stored as UTF-8, and `content-type` is corrected if it would be read as anything else. */
  readonly body?: Uint8Array | string;
  /** Defaults to 0. */
  readonly depth?: number;
  readonly parser?: 'default' | 'html5';
  /** For a download, the file that was stored. */
  readonly file?: StoredFile;
}

/** A URL, which may be relative; a link; or a selection of an element with an `href`, or of a URL's text. */
type Followable = string | Link | Selection;

function hrefOf(link: Followable): string | undefined {
  if (!(link instanceof Selection)) return typeof link === 'string' ? link : link?.url;
  const [node] = nodesOf(link.at(0));
  return node?.kind === 'element' ? node.attributes.href : link.get();
}

/** The decoded page behind a response, for Dragline's own use. */
export let documentOf: (response: Response) => Document;

/** A response's content with its anchors, for Dragline's own use. */
export let extractedOf: <R extends Routes>(response: Response<R>, options?: ContentOptions) => Extracted;

/** The file that a response stands for, and those given to its `saveFile`, for Dragline's own use. */
export let filesOf: (response: Response) => { readonly file?: StoredFile; readonly unsaved: readonly UnsavedFile[] };

/** The record of the links that were gathered from a response, for Dragline's own use. */
export let gatheringOf: (response: Response) => Gathering;

/** A downloaded page. It is decoded and parsed at most once, and only when asked. */
export class Response<R extends Routes = Routes> {
  readonly request: Request;
  /** Where the page came from, after redirects. It has no fragment, unless that names a page of a rendered app. */
  readonly url: string;
  readonly status: number;
  /** Names are in lower case. Repeated headers are joined by commas, and `set-cookie` by line breaks. */
  readonly headers: Readonly<Record<string, string>>;
  /** The bytes, decompressed. */
  readonly body: Uint8Array;
  /** Links followed since a start URL. */
  readonly depth: number;
  readonly #parser: ResponseInit['parser'];
  #decoded: Document | undefined;
  #json: unknown;
  #extracted: Extracted | undefined;
  readonly #file: StoredFile | undefined;
  /** Shared with its copies. */
  #unsaved: UnsavedFile[] = [];
  #gathering = new Gathering();

  static {
    gatheringOf = (response) => response.#gathering;
    documentOf = (response) => response.#page;
    extractedOf = (response, options) =>
      (options?.keep ?? options?.drop) === undefined
        ? (response.#extracted ??= extract(response, () => response.#page))
        : extract(response, () => response.#page, options);
    filesOf = (response) => ({ file: response.#file, unsaved: response.#unsaved });
  }

  constructor(request: Request, init: ResponseInit = {}) {
    this.request = request;
    const url = init.url ?? request.url;
    this.url = withoutFragment(url) + (init.headers?.[RENDERED_HEADER] === undefined ? '' : routeOf(url));
    this.status = init.status ?? 200;
    this.headers = init.headers ?? {};
    this.body = typeof init.body === 'string' ? Buffer.from(init.body) : (init.body ?? new Uint8Array());
    this.depth = init.depth ?? 0;
    this.#parser = init.parser;
    this.#file = init.file;
    // Only the bytes and headers cross the queue, so they have to agree.
    if (typeof init.body === 'string' && this.body.length > init.body.length && this.encoding !== 'utf-8') {
      const type = this.headers['content-type']?.split(';', 1)[0] ?? 'text/html';
      this.headers = { ...this.headers, 'content-type': `${type}; charset=utf-8` };
      this.#decoded = undefined;
    }
  }

  get #page(): Document {
    if (this.#decoded) return this.#decoded;
    const type = this.headers['content-type'];
    const isXml = isXmlType(type) || markupOf(type, this.body) === 'xml';
    const syntax = isXml ? 'xml' : this.#parser === 'html5' ? 'html5' : 'html';
    return (this.#decoded = new Document(this.url, this.body, encodingOf(this.body, type), syntax));
  }

  get #isDocument(): boolean {
    return (formatIn(this) ?? 'html') !== 'html';
  }

  /** Whether the body was cut short, which only a request with `downloadFailOnDataloss: false` accepts. */
  get isTruncated(): boolean {
    return TRUNCATED_HEADER in this.headers;
  }

  /** The request's `meta`. */
  get meta(): ParsedObject {
    return unpackCarried(this.request.meta ?? {}) as ParsedObject;
  }

  /** Whether the body is the DOM that a browser made of the page. */
  get rendered(): boolean {
    return this.headers[RENDERED_HEADER] !== undefined;
  }

  /** The JSON responses that matched the request's `render: { capture }`, in the order that they came. */
  get captured(): Response<R>[] {
    const { request, depth } = this;
    const headers = { 'content-type': 'application/json' };
    return capturedIn(this.headers, () => this.text).map((one) => new Response(request, { ...one, headers, depth }));
  }

  /** The path of the file that the request's `render: { screenshot }` stored. */
  get screenshot(): string | undefined {
    return renderNotesOf(this.headers)?.screenshot;
  }

  /** The body, decoded as a browser would decode it. */
  get text(): string {
    return this.#page.text;
  }

  /** The WHATWG name of the encoding of `text`, in lower case. */
  get encoding(): string {
    return this.#page.encoding;
  }

  /** The outermost element, parsed as XML if the page is XML and otherwise as HTML. */
  get selector(): Selection {
    return this.#page.root;
  }

  /** Selects by CSS, with `::text` and `::attr(name)`. */
  css(query: string): Selection {
    return this.selector.css(query);
  }

  /** Selects by XPath 1.0. `$name` in the query is a value from `variables`. */
  xpath(query: string, variables?: XPathVariables): Selection {
    return this.selector.xpath(query, variables);
  }

  /** For each field, its selector's first match as text or null. A selector in brackets gives all its matches' texts. */
  extract<S extends Selectors>(selectors: S): Fields<S> {
    return extractFields(this.selector, selectors);
  }

  /** The body as JSON, checked and typed by the schema if there is one. A body that fails either fails the request. */
  json(): unknown;
  json<T>(schema: ZodType<T>): T;
  json(schema?: ZodType): unknown {
    try {
      this.#json ??= parseExactly(this.text);
    } catch (cause) {
      const start = JSON.stringify(this.text.slice(0, 80));
      throw new RequestError('invalid json', `The body is not JSON. It begins ${start}.`, { cause });
    }
    if (!schema) return this.#json;
    const { data, error } = checkExactly(schema, this.#json);
    if (error) throw new RequestError('unexpected json', describeIssues(error.issues.slice(0, 10)));
    return data;
  }

  /** The page's JSON-LD objects, or those of one `@type`, with lists and `@graph` unpacked. */
  jsonLd(type?: string): ParsedObject[] {
    return jsonLdOf(this.selector, type);
  }

  /** The page's JSON-LD, microdata, RDFa and OpenGraph, all shaped as JSON-LD. With a type, those of it at any depth. */
  structuredData<Type extends keyof StructuredTypes>(type: Type): (StructuredTypes[Type] & ParsedObject)[];
  structuredData(type?: string): ParsedObject[];
  structuredData(type?: string): ParsedObject[] {
    return contentTools().structuredData(nodesOf(this.selector)[0]!, this.jsonLd(), type);
  }

  /** The value that a script gives to a name, or that the script with this id holds. It is parsed, and never run. */
  scriptData(name: string): ParsedJson | undefined;
  /** Checked and typed by the schema. A value that is missing or does not fit fails the request. */
  scriptData<T>(name: string, schema: ZodType<T>): T;
  scriptData(name: string, schema?: ZodType): unknown {
    const value = contentTools().scriptData(nodesOf(this.selector)[0]!.tree, name);
    if (!schema) return value;
    const { data, error } = checkExactly(schema, value);
    if (!error) return data;
    const problem = value === undefined ? 'no script gives it a value' : describeIssues(error.issues.slice(0, 10));
    throw new RequestError('unexpected script data', `${name}: ${problem}`);
  }

  /** The absolute URL of the next page of the listing that this page shows, or null. */
  nextPage(): string | null {
    const next = contentTools().nextPage({ root: nodesOf(this.selector)[0]!, url: this.url });
    return next !== null && isAction(next, this.#gathering.hasSession) ? null : next;
  }

  /** The records of the page's main list or table, in order. */
  records(): ListRecord[] {
    return contentTools().readList(nodesOf(this.selector)[0]!).records;
  }

  /** The product that the page is about, or null if it is not about one. */
  product(): Product | null {
    return contentTools().product({ root: nodesOf(this.selector)[0]!, url: this.url, jsonLd: this.jsonLd() });
  }

  /** The main content of a page or a document, and what it says about itself. A file that cannot be read fails the request. */
  content(options?: ContentOptions): Content {
    return { ...extractedOf(this, options).content };
  }

  /** The main content's Markdown, in chunks of at most `size` characters. The default is 2,000. */
  chunks(options: ChunkOptions & ContentOptions = {}): Chunk[] {
    const { content, anchors } = extractedOf(this, options);
    return contentTools().toChunks(this.url, { markdown: content.markdown ?? '', anchors }, options);
  }

  /** The whole page's text as a browser lays it out. `text` is its source. */
  toText(): string {
    return this.#isDocument ? (this.content().text ?? '') : this.selector.toText();
  }

  /** The whole page as CommonMark with GitHub's tables. */
  toMarkdown(): string {
    return this.#isDocument ? (this.content().markdown ?? '') : this.selector.toMarkdown();
  }

  /** The absolute form of a link on this page, by its `base` and encoding. What is no URL comes back unchanged. */
  urljoin(href: string): string {
    return this.#page.resolve(href) ?? href;
  }

  /** An anchor that is spelt like a route would pass for another page, so it is left off. */
  #targetOf(href: string): string {
    const isAnchor = /^#\w/.test(routeOf(href)) && routeReader(this as Response)?.(href) === '';
    return this.urljoin(isAnchor ? withoutFragment(href) : href);
  }

  /** A request for a link, or for the first match of a selection. */
  follow<N extends CallbackName<R>>(link: Followable, callback: N, ...[options]: OptionsFor<R, N>): Request<N> {
    const href = hrefOf(link);
    if (href === undefined) {
      throw new TypeError('follow() was given no link. For a link that may be missing, use followAll().');
    }
    const url = this.#targetOf(href);
    if (typeof link === 'string' || link instanceof Selection) this.#gathering.choose(url);
    return createRequest(url, callback, options);
  }

  /** A request for each link. Elements with no `href` are skipped, and so are links that act, as by logging out. */
  followAll<N extends CallbackName<R>>(
    links: Iterable<Followable> & object,
    callback: N,
    ...[options]: OptionsFor<R, N>
  ): Request<N>[] {
    if (typeof links === 'string')
      throw new TypeError('followAll() takes a list or a selection. Use follow() for one.');
    const hrefs = Array.from(links, hrefOf).filter((href) => href !== undefined);
    return hrefs
      .map((href) => this.#targetOf(href))
      .filter((url) => this.#gathering.admits(url, this.#page))
      .map((url) => createRequest(url, callback, options));
  }

  /** A request to store a link's target as a file. Its `url` and `path` are known at once, for an item to hold. */
  download<N extends CallbackName<R> = never>(
    link: Followable,
    ...[options]: FileOptionsFor<R, N>
  ): FileRequest<NoInfer<N>> {
    const href = hrefOf(link);
    if (href === undefined) throw new TypeError('download() was given no link.');
    return fileRequest<R>(this.urljoin(href), options) as FileRequest<N>;
  }

  /** In the callback of a download: the file, which is stored by now. */
  get file(): StoredFile {
    if (this.#file) return this.#file;
    throw new TypeError(`${this.url} was not stored as a file. Only the callback of a download() has response.file.`);
  }

  /** Stores bytes of your own as a file, before this page's items are. Text is stored as UTF-8. */
  saveFile(content: Uint8Array | string, options?: SaveOptions): StoredFile {
    return this.#unsaved[this.#unsaved.push(unsavedFile(this.url, content, options)) - 1]!.file;
  }

  /** The request that a browser would send for a form on this page, with the fields in `form` filled in. */
  submitForm<N extends CallbackName<R>>(callback: N, ...options: OptionsFor<R, N, FormOptions>): Request<N>;
  /** With no callback, for a spider's `logIn`. */
  submitForm(options?: RequestOptions & FormOptions): Request;
  submitForm(first?: string | FormOptions, second?: FormOptions): Request {
    const [callback, given] = typeof first === 'string' ? [first, second] : [undefined, first];
    const { url, options } = fillForm(this.#page, given ?? {});
    return createRequest(url, callback, options);
  }

  /** A copy with some parts changed, for middleware. */
  replace(changes: ResponseInit & { readonly request?: Request }): Response<R> {
    const { url, status, headers, body, depth } = this;
    const init = { url, status, headers, body, depth, parser: this.#parser, file: this.#file, ...changes };
    const copy = new Response<R>(changes.request ?? this.request, init);
    copy.#unsaved = this.#unsaved;
    copy.#gathering = this.#gathering;
    return copy;
  }
}
