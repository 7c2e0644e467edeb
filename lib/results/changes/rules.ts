import { groupBy } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import { isPlainObject } from '../../base/json.ts';

// What a crawl's rows prove about the site. These functions are pure: `compare.ts` brings them each page and each key.

/** What is known of the page that yields a current row. */
export interface Page {
  readonly id: string;
  readonly url?: string;
  /** When it was last asked for. */
  readonly at: string;
  /** By scope, the start of the last crawl that reached it. A scope is two digests, as `scopeOf` gives them. */
  readonly seen: Readonly<Record<string, number>>;
  /** The id under which it is remembered, if it is. */
  readonly memory?: string;
  /** Its rows are compared in parts. */
  readonly isLarge?: boolean;
}

/** What the views pick a line by. */
export interface Written {
  readonly request: string;
  readonly write: string;
  /** When its page was fetched. */
  readonly at: string;
}

export interface RequestLine extends Written {
  readonly url?: string;
  readonly status?: number;
  readonly outcome?: string;
  readonly reason?: string;
  readonly items: number;
  readonly memory?: string;
  /** If its items were held back as unchanged, when they were fetched. */
  readonly storedAt?: string;
}

export interface Row extends Written {
  readonly table: string;
  readonly crawl: string;
  readonly day: string;
  /** Its fields, as the end of its stored line has them. Most rows are passed on without being parsed. */
  readonly fields: string;
  /** The values of its declared key, unless it has none. */
  readonly key?: string;
}

/** A row of the site as it was or as it is. Of the rows of one key, `_current` shows one. */
export interface Held extends Row {
  readonly page: Page;
  readonly wasShown?: boolean;
  readonly isGone?: boolean;
}

/** One line that concerns a page. A `borrowed` row is from a crawl that has not finished. */
export type Fact =
  | ({ readonly kind: 'held' } & Held)
  | ({ readonly kind: 'item' | 'borrowed' } & Row)
  | { readonly kind: 'invalid' }
  | ({ readonly kind: 'request' } & RequestLine);

export interface Crawled {
  readonly scope: string;
  readonly startedAt: number;
  /** Whether it went wherever its start leads. */
  readonly isComplete: boolean;
  /** A table that the crawl was not asked to fill, so that a page's giving it no row proves nothing. */
  readonly unasked?: string;
}

const isGoneStatus = (status?: number): boolean => status === 404 || status === 410;

/** Whether a request leaves unknown what its page holds, and so what that page leads to. */
export function isInDoubt({ outcome, status, reason }: RequestLine): boolean {
  return outcome === 'failed' && !(isGoneStatus(status) && reason?.startsWith('http '));
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isPlainObject(value)) return value ?? null;
  const names = Object.keys(value).filter((name) => value[name] !== null);
  return Object.fromEntries(names.sort().map((name) => [name, sorted(value[name])]));
}

/** The same text for equal values, whatever the order of their keys. A null field is as a missing one. */
export function signature(value: unknown): string {
  return JSON.stringify(sorted(value));
}

const valuesOf = ({ fields }: Row): string => signature(JSON.parse(`{${fields}`));

/** Of the first line's request, the lines that the view shows. */
function visible<T extends Written>(lines: readonly T[]): T[] {
  const own = lines.filter(({ request }) => request === lines[0]!.request);
  const lowest = own.reduce((least, { write }) => (write < least ? write : least), '~');
  return own.filter(({ write }) => write === lowest);
}

/** Once a complete crawl has missed a page, the scopes that still vouch for it. */
function withoutScope({ seen }: Page, { scope, startedAt, isComplete }: Crawled): Page['seen'] {
  const last = seen[scope];
  if (!isComplete || last === undefined || last >= startedAt) return seen;
  // An old sighting from other seeds, as when one URL was once refreshed, would keep the page for ever.
  const vouches = ([other, at]: [string, number]): boolean => at > last || other.split('.')[0] !== scope.split('.')[0];
  return Object.fromEntries(Object.entries(seen).filter(vouches));
}

/** The rows that a page has now, going by its request. Undefined if they are those that it had. */
function rowsNow(asked: RequestLine, facts: readonly Fact[], held: readonly Held[]): Row[] | undefined {
  const of = (kind: Fact['kind']): Row[] => facts.filter((fact) => fact.kind === kind) as Row[];
  const { storedAt } = asked;
  if (storedAt !== undefined) {
    const borrowed = visible(of('borrowed').filter(({ at }) => at === storedAt));
    return borrowed.length > 0 && !held.some(({ at }) => at >= storedAt) ? borrowed : undefined;
  }
  if (asked.reason === 'unchanged' || asked.reason === 'remembered') return undefined;
  const mine = of('item').filter(({ request }) => request === asked.request);
  // The view picks a write for each table.
  const rows = [...groupBy(mine, ({ table }) => table).values()].flatMap(visible);
  if (!isInDoubt(asked) && asked.outcome !== 'skipped' && of('invalid').length === 0) return rows;
  return rows.length > 0 ? rows : undefined;
}

/** What a row is compared under: its declared key, or else its page. On a large page, only equal rows need meet. */
export function keyOf(row: Row, { id, isLarge }: Pick<Page, 'id' | 'isLarge'>): string {
  return `${row.table} ${row.key ?? (isLarge ? `${id} ${sha1(valuesOf(row))}` : id)}`;
}

export interface PageOutcome {
  readonly rows: Held[];
  /** What is remembered of the page no longer matches its rows, so its next crawl must store them again. */
  readonly forget?: string;
}

/** Of a page that was asked for more than once, the last request that got an answer. */
function lastRequest(facts: readonly Fact[]): RequestLine | undefined {
  const requests = facts.filter((fact) => fact.kind === 'request');
  return visible(requests.sort((a, b) => Number(isInDoubt(a)) - Number(isInDoubt(b)) || (a.at < b.at ? 1 : -1)))[0];
}

// The facts are this comparison's own, and there may be millions, so they are marked in place.
const gone = (rows: readonly Held[]): Held[] => rows.map((row) => Object.assign(row, { isGone: true }));
const on = (page: Page, rows: readonly Row[]): Held[] => rows.map((row) => Object.assign(row, { page }));

/** All of one page's rows, old and new, each marked as gone or not. */
export function settlePage(self: Pick<Page, 'id' | 'isLarge'>, facts: readonly Fact[], crawl: Crawled): PageOutcome {
  const held = facts.filter((fact) => fact.kind === 'held');
  const known = held[0] && { ...held[0].page, ...self };
  const request = lastRequest(facts);
  const isLeftOut =
    request?.outcome === 'skipped' && request.reason !== 'remembered' && !facts.some(({ kind }) => kind === 'item');
  if (!request || isLeftOut) {
    if (!known) return { rows: [] };
    const seen = held.every(({ table }) => table === crawl.unasked) ? known.seen : withoutScope(known, crawl);
    return Object.keys(seen).length > 0
      ? { rows: on({ ...known, seen }, held) }
      : { rows: gone(held), forget: known.memory };
  }

  const seen = { ...known?.seen, [crawl.scope]: Math.max(crawl.startedAt, known?.seen[crawl.scope] ?? 0) };
  // A crawl that ran beside this one, and finished first, may have seen the page later.
  if (known && known.at > request.at) return { rows: on({ ...known, seen }, held) };
  const { url, at, storedAt, memory = known?.memory } = request;
  const page: Page = { id: self.id, isLarge: self.isLarge, url, at, seen, memory };
  const rows = rowsNow(request, facts, held);
  if (!rows) {
    // A part of a large page may well have no rows.
    const isBehind = storedAt !== undefined && (known || !self.isLarge) && !held.some((row) => row.at >= storedAt);
    return { rows: on(page, held), forget: isBehind ? memory : undefined };
  }
  // A page that failed part-way, or had an invalid item, proves nothing about the keys that it did not give.
  const isWhole = !isInDoubt(request) && !facts.some(({ kind }) => kind === 'invalid');
  const given = new Set(isWhole ? [] : rows.map((row) => keyOf(row, self)));
  const isThere = (request.status ?? 0) < 300;
  const staying = new Set(
    held.filter((row) => (isWhole ? isThere && row.table === crawl.unasked : !given.has(keyOf(row, self)))),
  );
  const isUnremembered = request.memory === undefined && memory !== undefined;
  const differs = isUnremembered && rows.map(valuesOf).sort().join() !== held.map(valuesOf).sort().join();
  return {
    rows: [...gone(held.filter((row) => !staying.has(row))), ...on(page, [...staying, ...rows])],
    forget: differs ? memory : undefined,
  };
}

export interface KeyOutcome {
  /** The rows that stay, and whether `_current` shows each. */
  readonly kept: readonly (readonly [row: Held, isShown: boolean])[];
  readonly removed: readonly Held[];
  readonly added: readonly Held[];
  /** Whether the one row removed and the one added are two forms of one. */
  readonly isUpdate: boolean;
}

const lastSeen = ({ page }: Held): number => Math.max(...Object.values(page.seen));

/** What becomes of one key's rows. If pages share a declared key, the one seen last is shown, and among those always the same. */
export function settleKey(rows: readonly Held[]): KeyOutcome {
  const isDeclared = rows[0]!.key !== undefined;
  const staying = rows.filter(({ isGone }) => !isGone);
  if (isDeclared)
    staying.sort((a, b) => lastSeen(b) - lastSeen(a) || Number(a.page.id > b.page.id) - Number(a.page.id < b.page.id));
  const shown = isDeclared ? staying.slice(0, 1) : staying;
  const before = rows.filter(({ wasShown }) => wasShown);
  const kept = staying.map((row, at) => [row, at < shown.length] as const);
  if (before.length === 0 || shown.length === 0) return { kept, removed: before, added: shown, isUpdate: false };
  if (before.length === shown.length && before.every((row, at) => row.fields === shown[at]!.fields))
    return { kept, removed: [], added: [], isUpdate: false };
  const unmatched = new Map<string, Held[]>();
  for (const row of before) {
    const values = valuesOf(row);
    if (!unmatched.get(values)?.push(row)) unmatched.set(values, [row]);
  }
  const added = shown.filter((row) => !unmatched.get(valuesOf(row))?.pop());
  const isUpdate = before.length === 1 && shown.length === 1 && added.length === 1;
  return { kept, removed: [...unmatched.values()].flat(), added, isUpdate };
}
