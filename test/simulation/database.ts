interface Range {
  readonly start: string;
  readonly end: string;
  readonly limit: number;
  readonly exclusiveStart?: boolean;
}

/** As much of LMDB as `Disk` uses. */
export class MemoryDatabase {
  /** What the next `open` gives. */
  static next: unknown;
  readonly #entries = new Map<string, string>();
  onCommit: (key: string, value: string | undefined) => void = () => {};

  static lend<T>(connection: unknown, open: () => T): T {
    MemoryDatabase.next = connection;
    return open();
  }

  /** A transaction is whole or absent. `isDead` is asked just before it takes effect, and just after. */
  connect(isDead: () => boolean) {
    const entries = this.#entries;
    const pending = new Map<string, string | undefined>();
    const getKeys = ({ start, end, limit, exclusiveStart }: Range) =>
      [...entries.keys()]
        .filter((key) => key < end && (exclusiveStart ? key > start : key >= start))
        .sort()
        .slice(0, limit);
    return {
      get: (key: string) => entries.get(key),
      getKeys,
      getRange: (range: Range) => getKeys(range).map((key) => ({ key, value: entries.get(key) })),
      putSync: (key: string, value: string) => pending.set(key, value),
      removeSync: (key: string) => pending.set(key, undefined),
      transactionSync: (act: () => void) => {
        pending.clear();
        act();
        if (isDead()) return;
        for (const [key, value] of pending) {
          if (value === undefined) entries.delete(key);
          else entries.set(key, value);
          this.onCommit(key, value);
        }
        isDead();
      },
      readerCheck() {},
      readerList: () => '',
    };
  }
}
