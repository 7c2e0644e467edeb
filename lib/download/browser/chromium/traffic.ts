import { setMaxListeners } from 'node:events';
import type { Duplex } from 'node:stream';
import type { CDPSession } from 'playwright-core';
import { Semaphore } from '../../../base/concurrency.ts';
import { toError } from '../../../base/errors.ts';
import { hasExtension, IGNORED_EXTENSIONS } from '../../../content/links/extensions.ts';
import { isHttp, withoutFragment } from '../../../content/links/resolver.ts';
import { IgnoreRequest, PortError, RequestError } from '../../../model/request/errors.ts';
import { headerBytes } from '../../../model/request/headers.ts';
import type { Request } from '../../../model/request/request.ts';
import type { Captured } from '../../../model/web/rendered.ts';
import type { PageVisit, Served } from '../../../worker/browser.ts';
import type { Assets } from './assets.ts';
import type { PageCookies } from './cookies.ts';

/** A request that the browser holds until it is told the answer. */
interface Paused {
  readonly requestId: string;
  readonly frameId: string;
  readonly resourceType: string;
  readonly request: {
    readonly url: string;
    readonly urlFragment?: string;
    readonly method: string;
    readonly headers: Record<string, string>;
    readonly postDataEntries?: readonly { readonly bytes?: string }[];
  };
}

/** Ends a page that has gone on to another URL by itself. */
export class Redirected extends Error {
  readonly location: string;

  constructor(location: string) {
    super(`The page went on to ${location}.`);
    this.location = location;
  }
}

/** As many as a browser opens to one host. */
const CONNECTIONS = 6;
const OPTIONAL_TYPES = ['image', 'font', 'media'];
/** The page's own request has these, and the browser has better ones for each that follows. */
const DOCUMENT_HEADERS = /^(?:accept|accept-encoding|cookie|host|origin|range|referer|content-.*|if-.*)$/i;
/** They describe a connection or a file, where the browser is given a whole body to show. */
const UNSENT_HEADERS = /^(?:alt-svc|connection|content-(?:length|disposition)|transfer-encoding)$/;
/** A browser stays on its page when a navigation is answered with this. */
const STAY: Served = { status: 204, headers: {}, body: Buffer.alloc(0) };

const isFile = hasExtension(IGNORED_EXTENSIONS);

function jsonText({ body }: Served): string | undefined {
  const text = new TextDecoder().decode(body);
  try {
    JSON.parse(text);
    return text;
  } catch {
    return undefined;
  }
}

/**
 * All that one page loads. The browser's requests are answered by the crawl's own HTTP client, so certificates, proxies
 * and limits are the same as for any download. What cannot be answered whole goes through `dial`.
 * This speaks the DevTools protocol itself: Playwright's `route` misses redirects, and answers CORS checks for the server.
 */
export class Traffic {
  /** The last document of the main frame. */
  document: Served;
  readonly captured: Captured[] = [];
  /** Why a script or its data did not come, if another attempt could get it. */
  setback: string | undefined;
  /** Set once the spider drives the page, which may then go on to others as a person would. */
  isDriven = false;
  readonly #visit: PageVisit;
  readonly #assets: Assets;
  readonly #cookies: PageCookies;
  readonly #end: AbortController;
  readonly #origin: string;
  readonly #capture: RegExp | undefined;
  readonly #turns = new Map<string, Semaphore>();
  readonly #unanswered = new Set<Paused>();
  #mainFrame: string | undefined;
  #requests = 0;
  #bytes = 0;

  /** Aborting `end` ends the page, with its reason as the error. */
  constructor(visit: PageVisit, assets: Assets, cookies: PageCookies, end: AbortController) {
    this.#visit = visit;
    this.#assets = assets;
    this.#cookies = cookies;
    this.#end = end;
    this.document = visit.document;
    this.#origin = new URL(visit.request.url).origin;
    this.#capture = visit.plan.capture === undefined ? undefined : new RegExp(visit.plan.capture, 'i');
    setMaxListeners(0, end.signal);
  }

  /** Answers a request that the browser holds. */
  async handle(session: CDPSession, paused: Paused): Promise<void> {
    const { requestId } = paused;
    this.#unanswered.add(paused);
    // Either call fails if the page has closed or has given up on the request.
    await this.#answer(paused)
      .then((served) =>
        served ? fulfil(session, requestId, served) : session.send('Fetch.continueRequest', { requestId }),
      )
      .catch(() => session.send('Fetch.failRequest', { requestId, errorReason: 'Failed' }))
      .catch(() => {});
    this.#unanswered.delete(paused);
  }

  isLoading(url: string): boolean {
    return [...this.#unanswered].some(({ request }) => request.url === url);
  }

  /** A connection for the tab's proxy. It is paused, counts against the page's limits, and ends with the page. */
  async dial(url: URL): Promise<Duplex> {
    const { signal } = this.#end;
    this.#count(1, 0);
    signal.throwIfAborted();
    const socket = await this.#visit.tunnel(url, signal).catch((error: unknown) => this.#failed(url.host, error));
    if (signal.aborted) socket.destroy();
    signal.addEventListener('abort', () => socket.destroy());
    return socket.pause().on('data', ({ length }: Buffer) => this.#count(0, length));
  }

  #count(requests: number, bytes: number): void {
    const { renderMaxRequests, renderMaxsize } = this.#visit.context.settings;
    if ((this.#requests += requests) > renderMaxRequests) {
      const message = `The page made more than ${renderMaxRequests} requests (RENDER_MAX_REQUESTS).`;
      this.#end.abort(new RequestError('too many subrequests', message));
    } else if ((this.#bytes += bytes) > renderMaxsize) {
      this.#end.abort(
        new RequestError('too large', `The page loaded more than ${renderMaxsize} bytes (RENDER_MAXSIZE).`),
      );
    }
  }

  #failed(what: string, thrown: unknown): never {
    const error = toError(thrown);
    if (error instanceof PortError) this.#end.abort(error);
    if (error instanceof RequestError && error.reason === 'too large') this.#count(0, Infinity);
    if (!this.#end.signal.aborted) this.#visit.context.log.debug(`A page did not get ${what}. ${error.message}`);
    throw error;
  }

  /** Undefined leaves the request to the browser, and so to the proxy. */
  async #answer(paused: Paused): Promise<Served | undefined> {
    const { request, frameId } = paused;
    const type = paused.resourceType.toLowerCase();
    const { plan, jar, context } = this.#visit;
    this.#end.signal.throwIfAborted();
    if (this.#mainFrame === undefined) {
      if (type !== 'document') throw new Error("It is the last page's.");
      this.#mainFrame = frameId;
      return { ...this.document, headers: { 'content-type': 'text/html', ...this.document.headers } };
    }
    const wanted: readonly string[] = plan.resources ?? (plan.screenshot ? ['image', 'font'] : []);
    if (!isHttp(request.url) || (OPTIONAL_TYPES.includes(type) && !wanted.includes(type))) throw new Error('Refused.');
    // These are streams, which may never end.
    if (type === 'media' || request.headers.Accept === 'text/event-stream') return undefined;
    this.#count(1, 0);
    if (type === 'document' && frameId === this.#mainFrame) return this.#navigate(paused);
    await this.#cookies.meet(request.url).catch((error: unknown) => this.#failed(request.url, error));
    const isAsset = request.method === 'GET' && (type === 'script' || type === 'stylesheet');
    const key = `${context.crawlId} ${jar?.id} ${this.#origin} ${request.url}`;
    const served = await (isAsset ? this.#assets.get(key, () => this.#fetch(paused)) : this.#fetch(paused));
    this.#count(0, served.body.length);
    const body = this.#capture?.test(request.url) ? jsonText(served) : undefined;
    if (body !== undefined) this.captured.push({ url: request.url, status: served.status, body });
    return served;
  }

  /** A page that leaves by itself is a redirect, which is queued: robots.txt, the gate and the duplicate filter then see it. */
  async #navigate(paused: Paused): Promise<Served> {
    const { url, urlFragment = '', method, headers } = paused.request;
    // A download does not ask for HTML, and leaves the page where it is.
    if (!headers.Accept?.includes('text/html') || (!this.isDriven && isFile(url))) return STAY;
    const isReload = url === withoutFragment(new URL(this.#visit.request.url).href);
    if (!this.isDriven && method === 'GET' && !isReload && this.document === this.#visit.document) {
      if (await this.#visit.isRedirect(url, false)) this.#end.abort(new Redirected(url + urlFragment));
      return STAY;
    }
    if (this.#visit.forbids(url)) this.#end.abort(new IgnoreRequest('robots.txt', `The page went on to ${url}.`));
    // The browser chose its cookies before it had this site's, so it is sent round again.
    if (await this.#cookies.meet(url)) return { ...STAY, status: 307, headers: { location: url } };
    const served = await this.#fetch(paused).catch((error: unknown) => {
      this.#end.abort(error);
      throw error;
    });
    this.#count(0, served.body.length);
    if (/^attachment/i.test(served.headers['content-disposition'] ?? '')) return STAY;
    return served.status === STAY.status ? served : (this.document = served);
  }

  /** The request's own headers, such as its credentials, go only to its own origin. */
  #headersFor({ url, headers: browsers }: Paused['request']): Request['headers'] {
    const isOwn = new URL(url).origin === this.#origin;
    const headers: Record<string, string> = {};
    for (const [name, value] of Object.entries(this.#visit.request.headers ?? {})) {
      if (isOwn ? !DOCUMENT_HEADERS.test(name) : /^accept-language$/i.test(name))
        headers[name.toLowerCase()] = value as string;
    }
    for (const [name, value] of Object.entries(browsers)) {
      if (!/^accept-(?:en|lang)/i.test(name)) headers[name.toLowerCase()] = headerBytes(value);
    }
    return headers;
  }

  #fetch({ request, resourceType }: Paused): Promise<Served> {
    const { url, method, postDataEntries: parts } = request;
    const { settings } = this.#visit.context;
    const { origin } = new URL(url);
    const isNeeded = resourceType === 'Script' || resourceType === 'XHR' || resourceType === 'Fetch';
    const bodyBase64 =
      parts && Buffer.concat(parts.map(({ bytes = '' }) => Buffer.from(bytes, 'base64'))).toString('base64');
    if (!this.#turns.has(origin)) this.#turns.set(origin, new Semaphore(CONNECTIONS));
    return this.#turns.get(origin)!.run(async () => {
      try {
        this.#end.signal.throwIfAborted();
        const downloadMaxsize = Math.max(1, settings.renderMaxsize - this.#bytes);
        const asked = { url, method, bodyBase64, downloadMaxsize, headers: this.#headersFor(request) };
        const served = await this.#visit.fetch(asked, this.#end.signal);
        if (isNeeded && settings.retryHttpCodes.includes(served.status))
          this.setback ??= `${url} answered ${served.status}.`;
        return served;
      } catch (error) {
        if (isNeeded && error instanceof RequestError && error.retryable)
          this.setback ??= `${url} failed: ${error.message}`;
        return this.#failed(url, error);
      }
    });
  }
}

function fulfil(session: CDPSession, requestId: string, { status, headers, body }: Served): Promise<unknown> {
  const lines = Object.entries(headers)
    .filter(([name]) => !UNSENT_HEADERS.test(name))
    .flatMap(([name, values]) => values.split('\n').map((value) => `${name}: ${value}`));
  return session.send('Fetch.fulfillRequest', {
    requestId,
    responseCode: status,
    // Without one, the browser refuses a status that it does not know.
    responsePhrase: 'Status',
    // Headers are bytes, in no stated encoding.
    binaryResponseHeaders: Buffer.from(lines.join('\0'), 'latin1').toString('base64'),
    body: body.toString('base64'),
  });
}
