import { Cache } from '../../base/collections.ts';
import type { Entry, Key, Ledger } from '../../ports/ledger.ts';
import { CRAWLS } from '../../state/crawls.ts';
import { isRowPartition } from '../../state/partitions.ts';
import { ledgerOver } from '../in-process/ledger.ts';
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
  const rows = new Cache<Entry | null>(CACHED_ROWS, 'ids');
  const keep = (key: Key, entry: Entry | undefined, text = ''): void => {
    if (isRowPartition(key.partition))
      rows.set(key.sort, entry && text.length < MAX_CACHED_LENGTH && disk.isOwn(key) ? entry : null);
  };
  return ledgerOver({
    read<V>(key: Key) {
      const cached = rows.get(key.sort);
      if (cached?.partition === key.partition && disk.isOwn(key)) return cached as Entry<V>;
      const text = disk.get(key);
      if (text === undefined) return undefined;
      const entry = key.partition === CRAWLS && lastCrawl?.text === text ? lastCrawl.entry : toEntry(disk, key, text);
      if (key.partition === CRAWLS) lastCrawl = { text, entry };
      keep(key, entry, text);
      return entry as Entry<V>;
    },
    write(key, entry) {
      const text = entry && JSON.stringify([entry.tag, entry.value, entry.expiresAt]);
      disk.set(key, text);
      keep(key, entry, text);
    },
    list<V>(partition: string, limit: number, after?: string) {
      disk.commit();
      return disk.range(partition, limit, after).map(({ sort, value }) => toEntry<V>(disk, { partition, sort }, value));
    },
    change: (keys, act) => disk.change(keys, act),
  });
}
