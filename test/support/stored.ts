import { gunzipSync } from 'node:zlib';
import type { Store } from '../../lib/ports/store.ts';

/** Every stored line of a table, repeats included. */
export async function rawRows(store: Store, table: string): Promise<any[]> {
  const rows = [];
  for await (const key of store.list(`results/${table}/`)) {
    const lines = gunzipSync((await store.get(key))!)
      .toString()
      .split('\n');
    for (const line of lines.filter(Boolean)) rows.push(JSON.parse(line));
  }
  return rows;
}

/** What the view shows: for each request, the rows of its lowest write. */
export async function visibleRows(store: Store, table: string): Promise<any[]> {
  const rows = await rawRows(store, table);
  const lowest = new Map<string, string>();
  const keyOf = (row: any) => `${row.crawl_id} ${row.request_id}`;
  for (const row of rows) if (!(lowest.get(keyOf(row))! <= row.write_id)) lowest.set(keyOf(row), row.write_id);
  return rows.filter((row) => lowest.get(keyOf(row)) === row.write_id);
}
