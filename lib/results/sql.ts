import { type Column, type ColumnType, type ScalarKind, sqlName } from './columns.ts';
import { rawName, type Table } from './tables.ts';

/** Glue declares types in Hive's words, and a view's text in Trino's. */
export type Dialect = 'hive' | 'trino' | 'duckdb';

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function quotedColumn(column: Column): string {
  return quoteName(sqlName(column));
}

// Free-form JSON is text, as Hive's reader may corrupt a row whose string column holds an object.
const SCALAR_TYPES: Readonly<Record<ScalarKind, string>> = {
  string: 'varchar',
  json: 'varchar',
  integer: 'bigint',
  bigint: 'bigint',
  float: 'double',
  boolean: 'boolean',
  date: 'date',
  timestamp: 'timestamp',
};

/** The type in a view or, if `stored`, in the files. They differ in a BigInt, which is stored as text to keep its digits. */
export function sqlType(type: ColumnType, dialect: Dialect, stored = false): string {
  const nested = (inner: ColumnType): string => sqlType(inner, dialect, stored);
  if (type.kind === 'array') {
    const element = nested(type.element);
    return dialect === 'hive' ? `array<${element}>` : dialect === 'trino' ? `array(${element})` : `${element}[]`;
  }
  if (type.kind === 'object') {
    if (dialect === 'hive') return `struct<${type.fields.map((f) => `${sqlName(f)}:${nested(f.type)}`).join(',')}>`;
    const fields = type.fields.map((field) => `${quotedColumn(field)} ${nested(field.type)}`).join(',');
    return `${dialect === 'trino' ? 'row' : 'struct'}(${fields})`;
  }
  const name = SCALAR_TYPES[stored && type.kind === 'bigint' ? 'string' : type.kind];
  return dialect === 'hive' && name === 'varchar' ? 'string' : name;
}

const own = (name: string, kind: ScalarKind = 'string'): Column => ({ name, type: { kind } });

/** The UTC day on which a row's crawl started. It is in the file's path, not in the row. */
export const PARTITION_COLUMN = own('crawl_day');
const SHOWN_COLUMNS = [own('crawl_id'), own('request_id'), own('fetched_at', 'timestamp')];

/** The keys of a stored line. */
export function storedColumns({ columns }: Table): Column[] {
  return [...columns, ...SHOWN_COLUMNS, own('write_id'), own('format_version', 'integer')];
}

export function viewColumns({ columns }: Table): Column[] {
  return [...columns, ...SHOWN_COLUMNS, PARTITION_COLUMN];
}

/**
 * The view that hides repeated writes: of each request, it keeps the rows of the lowest `write_id`.
 * A filter passes through a window only if its column is in PARTITION BY, so the day is there for pruning.
 */
export function viewSql(table: Table, dialect: 'trino' | 'duckdb'): string {
  const columns = viewColumns(table).map(
    (column) => `  CAST(${quotedColumn(column)} AS ${sqlType(column.type, dialect)}) AS ${quotedColumn(column)}`,
  );
  return `SELECT
${columns.join(',\n')}
FROM (
  SELECT *, min(write_id) OVER (PARTITION BY crawl_day, crawl_id, request_id) AS "lowest write"
  FROM ${quoteName(rawName(table.name))}
)
WHERE write_id = "lowest write"`;
}
