import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { syncFolder } from '../../base/durable.ts';
import { systemClock } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { Disk } from './disk.ts';
import { localLedger } from './ledger.ts';
import { LocalQueues } from './queues.ts';
import { localStore } from './store.ts';

export interface LocalPorts extends Ports {
  readonly queues: LocalQueues;
  readonly disk: Disk;
  readonly folder: string;
}

/** The ports on a state folder, which is made if it is not there. Close `disk` when done. */
export function openLocalPorts(folder: string): LocalPorts {
  // Only the maker of the folder writes this, so a user who removes it to keep results in git is not overruled.
  const made = mkdirSync(folder, { recursive: true });
  if (made) writeFileSync(join(folder, '.gitignore'), '*\n');
  const disk = new Disk(folder);
  if (made) syncFolder(folder, made);
  const store = localStore(folder, () => disk.commit());
  disk.beforeCommit = store.sync;
  return {
    folder,
    disk,
    clock: systemClock,
    ledger: localLedger(disk),
    queues: new LocalQueues(disk, systemClock),
    store,
  };
}

/** Runs `act` on state that is thrown away afterwards. */
export async function withTemporaryPorts<T>(act: (ports: LocalPorts) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'dragline-'));
  const ports = openLocalPorts(folder);
  try {
    return await act(ports);
  } finally {
    await ports.disk.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
