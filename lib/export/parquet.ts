import { createReadStream } from 'node:fs';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { type ColumnType, sqlName } from '../results/columns.ts';
import { openDatabase, readLinesSql } from '../results/duckdb.ts';
import { quotedColumn, quoteName, quoteText, sqlType } from '../results/sql.ts';
import type { Table } from '../results/tables.ts';
import { visibleLines } from '../results/visible-rows.ts';
import type { Format } from './format.ts';

/** A stored value, with the fields inside it under their own names. A cast would leave them in lower case. */
function asDeclared(value: string, type: ColumnType): string {
  if (type.kind === 'array') return `list_transform(${value}, lambda element: ${asDeclared('element', type.element)})`;
  if (type.kind !== 'object') return `TRY_CAST(${value} AS ${sqlType(type, 'duckdb')})`;
  const fields = type.fields.map(
    (f) => `${quoteName(f.name)} := ${asDeclared(`${value}[${quoteText(sqlName(f))}]`, f.type)}`,
  );
  return `CASE WHEN ${value} IS NOT NULL THEN struct_pack(${fields.join(', ')}) END`;
}

/** A field that two item types declare differently is written as text. */
function selectFields(table: Table, tables: readonly Table[]): string {
  const everyColumn = tables.flatMap(({ columns }) => columns);
  const fields = table.columns.map((column) => {
    const type = sqlType(column.type, 'duckdb');
    const differs = everyColumn.some((c) => sqlName(c) === sqlName(column) && sqlType(c.type, 'duckdb') !== type);
    const value = differs ? `to_json(${quotedColumn(column)}) ->> '$'` : asDeclared(quotedColumn(column), column.type);
    return `${value} AS ${quoteName(column.name)}`;
  });
  return fields.join(', ');
}

export const parquet: Format = {
  async write(results, sink) {
    if (results.tables.length === 0) throw new UsageError('A Parquet file needs columns, and the spider has no items.');
    const { connection, scratch, close } = await openDatabase();
    try {
      const selects = [];
      for (const table of results.tables) {
        const file = join(scratch, `${table.name}.jsonl`);
        await appendFile(file, '');
        for await (const lines of visibleLines(results, table)) {
          await appendFile(file, lines.map((line) => `${line}\n`).join(''));
        }
        selects.push(`SELECT ${selectFields(table, results.tables)} FROM ${readLinesSql(file, table.columns)}`);
      }
      const file = join(scratch, 'rows.parquet');
      const copy = await connection.run(`COPY (${selects.join(' UNION ALL BY NAME ')}) TO ${quoteText(file)}`);
      for await (const bytes of createReadStream(file)) await sink.write(bytes as Buffer);
      return copy.rowsChanged;
    } finally {
      close();
    }
  },
};
