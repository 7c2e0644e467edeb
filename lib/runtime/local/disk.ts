import { join } from 'node:path';
import { open, type RootDatabase } from 'lmdb';
import type { Key } from '../../ports/ledger.ts';
import { assertSound, makePrivate, seal } from './state-file.ts';

/** What is held is committed once it is this long, as a commit makes two more copies of it. */
const MAX_HELD_LENGTH = 4 * 1024 * 1024;

/** An entry's text, or what gives it at the commit. Undefined removes the entry. */
type Held = string | undefined | (() => string | undefined);

const textOf = (held: Held): string | undefined => (typeof held === 'function' ? held() : held);

const keyText = ({ partition, sort }: Key): string => `${partition}\t${sort}`;

/**
 * Ordered text entries in LMDB, shared by every process in the project folder.
 *
 * A commit waits for the disk, so writes to the partitions of the crawl that this process runs are held back and
 * committed together. No other process changes those entries. Any commit takes all that is held with it, so what
 * survives a kill or a power cut is always the state between two calls, which the protocol is built to resume from.
 */
export class Disk {
  readonly path: string;
  readonly #db: RootDatabase<string, string>;
  #held = new Map<string, Held>();
  #heldLength = 0;
  #ownPrefix: string | undefined;
  #isWriting = false;
  /** Makes durable the files that the entries about to be committed may name. */
  beforeCommit: () => void = () => {};

  /** `noSync` is for a folder that will be thrown away: to wait for the disk is half of a short crawl's time. */
  constructor(folder: string, noSync = false) {
    const path = (this.path = join(folder, 'state.mdb'));
    assertSound(path);
    makePrivate(path);
    const options = { path, encoding: 'string', overlappingSync: false, noSync, permissionsMode: 0o600 } as const;
    this.#db = open(options);
    seal(path);
  }

  /** From now on, writes to partitions that start with `prefix` are held until the next commit. */
  own(prefix: string): void {
    this.#ownPrefix = prefix;
  }

  readonly isOwn = ({ partition }: Key): boolean =>
    this.#ownPrefix !== undefined && partition.startsWith(this.#ownPrefix);

  get(key: Key): string | undefined {
    const text = keyText(key);
    return this.#held.has(text) ? textOf(this.#held.get(text)) : this.#db.get(text);
  }

  /** Only within `change`. */
  set(key: Key, value: Held): void {
    this.#held.set(keyText(key), value);
    this.#heldLength += typeof value === 'string' ? value.length : 0;
  }

  /** Runs `act`, which reads and sets these keys, as one step that no other process can come between. */
  change<T>(keys: readonly Key[], act: () => T): T {
    const isOwn = keys.every(this.isOwn);
    return this.#isWriting || (isOwn && this.#heldLength < MAX_HELD_LENGTH) ? act() : this.#commitWith(act);
  }

  commit(): void {
    if (this.#held.size > 0) this.#commitWith(() => {});
  }

  #commitWith<T>(act: () => T): T {
    this.beforeCommit();
    this.#isWriting = true;
    try {
      let result!: T;
      this.#db.transactionSync(() => {
        result = act();
        for (const [key, held] of this.#held) {
          const value = textOf(held);
          if (value === undefined) this.#db.removeSync(key);
          else this.#db.putSync(key, value);
        }
      });
      seal(this.path);
      this.#held = new Map();
      this.#heldLength = 0;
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

  /** The sort keys of a partition's first `limit` committed entries. */
  sortKeys(partition: string, limit: number): string[] {
    const keys = this.#db.getKeys({ start: `${partition}\t`, end: `${partition}\n`, limit });
    return Array.from(keys, (key) => key.slice(partition.length + 1));
  }

  /** The processes that have this store open. LMDB knows by a file lock, which the system frees however a process ends. */
  processes(): number[] {
    this.#db.readerCheck();
    return Array.from(this.#db.readerList().matchAll(/^\s*(\d+)\s/gm), ([, pid]) => Number(pid));
  }

  async close(): Promise<void> {
    this.commit();
    await this.#db.close();
  }
}
