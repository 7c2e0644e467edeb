import { extended } from '../base/extended.ts';
import type { Entry, Key, Ledger, Write, WriteResult } from '../ports/ledger.ts';
import type { Disk } from './disk.ts';

type Stored<V> = [tag: string, value: V, expiresAt?: number | null];

function toEntry<V>({ partition, sort }: Key, text: string): Entry<V> {
  const [tag, value, expiresAt] = JSON.parse(text) as Stored<V>;
  return { partition, sort, tag, value, expiresAt: expiresAt ?? undefined };
}

function holds(write: Write, current: Entry | undefined): boolean {
  if (write.if === undefined) return true;
  return write.if === 'absent' ? current === undefined : current !== undefined && write.if.includes(current.tag);
}

export function localLedger(disk: Disk): Ledger {
  const read = <V>(key: Key): Entry<V> | undefined => {
    const text = disk.get(key);
    return text === undefined ? undefined : toEntry(key, text);
  };
  const write = (entry: Entry): void => disk.set(entry, JSON.stringify([entry.tag, entry.value, entry.expiresAt]));

  return {
    get: async <V>(keys: readonly Key[]) => keys.map((key) => read<V>(key)),

    put: async <V>(writes: readonly Write<V>[]) =>
      disk.change(writes, () =>
        writes.map((wanted): WriteResult<V> => {
          const current = read<V>(wanted);
          if (!holds(wanted, current)) return { written: false, current };
          write(wanted);
          return { written: true };
        }),
      ),

    transact: async (writes) =>
      disk.change(writes, () => {
        const allHold = writes.every((wanted) => holds(wanted, read(wanted)));
        if (allHold) writes.forEach(write);
        return allHold;
      }),

    async list<V>(partition: string, { after, limit }: { after?: string; limit: number }) {
      disk.commit();
      return disk.range(partition, limit, after).map(({ sort, value }) => toEntry<V>({ partition, sort }, value));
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
        write(extended(key, { tag: 'counters', value }));
        return value;
      }),
  };
}
