import { cached } from '../../base/collections.ts';

const CACHED_QUERIES = 500;

/** Remembers what the queries in recent use compile to. */
export function memoized<T>(compile: (query: string) => T): (query: string) => T {
  return cached(CACHED_QUERIES, compile);
}

/** Remembers a result for as long as its object lives. */
export function perObject<K extends object, V extends object>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => {
    let result = results.get(key);
    if (!result) results.set(key, (result = compute(key)));
    return result;
  };
}
