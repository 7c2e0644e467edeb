import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import type { Store } from '../../ports/store.ts';

/** Where results are read from. A damaged file throws, unless there is an `onDamage`: it is then told, and the file left out. */
export interface Reading {
  readonly store: Store;
  readonly onDamage?: (damage: DamagedFiles) => void;
}

const MAX_NAMED = 20;

/** Files of the store that no longer hold what was written. */
export class DamagedFiles extends UsageError {
  readonly files: readonly { readonly key: string; readonly why: string }[];

  constructor(files: DamagedFiles['files']) {
    const named = files.slice(0, MAX_NAMED).map(({ key, why }) => `\n  ${key} (${why})`);
    const wayOut = files.every(({ key }) => key.startsWith('definitions/'))
      ? 'Delete it: each definition is kept twice, and no row is lost.'
      : 'The other files are sound, and query and export read those alone with --skip-damaged. To be rid of the damage, restore what is named from a backup, or move it away and lose only its rows. If its spider has "remember", then run "dragline forget SPIDER" to have them stored again.';
    super(`${counted(files.length, 'damaged file')}, under .dragline/ or in the bucket:${named.join('')}\n${wayOut}`);
    this.files = files;
  }
}

/** For `catch`. It throws any other error. */
export function asDamage(error: unknown): DamagedFiles {
  if (error instanceof DamagedFiles) return error;
  throw error;
}

export const ignoreDamage = (error: unknown): undefined => void asDamage(error);

export async function listKeys(store: Store, prefix: string): Promise<string[]> {
  const keys: string[] = [];
  for await (const key of store.list(prefix)) keys.push(key);
  return keys;
}
