import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { type Column, sqlName } from './columns.ts';
import { quoteText, sqlType } from './sql.ts';
import { MAX_ROW_BYTES } from './stored-rows.ts';

export interface Database {
  readonly connection: DuckDBConnection;
  /** For temporary files. It is removed on closing. */
  readonly scratch: string;
  close(this: void): void;
}

/** An empty database that fetches no extension. DuckDB is large, so it is loaded only here. */
export async function openDatabase(): Promise<Database> {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const scratch = mkdtempSync(join(tmpdir(), 'dragline-'));
  const instance = await DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    temp_directory: scratch,
  });
  const connection = await instance.connect();
  return {
    connection,
    scratch,
    close() {
      connection.closeSync();
      instance.closeSync();
      rmSync(scratch, { recursive: true, force: true });
    },
  };
}

/** The table function that reads stored lines. A value stored under an earlier type is null if it cannot be converted. */
export function readLinesSql(glob: string, columns: readonly Column[], options = 'hive_partitioning = false'): string {
  const types = columns.map((c) => `${quoteText(sqlName(c))}: ${quoteText(sqlType(c.type, 'duckdb', true))}`);
  return `read_json(${quoteText(glob)}, format = 'newline_delimited', columns = {${types.join(', ')}},
    maximum_object_size = ${MAX_ROW_BYTES + 1}, ignore_errors = true, ${options})`;
}
