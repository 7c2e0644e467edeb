import { merged } from '../../base/merged.ts';
import type { Entry, Key, Ledger, Write, WriteResult } from '../../ports/ledger.ts';
import { CRAWLS } from '../../state/crawls.ts';
import type { Disk } from './disk.ts';
import { DamagedState } from './state-file.ts';

type Stored<V> = [tag: string, value: V, expiresAt?: number | null];

function toEntry<V>(disk: Disk, { partition, sort }: Key, text: string): Entry<V> {
  try {
    const [tag, value, expiresAt] = JSON.parse(text) as Stored<V>;
    return { partition, sort, tag, value, expiresAt: expiresAt ?? undefined };
  } catch {
    throw new DamagedState(disk.path, `its entry for ${partition} ${sort} cannot be read`);
  }
}

/** The tag comes first, so the value need not be parsed. */
function holds(disk: Disk, write: Write): boolean {
  if (write.if === undefined) return true;
  const text = disk.get(write);
  if (write.if === 'absent') return text === undefined;
  return text !== undefined && write.if.some((tag) => text.startsWith(JSON.stringify(tag), 1));
}

export function localLedger(disk: Disk): Ledger {
  /** Every batch reads its crawl, which is long and seldom changes. */
  let lastCrawl: { text: string; entry: Entry } | undefined;
  const read = <V>(key: Key): Entry<V> | undefined => {
    const text = disk.get(key);
    if (text === undefined) return undefined;
    if (key.partition !== CRAWLS) return toEntry(disk, key, text);
    if (lastCrawl?.text !== text) lastCrawl = { text, entry: toEntry(disk, key, text) };
    return lastCrawl.entry as Entry<V>;
  };
  const write = (entry: Entry): void => disk.set(entry, JSON.stringify([entry.tag, entry.value, entry.expiresAt]));

  return {
    get: async <V>(keys: readonly Key[]) => keys.map((key) => read<V>(key)),

    put: async <V>(writes: readonly Write<V>[]) =>
      disk.change(writes, () =>
        writes.map((wanted): WriteResult<V> => {
          if (!holds(disk, wanted)) return { written: false, current: read<V>(wanted) };
          write(wanted);
          return { written: true };
        }),
      ),

    transact: async (writes) =>
      disk.change(writes, () => {
        const allHold = writes.every((wanted) => holds(disk, wanted));
        if (allHold) writes.forEach(write);
        return allHold;
      }),

    async list<V>(partition: string, { after, limit }: { after?: string; limit: number }) {
      disk.commit();
      return disk.range(partition, limit, after).map(({ sort, value }) => toEntry<V>(disk, { partition, sort }, value));
    },

    delete: async (keys) => disk.change(keys, () => keys.forEach((key) => disk.set(key, undefined))),

    add: async (key, amounts) =>
      disk.change([key], () => {
        let value = read<Record<string, number>>(key)?.value ?? {};
        for (const name of Object.keys(amounts)) {
          if (Object.hasOwn(value, name)) value[name]! += amounts[name]!;
          // A counter may be named `__proto__`, which an assignment would lose.
          else value = { ...value, [name]: amounts[name]! };
        }
        write(merged(key, { tag: 'counters', value }));
        return value;
      }),
  };
}
