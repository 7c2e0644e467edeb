import { join } from 'node:path';
import { open, type RootDatabase } from 'lmdb';
import type { Key } from '../ports/ledger.ts';

const keyText = ({ partition, sort }: Key): string => `${partition}\t${sort}`;

/**
 * Ordered text entries in LMDB, shared by every process in the project folder.
 *
 * A commit waits for the disk, so writes to the partitions of the crawl that this process runs are held back and
 * committed together. No other process changes those entries. Any commit takes all that is held with it, so what
 * survives a kill or a power cut is always the state between two calls, which the protocol is built to resume from.
 */
export class Disk {
  readonly #db: RootDatabase<string, string>;
  readonly #held = new Map<string, string | undefined>();
  #ownPrefix: string | undefined;
  #isWriting = false;

  constructor(folder: string) {
    this.#db = open({ path: join(folder, 'state.mdb'), encoding: 'string', overlappingSync: false });
  }

  /** From now on, writes to partitions that start with `prefix` are held until the next commit. */
  own(prefix: string): void {
    this.#ownPrefix = prefix;
  }

  get(key: Key): string | undefined {
    const text = keyText(key);
    return this.#held.has(text) ? this.#held.get(text) : this.#db.get(text);
  }

  /** Only within `change`. Undefined removes the entry. */
  set(key: Key, value: string | undefined): void {
    this.#held.set(keyText(key), value);
  }

  /** Runs `act`, which reads and sets these keys, as one step that no other process can come between. */
  change<T>(keys: readonly Key[], act: () => T): T {
    const prefix = this.#ownPrefix;
    if (this.#isWriting || keys.every(({ partition }) => prefix !== undefined && partition.startsWith(prefix)))
      return act();
    return this.#commitWith(act);
  }

  commit(): void {
    if (this.#held.size > 0) this.#commitWith(() => {});
  }

  #commitWith<T>(act: () => T): T {
    this.#isWriting = true;
    try {
      let result!: T;
      this.#db.transactionSync(() => {
        result = act();
        for (const [key, value] of this.#held) {
          if (value === undefined) this.#db.removeSync(key);
          else this.#db.putSync(key, value);
        }
      });
      this.#held.clear();
      return result;
    } finally {
      this.#isWriting = false;
    }
  }

  /** Up to `limit` of a partition's committed entries, in order. */
  range(partition: string, limit: number, after?: string): { sort: string; value: string }[] {
    const start = keyText({ partition, sort: after ?? '' });
    const entries = this.#db.getRange({ start, exclusiveStart: true, end: `${partition}\n`, limit });
    return Array.from(entries, ({ key, value }) => ({ sort: key.slice(partition.length + 1), value }));
  }

  /** Whether that process has this store open. LMDB knows by a file lock, which the system frees however a process ends. */
  isOpenIn(pid: number): boolean {
    this.#db.readerCheck();
    return new RegExp(`^\\s*${pid}\\s`, 'm').test(this.#db.readerList());
  }

  async close(): Promise<void> {
    this.commit();
    await this.#db.close();
  }
}
