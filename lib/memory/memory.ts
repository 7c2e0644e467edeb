import { allFinished } from '../base/concurrency.ts';
import type { Key, Ledger } from '../ports/ledger.ts';
import { listPages } from '../protocol/entries.ts';
import type { Memory } from '../protocol/jobs.ts';
import { SHARDS } from '../protocol/partitions.ts';
import { canonicalUrl } from '../spider/fingerprint.ts';

/** A page as it is to be remembered. `id` is in hex. */
export interface MemoryNote {
  readonly id: string;
  readonly url: string;
  readonly memory: Memory;
  readonly expiresAt?: number;
}
type Value = Pick<MemoryNote, 'url' | 'memory'>;

function partitionOf(spider: string, shard: string): string {
  return `memory/${spider}/${shard}`;
}

function keyOf(spider: string, id: string): Key {
  return { partition: partitionOf(spider, id[0]!), sort: id };
}

/** What the spider remembers of these pages, by id. */
export async function readMemories(
  ledger: Ledger,
  spider: string,
  ids: Iterable<string>,
): Promise<Map<string, Memory>> {
  const entries = await ledger.get<Value>(Array.from(new Set(ids), (id) => keyOf(spider, id)));
  return new Map(entries.flatMap((entry) => (entry ? [[entry.sort, entry.value.memory]] : [])));
}

export async function writeMemories(ledger: Ledger, spider: string, notes: readonly MemoryNote[]): Promise<void> {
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
