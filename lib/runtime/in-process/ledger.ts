import type { Entry, Key, Ledger, Write, WriteResult } from '../../ports/ledger.ts';

/** Where a ledger that answers at once keeps its entries. */
export interface Entries {
  read<V>(key: Key): Entry<V> | undefined;
  /** With no entry, it removes the key's. */
  write(key: Key, entry?: Entry): void;
  list<V>(partition: string, limit: number, after?: string): Entry<V>[];
  /** Runs `act`, which reads and writes these keys, as one step that no other process can come between. */
  change<T>(keys: readonly Key[], act: () => T): T;
}

export function ledgerOver(entries: Entries): Ledger {
  const holds = (wanted: Write): boolean => {
    if (wanted.if === undefined) return true;
    const tag = entries.read(wanted)?.tag;
    return wanted.if === 'absent' ? tag === undefined : wanted.if.includes(tag!);
  };
  const write = ({ partition, sort, tag, value, expiresAt }: Entry): void => {
    const entry = { partition, sort, tag, value, expiresAt };
    entries.write(entry, entry);
  };
  const put = <V>(wanted: Write<V>): WriteResult<V> =>
    holds(wanted) ? (write(wanted), { written: true }) : { written: false, current: entries.read<V>(wanted) };
  return {
    get: async <V>(keys: readonly Key[]) => keys.map((key) => entries.read<V>(key)),
    put: async (writes) => entries.change(writes, () => writes.map(put)),
    transact: async (writes) => entries.change(writes, () => writes.every(holds) && (writes.forEach(write), true)),
    list: async (partition, { after, limit }) => entries.list(partition, limit, after),
    delete: async (keys) => entries.change(keys, () => keys.forEach((key) => entries.write(key))),
    add: async (key, amounts) =>
      entries.change([key], () => {
        let value = { ...entries.read<Record<string, number>>(key)?.value };
        for (const name of Object.keys(amounts)) {
          if (Object.hasOwn(value, name)) value[name]! += amounts[name]!;
          // A counter may be named `__proto__`, which an assignment would lose.
          else value = { ...value, [name]: amounts[name]! };
        }
        write({ partition: key.partition, sort: key.sort, tag: 'counters', value });
        return value;
      }),
  };
}
