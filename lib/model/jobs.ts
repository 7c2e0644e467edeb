import type { JsonObject } from '../base/json.ts';
import type { RecordPlace } from './archive.ts';
import type { UrlLogin } from './request/credentials.ts';
import type { Request } from './request/request.ts';
import type { ReferrerPolicy } from './web/referrer.ts';

interface JobBase {
  readonly id: string;
  /** The id of the job that claimed this one. It survives redelivery, unlike anything about the worker. */
  readonly owner: string;
  /** Times that the sweep has sent it again. */
  readonly repairs?: number;
  /** A page's in this crawl, or the highest in a chunk. Absent if it is 0. */
  readonly priority?: number;
}

/** One use of shared state or of `isFirst`, whose key is `name`. `answer` is a value's or a set's hash, or what was answered. */
export interface Step {
  readonly act: 'get' | 'members' | 'has' | 'set' | 'setIfAbsent' | 'add' | 'isFirst';
  readonly name: string;
  readonly json?: string;
  readonly answer?: string | boolean;
}

/** The requests that a page gave, and the steps that its callback and its items' pipelines took. Each is absent if empty. */
export interface PageLists {
  readonly requests?: string;
  readonly callbackSteps?: string;
  readonly pipelineSteps?: string;
}

/** What a spider remembers of a page that it has parsed, and whose items it has stored. Its lists are digests. */
export interface RememberedPage extends PageLists {
  /** When that page was fetched, in epoch milliseconds. */
  readonly at: number;
  /** Digests of its body and of its items. */
  readonly body: string;
  readonly items: string;
  /** The number of items stored, by table. */
  readonly tables: Readonly<Record<string, number>>;
  /** It led to other requests. Unless they are remembered too, it is always downloaded whole. */
  readonly follows?: boolean;
  /** Digests of the code that read it, of the code that stored its items, and of what else its callback was given. */
  readonly code?: string;
  readonly output?: string;
  readonly input?: string;
  /** What a sitemap said of it. */
  readonly lastmod?: number;
  readonly etag?: string;
  readonly lastModified?: string;
}

/** A page as it is to be remembered. `id` is in hex. Its lists are deflated JSON in base64, and do not travel with its job. */
export interface PageToRemember extends PageLists {
  readonly id: string;
  readonly url: string;
  readonly memory: RememberedPage;
  readonly expiresAt?: number;
}

/** The reasons of a request whose family was given up, and of one that ends the session. The site may still have the page. */
export const TRAP = 'trap';
export const LOGS_OUT = 'logs out';

/** How a link stands to a family of URLs that may be a trap. */
export interface Trail {
  /** The family's id, in hex. */
  readonly family: string;
  /** The family's pages in a row that led here and proved nothing. */
  readonly run: number;
  /** Set if the link is in doubt: it is skipped once this many of the family's pages in a row have brought nothing. */
  readonly patience?: number;
}

/** A request to download and parse. */
export interface PageJob extends JobBase {
  readonly kind: 'page';
  readonly request: Request;
  readonly depth: number;
  readonly referrer?: string;
  /** What the referring page asked for, if anything. */
  readonly referrerPolicy?: ReferrerPolicy;
  /** What was taken out of the request's URL. */
  readonly login?: UrlLogin;
  /** A request on the way here logged in or had credentials, so its cookies may be a session's. */
  readonly isSignedIn?: true;
  /** Under a spider's `skip`, the tables that the page before it listed rows of. */
  readonly listed?: readonly string[];
  /** The start of the fingerprint of each request that redirected here. */
  readonly chain?: readonly string[];
  readonly trail?: Trail;
  /** The id of a job for the same page that was skipped as part of a trap. */
  readonly replaces?: string;
  /** Attempts that have failed so far. */
  readonly retries?: number;
  /** Its callback asked for it again, so no cache may answer. */
  readonly isRefreshed?: boolean;
  /** Attempts that used up no retry, as the host asked for a pause or was down. */
  readonly refusals?: number;
  /** Its download was once broken off for being slow. */
  readonly isSlow?: boolean;
  /** Outages that began while it was being downloaded. */
  readonly outages?: number;
  /** What was remembered of the page when the job was claimed. */
  readonly known?: RememberedPage;
  /** When it was found that the page is remembered and need not be downloaded. */
  readonly skippedAt?: number;
}

export interface SeedUrl {
  readonly url: string;
  readonly meta?: JsonObject;
}

/** An S3 object that lists URLs. */
export interface SeedList {
  readonly url: string;
  /** Its ETag when the seed was taken in. */
  readonly version?: string;
  readonly meta?: JsonObject;
}

/** The children of one seed message: its URLs, inline or by their key in the store; or else the spider's own start. */
export interface SeedJob extends JobBase {
  readonly kind: 'seed';
  readonly urls?: readonly SeedUrl[] | string;
  /** In place of `urls`. Each part of it becomes a seed of its own. */
  readonly list?: SeedList;
}

/** A part of the children of a job that has very many, by its key in the store. */
export interface ChunkJob extends JobBase {
  readonly kind: 'chunk';
  readonly key: string;
  readonly size: number;
}

/** The work behind one ledger row. */
export type Job = PageJob | SeedJob | ChunkJob;

/** The reason of a request whose host the crawl has given up on. */
export const HOST_DOWN = 'host down';

/** How a job ended. */
export interface Report {
  readonly outcome: 'done' | 'failed' | 'skipped';
  /** A few words that like cases share. A page that was simply parsed has none. */
  readonly reason?: string;
  readonly error?: string;
  readonly status?: number;
  readonly bytes?: number;
  readonly durationMs?: number;
  readonly attempts?: number;
  /** Of a seed: a digest of the URLs of its requests. */
  readonly start?: string;
  /** Where a redirect led. */
  readonly location?: string;
  /** Where the archive has the response. */
  readonly record?: RecordPlace;
  /** By table, the items that were not stored because an earlier crawl had stored them. */
  readonly unchanged?: RememberedPage['tables'];
  /** Epoch milliseconds. */
  readonly at: number;
}
