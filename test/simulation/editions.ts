import assert from 'node:assert/strict';
import type { Crawl } from '../../lib/model/crawl.ts';
import { listCrawls } from '../../lib/state/crawls.ts';
import { changeRows, currentRows } from '../support/stored.ts';
import type { Place } from './place.ts';
import { MemoryStore } from './ports.ts';

const IN_A_VIEW = /^results\/(\w+\.(current|changes)|dragline\.(latest|published))\//;
const FIELDS = ['url', 'version', 'index', 'tag', 'sku', 'price'];
const valuesOf = (row: any) => FIELDS.map((field) => row[field] ?? '').join(' ');
const linesOf = (changes: any[]) => changes.map((row) => `${row.crawl_id} ${row.row_change} ${valuesOf(row)}`).sort();

/**
 * Notes what a query could see after each write. `check` requires each of those moments to show one whole edition:
 * all the changes of some published crawls and none of any other, and the current rows that they add up to.
 * Call it after anything else has set the ledger's `onWrite`.
 */
export function watchEditions(place: Place, tables: readonly string[]) {
  const { store, ledger } = place;
  const published = new Set<string>();
  const moments: { files: [string, Uint8Array][]; published: string[] }[] = [];
  const note = (keys: readonly string[]) => {
    if (!keys.some((key) => IN_A_VIEW.test(key))) return;
    moments.push({ files: [...store.files].filter(([key]) => IN_A_VIEW.test(key)), published: [...published] });
  };
  const [put, remove, { onWrite }] = [store.put.bind(store), store.delete.bind(store), ledger];
  store.put = (key, ...rest) => put(key, ...rest).then(() => note([key]));
  store.delete = (keys) => remove(keys).then(() => note(keys));
  ledger.onWrite = (entry, before) => {
    onWrite(entry, before);
    const { id, changes, finish, memory } = entry.value as Crawl & { memory?: { etag?: string } };
    if (entry.partition === 'crawls' && changes && finish?.problems.length === 0)
      for (const one of [id, ...((entry.value as Crawl).retryOf ?? [])]) published.add(one);
    const sentTo = entry.partition.startsWith('memory/') && /@(.*)"$/.exec(memory!.etag!)![1]!;
    if (sentTo && !published.has(sentTo)) place.bugs.push(new Error('Only a published crawl is remembered.'));
  };

  async function viewOf(files: Iterable<[string, Uint8Array]>) {
    const copy = new MemoryStore();
    for (const [key, bytes] of files) copy.files.set(key, bytes);
    const read = async (table: string) => ({
      current: await currentRows(copy, table),
      changes: await changeRows(copy, table),
    });
    return Promise.all(tables.map(read));
  }

  return {
    async check() {
      const final = await viewOf(store.files);
      let earlier = new Set<string>();
      for (const moment of moments) {
        const view = await viewOf(moment.files);
        const shown = new Set(view.flatMap(({ changes }) => changes.map(({ crawl_id }): string => crawl_id)));
        assert(
          [...shown].every((id) => moment.published.includes(id)),
          'Only a published crawl is shown.',
        );
        assert(
          [...earlier].every((id) => shown.has(id)),
          'An edition is never taken back.',
        );
        earlier = shown;
        for (const [at, { current, changes }] of view.entries()) {
          const whole = final[at]!.changes.filter(({ crawl_id }) => shown.has(crawl_id));
          assert.deepEqual(linesOf(changes), linesOf(whole), "A crawl's changes are shown whole or not at all.");
          const of = (kind: string) => changes.filter(({ row_change }) => row_change === kind).map(valuesOf);
          const rows = [...current.map(valuesOf), ...of('removed')];
          assert.deepEqual(rows.sort(), of('added').sort(), 'The changes add up to the current rows.');
        }
      }
      for (const { id, finish, changes } of await listCrawls(ledger)) {
        assert.equal(Boolean(changes), finish!.problems.length === 0, 'A crawl is published if it succeeded.');
        for (const [at, table] of tables.entries()) {
          const { added = 0, changed = 0, removed = 0 } = changes?.tables[table] ?? {};
          const count = (kind: string) =>
            final[at]!.changes.filter(({ crawl_id, row_change }) => crawl_id === id && row_change === kind).length;
          const counts = [added + changed, removed + changed];
          assert.deepEqual([count('added'), count('removed')], counts, "A crawl's counts are those of its changes.");
        }
      }
    },
  };
}
