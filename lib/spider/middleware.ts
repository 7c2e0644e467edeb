import type { Item } from '../model/item.ts';
import type { Request } from '../model/request/request.ts';
import type { SpiderContext } from './context.ts';
import type { Response } from './response/response.ts';

/** The spider, as downloader middleware sees it while handling one request. */
export interface DownloadContext extends SpiderContext {
  /** Links followed since a start URL. Redirects do not count. */
  readonly depth: number;
  /** The page on which the link was found. */
  readonly referrer: string | undefined;
  /** Earlier attempts at this request. */
  readonly retries: number;
  /** Redirects that led to this request. */
  readonly redirects: number;
}

/**
 * Wraps the download. Call `next` to pass the request on, return a response to answer it,
 * return a request to replace it, or throw `IgnoreRequest` or `RetryRequest`.
 */
export type DownloaderMiddleware = (
  request: Request,
  next: (request: Request) => Promise<Response | Request>,
  spider: DownloadContext,
) => Response | Request | Promise<Response | Request>;

/**
 * Makes one exchange, with no redirects or retries. The request has its final headers and its secrets' values.
 * `http` is the built-in downloader, for the requests that this one leaves to it.
 */
export type Downloader = (
  request: Request,
  spider: DownloadContext,
  http: (request: Request) => Promise<Response>,
) => Response | Promise<Response>;

/** What a callback gave. If it threw, the error comes last, after all that it had yielded. */
export type Output = Item | Request | Error;

/** Wraps the callback. `next` never rejects: an error is part of the output, and fails the request if left there. */
export type SpiderMiddleware = (
  response: Response,
  next: (response: Response) => Promise<Output[]>,
  spider: SpiderContext,
) => Output[] | Promise<Output[]>;

/** Your middleware in its default place, or next to a built-in one; or one switched off: a built-in one, the project's or a base's. */
export type Placement<M, BuiltIn extends string> =
  | M
  | { readonly before: BuiltIn; readonly use: M }
  | { readonly after: BuiltIn; readonly use: M }
  | { readonly disable: BuiltIn | M };

/** The built-in spider middleware, from the outermost to the nearest the callback. */
export const SPIDER_MIDDLEWARE = ['httpError', 'offsite', 'urlLength', 'depth', 'robotsTags', 'traps'] as const;
export type SpiderMiddlewareName = (typeof SPIDER_MIDDLEWARE)[number];

/** The middleware of Dragline's own spiders. It never waits or swallows an error, so it is spared the watch on users'. */
export const OURS = new WeakSet<object>();
