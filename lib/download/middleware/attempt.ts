import type { IndexEntry } from '../../model/archive.ts';
import type { StoredFile } from '../../model/files/file.ts';
import type { UrlLogin } from '../../model/request/credentials.ts';
import type { Request } from '../../model/request/request.ts';
import type { ReferrerPolicy } from '../../model/web/referrer.ts';
import type { DownloadContext, DownloaderMiddleware } from '../../spider/middleware.ts';
import type { Response } from '../../spider/response/response.ts';
import type { Jar } from '../../worker/browser.ts';
import type { HostGate } from '../../worker/frontier.ts';
import { Redactor } from '../transport/secrets.ts';

/** One pass of a request through the chain: what the built-in middleware tell each other and the fetch stage. */
export interface Attempt {
  /** Absent for a single page that a person has asked for. */
  readonly gate?: HostGate;
  /** What the referring page asked for. */
  readonly referrerPolicy?: ReferrerPolicy;
  /** What was taken out of the request's URL. */
  urlLogin?: UrlLogin & { readonly origin: string };
  /** Times that the host has answered the request by asking for a pause. */
  readonly refusals?: number;
  /** Whether it waits at the gate rather than be parked, as the steps of a login cannot start over. */
  isPatient?: boolean;
  /** Whether the gate has given it a place in its host's line. */
  isAdmitted?: boolean;
  /** Set while the request in hand is the one for robots.txt. */
  isForRobots?: boolean;
  /** When the network was last used, in epoch milliseconds. */
  sentAt?: number;
  /** The status of the redirect, when the outcome is a request. */
  status?: number;
  /** Set when the user's middleware gave the response another request. */
  isRequestReplaced?: boolean;
  /** Set when what the cache holds may be from a session that has ended. */
  refreshCache?: boolean;
  /** The login whose copy of the cookie jar is used. */
  login?: string;
  /** The request's cookie jar, for a browser. */
  jar?: () => Jar;
  /** The names of the secrets that an action has asked for. */
  revealed?: readonly string[];
  /** Set when a browser has stored the response's cookies, as the page's scripts left them. */
  areCookiesKept?: boolean;
  /** Runs once the gate has let a request go. What it adds, no middleware sees and no archive keeps. */
  atSend?: (request: Request, attempt: Attempt) => Promise<Request>;
  /** Set for a login, which may need what the site echoes and queues none of it. It collects the secrets sent. */
  readonly redactor?: Redactor;
  /** Told of each answer, with the attempt that got it, while the archive is on. */
  onExchange?: (request: Request, response: Response, by: Attempt) => Promise<void>;
  /** The job's id, by which a replay finds its record. */
  jobId?: string;
  /** Set if an archive stands in for the network, and to what that has of the request. */
  isOffline?: boolean;
  replayed?: IndexEntry;
  /** For a file: sees an answer's head, and gives what is to take its body as a stream, if anything is. */
  receive?: (
    url: string,
    status: number,
    headers: Response['headers'],
  ) => ((chunks: AsyncIterable<Uint8Array>) => Promise<StoredFile>) | undefined;
  /** Why a file was not downloaded. */
  reason?: string;
}

/** Takes a request through the downloader middleware. */
export type Download = (request: Request, context: DownloadContext, attempt: Attempt) => Promise<Response | Request>;

/** The same as a user's middleware, but it may also look at the attempt. */
export type BuiltIn = (
  ...args: [...Parameters<DownloaderMiddleware>, attempt: Attempt]
) => ReturnType<DownloaderMiddleware>;
