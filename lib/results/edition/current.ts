import { detached } from '../../base/collections.ts';
import { UsageError } from '../../base/errors.ts';
import { readLatest } from '../files/latest.ts';
import { DamagedFiles, type Reading } from '../files/reading.ts';
import type { Table } from '../tables/tables.ts';
import { decodeFields, type Fields } from '../tables/values.ts';
import { type Edition, emptyShelf, ID_DIGITS, readEdition, readEntries, slotOf, SLOTS } from './parts/edition.ts';
import { pageIn } from './pages.ts';
import { fieldsOf, rowIn } from './rows.ts';

/** A spider's rows of `<table>_current`, a part at a time. With a `scope`, only those on the pages that it has reached. */
export async function* currentRows(...args: Parameters<typeof currentSourcedRows>): AsyncGenerator<Fields[]> {
  for await (const rows of currentSourcedRows(...args)) yield rows.map(({ fields }) => fields);
}

/** The same, each with its page's URL as JSON. */
export async function* currentSourcedRows(
  { store, onDamage }: Reading,
  spider: string,
  table: Table,
  scope?: string,
): AsyncGenerator<{ source: string; fields: Fields }[]> {
  const latestEdition = async (): Promise<Edition> => {
    const [latest] = await readLatest(store, [spider]);
    if (latest?.versions.length && !latest.edition)
      throw new UsageError('The stack is still being migrated after its deploy. Try again in a few minutes.');
    return readEdition(store, spider, latest?.edition);
  };
  let edition = await latestEdition();
  async function* entriesOf(name: string): AsyncGenerator<string[]> {
    for (let from = 0; from < SLOTS;) {
      const { parts } = edition.shelves.find((shelf) => shelf.table === name) ?? emptyShelf(name);
      const at = parts.findLastIndex(([first]) => first <= from);
      const part = parts[at]![1];
      const entries = await readEntries(store, spider, name, part).catch((error: unknown) => {
        if (!(error instanceof DamagedFiles && onDamage)) throw error;
        onDamage(error);
        return [];
      });
      // Crawls that were published meanwhile may have retired the part, and the rest then comes from their edition.
      const read = edition.name;
      if (part && entries.length === 0) edition = await latestEdition();
      if (edition.name !== read) continue;
      yield entries.filter((entry) => slotOf(entry) >= from);
      from = parts[at + 1]?.[0] ?? SLOTS;
    }
  }
  const pages = new Set<string>();
  for await (const entries of scope === undefined ? [] : entriesOf(''))
    for (const entry of entries) if (pageIn(entry).seen[scope!]) pages.add(detached(entry.slice(0, ID_DIGITS)));
  for await (const entries of entriesOf(table.name)) {
    const rows = entries.map(rowIn).filter(({ isShown, page }) => isShown && (scope === undefined || pages.has(page)));
    yield rows.map(({ source, line }) => ({ source, fields: decodeFields(table.columns, fieldsOf(line)) }));
  }
}
