import { groupBy } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import { signature } from '../../base/json.ts';
import { asciiJson, fromRaw } from '../files/json-line.ts';
import type { Fields } from '../tables/values.ts';
import { ID_DIGITS } from './parts/edition.ts';
import { LAST_MISS, type Missing, type Verdict } from './pages.ts';

// What a crawl proves of the rows of one id. The id is a digest of their key, or without one their page's id.

/** A row of the site. Of the rows that pages give for one key, `_current` shows one. */
export interface Row {
  readonly id: string;
  readonly page: string;
  /** Set once its page has ceased to give it. */
  readonly misses?: number;
  readonly isShown: boolean;
  /** The day on which its crawl began. */
  readonly day: string;
  /** Its page's URL, as JSON. */
  readonly source: string;
  /** Its stored line without the first brace, as raw text. Most rows are passed on without being parsed. */
  readonly line: string;
}

/** Ends the id of a row that has a key. */
const KEYED = 'k';
const ENTRY =
  /^(\w+) (\w+) (\d*)","dragline_shown":(\w+),"crawl_day":"([^"]*)","dragline_source":(null|"[^"\\]*(?:\\.[^"\\]*)*"),/;
/** How every stored line starts. */
export const HEAD =
  /^\{?"request_id":"([^"]*)","write_id":"([^"]*)","crawl_id":"([^"]*)","fetched_at":"([^"]*)","format_version":\d+(?:,"dragline_page":"(\w+)")?(?:,"dragline_first":"([^"]*)")?,?/;
const WHOLE_HEAD = new RegExp(HEAD, 'y');

export const pageOf = (head: RegExpExecArray): string => (head[5] ?? head[1]!).slice(0, ID_DIGITS);

let second = { text: ' ', time: 0 };

/** Of a stored time. Lines come in the order of their times, and a date is slow to parse. */
export function timeOf(timestamp: string): number {
  if (!timestamp.startsWith(second.text)) {
    const text = timestamp.slice(0, -'.000'.length);
    second = { text, time: Date.parse(`${text.replace(' ', 'T')}Z`) };
  }
  return second.time + Number(timestamp.slice(-3));
}

export function rowEntry({ id, page, misses, day, source, line }: Row, isShown: boolean): string {
  return `${id} ${page} ${misses ?? ''}","dragline_shown":${isShown},"crawl_day":"${day}","dragline_source":${source},${line}`;
}

export function rowIn(entry: string): Row {
  const found = ENTRY.exec(entry)!;
  const misses = found[3] ? Number(found[3]) : undefined;
  const line = entry.slice(found[0].length);
  return {
    id: found[1]!,
    page: found[2]!,
    misses,
    isShown: found[4] === 'true',
    day: found[5]!,
    source: found[6]!,
    line,
  };
}

export function changeLine({ source, line }: Row, crawl: string, change: string, isUpdate: boolean): string {
  const own = line.replace(/"crawl_id":"[^"]*"/, `"crawl_id":"${crawl}"`);
  return `{"dragline_change":"${change}","dragline_update":${isUpdate},"dragline_source":${source},${own}`;
}

export const sourceOf = (url?: string): string =>
  url && /^[!#-[\]-~]+$/.test(url) ? `"${url}"` : asciiJson(url ?? null);

export function fieldsText(line: string): string {
  WHOLE_HEAD.lastIndex = 0;
  WHOLE_HEAD.test(line);
  return line.slice(WHOLE_HEAD.lastIndex);
}

export const parseFields = (text: string): Fields => JSON.parse(`{${fromRaw(text)}`) as Fields;
export const fieldsOf = (line: string): Fields => parseFields(fieldsText(line));
export const firstsOf = ({ line }: Row): string[] => HEAD.exec(line)![6]?.split(',') ?? [];

/** A JSON field is stored as text, in which the order of an object's keys is no part of its value. */
export function comparable(stored: unknown): unknown {
  if (typeof stored !== 'string' || !/^\[*\{"/.test(stored)) return stored;
  try {
    const value = JSON.parse(stored) as unknown;
    return JSON.stringify(value) === stored ? [value] : stored;
  } catch {
    return stored;
  }
}

export const valuesOf = ({ line }: Pick<Row, 'line'>): string =>
  signature(Object.fromEntries(Object.entries(fieldsOf(line)).map(([name, value]) => [name, comparable(value)])));

/** On a large page only equal rows share an id, as all of them together would not fit in memory. */
export function idOf(line: string, page: string, key: readonly string[], isLarge: boolean): string {
  if (key.length === 0 && !isLarge) return page;
  const fields = fieldsOf(line);
  const values = key.map((name) => (Object.hasOwn(fields, name) ? fields[name] : null));
  if (values.some((value) => value !== null)) return sha1(signature(values)).slice(0, ID_DIGITS) + KEYED;
  return isLarge ? sha1(page, valuesOf({ line })).slice(0, ID_DIGITS) : page;
}

export const isKeyed = ({ id }: Row): boolean => id.endsWith(KEYED);

/** Whether these rows are not all the same. */
export function differ(rows: readonly Row[]): boolean {
  const text = fieldsText(rows[0]!.line);
  return rows.some((row) => fieldsText(row.line) !== text && valuesOf(row) !== valuesOf(rows[0]!));
}

export interface RowsOutcome {
  /** The rows that stay. `_current` shows the first, or all if they have no key. */
  readonly kept: readonly Row[];
  /** Those of them that this crawl got, or found unchanged. */
  readonly confirmed: readonly Row[];
}

const fetchedAt = ({ line }: Row): number => timeOf(HEAD.exec(line)![4]!);

/** `old` are the edition's rows of one id, and `given` the crawl's. */
export function settleRows(
  old: readonly Row[],
  given: readonly Row[],
  verdicts: ReadonlyMap<string, Verdict>,
  missing: Missing,
): RowsOutcome {
  if (given.length === 1 && old.length <= 1 && (old[0] ?? given[0]!).page === given[0]!.page)
    return { kept: given, confirmed: given };
  const hasKey = old.some(isKeyed) || given.some(isKeyed);
  // Nothing tells which of its rows a page without a key did not get to before it failed.
  const isCutShort = !hasKey && given.length < old.length && verdicts.get(old[0]!.page)?.state === 'failed';
  const confirmed = isCutShort ? [] : [...given];
  const replaced = new Set(confirmed.map(({ page }) => page));
  let carried: Row[] = [];
  for (const row of old) {
    const { state = 'unknown', cause, misses: ofPage = 0 } = verdicts.get(row.page) ?? {};
    const misses = (row.misses ?? 0) + ofPage + Number(missing === 'counts');
    if (cause === 'unlinked' && misses >= LAST_MISS && row.misses) continue;
    if (state === 'gone' || replaced.has(row.page)) continue;
    if (state === 'unknown' || state === 'failed') carried.push(row);
    else if (state === 'invalid') carried.push({ ...row, misses: row.misses || 1 });
    else if (state === 'unchanged' && row.misses === undefined) confirmed.push(row);
    else if (hasKey && missing !== 'goes' && misses < LAST_MISS) carried.push({ ...row, misses });
  }
  if (!hasKey) return { kept: [...confirmed, ...carried], confirmed };
  // A row that was missing has turned up.
  if (confirmed.length > 0) carried = carried.filter(({ misses }) => misses === undefined);
  // Always the same page wins, so that the row does not flip from day to day.
  confirmed.sort((a, b) => Number(a.page > b.page) - Number(a.page < b.page));
  carried.sort((a, b) => Number(b.isShown) - Number(a.isShown) || fetchedAt(b) - fetchedAt(a));
  const isOvertaken =
    carried[0]?.isShown && confirmed.every(({ page }) => verdicts.get(page)!.at! < fetchedAt(carried[0]!));
  return { kept: isOvertaken ? [...carried, ...confirmed] : [...confirmed, ...carried], confirmed };
}

/** The rows that only `before` has, and those that only `after` has. Undefined if there are none. */
export function difference(
  before: readonly Row[],
  after: readonly Row[],
): Record<'removed' | 'added', readonly Row[]> | undefined {
  const isSame = (row: Row, at: number): boolean => fieldsText(row.line) === fieldsText(after[at]!.line);
  if (before.length === after.length && before.every(isSame)) return undefined;
  if (before.length === 0 || after.length === 0) return { removed: before, added: after };
  const unmatched = groupBy(before, valuesOf);
  const added = after.filter((row) => !unmatched.get(valuesOf(row))?.pop());
  const removed = [...unmatched.values()].flat();
  return added.length + removed.length > 0 ? { removed, added } : undefined;
}
