import { allFinished } from '../base/concurrency.ts';
import type { PageToRemember } from '../model/jobs.ts';
import { canonicalUrl } from '../model/request/fingerprint.ts';
import type { Key, Ledger } from '../ports/ledger.ts';
import { listPages } from './entries.ts';
import { SHARDS } from './partitions.ts';

type Value = Pick<PageToRemember, 'url' | 'memory' | 'requests'>;

function partitionOf(spider: string, shard: string): string {
  return `memory/${spider}/${shard}`;
}

function keyOf(spider: string, id: string): Key {
  return { partition: partitionOf(spider, id[0]!), sort: id };
}

/** What the spider remembers of these pages, by id. */
export async function readRemembered(
  ledger: Ledger,
  spider: string,
  ids: Iterable<string>,
): Promise<Map<string, Value>> {
  const entries = await ledger.get<Value>(Array.from(new Set(ids), (id) => keyOf(spider, id)));
  return new Map(entries.flatMap((entry) => (entry ? [[entry.sort, entry.value]] : [])));
}

export async function writeRemembered(ledger: Ledger, spider: string, notes: readonly PageToRemember[]): Promise<void> {
  const distinct = new Map(notes.map((note) => [note.id, note]));
  await ledger.put(
    Array.from(distinct.values(), ({ id, expiresAt, ...value }) => ({
      ...keyOf(spider, id),
      tag: 'remembered',
      value,
      expiresAt,
    })),
  );
}

export async function forgetPages(ledger: Ledger, spider: string, ids: readonly string[]): Promise<void> {
  if (ids.length > 0) await ledger.delete(Array.from(new Set(ids), (id) => keyOf(spider, id)));
}

/**
 * Clears what a spider remembers of these URLs, or of all, and gives the number of pages forgotten.
 * It reads the spider's whole memory, as a page's id also depends on its request and on the spider's code.
 */
export async function forget(ledger: Ledger, spider: string, urls?: readonly string[]): Promise<number> {
  const wanted = urls && new Set(urls.map((url) => canonicalUrl(url)));
  let count = 0;
  await allFinished(
    SHARDS.map(async (shard) => {
      for await (const page of listPages<Value>(ledger, partitionOf(spider, shard))) {
        const entries = page.filter(({ value }) => wanted?.has(canonicalUrl(value.url)) ?? true);
        await ledger.delete(entries);
        count += entries.length;
      }
    }),
  );
  return count;
}
