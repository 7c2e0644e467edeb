import { closeSync, fsyncSync, openSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

/**
 * Makes the names in a folder outlast a power cut: a file that was synced can still lose its rename. If `mkdir` has just
 * made the folder, give what it returned, as the names of the new folders need the same.
 */
export function syncFolder(folder: string, firstMade?: string): void {
  // Windows cannot open a folder, and keeps names in its journal.
  if (process.platform === 'win32') return;
  const last = firstMade === undefined ? resolve(folder) : dirname(resolve(firstMade));
  for (let path = resolve(folder); ; path = dirname(path)) {
    const descriptor = openSync(path, 'r');
    try {
      fsyncSync(descriptor);
    } catch (error) {
      // Some network and shared file systems do not sync folders.
      if (!['EINVAL', 'ENOTSUP'].includes((error as NodeJS.ErrnoException).code!)) throw error;
    } finally {
      closeSync(descriptor);
    }
    if (path === last) return;
  }
}
