export function groupBy<T>(values: Iterable<T>, keyOf: (value: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const value of values) {
    const key = keyOf(value);
    const group = groups.get(key);
    if (group) group.push(value);
    else groups.set(key, [value]);
  }
  return groups;
}

/** The first of the values that share a key, in their order. */
export function firstOfEach<T>(values: Iterable<T>, keyOf: (value: T) => string): T[] {
  return Array.from(groupBy(values, keyOf).values(), ([first]) => first!);
}

export function slices<T>(values: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(values.length / size) }, (_, i) => values.slice(i * size, (i + 1) * size));
}

/** A cache of at most twice `size` entries. Those not read for longest go first, a generation at a time. */
export class Cache<V> {
  readonly #size: number;
  readonly #copies: boolean;
  #young = new Map<string, V>();
  #old = new Map<string, V>();

  /** Keys are copied, unless they are ids and so never cut from a page. */
  constructor(size: number, keys: 'text' | 'ids' = 'text') {
    this.#size = size;
    this.#copies = keys === 'text';
  }

  get(key: string): V | undefined {
    let value = this.#young.get(key);
    if (value === undefined && (value = this.#old.get(key)) !== undefined) this.set(key, value);
    return value;
  }

  set(key: string, value: V): void {
    if (this.#young.size >= this.#size) [this.#old, this.#young] = [this.#young, new Map()];
    this.#young.set(this.#copies ? detached(key) : key, value);
  }
}

/** Remembers what `make` gave for the keys in recent use. It may keep a key, which is a copy. */
export function cached<V>(size: number, make: (key: string) => V): (key: string) => V {
  const cache = new Cache<V>(size);
  return (key) => {
    let value = cache.get(key);
    if (value === undefined) cache.set(key, (value = make(detached(key))));
    return value;
  };
}

/**
 * A copy. V8 makes a substring of 13 characters or more a view of the whole, so text cut from a page would keep the page
 * in memory. A join gives a string of its own, which is also compared several times as fast as a view.
 */
export function detached(text: string): string {
  return text.length < 13 ? text : [text[0], text.slice(1)].join('');
}
