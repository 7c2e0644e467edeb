import { groupBy } from '../../base/collections.ts';
import { ID_DIGITS, SLOTS } from './parts/edition.ts';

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
  readonly seen: Record<string, Sighting>;
  /** Where its rows are. */
  readonly homes: readonly number[];
  /** By home, a count of misses, if it has ceased to give all that are there. */
  readonly misses?: Readonly<Record<number, number>>;
  /** Those of its rows, as `Provenance` describes them. */
  readonly firsts?: readonly string[];
}

/** A home is a slot of a table's shelf. */
export const homeOf = (shelf: number, slot: number): number => shelf * SLOTS + slot;
export const shelfIn = (home: number): number => Math.floor(home / SLOTS);

export const pageEntry = (id: string, page: Page): string => `${id}","page":${JSON.stringify(page)}}`;
export const pageIn = (entry: string): Page => JSON.parse(entry.slice(ID_DIGITS + '","page":'.length, -1)) as Page;

/** The line of `requests` that counts for a page. */
export interface Asked {
  readonly page: string;
  readonly write: string;
  readonly at: number;
  readonly outcome: 'answered' | 'failed' | 'skipped' | 'remembered';
  readonly items: number;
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

/** One write of a page's rows to a table. */
export interface Written {
  readonly page: string;
  /** As in `Asked`, or one of the two below. */
  readonly write: string;
  /** Tells its rows from those of any other write, and from another copy of them. */
  readonly copy: string;
  readonly homes: number[];
  firsts?: string[];
}
/** Rows that an earlier crawl stored, for which an unchanged page stands. */
export const BORROWED = 'borrowed';
/** The edition's own rows, which move to other slots as their table's key has changed. */
export const MOVED = 'moved';

/** All that the edition and a crawl have on one page. */
export interface Visit {
  readonly id: string;
  readonly known?: Page;
  asked?: Asked;
  /** By write, when its other requests got an answer. With `dontFilter` there may be one for each currency or shop. */
  answered?: Map<string, number>;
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
  /** The shelves that it was not asked to fill, so that a page's giving them no row proves nothing. */
  readonly unasked: readonly number[];
  readonly movedShelves: readonly number[];
  /** By `dropDuplicates`' key, the rows that it did not get again and whose twins it kept. */
  readonly beaten: ReadonlySet<string>;
  /** Whether a URL failed, or redirects to one that did. */
  hasFailed(url: string): boolean;
  /** Whether the last way to a URL was through a page that failed or was cut off. */
  isBehind(url: string): boolean;
  tell(homes: readonly number[], verdict: Verdict): void;
  /** The page's next crawl has to store its items again. */
  forget(memory: string | undefined): void;
}

/** What is to become of the rows that one page has in one slot. */
export interface Verdict {
  readonly page: string;
  readonly state: 'parsed' | 'invalid' | 'failed' | 'unchanged' | 'unknown' | 'gone';
  readonly url?: string;
  /** When the page answered. */
  readonly at?: number;
  /** That of the write whose rows it now has. */
  readonly copy?: string;
  /** The time of that write, if it is of another request for the page. It counts for the keys that later ones lack. */
  readonly earlier?: number;
  /** What would be to blame for a row that is lost. Absent if the page was parsed. */
  readonly cause?: 'unlinked' | 'redirect' | 'not found';
  /** The crawls in a row that have missed the page before this one. A row that was missing already has missed them too. */
  readonly misses?: number;
  /** For the judge: the page had left the scope, or was missed, before this crawl and after it. */
  readonly wasOut?: boolean;
  readonly isOut?: boolean;
  /** Its rows give way to their twins. */
  readonly isBeaten?: boolean;
}

/** Whether a page was skipped for rows that are newer than the edition's, though the edition has seen it since they were. */
function isMisremembered(known: Page | undefined, { storedAt = 0, outcome }: Asked): boolean {
  if (!known || outcome !== 'remembered' || Object.keys(known.seen).length === 0) return false;
  const { stored = 0, at, homes } = known;
  // Rows that it only kept, as when its item was invalid, are no word against those that it is remembered for.
  return stored < storedAt && storedAt < at && (stored > 0 || homes.length === 0);
}

/** Whether an unchanged page stands for other rows than the edition has. A page that was not asked for proves less. */
export function lacksRows(known: Page | undefined, asked: Asked): boolean {
  const { storedAt, outcome } = asked;
  const { stored = 0 } = known ?? {};
  if (storedAt === undefined || isMisremembered(known, asked)) return false;
  return outcome === 'remembered' ? stored < storedAt : stored !== storedAt;
}

function unreached(id: string, known: Page, crawl: Crawled): Page | undefined {
  const { [crawl.scope]: own, ...others } = known.seen;
  const { url, homes } = known;
  if (!own || !crawl.isThorough) {
    const isLongGone = !own && Object.keys(others).length === 0 && known.at < crawl.startedAt - GONE_MS;
    return isLongGone ? undefined : known;
  }
  const wasOut = Boolean(own.misses);
  const isUnasked = homes.length > 0 && homes.every((home) => crawl.unasked.includes(shelfIn(home)));
  if (own.at >= crawl.startedAt || isUnasked || crawl.isBehind(url ?? '')) {
    crawl.tell(homes, { page: id, state: 'unknown', wasOut, isOut: wasOut });
    return known;
  }

  const misses = (own.misses ?? 0) + Number(crawl.missing === 'counts');
  // An old sighting from other seeds, as when one URL was once refreshed, would keep the page for ever.
  const seen = Object.entries(others).filter(
    ([scope, { at }]) => at > own.at || scope.split('.')[0] !== crawl.scope.split('.')[0],
  );
  const isWaiting = crawl.missing !== 'goes' && misses < LAST_MISS;
  const state = isWaiting || seen.length > 0 ? 'unknown' : 'gone';
  crawl.tell(homes, { page: id, state, url, cause: 'unlinked', misses: own.misses, wasOut, isOut: true });
  if (state === 'unknown')
    return { ...known, seen: isWaiting ? { ...others, [crawl.scope]: { ...own, misses } } : Object.fromEntries(seen) };
  crawl.forget(known.memory);
  return { at: Math.max(known.at, crawl.startedAt), seen: {}, homes: [] };
}

/** It changes `seen`. */
function sighted(seen: Page['seen'], { referrer, depth = 0 }: Asked, { scope, startedAt }: Crawled): Page['seen'] {
  const own = seen[scope];
  if (own && own.at > startedAt) return seen;
  seen[scope] = { at: startedAt, from: referrer, depth: Math.min(depth, own?.depth ?? depth) };
  if (own || Object.keys(seen).length <= MAX_SCOPES) return seen;
  const latestFirst = Object.entries(seen).sort(([, a], [, b]) => b.at - a.at);
  return Object.fromEntries(latestFirst.slice(0, MAX_SCOPES));
}

/** One copy of each write to each table. */
function distinct(written: readonly Written[]): readonly Written[] {
  if (written.length < 2) return written;
  const groups = groupBy(written, ({ homes, write }) => `${shelfIn(homes[0]!)} ${write}`);
  return [...groups.values()].flatMap((all) => all.filter(({ copy }) => copy === all[0]!.copy));
}

/** Settles the homes in which a page that was reached has given no row. It adds those that it keeps to `homes`. */
function settleLeft(known: Page, homes: Set<number>, verdict: Verdict, crawl: Crawled): Page['misses'] {
  const { state, cause } = verdict;
  const left = known.homes.filter((home) => !homes.has(home));
  const live = cause === 'not found' ? left.filter((home) => known.misses?.[home] === undefined).map(shelfIn) : [];
  let next: Record<number, number> | undefined;
  for (const home of left) {
    const shelf = shelfIn(home);
    let misses = known.misses?.[home];
    if (!crawl.unasked.includes(shelf) || (cause && state !== 'failed')) {
      // A page about one thing has not handed its row to another page, as the last page of a listing may have.
      const isGone =
        state === 'parsed' &&
        misses === undefined &&
        live.includes(shelf) &&
        live.indexOf(shelf) === live.lastIndexOf(shelf);
      crawl.tell([home], isGone ? { ...verdict, state: 'gone' } : verdict);
      if (state === 'parsed' || (state === 'unchanged' && misses !== undefined)) {
        misses = (misses ?? 0) + Number(crawl.missing === 'counts');
        if (isGone || crawl.missing === 'goes' || misses >= LAST_MISS) continue;
      }
    }
    homes.add(home);
    if (misses !== undefined) (next ??= {})[home] = misses;
  }
  return next;
}

function reached(known: Page | undefined, asked: Asked, visit: Visit, crawl: Crawled): Page {
  const { page, url, at, status, location, outcome } = asked;
  const missed = known?.seen[crawl.scope]?.misses;
  const wasOut = missed ? true : undefined;
  // A crawl that ran beside this one, and was published first, has seen the page later.
  if (known && known.at > at) {
    crawl.tell(known.homes, { page, state: 'unknown', wasOut });
    return Object.keys(known.seen).length > 0 ? { ...known, seen: sighted(known.seen, asked, crawl) } : known;
  }

  const isLacking = lacksRows(known, asked);
  const own = asked.isUnchanged ? BORROWED : asked.write;
  const written = distinct(visit.written);
  const hasRows = written.some(({ write }) => write === own);
  const isLost = isLacking && asked.storedAt !== 0 && !hasRows;
  if (isLost || isMisremembered(known, asked)) crawl.forget(asked.memory);
  let state: Verdict['state'] = visit.hasInvalid ? 'invalid' : 'parsed';
  if (outcome === 'failed' || (location !== undefined && crawl.hasFailed(location))) state = 'failed';
  else if (asked.isUnchanged && (!isLacking || isLost)) state = 'unchanged';
  const cause = location !== undefined ? 'redirect' : status === 404 || status === 410 ? 'not found' : undefined;
  const verdict = (copy?: string, earlier?: number): Verdict => ({
    page,
    state,
    url,
    at,
    copy,
    earlier,
    cause,
    misses: missed,
    wasOut,
  });

  const homes = new Set<number>();
  let firsts = state === 'parsed' ? undefined : known?.firsts;
  for (const one of written) {
    const earlier = one.write === own ? undefined : visit.answered?.get(one.write);
    if (one.write !== own && earlier === undefined) continue;
    crawl.tell(one.homes, verdict(one.copy, earlier));
    for (const home of one.homes) homes.add(home);
    if (one.firsts) firsts = [...new Set([...(firsts ?? []), ...one.firsts])];
  }
  const misses = known?.homes.some((home) => !homes.has(home)) ? settleLeft(known, homes, verdict(), crawl) : undefined;

  const isAnswer = state !== 'failed' && outcome !== 'remembered';
  return {
    // Its links were last followed under the URL that it had then.
    url: state === 'failed' ? (known?.url ?? url) : url,
    at: isAnswer || hasRows ? at : (known?.at ?? 0),
    stored: hasRows ? (asked.storedAt ?? at) : state === 'failed' || state === 'unchanged' ? known?.stored : 0,
    location: state === 'failed' ? known?.location : location,
    memory: asked.memory ?? known?.memory,
    seen: sighted(known?.seen ?? {}, asked, crawl),
    homes: [...homes],
    misses,
    firsts,
  };
}

/** Whether a page's rows may be older than those of their twins, so that `dropDuplicates` could not weigh the two. */
export function mayBeBeaten({ known, asked, hasInvalid }: Visit, scope: string, startedAt: number): boolean {
  if (!known?.firsts || !known.seen[scope] || known.at >= startedAt) return false;
  return (
    !asked || hasInvalid || asked.outcome === 'failed' || asked.outcome === 'skipped' || asked.location !== undefined
  );
}

/** Gives the page as the next edition has it, and tells what is to become of its rows. */
export function settlePage(visit: Visit, crawl: Crawled): Page | undefined {
  let { known } = visit;
  if (known && crawl.movedShelves.length > 0) {
    const stays = (home: number | string): boolean => !crawl.movedShelves.includes(shelfIn(Number(home)));
    const moved = visit.written.flatMap(({ write, homes }) => (write === MOVED ? homes : []));
    const misses = known.misses && Object.fromEntries(Object.entries(known.misses).filter(([home]) => stays(home)));
    known = { ...known, homes: [...new Set([...known.homes.filter(stays), ...moved])], misses };
  }
  if (mayBeBeaten(visit, crawl.scope, crawl.startedAt) && known!.firsts!.some((first) => crawl.beaten.has(first))) {
    crawl.tell(known!.homes, { page: visit.id, state: 'unknown', isBeaten: true });
    crawl.forget(known!.memory);
    known = { ...known!, stored: 0, firsts: known!.firsts!.filter((first) => !crawl.beaten.has(first)) };
  }
  if (visit.asked && visit.asked.outcome !== 'skipped') return reached(known, visit.asked, visit, crawl);
  return known && unreached(visit.id, known, crawl);
}
