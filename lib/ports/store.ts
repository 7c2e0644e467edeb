/** Files under keys such as `results/books/…`. A put is whole or absent, and durable once it returns. */
export interface Store {
  put(key: string, bytes: Uint8Array): Promise<void>;
  get(key: string): Promise<Uint8Array | undefined>;
  /** The keys that start with `prefix`, in order. */
  list(prefix: string): AsyncIterable<string>;
  delete(keys: readonly string[]): Promise<void>;
}
