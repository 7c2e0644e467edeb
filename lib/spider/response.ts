import type { JsonObject } from '../base/json.ts';
import { decodeBody } from '../http/text.ts';
import { resolveUrl } from '../http/url.ts';
import { Selection } from '../select/selection.ts';
import { type CallbackName, createRequest, type OptionsFor, type Request, type Routes } from './request.ts';

/** What a response is made from. */
export interface ResponseInit {
  /** Defaults to the request's URL. */
  readonly url?: string;
  /** Defaults to 200. */
  readonly status?: number;
  /** Names are in lower case. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Uint8Array | string;
  /** Defaults to 0. */
  readonly depth?: number;
  readonly parser?: 'default' | 'html5';
}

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
  #decoded: { text: string; encoding: string } | undefined;
  #root: Selection | undefined;

  constructor(request: Request, init: ResponseInit = {}) {
    this.request = request;
    this.url = (init.url ?? request.url).split('#', 1)[0]!;
    this.status = init.status ?? 200;
    this.headers = init.headers ?? {};
    this.body = typeof init.body === 'string' ? Buffer.from(init.body) : (init.body ?? new Uint8Array());
    this.depth = init.depth ?? 0;
  }

  get meta(): JsonObject {
    return this.request.meta ?? {};
  }

  get text(): string {
    return (this.#decoded ??= decodeBody(this.body, this.headers['content-type'])).text;
  }

  css(query: string): Selection {
    return (this.#root ??= Selection.parse(this.text)).css(query);
  }

  /** The absolute form of a link on this page. */
  urljoin(href: string): string {
    return resolveUrl(href, this.url)?.href ?? href;
  }

  /** A request for a link, which may be relative, or for the first match of a selection. */
  follow<N extends CallbackName<R>>(link: string | Selection, callback: N, ...[options]: OptionsFor<R, N>): Request<N> {
    return createRequest(
      this.urljoin(typeof link === 'string' ? link : (link.attrib.href ?? link.get(''))),
      callback,
      options,
    );
  }

  /** A request for each link. */
  followAll<N extends CallbackName<R>>(
    links: Iterable<string | Selection>,
    callback: N,
    ...options: OptionsFor<R, N>
  ): Request<N>[] {
    return Array.from(links, (link) => this.follow(link, callback, ...options));
  }
}
