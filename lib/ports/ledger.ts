/** Where an entry lives. Both parts are non-empty, under 500 bytes, and free of control characters. */
export interface Key {
  readonly partition: string;
  readonly sort: string;
}

export interface Entry<V = unknown> extends Key {
  /** What conditions test: a state, or a token that is new for each write. */
  readonly tag: string;
  /** JSON, under 350 KB. */
  readonly value: V;
  /** Epoch milliseconds. Only clean-up: an entry may be read, and may fail a condition, long after it. */
  readonly expiresAt?: number;
}

/** `absent`, or the tags of which the stored entry must have one. */
export type Condition = 'absent' | readonly string[];

export interface Write<V = unknown> extends Entry<V> {
  readonly if?: Condition;
}

/** `current` is the entry that failed the condition. It may be this very write, repeated by the client. */
export type WriteResult<V> =
  | { readonly written: true }
  | { readonly written: false; readonly current: Entry<V> | undefined };

/**
 * Small entries with conditional writes. All shared state is built on it.
 * A call that throws may have been applied, whole or in part. No call names one key twice.
 */
export interface Ledger {
  /** Answers in the order of `keys`. Unless `consistent`, an answer may be stale, at half the price. */
  get<V>(keys: readonly Key[], options?: { consistent?: boolean }): Promise<(Entry<V> | undefined)[]>;
  /** Applies each write on its own, and answers in their order. */
  put<V>(writes: readonly Write<V>[]): Promise<WriteResult<V>[]>;
  /** Applies all of at most 100 writes, or none. False if a condition failed or another transaction got in the way. */
  transact(writes: readonly Write[]): Promise<boolean>;
  /** A consistent read of `limit` entries in order of sort key; fewer only at the partition's end. */
  list<V>(partition: string, options: { after?: string; limit: number }): Promise<Entry<V>[]>;
  delete(keys: readonly Key[]): Promise<void>;
  /** Adds to an entry's counters and gives all its totals, which `get` and `list` show as its value. Not idempotent. */
  add(key: Key, amounts: Readonly<Record<string, number>>): Promise<Record<string, number>>;
}
