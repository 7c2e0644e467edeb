import type { Page } from 'playwright-core';
import { z } from 'zod';
import { type Render, renderSchema } from '../model/request/render.ts';
import type { ActionName, Request, RequestOptions, Routes } from '../model/request/request.ts';
import type { Secret } from '../model/request/secret.ts';
import { aFunction } from './check-options.ts';
import type { SpiderContext } from './context.ts';
import type { Downloader, DownloaderMiddleware, Placement } from './middleware.ts';
import type { Response } from './response/response.ts';

/** The built-in downloader middleware, from the outermost to the nearest the network. */
export type DownloaderMiddlewareName =
  | 'offsite'
  | 'metaRefresh'
  | 'redirect'
  | 'login'
  | 'retry'
  | 'referer'
  | 'robots'
  | 'defaultHeaders'
  | 'userAgent'
  | 'httpAuth'
  | 'cookies'
  | 'proxy'
  | 'httpCache'
  | 'stats';

/** Downloads a page now, following redirects and retrying, with the cookie jar that is being logged in. */
export type LoginFetch = (target: string | Request, options?: RequestOptions) => Promise<Response>;

/** How a spider gets a session, at first and whenever it has expired. */
export interface Login<R extends Routes = Routes, Args = unknown> {
  /** Whether the site turned the request away. It sees each response, and for a redirect also the page it leads to. */
  isLoggedOut(this: SpiderContext<R, Args>, response: Response): boolean;
  /**
   * Logs in. One worker runs it while the others wait, and then the requests that were turned away are made again.
   * It may return `{ headers }`, such as a bearer token. All workers then send those to the origins that it fetched,
   * or to the `hosts` that it returns beside them.
   */
  logIn(this: SpiderContext<R, Args>, fetch: LoginFetch): Promise<unknown>;
}

/** What an action is given besides the page. */
export interface ActionInput {
  /** The request that named the action, whose `meta` and `cbKwargs` can carry what it is to do. */
  readonly request: Request;
  /** A secret's value, to type into the page. It is taken out of the response, and out of errors. */
  reveal(this: void, secret: Secret): Promise<string>;
}

/** Drives a rendered page, as by pressing a tab or filling in a form. It may run again if a worker or a browser dies. */
export type Action<R extends Routes = Routes, Args = Readonly<Record<string, unknown>>> = (
  this: SpiderContext<R, Args>,
  page: Page,
  input: ActionInput,
) => Promise<unknown>;

/** The part of a spider that says how its requests are downloaded. */
export interface DownloadOptions<R extends Routes = Routes, Args = unknown> {
  readonly middleware?: readonly Placement<DownloaderMiddleware, DownloaderMiddlewareName>[];
  /** Takes the place of the HTTP client for pages. */
  readonly downloader?: Downloader;
  readonly login?: Login<R, Args>;
  /** Says from the headers of a 2xx answer whether its body is worth downloading. If not, the request is skipped. */
  wantsBody?(this: SpiderContext<R, Args>, request: Request, headers: Readonly<Record<string, string>>): boolean;
  /** Whether and how pages are rendered in a browser. A rule or a request may say otherwise, and so may `--render`. */
  readonly render?: Render<ActionName<R>>;
  /** What can be done to a rendered page, by the names that `render: { action }` takes. */
  readonly actions?: Readonly<Record<string, Action<R, Args>>>;
}

export const downloadOptionsShape = {
  middleware: z.array(z.unknown()).optional(),
  downloader: aFunction.optional(),
  wantsBody: aFunction.optional(),
  login: z.strictObject({ isLoggedOut: aFunction, logIn: aFunction }).optional(),
  render: renderSchema.optional(),
  actions: z.record(z.string(), aFunction).optional(),
} satisfies Record<keyof DownloadOptions, z.ZodType>;
