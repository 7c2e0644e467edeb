import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { syncFolder } from '../../base/durable.ts';
import { isUpToDate } from '../../migrations/index.ts';
import { systemClock } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { Disk } from './disk.ts';
import { localLedger } from './ledger.ts';
import { LocalQueues } from './queues.ts';
import { assertSound } from './state-file.ts';
import { localStore } from './store.ts';

export interface LocalPorts extends Ports {
  readonly queues: LocalQueues;
  readonly disk: Disk;
  readonly folder: string;
  readonly isTemporary?: boolean;
}

/** The ports on a state folder, which is made if it is not there. Close `disk` when done. */
export function openLocalPorts(folder: string, isTemporary = false): LocalPorts {
  // Only the maker of the folder writes this, so a user who removes it to keep results in git is not overruled.
  const made = mkdirSync(folder, { recursive: true });
  if (made) writeFileSync(join(folder, '.gitignore'), '*\n');
  const disk = new Disk(folder, isTemporary);
  if (made) syncFolder(folder, made);
  const store = localStore(folder, () => disk.commit(), isTemporary);
  if (!isTemporary) disk.beforeCommit = store.sync;
  return {
    isTemporary,
    folder,
    disk,
    clock: systemClock,
    ledger: localLedger(disk),
    queues: new LocalQueues(disk, systemClock),
    store,
  };
}

/** The same for a folder that any version may have used, which is migrated if it has to be. */
export async function openFolder(folder: string): Promise<LocalPorts> {
  const ports = openLocalPorts(folder);
  try {
    if (!(await isUpToDate(ports, folder)))
      await (await import('./crawl.ts')).migrateLocally(ports, `Migrating ${folder} to today's format.`);
    return ports;
  } catch (error) {
    await ports.disk.close();
    throw error;
  }
}

/** Runs `act` on state that is thrown away afterwards. It starts as a copy of the state file `from`, if that is sound. */
export async function withTemporaryPorts<T>(act: (ports: LocalPorts) => Promise<T>, from?: string): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'dragline-'));
  const copy = join(folder, 'state.mdb');
  try {
    if (from) {
      copyFileSync(from, copy);
      chmodSync(copy, 0o600);
      assertSound(copy);
    }
  } catch {
    rmSync(copy, { force: true });
  }
  const ports = openLocalPorts(folder, true);
  try {
    return await act(ports);
  } finally {
    await ports.disk.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
