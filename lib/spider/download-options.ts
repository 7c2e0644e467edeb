import { z } from 'zod';
import { aFunction } from './check-options.ts';
import type { SpiderContext } from './context.ts';
import type { Downloader, DownloaderMiddleware, Placement } from './middleware.ts';
import type { Request, RequestOptions, Routes } from './request.ts';
import type { Response } from './response.ts';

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
  /** Logs in. One worker runs it while the others wait, and then the requests that were turned away are made again. */
  logIn(this: SpiderContext<R, Args>, fetch: LoginFetch): Promise<unknown>;
}

/** The part of a spider that says how its requests are downloaded. */
export interface DownloadOptions<R extends Routes = Routes, Args = unknown> {
  readonly middleware?: readonly Placement<DownloaderMiddleware, DownloaderMiddlewareName>[];
  /** Takes the place of the HTTP client, for robots.txt too. */
  readonly downloader?: Downloader;
  readonly login?: Login<R, Args>;
}

export const downloadOptionsShape = {
  middleware: z.array(z.unknown()).optional(),
  downloader: aFunction.optional(),
  login: z.strictObject({ isLoggedOut: aFunction, logIn: aFunction }).optional(),
} satisfies Record<keyof DownloadOptions, z.ZodType>;
