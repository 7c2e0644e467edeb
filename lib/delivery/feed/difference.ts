import { groupBy } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import type { Store } from '../../ports/store.ts';
import {
  type Edition,
  emptyShelf,
  readEntries,
  type Shelf,
  slotOf,
  SLOTS,
} from '../../results/edition/parts/edition.ts';
import { difference, fieldsText, isKeyed, type Row, rowIn, valuesOf } from '../../results/edition/rows.ts';
import type { Table } from '../../results/tables/tables.ts';

// Two editions share the parts that no crawl between them touched, so their difference is found in the rest. It is the
// same however many crawls lie between, and from an empty edition it is every row.

/** A row, with an id that no other of its table has. */
export interface Version {
  readonly id: string;
  /** Its page's URL, as JSON. */
  readonly source: string;
  /** Its stored fields, as raw JSON without the first brace. */
  readonly text: string;
}

/** One row's change. It has no `old` if it was added, and no `now` if it was removed. */
export interface Delta {
  readonly old?: Version;
  readonly now?: Version;
}

/** An edition, or with `pages` only its rows that are on those. */
export interface View extends Edition {
  readonly pages?: ReadonlySet<string>;
}

/** If not, a part that both have may give each other rows. */
export function haveSamePages({ pages: old }: View, { pages: now }: View): boolean {
  return old && now ? old.size === now.size && [...old].every((page) => now.has(page)) : old === now;
}

/** The steps follow from the two editions alone, so a position in them means the same to every worker. */
export interface Step {
  readonly table: Table;
  read(): Promise<Delta[]>;
}

/** A file of an edition is gone, as when a user has given up a table's rows. */
export class LostEdition extends Error {
  readonly edition: string;

  constructor(edition: string) {
    super('A file of its current rows is missing. The next published crawl replaces it.');
    this.edition = edition;
  }
}

export const shelfOf = ({ shelves }: Edition, table: string): Shelf =>
  shelves.find((shelf) => shelf.table === table) ?? emptyShelf(table);

/** Slots that lie within one part of each edition. */
export interface Range {
  readonly from: number;
  readonly to: number;
  readonly parts: readonly [old: string, now: string];
}

export function rangesOf(old: Shelf, now: Shelf): Range[] {
  const starts = [...new Set([...old.parts, ...now.parts].map(([from]) => from))].sort((a, b) => a - b);
  const [olds, nows] = [new Map(old.parts), new Map(now.parts)];
  let parts: Range['parts'] = ['', ''];
  return starts.map((from, at) => {
    parts = [olds.get(from) ?? parts[0], nows.get(from) ?? parts[1]];
    return { from, to: starts[at + 1] ?? SLOTS, parts };
  });
}

/** Reads a table's shown rows, a range at a time. It keeps the last part, which may hold the next range too. */
export function rowReader(store: Store, edition: View, table: string, side: 0 | 1): (range: Range) => Promise<Row[]> {
  let last = { part: '', entries: Promise.resolve<string[]>([]) };
  return async ({ from, to, parts }) => {
    const part = parts[side];
    if (part !== last.part) last = { part, entries: readEntries(store, edition.spider, table, part, true) };
    const entries = await last.entries;
    if (part && entries.length === 0) throw new LostEdition(edition.name);
    const rows: Row[] = [];
    for (const entry of entries) {
      const slot = slotOf(entry);
      const row = slot >= from && slot < to ? rowIn(entry) : undefined;
      if (row?.isShown && (edition.pages?.has(row.page) ?? true)) rows.push(row);
    }
    return rows;
  };
}

/** Rows without a key are told apart by their values, and equal ones by their number. */
function versions(rows: readonly Row[]): Version[] {
  const counts = new Map<string, number>();
  return rows.map((row) => {
    if (isKeyed(row)) return { id: row.id, source: row.source, text: fieldsText(row.line) };
    const id = sha1(row.id, valuesOf(row)).slice(0, 20);
    const count = counts.get(id) ?? 0;
    counts.set(id, count + 1);
    return { id: count > 0 ? `${id}-${count}` : id, source: row.source, text: fieldsText(row.line) };
  });
}

function deltasOf(old: readonly Row[], now: readonly Row[]): Delta[] {
  if (old.length === 0) return versions(now).map((version) => ({ now: version }));
  const [olds, nows] = [groupBy(old, ({ id }) => id), groupBy(now, ({ id }) => id)];
  return [...new Set([...olds.keys(), ...nows.keys()])].flatMap((id): Delta[] => {
    const [before, after] = [olds.get(id) ?? [], nows.get(id) ?? []];
    if (!difference(before, after)) return [];
    const [was, is] = [versions(before), versions(after)];
    if (was.length === 1 && is.length === 1) return [{ old: was[0], now: is[0] }];
    const [wasIds, isIds] = [new Set(was.map(({ id }) => id)), new Set(is.map(({ id }) => id))];
    return [
      ...was.filter(({ id }) => !isIds.has(id)).map((version) => ({ old: version })),
      ...is.filter(({ id }) => !wasIds.has(id)).map((version) => ({ now: version })),
    ];
  });
}

export function rowSteps(store: Store, from: View, to: View, table: Table): Step[] {
  const [old, now] = [shelfOf(from, table.name), shelfOf(to, table.name)];
  const [readOld, readNow] = [rowReader(store, from, table.name, 0), rowReader(store, to, table.name, 1)];
  const isAlike = haveSamePages(from, to);
  const ranges = rangesOf(old, now).filter(({ parts }) => parts[0] !== parts[1] || (!isAlike && parts[0] !== ''));
  const steps = (read: (range: Range) => Promise<Delta[]>): Step[] =>
    ranges.map((range) => ({ table, read: () => read(range) }));
  if (old.key.join() === now.key.join())
    return steps(async (range) => deltasOf(await readOld(range), await readNow(range)));
  // Under a new key every row has a new id. Removals go first, or one could undo the addition of the same row.
  return [
    ...steps(async (range) => deltasOf(await readOld(range), [])),
    ...steps(async (range) => deltasOf([], await readNow(range))),
  ];
}
