import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import type { Store } from '../ports/store.ts';

/** Files under `folder`. `beforePut` commits the ledger, so that no file outlives the row that it was written for. */
export function localStore(folder: string, beforePut: () => void): Store {
  return {
    async put(key, bytes) {
      beforePut();
      const path = join(folder, key);
      const partial = join(folder, 'partial', randomUUID());
      await mkdir(dirname(path), { recursive: true });
      await mkdir(dirname(partial), { recursive: true });
      try {
        await writeFile(partial, bytes, { flush: true });
        await rename(partial, path);
      } catch (error) {
        await rm(partial, { force: true });
        throw error;
      }
    },

    get: async (key) => (existsSync(join(folder, key)) ? readFile(join(folder, key)) : undefined),

    async *list(prefix) {
      const parent = join(folder, prefix.slice(0, prefix.lastIndexOf('/') + 1));
      if (!existsSync(parent)) return;
      const files = (await readdir(parent, { recursive: true, withFileTypes: true })).filter((entry) => entry.isFile());
      const keys = files.map((file) => relative(folder, join(file.parentPath, file.name)).replaceAll(sep, '/'));
      yield* keys.filter((key) => key.startsWith(prefix)).sort();
    },

    async delete(keys) {
      for (const key of keys) await rm(join(folder, key), { force: true });
    },
  };
}
