import { signature } from '../../base/json.ts';
import { openFiles, soundFiles } from '../files/lines.ts';
import { listNames, resultsPrefix } from '../files/names.ts';
import { type Column, freeName, ownColumn, sqlName } from '../tables/columns.ts';
import { shortName, type Table } from '../tables/tables.ts';
import { decodeFields, type Fields } from '../tables/values.ts';
import type { CrawlResults } from '../tables/visible-rows.ts';

export interface Change {
  readonly change: 'added' | 'changed' | 'removed';
  /** The URL of the page that yields the row, or that did. */
  readonly page?: string;
  /** As it is now, or if removed as it was. */
  readonly row: Fields;
  /** Of a changed row, the fields that differ. */
  readonly fields?: Readonly<Record<string, { readonly old: unknown; readonly new: unknown }>>;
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
    const own = (fields: Fields, name: string): unknown => (Object.hasOwn(fields, name) ? fields[name] : null);
    const before = decodeFields(table.columns, old);
    const differing = table.columns.filter((c) => signature(own(old, sqlName(c))) !== signature(own(line, sqlName(c))));
    const fields = differing.map(({ name }) => [name, { old: own(before, name), new: own(row, name) }] as const);
    return [{ change: 'changed', page, row, fields: Object.fromEntries(fields) }];
  };
  for await (const file of openFiles(results.store, keys))
    for await (const lines of file.lines()) yield lines.flatMap(toChanges);
}

/** The changes as tables to export: `change`, `table` and `page`, then the item's fields, then `changed_fields`. */
export function changeResults(results: CrawlResults): CrawlResults {
  const taken = results.tables.flatMap(({ columns }) => columns);
  const [change, name, page] = ['change', 'table', 'page'].map((own) => ownColumn(freeName(own, taken))) as [
    Column,
    Column,
    Column,
  ];
  const fields = ownColumn(freeName('changed_fields', taken), 'json');
  return {
    ...results,
    tables: results.tables.map((table) => ({ ...table, columns: [change, name, page, ...table.columns, fields] })),
    async *rows(shown) {
      const tableName = shortName(shown, results.tables);
      for await (const changes of readChanges(
        results,
        results.tables.find((table) => table.name === shown.name)!,
      )) {
        yield changes.map((each) => ({
          [change.name]: each.change,
          [name.name]: tableName,
          [page.name]: each.page ?? null,
          ...each.row,
          ...(each.fields && { [fields.name]: each.fields }),
        }));
      }
    },
  };
}
