import type { Browser as Chromium, BrowserContext, Locator, Page } from 'playwright-core';
import { toError } from '../../../base/errors.ts';
import { tooLarge } from '../../../content/decompress.ts';
import { isHttp } from '../../../content/links/resolver.ts';
import { IgnoreRequest, PortError, RequestError, RetryRequest } from '../../../model/request/errors.ts';
import { headerOf } from '../../../model/request/headers.ts';
import type { Browser, PageVisit, Rendered } from '../../../worker/browser.ts';
import type { Assets } from './assets.ts';
import { PageCookies } from './cookies.ts';
import { NO_BYPASS } from './launch.ts';
import { TabProxy } from './proxy.ts';
import { Quiet, WATCH_DOM } from './quiet.ts';
import { RESTORE_ROWS } from './scroll.ts';
import { Steps } from './steps.ts';
import { Redirected, Traffic } from './traffic.ts';
import { Window } from './window.ts';

const VIEWPORT = { width: 1280, height: 800 };
/** A longer picture would take more memory than a page may. */
const MAX_SCREENSHOT_HEIGHT = 16_384;
const FIELDS = 'textarea, input:not([type=submit], [type=button], [type=checkbox], [type=radio])';
const NO_WEBRTC = 'delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection; delete window.WebTransport;';

/**
 * A service worker's requests could not be answered, so none runs. An app that asks whether the browser has them is told
 * no, and one that does not ask is given an idle one, so that neither waits.
 */
const NO_SERVICE_WORKERS = `if (delete Navigator.prototype.serviceWorker, isSecureContext) {
  const target = (fields) => Object.assign(new EventTarget(), fields);
  const active = target({ state: 'activated', postMessage() {} });
  const ready = Promise.resolve(target({ active, update: async () => {}, unregister: async () => true }));
  const idle = target({ ready, controller: active, register: () => ready, getRegistration: () => ready, getRegistrations: async () => [] });
  const get = (base, name, self) => (name === 'serviceWorker' ? idle : Reflect.get(base, name, self));
  Object.setPrototypeOf(Navigator.prototype, new Proxy({}, { get }));
}`;

/** The DOM as HTML, or null if it is too long. What web components show is kept as declarative shadow roots. */
const serialise = (maxLength: number): string => `(() => {
  ${RESTORE_ROWS}
  const shadowRoots = [];
  const visit = (root) => {
    for (const { shadowRoot } of root.querySelectorAll('*')) if (shadowRoot) shadowRoots.push(shadowRoot), visit(shadowRoot);
  };
  visit(document);
  const root = document.documentElement;
  const outer = shadowRoots.length > 0 && root.getHTML
    ? root.cloneNode().outerHTML.replace(/<\\/html>$/, () => root.getHTML({ shadowRoots }) + '</html>')
    : (root?.outerHTML ?? '');
  return outer.length > ${maxLength} ? null : (document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '') + outer;
})()`;

const userAgentOf = ({ request }: PageVisit): string | undefined =>
  headerOf(request, 'user-agent') as string | undefined;

/** Only visits with the same key may use one tab after another. */
export function tabKey(visit: PageVisit): string {
  return JSON.stringify([visit.context.crawlId, visit.jar?.id, userAgentOf(visit)]);
}

function explain(thrown: unknown): unknown {
  if ([RequestError, IgnoreRequest, RetryRequest, PortError].some((type) => thrown instanceof type)) return thrown;
  return new RequestError('render error', toError(thrown).message.split('\n', 1)[0]!, { cause: thrown });
}

/**
 * A browser context with a proxy of its own, which shows one page at a time. So every connection is known to be that
 * page's, and no two pages use a process at once. Each page starts with the crawl's cookies and empty storage.
 */
export class Tab {
  readonly #context: BrowserContext;
  readonly #proxy: TabProxy;
  /** The origins that may have stored something since the last page began. */
  readonly #origins = new Set<string>();
  #window: Window | undefined;

  private constructor(context: BrowserContext, proxy: TabProxy) {
    this.#context = context;
    this.#proxy = proxy;
    context.on('close', () => proxy.close());
    context.on('request', (request) => {
      if (request.isNavigationRequest() && isHttp(request.url())) this.#origins.add(new URL(request.url()).origin);
    });
  }

  static async open(browser: Chromium, visit: PageVisit): Promise<Tab> {
    const proxy = new TabProxy();
    try {
      const context = await browser.newContext({
        proxy: { server: await proxy.listen(), bypass: NO_BYPASS },
        userAgent: userAgentOf(visit),
        viewport: VIEWPORT,
        serviceWorkers: 'block',
        acceptDownloads: false,
      });
      await context.addInitScript(NO_WEBRTC + NO_SERVICE_WORKERS + WATCH_DOM);
      // The page's own limit of time covers every call.
      context.setDefaultTimeout(0);
      return new Tab(context, proxy);
    } catch (error) {
      proxy.close();
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#context.close();
  }

  /** Renders one page. After an error the tab may still be busy with it, and must be closed. */
  async show(visit: PageVisit, assets: Assets): ReturnType<Browser['render']> {
    const { timeoutMs } = visit;
    const end = new AbortController();
    const ended = new Promise<never>((_, reject) =>
      end.signal.addEventListener('abort', () => reject(end.signal.reason)),
    );
    const cookies = new PageCookies(this.#context, visit);
    const traffic = new Traffic(visit, assets, cookies, end);
    let [steps, quiet]: [Steps?, Quiet?] = [];
    const timer = setTimeout(() => {
      const [awaited] = quiet?.pending ?? [];
      const setback = traffic.setback ?? (awaited && `${awaited} had not answered.`);
      const message = `After ${timeoutMs / 1000} s (RENDER_TIMEOUT), the page was still ${steps?.doing ?? 'opening'}.`;
      // A busy machine can stall any page, so one more try is worth its time. An action may have had effects by now.
      const retryable = !steps || setback !== undefined || (visit.context.retries === 0 && !visit.act);
      end.abort(new RequestError('render timeout', setback ? `${message} ${setback}` : message, { retryable }));
    }, timeoutMs);
    const load = async (): Promise<Rendered> => {
      const page = await this.#pageFor(traffic, end);
      await cookies.begin();
      quiet = new Quiet(page, end.signal, (url) => traffic.isLoading(url));
      steps = new Steps(page, visit, traffic, quiet, timeoutMs);
      const referer = headerOf(visit.request, 'referer') as string | undefined;
      await page.goto(visit.request.url, { waitUntil: 'commit', referer: referer || undefined });
      await steps.run(end.signal);
      return read(page, visit, traffic);
    };
    try {
      const result = await Promise.race([load(), ended]).catch((error: unknown) =>
        error instanceof Redirected ? { location: error.location } : Promise.reject(error),
      );
      end.abort();
      await cookies.end();
      await this.#tidy(visit, result);
      return result;
    } catch (error) {
      throw explain(error);
    } finally {
      clearTimeout(timer);
      end.abort();
      this.#proxy.dial = undefined;
    }
  }

  async #pageFor(traffic: Traffic, end: AbortController): Promise<Page> {
    if (!this.#window || this.#window.isBroken) this.#window = await Window.open(this.#context, traffic, end);
    await this.#window.begin(traffic, end, this.#origins);
    this.#origins.clear();
    this.#proxy.dial = (url) => traffic.dial(url);
    return this.#window.page;
  }

  /** An action may have changed the window in any way, and the steps of a page that was redirected may still be running. */
  async #tidy({ act, request }: PageVisit, result: Awaited<ReturnType<Browser['render']>>): Promise<void> {
    const isPlain = !act && 'url' in result && new URL(result.url).origin === new URL(request.url).origin;
    if (!isPlain || !(await this.#window?.leave())) this.#window = undefined;
    const others = this.#context.pages().filter((page) => page !== this.#window?.page);
    await Promise.all(others.map((page) => page.close()));
  }
}

/** Every field is covered, as one may show a secret in a form of its own, or only a part of it. */
function placesOf(secrets: readonly string[], page: Page): Locator[] {
  if (secrets.length === 0) return [];
  return page.frames().flatMap((frame) => [frame.locator(FIELDS), ...secrets.map((secret) => frame.getByText(secret))]);
}

async function read(page: Page, { request, plan, context, secrets }: PageVisit, traffic: Traffic): Promise<Rendered> {
  const maxBytes = (request.downloadMaxsize ?? context.settings.downloadMaxsize) || Infinity;
  const html = await page.evaluate<string | null>(serialise(maxBytes));
  if (typeof html !== 'string') throw tooLarge(maxBytes);
  const url = page.url();
  if (!isHttp(url))
    throw new RequestError('render error', `The page ended at ${url.slice(0, 100)}, which is not on the web.`);
  const clip = { x: 0, y: 0, width: VIEWPORT.width, height: MAX_SCREENSHOT_HEIGHT };
  const screenshot = plan.screenshot
    ? await page.screenshot({ fullPage: true, clip, mask: placesOf(secrets, page) })
    : undefined;
  const { document, captured, setback } = traffic;
  return { url, status: document.status, headers: document.headers, html, captured, screenshot, setback };
}
