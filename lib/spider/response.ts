import type { ZodType } from 'zod';
import { describeIssues } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import { decodeBody } from '../http/text.ts';
import { fillForm, type FormOptions } from '../links/form.ts';
import type { Link } from '../links/link.ts';
import { Page } from '../links/page.ts';
import { withoutFragment } from '../links/resolver.ts';
import { jsonLdOf } from '../select/json-ld.ts';
import { nodesOf, Selection } from '../select/selection.ts';
import { markupOf } from '../http/sniff.ts';
import type { XPathVariables } from '../select/xpath/values.ts';
import { RequestError } from './failure.ts';
import {
  type CallbackName,
  createRequest,
  type OptionsFor,
  type Request,
  type RequestOptions,
  type Routes,
} from './request.ts';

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
}

/** A URL, which may be relative; a link; or a selection of an element with an `href`, or of a URL's text. */
type Followable = string | Link | Selection;

function hrefOf(link: Followable): string | undefined {
  if (!(link instanceof Selection)) return typeof link === 'string' ? link : link?.url;
  const [node] = nodesOf(link.at(0));
  return node?.kind === 'element' ? node.attributes.href : link.get();
}

/** The decoded page behind a response, for Dragline's own use. */
export let pageOf: (response: Response) => Page;

/** A downloaded page. It is decoded and parsed at most once, and only when asked. */
export class Response<R extends Routes = Routes> {
  readonly request: Request;
  /** Where the page came from, after redirects and with no fragment. */
  readonly url: string;
  readonly status: number;
  /** Names are in lower case. Repeated headers are joined by commas, and `set-cookie` by line breaks. */
  readonly headers: Readonly<Record<string, string>>;
  /** The bytes, decompressed. */
  readonly body: Uint8Array;
  /** Links followed since a start URL. */
  readonly depth: number;
  readonly #parser: ResponseInit['parser'];
  #decoded: Page | undefined;
  #json: unknown;

  static {
    pageOf = (response) => response.#page;
  }

  constructor(request: Request, init: ResponseInit = {}) {
    this.request = request;
    this.url = withoutFragment(init.url ?? request.url);
    this.status = init.status ?? 200;
    this.headers = init.headers ?? {};
    this.body = typeof init.body === 'string' ? Buffer.from(init.body) : (init.body ?? new Uint8Array());
    this.depth = init.depth ?? 0;
    this.#parser = init.parser;
    // Only the bytes and headers cross the queue, so they have to agree.
    if (typeof init.body === 'string' && this.body.length > init.body.length && this.encoding !== 'utf-8') {
      const type = this.headers['content-type']?.split(';', 1)[0] ?? 'text/html';
      this.headers = { ...this.headers, 'content-type': `${type}; charset=utf-8` };
      this.#decoded = undefined;
    }
  }

  get #page(): Page {
    if (this.#decoded) return this.#decoded;
    const type = this.headers['content-type'];
    const { text, encoding } = decodeBody(this.body, type);
    const syntax = markupOf(type, this.body) === 'xml' ? 'xml' : this.#parser === 'html5' ? 'html5' : 'html';
    return (this.#decoded = new Page(this.url, text, encoding, syntax));
  }

  /** The request's `meta`. */
  get meta(): JsonObject {
    return this.request.meta ?? {};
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

  /** The body as JSON, checked and typed by the schema if there is one. A body that fails either fails the request. */
  json(): unknown;
  json<T>(schema: ZodType<T>): T;
  json(schema?: ZodType): unknown {
    try {
      this.#json ??= JSON.parse(this.text);
    } catch (cause) {
      const start = JSON.stringify(this.text.slice(0, 80));
      throw new RequestError('invalid json', `The body is not JSON. It begins ${start}.`, { cause });
    }
    if (!schema) return this.#json;
    const { data, error } = schema.safeParse(this.#json);
    if (error) throw new RequestError('unexpected json', describeIssues(error.issues.slice(0, 10)));
    return data;
  }

  /** The page's JSON-LD objects, or those of one `@type`, with lists and `@graph` unpacked. */
  jsonLd(type?: string): JsonObject[] {
    return jsonLdOf(this.selector, type);
  }

  /** The absolute form of a link on this page, by its `base` and encoding. What is no URL comes back unchanged. */
  urljoin(href: string): string {
    return this.#page.resolve(href) ?? href;
  }

  /** A request for a link, or for the first match of a selection. */
  follow<N extends CallbackName<R>>(link: Followable, callback: N, ...[options]: OptionsFor<R, N>): Request<N> {
    const href = hrefOf(link);
    if (href === undefined) {
      throw new TypeError('follow() was given no link. For a link that may be missing, use followAll().');
    }
    return createRequest(this.urljoin(href), callback, options);
  }

  /** A request for each link. Elements with no `href` are skipped. */
  followAll<N extends CallbackName<R>>(
    links: Iterable<Followable> & object,
    callback: N,
    ...options: OptionsFor<R, N>
  ): Request<N>[] {
    if (typeof links === 'string')
      throw new TypeError('followAll() takes a list or a selection. Use follow() for one.');
    const hrefs = Array.from(links, hrefOf).filter((href) => href !== undefined);
    return hrefs.map((href) => this.follow(href, callback, ...options));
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
    const init = { url, status, headers, body, depth, parser: this.#parser, ...changes };
    return new Response(changes.request ?? this.request, init);
  }
}
