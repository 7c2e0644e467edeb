import { UsageError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import type { Key, Ledger } from '../ports/ledger.ts';
import type { Ports } from '../ports/ports.ts';
import type { Stats } from '../spider/context.ts';
import { listAll, readEntry, updateEntry } from './entries.ts';

export interface Finish {
  /** `finished`, `stopped`, or the limit that was reached, such as `closespider_pagecount`. */
  readonly reason: string;
  /** Why the crawl counts as failed. Empty if it succeeded. */
  readonly problems: readonly string[];
  readonly stats: Stats;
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
  /** The crawls whose failures this one retries, the latest first. */
  readonly retryOf?: readonly string[];
  readonly paused?: boolean;
  /** A token, set while the requests that a pause let go of have yet to be sent again. */
  readonly resend?: string;
  /** The reason, once the crawl takes no more work. */
  readonly stopping?: string;
  /** Set once the requests that were still open after the stop have been sent again, to be skipped. */
  readonly flushed?: boolean;
  /** The sum of the counters, and when the sweep first saw that sum or last repaired. */
  readonly activity?: { readonly total: number; readonly at: number };
  /** A pass in which every row was settled, and when it ended. */
  readonly quiet?: { readonly rows: number; readonly epoch: number; readonly at: number };
  /** The id of the unsettled row that ended the last pass. */
  readonly waitingFor?: string;
  /** The sweep that is visiting it. */
  readonly sweeping?: { readonly token: string; readonly until: number };
  /** Its working state is whole until then. Without it, until it is deleted. */
  readonly expiresAt?: number;
  /** A later expiry that its rows are being moved to, and when that began. */
  readonly renewal?: { readonly expiresAt: number; readonly at: number };
  /** Set once, and never taken back. */
  readonly finish?: Finish;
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
  readonly startedAt: string;
  readonly finishedAt: string;
}

/** Crawl ids appear in file names, S3 keys and partition keys. */
const CRAWL_ID = /^[A-Za-z\d][\w.-]{0,99}$/;

const CRAWLS = 'crawls';
/** Lists the crawls that the sweep has still to visit, so that its cost does not grow with history. */
const ACTIVE = 'active';

export function crawlKey(id: string): Key {
  if (!CRAWL_ID.test(id))
    throw new UsageError(`"${id.slice(0, 120)}" cannot name a crawl. Use up to 100 letters, digits, _, . and -.`);
  return { partition: CRAWLS, sort: id };
}

export function activeKey(id: string): Key {
  return { partition: ACTIVE, sort: id };
}

export async function readCrawl(ledger: Ledger, id: string): Promise<Crawl | undefined> {
  return (await readEntry<Crawl>(ledger, crawlKey(id)))?.value;
}

/** Every crawl, the latest first. */
export async function listCrawls(ledger: Ledger): Promise<Crawl[]> {
  return (await listAll<Crawl>(ledger, CRAWLS)).map(({ value }) => value).sort((a, b) => b.startedAt - a.startedAt);
}

/** The crawls whose finish has not been announced. */
export async function listActive(ledger: Ledger): Promise<{ id: string; spider: string }[]> {
  return (await listAll<string>(ledger, ACTIVE)).map(({ sort, value }) => ({ id: sort, spider: value }));
}

/** Merges what `change` gives into the crawl, unless that is undefined. Gives the crawl as it then stands. */
export async function updateCrawl(
  ports: Pick<Ports, 'ledger' | 'clock'>,
  id: string,
  change: (crawl: Crawl) => Partial<Crawl> | undefined,
): Promise<Crawl> {
  const updated = await updateEntry<Crawl>(ports, crawlKey(id), (crawl) => {
    const changes = crawl && change(crawl);
    return changes && { ...crawl, ...changes };
  });
  if (!updated) throw new UsageError(`There is no crawl ${id}. "dragline crawls" lists them.`);
  return updated;
}
