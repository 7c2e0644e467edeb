import type { Resolver } from '../../http/addresses.ts';
import type { Redactor } from '../../http/secrets.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import type { SpiderContext } from '../../spider/context.ts';
import type { DownloadContext, DownloaderMiddleware } from '../../spider/middleware.ts';
import type { Request } from '../../spider/request.ts';
import type { Response } from '../../spider/response.ts';
import type { Spider } from '../../spider/spider.ts';

/** What the built-in middleware of one crawl is made from. */
export interface DownloadSetup {
  readonly spider: Spider;
  readonly context: SpiderContext;
  readonly ports: WorkerPorts;
  /** The hosts that may have private addresses: a list, or whichever the user seeded. */
  readonly privateHosts: readonly string[] | 'seeded';
  readonly robots?: DownloaderMiddleware;
  /** Defaults to the system's. */
  readonly resolve?: Resolver;
}

/** Decides when the network is used. `onSent` is called as the request is written to a connected socket. */
export type Gate = (
  request: Request,
  send: (request: Request, onSent?: () => void) => Promise<Response>,
  context: DownloadContext,
) => Promise<Response | Request>;

/** One pass of a request through the chain: what the built-in middleware tell each other and the fetch stage. */
export interface Attempt {
  gate: Gate;
  /** A gate that waits rather than parks, for the steps of a login, which cannot start over. Defaults to `gate`. */
  readonly patientGate?: Gate;
  /** The status of the redirect, when the outcome is a request. */
  status?: number;
  /** Set when what the cache holds may be from a session that has ended. */
  refreshCache?: boolean;
  /** The login whose copy of the cookie jar is used. */
  login?: string;
  /** Set for a login, which may need what the site echoes and queues none of it. It collects the secrets sent. */
  readonly redactor?: Redactor;
}

/** Takes a request through the downloader middleware. */
export type Download = (request: Request, context: DownloadContext, attempt: Attempt) => Promise<Response | Request>;

/** The same as a user's middleware, but it may also look at the attempt. */
export type BuiltIn = (
  ...args: [...Parameters<DownloaderMiddleware>, attempt: Attempt]
) => ReturnType<DownloaderMiddleware>;
