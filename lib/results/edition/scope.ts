import { sha1 } from '../../base/hash.ts';
import { signature } from '../../base/json.ts';
import type { Crawl, Plan } from '../../model/crawl.ts';
import type { Key, Ledger } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';
import { readCrawl } from '../../state/crawls.ts';
import { listPages, readEntry, updateEntry } from '../../state/entries.ts';

/** By table, the items that a crawl stored or found unchanged. */
export type Found = Readonly<Record<string, number>>;

/** Of one table, which may be named `constructor`, or of all. */
export const countOf = (found: Found = {}, table?: string): number =>
  Object.keys(found).reduce((sum, name) => sum + (name === (table ?? name) ? found[name]! : 0), 0);

/** What these crawls found together. */
export function foundBy(crawls: readonly Crawl[]): Found {
  const tables = new Set(crawls.flatMap(({ finish }) => Object.keys(finish!.found ?? {})));
  const total = (table: string): number => crawls.reduce((sum, { finish }) => sum + countOf(finish!.found, table), 0);
  return Object.fromEntries(Array.from(tables, (table) => [table, total(table)]));
}

/** What a spider's edition has on one scope. It is written in the transaction that publishes a crawl. */
export interface Scope {
  /** The start of its last published crawl. */
  readonly startedAt?: number;
  /** How many of its crawls were published. */
  readonly published?: number;
  /** The slots that hold its pages, so that its next crawl reads no other. */
  readonly slots?: readonly number[];
  /** Whether any of its pages has `firsts`. */
  readonly hasFirsts?: boolean;
  /** By table, its current rows. */
  readonly rows?: Found;
  /** What its last crawls that went well found, the latest first. */
  readonly usual?: readonly Found[];
  /** The small tables that its last crawl was held for emptying, and that crawl's start. */
  readonly emptied?: { readonly tables: readonly string[]; readonly startedAt: number };
}

export const scopeKey = (spider: string, scope: string): Key => ({ partition: `scopes/${spider}`, sort: scope });

export async function readScope(ledger: Ledger, spider: string, scope: string): Promise<Scope> {
  return (await readEntry<Scope>(ledger, scopeKey(spider, scope)))?.value ?? {};
}

export async function forgetUsual(ports: Pick<Ports, 'ledger' | 'clock'>, spider: string): Promise<void> {
  for await (const page of listPages<Scope>(ports.ledger, scopeKey(spider, '').partition))
    for (const key of page) await updateEntry<Scope>(ports, key, (scope) => ({ ...scope, usual: undefined }));
}

/** The crawls that count as one with this: those that it retries, the earliest first, and then itself. */
export async function withRetried(ledger: Ledger, crawl: Crawl): Promise<Crawl[]> {
  const earlier = await Promise.all((crawl.retryOf ?? []).toReversed().map((id) => readCrawl(ledger, id)));
  return [...earlier.filter((each) => each !== undefined), crawl];
}

const MONTH = '(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?';
const DATE = new RegExp(
  `^(?:(?:19|20)\\d\\d([-/.]?)(?:0[1-9]|1[0-2])\\1(?:[0-2]\\d|3[01])|\\d{1,4}([-/.])\\d\\d?\\2(?:\\d\\d?|\\d{4})|\\d\\d?[ -]${MONTH}[ -]\\d{4}|${MONTH} \\d\\d?,? \\d{4})(?:[T ]\\d.*)?$`,
  'i',
);
const DATE_NAME = /(?:^|_)(?:date|day|today|since|until|time|timestamp)$|[a-z](?:Date|Day|Time)$/;

const isDate = ([name, value]: [string, unknown]): boolean =>
  DATE_NAME.test(name) || (typeof value !== 'object' && DATE.test(JSON.stringify(value).replaceAll('"', '')));

/**
 * A scope is two digests: of a crawl's arguments, which may pick a part of the site, and of where it starts and how deep
 * it goes. A date is new each night, so it makes another scope only by changing the start, and never another series.
 */
export function scopeOf({ args, seeds = '', finish }: Crawl, depthLimit: number): Pick<Plan, 'scope' | 'series'> {
  const lasting = Object.entries(args).filter((arg) => !isDate(arg));
  const own = sha1(signature(Object.fromEntries(lasting))).slice(0, 8);
  const from = (...start: string[]): string => `${own}.${sha1(...start, depthLimit).slice(0, 10)}`;
  const series = from(seeds);
  return { scope: lasting.length < Object.keys(args).length ? from(seeds, finish?.start ?? '') : series, series };
}
