import { sha1 } from '../base/hash.ts';
import type { JsonObject } from '../base/json.ts';

/** A crawl's counts by name, such as `items` or `dropped/offsite`. */
export type Stats = Readonly<Record<string, number>>;

export interface Finish {
  /** `finished`, `stopped`, or the limit that was reached, such as `closespider_pagecount`. */
  readonly reason: string;
  /** Why the crawl counts as failed. Empty if it succeeded. */
  readonly problems: readonly string[];
  readonly stats: Stats;
  /** By table, the items that were stored or found unchanged. */
  readonly found?: Readonly<Record<string, number>>;
  /** A digest of the URLs at which it started. */
  readonly start?: string;
  readonly at: number;
}

/** A share, in all or by table or field. */
type Guard = number | Readonly<Record<string, number | undefined>>;

/** What publishing needs to know of a crawl's spider and settings. It is kept, so that a held crawl can be published without them. */
export interface Plan {
  /** The part of the site that it answers for, and the crawls that say what is usual for it. */
  readonly scope: string;
  readonly series: string;
  readonly tables: readonly {
    readonly table: string;
    readonly key: readonly string[];
    readonly fields: readonly string[];
  }[];
  readonly guards: { readonly maxShrink?: Guard; readonly maxEmpty?: Guard; readonly maxSharedKeys?: Guard };
  readonly depthLimit: number;
  /** It may pass over pages that the site still has. */
  readonly isSelective?: boolean;
  /** It leaves the edition alone. */
  readonly isOff?: boolean;
  readonly isOnStack?: boolean;
}

export interface ChangeCounts {
  readonly added: number;
  readonly changed: number;
  readonly removed: number;
}

/** What a crawl did to the rows of the `_current` views, in all and by table. */
export interface Changes extends ChangeCounts {
  /** Whether it went wherever its start leads, with no page failing. */
  readonly complete: boolean;
  readonly tables: Readonly<Record<string, ChangeCounts>>;
}

/** A crawl's `seeds` once it has one more, which has these URLs or none. Their order makes no difference. */
export function withSeed(seeds: string, urls: unknown): string {
  const own = Number.parseInt(sha1(JSON.stringify(urls ?? null)).slice(0, 12), 16);
  return ((own + (Number.parseInt(seeds, 16) || 0)) % 2 ** 48).toString(16);
}

/** An attempt to finish a crawl, begun at this epoch and time. */
export interface Closing {
  readonly token: string;
  readonly epoch: number;
  readonly at: number;
}

/** A crawl's own entry in the ledger. Times are epoch milliseconds. */
export interface Crawl {
  readonly format: number;
  readonly id: string;
  readonly spider: string;
  readonly args: JsonObject;
  /** Only what was given for this crawl, as with `-s`. */
  readonly settings: JsonObject;
  readonly startedAt: number;
  /** Raised by each seed, so that a finish which raced with one is void. */
  readonly epoch: number;
  /** A digest of its seeds' URLs. */
  readonly seeds?: string;
  /** The crawls whose failures this one retries, the latest first. */
  readonly retryOf?: readonly string[];
  readonly paused?: boolean;
  /** Set once a job has had a priority. Until then, nothing is spent on keeping an order. */
  readonly isRanked?: boolean;
  /** A token that is new whenever a password from a URL has been kept. Until there is one, none is looked for. */
  readonly logins?: string;
  /** A token, set while the requests that a pause let go of have yet to be sent again. */
  readonly resend?: string;
  /** The reason, once the crawl takes no more work. */
  readonly stopping?: string;
  /** Set once the requests that were still open after the stop have been sent again, to be skipped. */
  readonly flushed?: boolean;
  /** Set once a host has stopped answering. Until then workers spare themselves the look for outages. */
  readonly hasOutages?: boolean;
  /** The sum of the counters, and when the sweep first saw that sum or last repaired. */
  readonly activity?: { readonly total: number; readonly at: number };
  /** A token, set while a repair has more rows to go through. */
  readonly repairing?: string;
  /** A worker that has rows to settle removes it. */
  readonly closing?: Closing;
  /** The id of the unsettled row that ended the last pass. */
  readonly waitingFor?: string;
  /** The sweep that is visiting it. */
  readonly sweeping?: {
    readonly token: string;
    readonly until: number;
    /** When the first visit began, of those since the last that came to its end. */
    readonly since?: number;
    /** Another visit was asked for meanwhile. */
    readonly again?: boolean;
    /** When the visit that was asked for after a failed one is due. Only one is asked for at a time. */
    readonly retryAt?: number;
  };
  /** Its working state is whole until then. Without it, until it is deleted. */
  readonly expiresAt?: number;
  /** A later expiry that its rows are being moved to, and when that began. */
  readonly renewal?: { readonly expiresAt: number; readonly at: number };
  /** Set once, and never taken back. */
  readonly finish?: Finish;
  /** Set between the finish and its announcement. Null if it was not published. */
  readonly changes?: Changes | null;
  readonly plan?: Plan;
  /** The user has asked for it to be published whatever its problems. */
  readonly accepted?: boolean;
  readonly hasDelivered?: boolean;
  readonly hasRunClosed?: boolean;
  readonly notified?: boolean;
  /** The working state is gone. The entry stays, as results carry the id. */
  readonly deleted?: boolean;
}

/** The detail of the EventBridge event. It can come twice: tell repeats by `crawl`. */
export interface FinishEvent {
  readonly format: number;
  readonly crawl: string;
  readonly spider: string;
  readonly status: 'succeeded' | 'failed';
  readonly reason: string;
  readonly problems: readonly string[];
  readonly stats: Stats;
  /** Absent if it was not published: it failed before `closed()`, or TRACK_CHANGES was off. */
  readonly changes?: Changes;
  readonly startedAt: string;
  readonly finishedAt: string;
}

/** The spider of `dragline doctor --smoke`. None of a user's can have this name. */
export const SMOKE_SPIDER = 'dragline:smoke';
