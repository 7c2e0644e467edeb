import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type LocalPorts, openLocalPorts } from './ports.ts';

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
