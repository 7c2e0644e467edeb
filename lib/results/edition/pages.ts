import { ID_DIGITS } from './parts/edition.ts';

// What a crawl proves of one page. The page is seen, or missed, or else unknown and so carried over.

/** A page that is missing while another has failed may lie behind that one, so it goes only at this miss. */
export const LAST_MISS = 3;
/** Scopes that each vouch for a page are few, but a spider may be given a new argument for each crawl. */
const MAX_SCOPES = 16;
/** How long a page that has gone is known to have, so that a crawl which saw it earlier cannot bring it back. */
const GONE_MS = 30 * 86_400_000;

/** The last crawl of a scope that reached a page: its start, and the referrer and least depth that the page had. */
export interface Sighting {
  readonly at: number;
  readonly from?: string;
  readonly depth?: number;
  readonly misses?: number;
}

/** Times are in epoch milliseconds. */
export interface Page {
  readonly url?: string;
  /** When it last answered, and when its rows were fetched. */
  readonly at: number;
  readonly stored?: number;
  /** Where it redirected. */
  readonly location?: string;
  /** The id under which it is remembered, if it is. */
  readonly memory?: string;
  /** By scope. None once it has gone. */
  readonly seen: Readonly<Record<string, Sighting>>;
  /** By `table slot`, where its rows are: null, or a count of misses if it has ceased to give all that are there. */
  readonly homes: Readonly<Record<string, number | null>>;
}

export const pageEntry = (id: string, page: Page): string => `${id}",${JSON.stringify(page).slice(1)}`;
export const pageIn = (entry: string): Page => JSON.parse(`{${entry.slice(ID_DIGITS + 2)}`) as Page;

/** The line of `requests` that counts for a page. */
export interface Asked {
  /** Its crawl and its id. */
  readonly request: string;
  readonly write: string;
  readonly at: number;
  readonly outcome: 'answered' | 'failed' | 'skipped' | 'remembered';
  readonly isUnchanged: boolean;
  /** A guard skipped it, which says nothing of whether the site has it. */
  readonly isSpared?: boolean;
  readonly url?: string;
  readonly referrer?: string;
  readonly depth?: number;
  readonly status?: number;
  readonly location?: string;
  readonly memory?: string;
  /** If its items were held back: when they were fetched, or 0 if it has none. */
  readonly storedAt?: number;
}

/** One write of a page's rows to a table. `request` is as in `Asked`, or one of the two below. */
export type Written = readonly [table: string, request: string, write: string, at: number, slots: readonly number[]];
/** Rows that an earlier crawl stored, for which an unchanged page stands. */
export const BORROWED = 'borrowed';
/** The edition's own rows, which move to other slots as their table's key has changed. */
export const MOVED = 'moved';

/** All that a crawl has on one page. */
export interface Visit {
  asked?: Asked;
  /** Its requests that got an answer. With `dontFilter` there may be one for each currency or shop. */
  readonly answered: string[];
  hasInvalid?: boolean;
  readonly written: Written[];
}

/** What becomes of a row that is missing: it goes, or that is one miss, or it is none. */
export type Missing = 'goes' | 'counts' | 'waits';

/** What holds for all of a crawl's pages. */
export interface Crawled {
  readonly scope: string;
  readonly startedAt: number;
  readonly missing: Missing;
  /** False if it may have passed over pages that the site still links to. */
  readonly isThorough: boolean;
  /** The tables that it was not asked to fill, so that a page's giving them no row proves nothing. */
  readonly unasked?: readonly string[];
  readonly movedTables: readonly string[];
  /** Whether a URL failed, or redirects to one that did. */
  hasFailed(url: string): boolean;
  /** Whether the last way to a URL was through a page that failed or was cut off. */
  isBehind(url: string): boolean;
}

/** What is to become of the rows that one page has in one slot. */
export interface Verdict {
  readonly page: string;
  readonly state: 'parsed' | 'invalid' | 'failed' | 'unchanged' | 'unknown' | 'gone';
  readonly url?: string;
  /** When the page answered. */
  readonly at?: number;
  /** The write whose rows it now has. */
  readonly write?: string;
  /** The writes of the crawl's other requests for it, with their times. They count for the keys that later ones lack. */
  readonly others?: Readonly<Record<string, number>>;
  /** What would be to blame for a row that is lost. Absent if the page was parsed. */
  readonly cause?: 'unlinked' | 'redirect' | 'not found';
  /** The crawls in a row that have missed the page before this one. A row that was missing already has missed them too. */
  readonly misses?: number;
  /** For the judge: the page had left the scope, or was missed, before this crawl and after it. */
  readonly wasOut?: boolean;
  readonly isOut?: boolean;
}

export interface PageOutcome {
  readonly page?: Page;
  readonly verdicts: readonly (readonly [home: string, verdict: Verdict])[];
  /** The page's id in memory, if its next crawl has to store its items again. */
  readonly forget?: string;
}

export const tableIn = (home: string): string => home.slice(0, home.indexOf(' '));

/** Whether a page was skipped for rows that are newer than the edition's, though the edition has seen it since they were. */
function isMisremembered(known: Page | undefined, { storedAt = 0, outcome }: Asked): boolean {
  if (!known || outcome !== 'remembered' || Object.keys(known.seen).length === 0) return false;
  const { stored = 0, at, homes } = known;
  // Rows that it only kept, as when its item was invalid, are no word against those that it is remembered for.
  return stored < storedAt && storedAt < at && (stored > 0 || Object.keys(homes).length === 0);
}

/** Whether an unchanged page stands for other rows than the edition has. A page that was not asked for proves less. */
export function lacksRows(known: Page | undefined, asked: Asked): boolean {
  const { storedAt, outcome } = asked;
  const { stored = 0 } = known ?? {};
  if (storedAt === undefined || isMisremembered(known, asked)) return false;
  return outcome === 'remembered' ? stored < storedAt : stored !== storedAt;
}

const toAll = (homes: Page['homes'], verdict: Verdict): PageOutcome['verdicts'] =>
  Object.keys(homes).map((home) => [home, verdict]);

function unreached(id: string, known: Page, crawl: Crawled): PageOutcome {
  const { [crawl.scope]: own, ...others } = known.seen;
  const { url, homes } = known;
  if (!own || !crawl.isThorough) {
    const isLongGone = !own && Object.keys(others).length === 0 && known.at < crawl.startedAt - GONE_MS;
    return { page: isLongGone ? undefined : known, verdicts: [] };
  }
  const wasOut = Boolean(own.misses);
  const tables = Object.keys(homes).map(tableIn);
  const isUnasked = tables.length > 0 && tables.every((table) => crawl.unasked?.includes(table));
  if (own.at >= crawl.startedAt || isUnasked || crawl.isBehind(url ?? ''))
    return { page: known, verdicts: toAll(homes, { page: id, state: 'unknown', wasOut, isOut: wasOut }) };

  const missed: Verdict = {
    page: id,
    state: 'unknown',
    url,
    cause: 'unlinked',
    misses: own.misses,
    wasOut,
    isOut: true,
  };
  const misses = (own.misses ?? 0) + Number(crawl.missing === 'counts');
  if (crawl.missing !== 'goes' && misses < LAST_MISS)
    return {
      page: { ...known, seen: { ...others, [crawl.scope]: { ...own, misses } } },
      verdicts: toAll(homes, missed),
    };
  // An old sighting from other seeds, as when one URL was once refreshed, would keep the page for ever.
  const vouching = Object.entries(others).filter(
    ([scope, { at }]) => at > own.at || scope.split('.')[0] !== crawl.scope.split('.')[0],
  );
  if (vouching.length > 0)
    return { page: { ...known, seen: Object.fromEntries(vouching) }, verdicts: toAll(homes, missed) };
  return {
    page: { at: Math.max(known.at, crawl.startedAt), seen: {}, homes: {} },
    verdicts: toAll(homes, { ...missed, state: 'gone' }),
    forget: known.memory,
  };
}

function sighted(known: Page | undefined, { referrer, depth = 0 }: Asked, { scope, startedAt }: Crawled): Page['seen'] {
  const own = known?.seen[scope];
  if (own && own.at > startedAt) return known.seen;
  const seen = {
    ...known?.seen,
    [scope]: { at: startedAt, from: referrer, depth: Math.min(depth, own?.depth ?? depth) },
  };
  if (own || Object.keys(seen).length <= MAX_SCOPES) return seen;
  const latestFirst = Object.entries(seen).sort(([, a], [, b]) => b.at - a.at);
  return Object.fromEntries(latestFirst.slice(0, MAX_SCOPES));
}

/** For each table and each of these requests, the write that the table's view shows. */
function lowestWrites(written: readonly Written[], requests: readonly string[]): Written[] {
  const [wanted, lowest] = [new Set(requests), new Map<string, string>()];
  for (const [table, request, write] of written) {
    const other = lowest.get(`${table} ${request}`);
    if (wanted.has(request) && (other === undefined || write < other)) lowest.set(`${table} ${request}`, write);
  }
  return written.filter(([table, request, write]) => lowest.get(`${table} ${request}`) === write);
}

function reached(id: string, known: Page | undefined, asked: Asked, visit: Visit, crawl: Crawled): PageOutcome {
  const { url, at, status = 0, location, outcome, storedAt } = asked;
  const old = known?.homes ?? {};
  const missed = known?.seen[crawl.scope]?.misses;
  const wasOut = missed ? true : undefined;
  const seen = sighted(known, asked, crawl);
  // A crawl that ran beside this one, and was published first, has seen the page later.
  if (known && known.at > at) {
    const page = Object.keys(known.seen).length > 0 ? { ...known, seen } : known;
    return { page, verdicts: toAll(old, { page: id, state: 'unknown', wasOut }) };
  }

  const isLacking = lacksRows(known, asked);
  const writes = lowestWrites(visit.written, [asked.isUnchanged ? BORROWED : asked.request]);
  const isLost = isLacking && storedAt !== 0 && writes.length === 0;
  let state: Verdict['state'] = visit.hasInvalid ? 'invalid' : 'parsed';
  if (outcome === 'failed' || (location !== undefined && crawl.hasFailed(location))) state = 'failed';
  else if (asked.isUnchanged && (!isLacking || isLost)) state = 'unchanged';
  const cause = location !== undefined ? 'redirect' : status === 404 || status === 410 ? 'not found' : undefined;

  const homes: Record<string, number | null> = {};
  const given = new Map<string, { write?: string; others?: Record<string, number> }>();
  for (const [table, , write, , slots] of writes) for (const slot of slots) given.set(`${table} ${slot}`, { write });
  const others = visit.answered.filter((request) => request !== asked.request);
  for (const [table, , write, time, slots] of others.length > 0 ? lowestWrites(visit.written, others) : []) {
    for (const home of slots.map((slot) => `${table} ${slot}`)) {
      const own = given.get(home) ?? given.set(home, {}).get(home)!;
      (own.others ??= {})[write] = time;
    }
  }
  const verdicts: [string, Verdict][] = [];
  for (const [home, own] of given) {
    homes[home] = null;
    verdicts.push([home, { page: id, state, url, at, cause, misses: missed, wasOut, ...own }]);
  }
  const left = Object.keys(old).filter((home) => !(home in homes));
  const live = cause === 'not found' ? left.filter((home) => old[home] === null).map(tableIn) : [];
  for (const home of left) {
    const table = tableIn(home);
    if (crawl.unasked?.includes(table) && (!cause || state === 'failed')) {
      homes[home] = old[home]!;
      continue;
    }
    // A page about one thing has not handed its row to another page, as the last page of a listing may have.
    const isGone =
      state === 'parsed' &&
      old[home] === null &&
      live.includes(table) &&
      live.indexOf(table) === live.lastIndexOf(table);
    verdicts.push([home, { page: id, state: isGone ? 'gone' : state, url, at, cause, misses: missed, wasOut }]);
    const misses = (old[home] ?? 0) + Number(crawl.missing === 'counts');
    if (state !== 'parsed' && (state !== 'unchanged' || old[home] === null)) homes[home] = old[home]!;
    else if (!isGone && crawl.missing !== 'goes' && misses < LAST_MISS) homes[home] = misses;
  }

  const isAnswer = state !== 'failed' && outcome !== 'remembered';
  const page: Page = {
    // Its links were last followed under the URL that it had then.
    url: state === 'failed' ? (known?.url ?? url) : url,
    at: isAnswer || writes.length > 0 ? at : (known?.at ?? 0),
    stored: writes[0]?.[3] ?? (state === 'failed' || state === 'unchanged' ? known?.stored : 0),
    location: state === 'failed' ? known?.location : location,
    memory: asked.memory ?? known?.memory,
    seen,
    homes,
  };
  return { page, verdicts, forget: isLost || isMisremembered(known, asked) ? asked.memory : undefined };
}

/** The page as the next edition has it, and what is to become of its rows. */
export function settlePage(id: string, known: Page | undefined, visit: Visit | undefined, crawl: Crawled): PageOutcome {
  if (known && crawl.movedTables.length > 0) {
    const moved = (visit?.written ?? []).filter(([, request]) => request === MOVED);
    const homes = [
      ...Object.entries(known.homes).filter(([home]) => !crawl.movedTables.includes(tableIn(home))),
      ...moved.flatMap(([table, , , , slots]) => slots.map((slot) => [`${table} ${slot}`, null] as const)),
    ];
    known = { ...known, homes: Object.fromEntries(homes) };
  }
  if (visit?.asked && visit.asked.outcome !== 'skipped') return reached(id, known, visit.asked, visit, crawl);
  return known ? unreached(id, known, crawl) : { verdicts: [] };
}
