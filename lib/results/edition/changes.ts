import { signature } from '../../base/json.ts';
import { openFiles, soundFiles } from '../files/lines.ts';
import { listNames, resultsPrefix } from '../files/names.ts';
import { type Column, freeName, ownColumn, sqlName } from '../tables/columns.ts';
import { shortName, type Table } from '../tables/tables.ts';
import { decodeFields, type Fields } from '../tables/values.ts';
import type { CrawlResults } from '../tables/visible-rows.ts';
import { comparable } from './rows.ts';

export interface Change {
  readonly change: 'added' | 'changed' | 'removed';
  /** The URL of the page that yields the row, or that did. */
  readonly page?: string;
  /** As it is now, or if removed as it was. */
  readonly row: Fields;
  /** Of a changed row, the fields that differ. */
  readonly fields?: Readonly<Record<string, { readonly old: unknown; readonly new: unknown }>>;
}

/** The fields in which two stored rows differ. */
export function changedFields({ columns }: Table, old: Fields, now: Fields): NonNullable<Change['fields']> {
  const own = (fields: Fields, name: string): unknown => (Object.hasOwn(fields, name) ? fields[name] : null);
  const [before, after] = [decodeFields(columns, old), decodeFields(columns, now)];
  const differing = columns.filter(
    (c) => signature(comparable(own(old, sqlName(c)))) !== signature(comparable(own(now, sqlName(c)))),
  );
  return Object.fromEntries(differing.map(({ name }) => [name, { old: own(before, name), new: own(after, name) }]));
}

/** A crawl's changes to one table. `table` should have every column that the rows have had. */
export async function* readChanges(results: CrawlResults, table: Table): AsyncGenerator<Change[]> {
  const files = await listNames(results.store, resultsPrefix(table.name, results.crawl, 'changes'));
  const keys = await soundFiles(
    results,
    files.map(({ key }) => key),
  );
  // A changed row is stored as two lines: the one removed, and then the one added.
  let old: Fields = {};
  const toChanges = (text: string): Change[] => {
    const line = JSON.parse(text) as Fields;
    const [page, row] = [line.dragline_source as string | undefined, decodeFields(table.columns, line)];
    // A table's first changes are a copy of its current rows.
    if (line.dragline_shown === false) return [];
    if (!line.dragline_update) return [{ change: (line.dragline_change ?? 'added') as Change['change'], page, row }];
    if (line.dragline_change === 'removed') return ((old = line), []);
    return [{ change: 'changed', page, row, fields: changedFields(table, old, line) }];
  };
  for await (const file of openFiles(results.store, keys))
    for await (const lines of file.lines()) yield lines.flatMap(toChanges);
}

/** A change as one row: `change`, `table` and `page`, then the item's fields, then `changed_fields`. */
export function changeColumns(tables: readonly Table[]) {
  const taken = tables.flatMap(({ columns }) => columns);
  const own = (name: string): Column => ownColumn(freeName(name, taken));
  const [change, name, page] = [own('change'), own('table'), own('page')];
  const fields = ownColumn(freeName('changed_fields', taken), 'json');
  return {
    tables: tables.map((table) => ({ ...table, columns: [change, name, page, ...table.columns, fields] })),
    flatten: (
      table: string,
      each: { change: string; page?: string | null; row: unknown; fields?: object },
    ): Fields => ({
      [change.name]: each.change,
      [name.name]: table,
      [page.name]: each.page ?? null,
      ...(each.row as Fields),
      ...(each.fields && { [fields.name]: each.fields }),
    }),
  };
}

/** The changes as tables to export. */
export function changeResults(
  results: CrawlResults,
  read = (table: Table) => readChanges(results, table),
): CrawlResults {
  const { tables, flatten } = changeColumns(results.tables);
  return {
    ...results,
    tables,
    async *rows(shown) {
      const name = shortName(shown, results.tables);
      for await (const changes of read(results.tables.find((table) => table.name === shown.name)!))
        yield changes.map((each) => flatten(name, each));
    },
  };
}
