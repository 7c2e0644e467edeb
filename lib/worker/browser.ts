import type { Duplex } from 'node:stream';
import type { Page } from 'playwright-core';
import { UsageError } from '../base/errors.ts';
import type { RenderOptions } from '../model/request/render.ts';
import type { Request } from '../model/request/request.ts';
import type { ResolvedSettings } from '../model/settings/settings.ts';
import type { StoredCookie } from '../model/web/cookie.ts';
import type { Captured } from '../model/web/rendered.ts';
import type { DownloadContext } from '../spider/middleware.ts';
import { rendersPages } from './render-plan.ts';
import type { CrawlContext } from './context.ts';
import { Wait } from './frontier.ts';

/** What a server answered. */
export interface Served {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly body: Buffer;
}

/** The cookie jar of one request. */
export interface Jar {
  readonly id: string;
  /** The cookies of the URL's site, for all of its hosts and paths. */
  read(url: string): Promise<readonly StoredCookie[]>;
  /** Applies Set-Cookie lines from a URL. */
  store(url: string, lines: readonly string[]): Promise<void>;
}

/** A downloaded page to render, with the only means by which the browser may reach the network. */
export interface PageVisit {
  /** With its final headers. */
  readonly request: Request;
  readonly document: Served;
  readonly plan: RenderOptions;
  readonly context: DownloadContext;
  readonly timeoutMs: number;
  readonly jar?: Jar;
  /** Downloads something that the page asks for, by the crawl's rules. */
  fetch(request: Request, signal: AbortSignal): Promise<Served>;
  /** A connection to the URL's host and port, by the crawl's rules. */
  tunnel(url: URL, signal: AbortSignal): Promise<Duplex>;
  /** Whether robots.txt is known to forbid a URL. */
  forbids(url: string): boolean;
  /** Whether a page that goes on to this URL by itself is to end there, as a redirect. */
  isRedirect(url: string, isLoaded: boolean): Promise<boolean>;
  /** The values that its action has revealed so far. */
  readonly secrets: readonly string[];
  /** Runs the request's action, if it names one. */
  readonly act?: (page: Page, signal: AbortSignal) => Promise<unknown>;
}

/** A page as the browser left it. The status and headers are those of its last document. */
export interface Rendered extends Omit<Served, 'body'> {
  readonly url: string;
  readonly html: string;
  readonly captured: readonly Captured[];
  readonly screenshot?: Buffer;
  /** Why a script or its data did not come, if another attempt could get it. */
  readonly setback?: string;
}

/** Renders pages. Each runtime that can brings its own from `lib/download/browser/chromium/`. */
export interface Browser {
  /** Throws a `UsageError` if there is no program to render with. */
  check(settings: ResolvedSettings): void;
  render(visit: PageVisit): Promise<Rendered | { readonly location: string }>;
  /** Ends its processes. It starts new ones if it is used again. */
  close(): Promise<void>;
}

/** Sends a request on to the render stage, from a worker that has no browser. Like any wait, it is no middleware's to handle. */
export class NeedsBrowser extends Wait {}

/** Why a worker cannot render. */
export const NO_RENDER_STAGE = 'This stack cannot render pages. Deploy it with render: true on the Crawler construct.';

/** Refuses a crawl that is to render pages where none can be, as each of them would fail. */
export function assertCanRender({ worker: { browser, network }, spider, settings }: CrawlContext): void {
  const isOffline = settings.replay !== undefined && !settings.replayDownloadMissing;
  if (network || isOffline || !rendersPages(spider, settings)) return;
  if (!browser) throw new UsageError(NO_RENDER_STAGE);
  if (typeof browser === 'object') browser.check(settings);
}
