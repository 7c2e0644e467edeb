import { closeSync, fsyncSync, openSync, renameSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** Windows refuses to replace a file while any program has it open. A reader or a virus scanner soon lets go. */
const HELD = { codes: ['EPERM', 'EACCES', 'EBUSY'], pauseMs: 50, tries: 100 };

function throwUnlessHeld(thrown: unknown, path: string, tries: number): void {
  const error = thrown as NodeJS.ErrnoException;
  if (process.platform !== 'win32' || !HELD.codes.includes(error.code!)) throw error;
  if (tries < HELD.tries) return;
  error.message = `${path} cannot be replaced. Close any program that has it open. (${error.message})`;
  throw error;
}

/** Renames a file over another, which may be open. */
export async function replaceFile(from: string, to: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await rename(from, to);
    } catch (error) {
      throwUnlessHeld(error, to, tries);
      await sleep(HELD.pauseMs);
    }
  }
}

/** The same, for a file that this process does not have open: nothing else in it runs meanwhile. */
export function replaceFileSync(from: string, to: string): void {
  for (let tries = 1; ; tries++) {
    try {
      return renameSync(from, to);
    } catch (error) {
      throwUnlessHeld(error, to, tries);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, HELD.pauseMs);
    }
  }
}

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

/** Whether the process that began a partial file may still be writing it. */
export function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return (error as { code?: string }).code === 'EPERM';
  }
}
