import { buffer } from 'node:stream/consumers';
import { UsageError } from '../../lib/base/errors.ts';
import type { ByteRange } from '../../lib/model/messages.ts';
import type { Clock } from '../../lib/ports/clock.ts';
import type { Entry, Key, Ledger, Write, WriteResult } from '../../lib/ports/ledger.ts';
import type { Store } from '../../lib/ports/store.ts';

interface Version {
  readonly at: number;
  readonly entry: Entry | undefined;
  older: Version | undefined;
}

/** Readers share what is stored, so none may change it. */
function frozen<T>(value: T): T {
  if (typeof value === 'object' && value !== null)
    for (const name in Object.freeze(value)) frozen((value as any)[name]);
  return value;
}

/** The number of sorted keys that are not after `key`. */
function countUpTo(sorted: readonly string[], key: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle]! <= key) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** How far behind a read that is not consistent can be. */
export const MAX_LAG_MS = 3000;
const MAX_SORT_BYTES = 1024;
const MAX_ITEM_BYTES = 400 * 1024;

/** A ledger in memory. `lagMs` is asked, for each key of a read that is not consistent, how old the answer is. */
export class MemoryLedger implements Ledger {
  readonly #clock: Clock;
  readonly #lagMs: () => number;
  readonly #partitions = new Map<string, { versions: Map<string, Version>; sorted: string[] }>();
  /** Told of each change, before it is made. */
  onWrite: (entry: Entry, before: Entry | undefined) => void = () => {};

  constructor(clock: Clock, lagMs = () => 0) {
    this.#clock = clock;
    this.#lagMs = lagMs;
  }

  #read<V>({ partition, sort }: Key, lagMs = 0): Entry<V> | undefined {
    if (!sort || sort.length > MAX_SORT_BYTES) throw new RangeError(`DynamoDB refuses the sort key "${sort}".`);
    let version = this.#partitions.get(partition)?.versions.get(sort);
    while (version && version.at > this.#clock.now() - lagMs) version = version.older;
    return version?.entry as Entry<V> | undefined;
  }

  #set({ partition, sort }: Key, fields: Omit<Entry, keyof Key> | undefined) {
    if (!this.#partitions.has(partition)) this.#partitions.set(partition, { versions: new Map(), sorted: [] });
    const entries = this.#partitions.get(partition)!;
    const older = entries.versions.get(sort);
    const at = this.#clock.now();
    if (older && older.at < at - MAX_LAG_MS) older.older = undefined;
    const text = fields && JSON.stringify(fields);
    if (text && text.length > MAX_ITEM_BYTES) throw new RangeError(`DynamoDB refuses an item as large as ${sort}.`);
    const entry = text && frozen({ partition, sort, ...JSON.parse(text) });
    entries.versions.set(sort, { at, entry, older });
    if (entry && !older?.entry) entries.sorted.splice(countUpTo(entries.sorted, sort), 0, sort);
    if (!entry && older?.entry) entries.sorted.splice(countUpTo(entries.sorted, sort) - 1, 1);
  }

  #write(entry: Entry, before: Entry | undefined) {
    const { tag, value, expiresAt } = entry;
    this.onWrite(entry, before);
    this.#set(entry, { tag, value, expiresAt });
  }

  #holds(write: Write, current: Entry | undefined) {
    return write.if === 'absent' ? !current : !write.if || (current !== undefined && write.if.includes(current.tag));
  }

  /** DynamoDB refuses a batch that names a key twice. */
  #assertDistinct(keys: readonly Key[]) {
    if (keys.length > 1 && new Set(keys.map(({ partition, sort }) => `${partition} ${sort}`)).size < keys.length) {
      throw new RangeError('One call named a key twice.');
    }
  }

  async get<V>(keys: readonly Key[], options?: { consistent?: boolean }) {
    this.#assertDistinct(keys);
    return keys.map((key) => this.#read<V>(key, options?.consistent ? 0 : this.#lagMs()));
  }

  async put<V>(writes: readonly Write<V>[]) {
    this.#assertDistinct(writes);
    return writes.map((write): WriteResult<V> => {
      const current = this.#read<V>(write);
      if (!this.#holds(write, current)) return { written: false, current };
      this.#write(write, current);
      return { written: true };
    });
  }

  async transact(writes: readonly Write[]) {
    this.#assertDistinct(writes);
    if (!writes.every((write) => this.#holds(write, this.#read(write)))) return false;
    for (const write of writes) this.#write(write, this.#read(write));
    return true;
  }

  async list<V>(partition: string, { after = '', limit }: { after?: string; limit: number }) {
    const sorted = this.#partitions.get(partition)?.sorted ?? [];
    const from = countUpTo(sorted, after);
    return sorted.slice(from, from + limit).map((sort) => this.#read<V>({ partition, sort })!);
  }

  async delete(keys: readonly Key[]) {
    for (const key of keys) this.#set(key, undefined);
  }

  async add(key: Key, amounts: Readonly<Record<string, number>>) {
    const totals = { ...this.#read<Record<string, number>>(key)?.value };
    for (const [name, amount] of Object.entries(amounts)) totals[name] = (totals[name] ?? 0) + amount;
    this.#set(key, { tag: 'counters', value: totals });
    return totals;
  }

  /** Every entry, as it stands. */
  entries(): Entry<any>[] {
    return [...this.#partitions].flatMap(([partition, { versions }]) =>
      [...versions.keys()].flatMap((sort) => this.#read({ partition, sort }) ?? []),
    );
  }

  /** Does what DynamoDB's time to live does. */
  expire() {
    for (const entry of this.entries()) if (entry.expiresAt! <= this.#clock.now()) this.#set(entry, undefined);
  }
}

export class MemoryStore implements Store {
  readonly files = new Map<string, Uint8Array>();
  onPut: (key: string) => void = () => {};

  async put(key: string, content: Uint8Array | AsyncIterable<Uint8Array>) {
    const bytes = content instanceof Uint8Array ? content : await buffer(content);
    this.onPut(key);
    this.files.set(key, bytes);
  }

  async get(key: string, range?: ByteRange) {
    const bytes = this.files.get(key);
    return range ? bytes?.subarray(range.offset, range.offset + range.length) : bytes;
  }

  /** Objects in other buckets, by their URLs. */
  readonly outside = new Map<string, Uint8Array>();

  async openOutside(url: string) {
    const bytes = this.outside.get(url);
    if (!bytes) throw new UsageError(`${url} cannot be read. There is no such object.`);
    return {
      version: '1',
      chunks: (async function* () {
        yield bytes;
      })(),
    };
  }

  async *list(prefix: string) {
    yield* [...this.files.keys()].filter((key) => key.startsWith(prefix)).sort();
  }

  async delete(keys: readonly string[]) {
    for (const key of keys) this.files.delete(key);
  }
}
