import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { systemClock } from '../ports/clock.ts';
import type { Ports } from '../ports/ports.ts';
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
  if (mkdirSync(folder, { recursive: true })) writeFileSync(join(folder, '.gitignore'), '*\n');
  const disk = new Disk(folder);
  return {
    folder,
    disk,
    clock: systemClock,
    ledger: localLedger(disk),
    queues: new LocalQueues(disk, systemClock),
    store: localStore(folder, () => disk.commit()),
  };
}
