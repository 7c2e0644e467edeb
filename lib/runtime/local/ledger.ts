import { Cache } from '../../base/collections.ts';
import { merged } from '../../base/merged.ts';
import type { Entry, Key, Ledger, Write, WriteResult } from '../../ports/ledger.ts';
import { CRAWLS } from '../../state/crawls.ts';
import { isRowPartition } from '../../state/partitions.ts';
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

/** Each stage reads a request's row, and the stages are seldom further apart than this. */
const CACHED_ROWS = 2000;
const MAX_CACHED_LENGTH = 4096;

export function localLedger(disk: Disk): Ledger {
  /** Every batch reads its crawl, which is long and seldom changes. */
  let lastCrawl: { text: string; entry: Entry } | undefined;
  /** By id. Only this process changes a row of the crawl that it runs, though another may add one. */
  const rows = new Cache<Entry | undefined>(CACHED_ROWS, 'ids');
  const keep = (entry: Entry, { length }: string): void => {
    if (isRowPartition(entry.partition))
      rows.set(entry.sort, length < MAX_CACHED_LENGTH && disk.isOwn(entry) ? entry : undefined);
  };
  const read = <V>(key: Key): Entry<V> | undefined => {
    const cached = rows.get(key.sort);
    if (cached?.partition === key.partition && disk.isOwn(key)) return cached as Entry<V>;
    const text = disk.get(key);
    if (text === undefined) return undefined;
    const entry = key.partition === CRAWLS && lastCrawl?.text === text ? lastCrawl.entry : toEntry(disk, key, text);
    if (key.partition === CRAWLS) lastCrawl = { text, entry };
    keep(entry, text);
    return entry as Entry<V>;
  };
  const holds = (wanted: Write): boolean => {
    if (wanted.if === undefined) return true;
    const tag = read(wanted)?.tag;
    return wanted.if === 'absent' ? tag === undefined : wanted.if.includes(tag!);
  };
  const write = ({ partition, sort, tag, value, expiresAt }: Entry): void => {
    const entry = { partition, sort, tag, value, expiresAt };
    const text = JSON.stringify([tag, value, expiresAt]);
    disk.set(entry, text);
    keep(entry, text);
  };

  return {
    get: async <V>(keys: readonly Key[]) => keys.map((key) => read<V>(key)),

    put: async <V>(writes: readonly Write<V>[]) =>
      disk.change(writes, () =>
        writes.map((wanted): WriteResult<V> => {
          if (!holds(wanted)) return { written: false, current: read<V>(wanted) };
          write(wanted);
          return { written: true };
        }),
      ),

    transact: async (writes) =>
      disk.change(writes, () => {
        const allHold = writes.every(holds);
        if (allHold) writes.forEach(write);
        return allHold;
      }),

    async list<V>(partition: string, { after, limit }: { after?: string; limit: number }) {
      disk.commit();
      return disk.range(partition, limit, after).map(({ sort, value }) => toEntry<V>(disk, { partition, sort }, value));
    },

    delete: async (keys) =>
      disk.change(keys, () =>
        keys.forEach((key) => {
          disk.set(key, undefined);
          if (isRowPartition(key.partition)) rows.set(key.sort, undefined);
        }),
      ),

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
