import { HTTP_CACHE_PREFIX } from '../model/archive.ts';
import type { Store } from '../ports/store.ts';
import { listKeys } from '../results/files/reading.ts';
import { oldDefinitions } from './1-to-2.ts';
import { readOldLatest } from './current-rows.ts';

// A folder that cannot be written is migrated anew for each reading, into a scratch folder that lies over it.

/** Whether its results need that, going by their files alone. */
export async function hasOldResults(store: Store): Promise<boolean> {
  return (await oldDefinitions(store)).length > 0 || (await readOldLatest(store)).length > 0;
}

/** `kept` with every write going to `scratch`. The cache is left out, as no result is read from it. */
export function overlay(kept: Store, scratch: Store): Store {
  return {
    ...scratch,
    get: async (key, range) => (await scratch.get(key, range)) ?? kept.get(key, range),
    async *list(prefix) {
      if (prefix === HTTP_CACHE_PREFIX) return;
      yield* new Set([...(await listKeys(kept, prefix)), ...(await listKeys(scratch, prefix))].sort());
    },
  };
}
