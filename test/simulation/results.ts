import assert from 'node:assert/strict';
import { covers, parseName } from '../../lib/results/files/names.ts';
import { rawRows } from '../support/stored.ts';
import { type Cloud, DAY, MINUTE } from './cloud.ts';
import { MemoryStore } from './ports.ts';

const LONGEST_QUERY_MS = 30 * MINUTE;
const tableOf = (key: string) => /^results\/(\w+)/.exec(key)![1]!;

async function linesOf(files: Iterable<readonly [string, Uint8Array]>, table: string) {
  const store = new MemoryStore();
  for (const [key, bytes] of files) store.files.set(key, bytes);
  const sorted = (row: object) => JSON.stringify(Object.entries(row).sort(([a], [b]) => a.localeCompare(b)));
  return (await rawRows(store, table)).map(sorted).sort();
}

/** Notes a table's files after each step of its compaction. `check` runs that to its end, and reads them as a query would have. */
export function watchCompaction(cloud: Cloud) {
  const { store, clock } = cloud;
  const steps: { table: string; files: [string, Uint8Array][]; written: [string, Uint8Array][] }[] = [];
  const written = new Map<string, Uint8Array>();
  const copiedAt = new Map<string, number>();
  const note = (table: string) => steps.push({ table, files: [...store.files], written: [...written] });
  const [put, remove] = [store.put.bind(store), store.delete.bind(store)];
  store.put = async (key, ...rest) => {
    await put(key, ...rest);
    if (/^results\/\w+\//.test(key)) written.set(key, store.files.get(key)!);
    if (!key.endsWith('.parquet')) return;
    copiedAt.set(key, clock.now());
    note(tableOf(key));
  };
  store.delete = async (keys) => {
    await remove(keys);
    // What a batch that never settled had written goes before the crawl is published, and so before any compaction.
    const unsettled = cloud.ledger.entries().flatMap(({ tag, value }) => (tag === 'writing' ? value : []));
    for (const key of keys) if (unsettled.includes(key)) written.delete(key);
    const lines = keys.filter((key) => written.has(key));
    for (const key of lines) {
      const isOldCopy = ([copy, at]: [string, number]) =>
        tableOf(copy) === tableOf(key) &&
        covers(parseName(copy)!, parseName(key)!) &&
        clock.now() - at > LONGEST_QUERY_MS;
      if (![...copiedAt].some(isOldCopy))
        cloud.bugs.push(new Error('A file outlasts any query that listed no copy of it.'));
    }
    if (lines[0]) note(tableOf(lines[0]));
  };
  return {
    async check() {
      const isBooked = async () => (await cloud.ledger.list('compactions', { limit: 1 })).length > 0;
      if (!(await isBooked()) && steps.length === 0) return;
      for (const endsAt = clock.now() + DAY; (await isBooked()) && clock.now() < endsAt;) await clock.run(10 * MINUTE);
      if (cloud.bugs.length > 0) throw cloud.bugs[0];
      for (const { table, files, written } of steps)
        assert.deepEqual(await linesOf(files, table), await linesOf(written, table), 'Compaction changes no row.');
      assert(![...written.keys()].some((key) => store.files.has(key)), 'Every file is compacted.');
    },
  };
}
