import { groupBy } from '../../base/collections.ts';
import { UsageError } from '../../base/errors.ts';
import { isPlainObject } from '../../base/json.ts';
import { sqlType } from '../sql/dialects.ts';
import { type Column, type ColumnType, sqlName } from '../tables/columns.ts';
import type { Table } from '../tables/tables.ts';
import type { Fields } from '../tables/values.ts';
import { visibleRows } from '../tables/visible-rows.ts';
import type { Format } from './format.ts';
import { cellText, jsonText } from './text.ts';

/** Every table's columns. A field that two item types declare differently is written as text. */
function sharedColumns(tables: readonly Table[]): Column[] {
  const byName = groupBy(
    tables.flatMap(({ columns }) => columns),
    sqlName,
  );
  return Array.from(byName.values(), ([first, ...others]) => {
    const differs = others.some(({ type }) => sqlType(type, 'hive') !== sqlType(first!.type, 'hive'));
    return differs ? { name: first!.name, type: { kind: 'string' } } : first!;
  });
}

function toFields(columns: readonly Column[], row: Fields): Fields {
  const values = new Map(Object.entries(row).map(([name, value]) => [name.toLowerCase(), value]));
  return Object.fromEntries(columns.map((column) => [column.name, toValue(column.type, values.get(sqlName(column)))]));
}

/** A value as the Parquet writer takes it. One that an edited spider left unfit for its column is null. */
function toValue(type: ColumnType, value: unknown): unknown {
  if (value === undefined || value === null) return null;
  switch (type.kind) {
    case 'array':
      return Array.isArray(value) ? value.map((element) => toValue(type.element, element)) : null;
    case 'object':
      return isPlainObject(value) ? toFields(type.fields, value) : null;
    case 'string':
      return cellText(value);
    case 'json':
      return jsonText(value);
    case 'integer':
    case 'bigint':
      return typeof value === 'bigint' || Number.isInteger(value) ? BigInt(value as number) : null;
    case 'date':
    case 'timestamp':
      return typeof value === 'string' && !Number.isNaN(Date.parse(value)) ? new Date(value) : null;
    case 'float':
      return typeof value === 'number' || typeof value === 'bigint' ? Number(value) : null;
    default:
      return typeof value === 'boolean' ? value : null;
  }
}

export const parquet: Format = {
  async write(results, sink) {
    if (results.tables.length === 0) throw new UsageError('A Parquet file needs columns, and the spider has no items.');
    const columns = sharedColumns(results.tables);
    const file = new (await import('../tables/parquet-file.ts')).ParquetFile(columns);
    let count = 0;
    for (const table of results.tables) {
      for await (const rows of visibleRows(results, table)) {
        for (const row of rows) file.add(toFields(columns, row), jsonText(row).length);
        count += rows.length;
        await sink.write(file.take());
      }
    }
    await sink.write(file.end());
    return count;
  },
};
