import { Cache, detached } from '../../base/collections.ts';

const CACHED_QUERIES = 500;

/** Remembers what the queries in recent use compile to. */
export function memoized<T>(compile: (query: string) => T): (query: string) => T {
  const cache = new Cache<T>(CACHED_QUERIES);
  return (query) => {
    let compiled = cache.get(query);
    if (compiled === undefined) cache.set(query, (compiled = compile(detached(query))));
    return compiled;
  };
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
