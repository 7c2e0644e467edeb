import { type Column, type ColumnType, type ScalarKind, sqlName } from '../tables/columns.ts';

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

export function sqlType(type: ColumnType, dialect: Dialect): string {
  const nested = (inner: ColumnType): string => sqlType(inner, dialect);
  if (type.kind === 'array') {
    const element = nested(type.element);
    return dialect === 'hive' ? `array<${element}>` : dialect === 'trino' ? `array(${element})` : `${element}[]`;
  }
  if (type.kind === 'object') {
    if (dialect === 'hive') return `struct<${type.fields.map((f) => `${sqlName(f)}:${nested(f.type)}`).join(',')}>`;
    const fields = type.fields.map((field) => `${quotedColumn(field)} ${nested(field.type)}`).join(',');
    return `${dialect === 'trino' ? 'row' : 'struct'}(${fields})`;
  }
  const name = SCALAR_TYPES[type.kind];
  return dialect === 'hive' && name === 'varchar' ? 'string' : name;
}
