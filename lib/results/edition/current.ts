import { detached } from '../../base/collections.ts';
import { readLatest } from '../files/latest.ts';
import { DamagedFiles, type Reading } from '../files/reading.ts';
import type { Table } from '../tables/tables.ts';
import { decodeFields, type Fields } from '../tables/values.ts';
import { ID_DIGITS, partNames, readEdition, readEntries } from './parts/edition.ts';
import { pageIn } from './pages.ts';
import { fieldsOf, rowIn } from './rows.ts';

/** A spider's rows of `<table>_current`, a part at a time. With a `scope`, only those on the pages that it has reached. */
export async function* currentRows(
  { store, onDamage }: Reading,
  spider: string,
  table: Table,
  scope?: string,
): AsyncGenerator<Fields[]> {
  const [latest] = await readLatest(store, [spider]);
  const { shelves } = await readEdition(store, spider, latest?.edition);
  async function* entriesOf(name: string): AsyncGenerator<string[]> {
    for (const part of shelves.filter((shelf) => shelf.table === name).flatMap(partNames)) {
      yield await readEntries(store, spider, name, part).catch((error: unknown) => {
        if (!(error instanceof DamagedFiles && onDamage)) throw error;
        onDamage(error);
        return [];
      });
    }
  }
  const pages = new Set<string>();
  for await (const entries of scope === undefined ? [] : entriesOf(''))
    for (const entry of entries) if (pageIn(entry).seen[scope!]) pages.add(detached(entry.slice(0, ID_DIGITS)));
  for await (const entries of entriesOf(table.name)) {
    const rows = entries.map(rowIn).filter(({ isShown, page }) => isShown && (scope === undefined || pages.has(page)));
    yield rows.map(({ line }) => decodeFields(table.columns, fieldsOf(line)));
  }
}
