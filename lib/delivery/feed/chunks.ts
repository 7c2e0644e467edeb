import { detached } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import { DocumentRow, type StoredDocument } from '../../model/document.ts';
import type { Store } from '../../ports/store.ts';
import { slotOf } from '../../results/edition/parts/edition.ts';
import { fieldsOf, fieldsText, type Row } from '../../results/edition/rows.ts';
import { toRaw } from '../../results/files/json-line.ts';
import { chunkChanges, chunkTable } from '../../results/tables/chunks.ts';
import { Copies, type Print } from '../../results/tables/copies.ts';
import {
  type Delta,
  haveSamePages,
  type Range,
  rangesOf,
  rowReader,
  shelfOf,
  type Step,
  type View,
} from './difference.ts';

const documentIn = ({ line }: Row): StoredDocument => fieldsOf(line) as StoredDocument;
const digestOf = ({ line }: Row): string => sha1(fieldsText(line));

/** By URL, the row that gives a page's chunks. Two requests can end at one URL, and then it is the first, as in an export. */
type Owners = Map<string, { readonly id: string; readonly digest: string }>;

/** The difference between the chunks of two editions' documents. */
export async function chunkSteps(store: Store, from: View, to: View, size?: number): Promise<Step[]> {
  const name = DocumentRow.table;
  const ranges = rangesOf(shelfOf(from, name), shelfOf(to, name));
  if (ranges.every(({ parts }) => parts[0] === parts[1]) && haveSamePages(from, to)) return [];
  const readers = [rowReader(store, from, name, 0), rowReader(store, to, name, 1)] as const;
  const owners: [Owners, Owners] = [new Map(), new Map()];
  for (const side of [0, 1] as const) {
    const copies = new Copies();
    const found: (Print & { id: string; digest: string })[] = [];
    for (const range of ranges) {
      for (const row of await readers[side](range)) {
        const { url, markdown, content_hash } = documentIn(row);
        copies.add({ url, content_hash });
        if (markdown) found.push({ url, content_hash, id: detached(row.id), digest: digestOf(row) });
      }
    }
    for (const each of found) if (!copies.has(each) && !owners[side].has(each.url)) owners[side].set(each.url, each);
  }
  const touched = new Set<number>();
  for (const url of new Set([...owners[0].keys(), ...owners[1].keys()])) {
    const [old, now] = [owners[0].get(url), owners[1].get(url)];
    if (old?.digest === now?.digest) for (const each of owners) each.delete(url);
    else for (const owner of [old, now]) if (owner) touched.add(slotOf(owner.id));
  }
  const owned = async (side: 0 | 1, range: Range): Promise<Map<string, StoredDocument>> => {
    const rows = (await readers[side](range)).map((row) => [row, documentIn(row)] as const);
    const own = rows.filter(([row, { url }]) => owners[side].get(url)?.id === row.id);
    return new Map(own.map(([, document]) => [document.url, document]));
  };
  const deltas = (url: string, before?: StoredDocument, after?: StoredDocument): Delta[] => {
    const version = (chunk?: { id: string }) =>
      chunk && { id: chunk.id, source: JSON.stringify(url), text: toRaw(JSON.stringify(chunk).slice(1)) };
    return chunkChanges(before, after, size).map(({ old, now }) => ({ old: version(old), now: version(now) }));
  };
  const table = chunkTable();
  const slots = [...touched];
  return ranges
    .filter((range) => slots.some((slot) => slot >= range.from && slot < range.to))
    .map((range) => ({
      table,
      async read() {
        const [olds, nows] = [await owned(0, range), await owned(1, range)];
        const found = [...olds].flatMap(([url, old]) => (owners[1].has(url) ? [] : deltas(url, old)));
        for (const [url, now] of nows) {
          // Another request may have given this page before, whose row is in another range.
          const owner = olds.has(url) ? undefined : owners[0].get(url);
          const home = owner && ranges.find(({ to: end }) => slotOf(owner.id) < end);
          for (const delta of deltas(url, (home ? await owned(0, home) : olds).get(url), now)) found.push(delta);
        }
        return found;
      },
    }));
}
