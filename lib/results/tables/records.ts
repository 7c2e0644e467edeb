import { RecordRow } from '../../model/document.ts';
import { type Column, freeName, ownColumn } from './columns.ts';
import type { Fields } from './values.ts';
import { type CrawlResults, visibleRows } from './visible-rows.ts';

/** Well within what a spreadsheet opens. */
const MAX_COLUMNS = 1000;

const fieldsOf = (row: Fields): Record<string, string> => (row.fields ?? {}) as Record<string, string>;

/**
 * A listing's records with a column for each of their fields, which are stored as one JSON value. The rows are read
 * twice, since a later page may bring a new field. Any other results come back as they are.
 */
export async function withRecordColumns(results: CrawlResults): Promise<CrawlResults> {
  const [table, another] = results.tables;
  if (table?.name !== RecordRow.table || another) return results;
  const [names, listings] = [new Set<string>(), new Set<unknown>()];
  for await (const rows of visibleRows(results, table)) {
    for (const row of rows) {
      if (listings.size < 2) listings.add(row.listing);
      for (const name of Object.keys(fieldsOf(row))) names.add(name);
    }
    if (names.size > MAX_COLUMNS) return results;
  }
  const own = table.columns.filter(({ name }) => name === 'url' || (name === 'listing' && listings.size > 1));
  const columns: Column[] = [...own];
  const places = Array.from(names, (field) => {
    // A heading such as "Price (€)" is no name for an XML element or in SQL.
    const plain = field
      .replace(/[^\p{L}\p{M}\p{N}_]+/gu, '_')
      .replace(/(?<=.)_$/, '')
      .replace(/^(?=\p{N})/u, '_');
    const name = plain + freeName(plain.toLowerCase(), columns).slice(plain.toLowerCase().length);
    columns.push({ ...ownColumn(name), type: { kind: 'string', optional: true } });
    return [field, name] as const;
  });
  return {
    ...results,
    tables: [{ ...table, name: 'records', columns }],
    async *rows() {
      for await (const rows of visibleRows(results, table)) {
        yield rows.map((row) => {
          const fields = new Map(Object.entries(fieldsOf(row)));
          return Object.fromEntries<unknown>([
            ...own.map(({ name }) => [name, row[name] ?? null] as const),
            ...places.map(([field, name]) => [name, fields.get(field) ?? null] as const),
          ]);
        });
      }
    },
  };
}
