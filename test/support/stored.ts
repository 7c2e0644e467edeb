import { gunzipSync } from 'node:zlib';
import { listKeys } from '../../lib/results/files/reading.ts';
import { parquetLines } from '../../lib/results/files/parquet-lines.ts';
import type { Store } from '../../lib/ports/store.ts';

/** The simulation reads a table after each step of its compaction, and most files are as they were. */
const unpacked = new WeakMap<Uint8Array, string[]>();

async function linesOf(key: string, bytes: Uint8Array): Promise<string[]> {
  if (!unpacked.has(bytes)) {
    const pages = [];
    if (key.endsWith('.gz')) pages.push(gunzipSync(bytes).toString().split('\n').filter(Boolean));
    else for await (const lines of parquetLines(bytes)) pages.push(lines);
    unpacked.set(bytes, pages.flat());
  }
  return unpacked.get(bytes)!;
}

/** Each line of each of a table's files, with the file that it is in. As in Athena, no file is passed over. */
async function copies(store: Store, table: string): Promise<{ row: any; key: string }[]> {
  const found = [];
  for (const key of [
    ...(await listKeys(store, `results/${table}.parquet/`)),
    ...(await listKeys(store, `results/${table}/`)),
  ]) {
    const bytes = (await store.get(key))!;
    for (const line of await linesOf(key, bytes)) found.push({ row: JSON.parse(line), key });
  }
  return found;
}

function lowestOf(all: Awaited<ReturnType<typeof copies>>, groupOf: (row: any) => string) {
  const lowest = new Map<string, string>();
  const writeOf = ({ row, key }: (typeof all)[number]) => `${row.write_id} ${key}`;
  for (const copy of all)
    if (!(lowest.get(groupOf(copy.row))! <= writeOf(copy))) lowest.set(groupOf(copy.row), writeOf(copy));
  return all.filter((copy) => lowest.get(groupOf(copy.row)) === writeOf(copy)).map(({ row }) => row);
}

/** Every stored line of a table, repeats included. */
export async function rawRows(store: Store, table: string): Promise<any[]> {
  return lowestOf(await copies(store, table), (row) => `${row.crawl_id} ${row.request_id} ${row.write_id}`);
}

/** What the view shows: for each request, the rows of its lowest write. */
export async function visibleRows(store: Store, table: string): Promise<any[]> {
  return lowestOf(await copies(store, table), (row) => `${row.crawl_id} ${row.request_id}`);
}

async function linesUnder(store: Store, prefix: string): Promise<any[]> {
  const lines = [];
  for (const key of await listKeys(store, prefix)) {
    const bytes = (await store.get(key))!;
    const texts = key.endsWith('.gz') ? await linesOf(key, bytes) : Buffer.from(bytes).toString().trim().split('\n');
    for (const text of texts) lines.push(JSON.parse(text));
  }
  return lines;
}

/** What `<table>_current` shows. */
export async function currentRows(store: Store, table: string): Promise<any[]> {
  const versions = new Set((await linesUnder(store, 'results/dragline.latest/')).map(({ version }) => version));
  return (await linesUnder(store, `results/${table}.current/`)).filter(
    (row) => row.dragline_shown && versions.has(row.dragline_version),
  );
}

/** What `<table>_changes` shows, with `row_change` and `is_update`. */
export async function changeRows(store: Store, table: string): Promise<any[]> {
  const published = new Set([
    ...(await linesUnder(store, 'results/dragline.latest/')).map(({ published_id }) => published_id),
    ...(await linesUnder(store, 'results/dragline.published/')).map(({ crawl_id }) => crawl_id),
  ]);
  return (await linesUnder(store, `results/${table}.changes/`))
    .filter((row) => published.has(row.crawl_id) && row.dragline_shown !== false)
    .map((row) => ({ ...row, row_change: row.dragline_change ?? 'added', is_update: row.dragline_update ?? false }));
}
