import type { JsonObject } from '../base/json.ts';
import type { Request } from '../spider/request.ts';

interface JobBase {
  readonly id: string;
  /** The id of the job that claimed this one. It survives redelivery, unlike anything about the worker. */
  readonly owner: string;
  /** Times that the sweep has sent it again. */
  readonly repairs?: number;
}

/** What a spider remembers of a page whose items it has stored. */
export interface Memory {
  /** When that page was fetched, in epoch milliseconds. */
  readonly at: number;
  /** Digests of its body and of its items. */
  readonly body: string;
  readonly items: string;
  /** The number of items stored, by table. */
  readonly tables: Readonly<Record<string, number>>;
  /** It led to other requests, so it is always downloaded whole. */
  readonly follows?: boolean;
  readonly etag?: string;
  readonly lastModified?: string;
}

/** A request to download and parse. */
export interface PageJob extends JobBase {
  readonly kind: 'page';
  readonly request: Request;
  readonly depth: number;
  readonly referrer?: string;
  /** The start of the fingerprint of each request that redirected here. */
  readonly chain?: readonly string[];
  /** Attempts that have failed so far. */
  readonly retries?: number;
  /** Times that the host has answered it by asking for a pause. They use up no retry. */
  readonly refusals?: number;
  /** What was remembered of the page when the job was claimed. */
  readonly known?: Memory;
  /** When it was found that the page is remembered and need not be downloaded. */
  readonly skippedAt?: number;
}

export interface SeedUrl {
  readonly url: string;
  readonly meta?: JsonObject;
}

/** The children of one seed message: its URLs, inline or by their key in the store; or else the spider's own start. */
export interface SeedJob extends JobBase {
  readonly kind: 'seed';
  readonly urls?: readonly SeedUrl[] | string;
}

/** A part of the children of a job that has very many, by its key in the store. */
export interface ChunkJob extends JobBase {
  readonly kind: 'chunk';
  readonly key: string;
  readonly size: number;
}

/** The work behind one ledger row. */
export type Job = PageJob | SeedJob | ChunkJob;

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
  /** Where a redirect led. */
  readonly location?: string;
  /** By table, the items that were not stored because an earlier crawl had stored them. */
  readonly unchanged?: Memory['tables'];
  /** Epoch milliseconds. */
  readonly at: number;
}
