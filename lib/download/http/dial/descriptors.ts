import { closeSync, openSync, readFileSync } from 'node:fs';
import { devNull } from 'node:os';

/** Lambda allows a process 1,024 descriptors, and so do many shells. The rest are for files and the AWS clients. */
const MAX_SOCKETS = 700;

/** How many sockets this process may keep open. Only Linux tells its limit cheaply; elsewhere the pool finds it out. */
export function socketAllowance(): number {
  try {
    const limit = Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))![1]);
    return Math.min(MAX_SOCKETS, Math.max(4, Math.floor(limit * 0.75) - 68));
  } catch {
    return MAX_SOCKETS;
  }
}

/** Whether something failed because the process or the system had no descriptor left. */
export function isShortage(error: unknown): boolean {
  const { code, cause } = error as { code?: string; cause?: unknown };
  return code === 'EMFILE' || code === 'ENFILE' || (!!cause && isShortage(cause));
}

/** Throws if no descriptor is left. DNS libraries report that as if the name server were down. */
export function assertDescriptor(): void {
  closeSync(openSync(devNull, 'r'));
}
