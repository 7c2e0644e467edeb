import { constants } from 'node:os';
import { UsageError } from '../../base/errors.ts';

/** A command that was rightly typed and could not be done. Its message says why, so no stack is shown. */
export class Failed extends Error {
  override readonly name = 'Failed';
}

const DISK_FULL = ['The disk is full', 'Free some space and try again.'] as const;
const NOT_ALLOWED = ['Permission was denied', 'Check the permissions, or use another folder.'] as const;

const SYSTEM_ERRORS: Partial<Record<keyof typeof constants.errno, readonly [cause: string, remedy: string]>> = {
  ENOSPC: DISK_FULL,
  EDQUOT: DISK_FULL,
  EFBIG: ['A file has reached the size limit', 'Raise the limit, or use another disk.'],
  EIO: ['A write to the disk failed', 'Check that it has free space, and try again.'],
  EACCES: NOT_ALLOWED,
  EPERM: NOT_ALLOWED,
  EROFS: ['The file system is read-only', 'Use another folder.'],
  ENOENT: ['There is no such file or folder', 'Check the path.'],
  ENOTDIR: ['Part of the path is a file, not a folder', 'Check the path.'],
  EISDIR: ['That is a folder', 'Name a file.'],
  EMFILE: ['Too many files and connections are open', 'Lower CONCURRENT_REQUESTS, or raise "ulimit -n".'],
};

function knownCause(error: Error): string | undefined {
  if (error instanceof UsageError || error instanceof Failed) return error.message;
  // The AWS SDK marks each error of a call with this, whether the service or the network failed.
  if ('$metadata' in error) {
    const remedy = /AccessDenied|Forbidden/.test(error.name) ? 'Use credentials that are allowed this.' : 'Try again.';
    return `A call to AWS failed (${error.name}: ${error.message}). ${remedy}`;
  }
  const { code, path } = error as { code?: unknown; path?: string };
  // LMDB gives the number where Node gives the name.
  const [, known] =
    Object.entries(SYSTEM_ERRORS).find(
      ([name]) => code === name || code === constants.errno[name as keyof typeof SYSTEM_ERRORS],
    ) ?? [];
  if (known) return `${known[0]}${path ? `: ${path}` : ''}. ${known[1]}`;
  return error.cause instanceof Error ? knownCause(error.cause) : undefined;
}

/** The cause and remedy of an error that is no fault of Dragline's. Any other deserves its stack. */
export function explain(error: Error): string {
  return knownCause(error) ?? error.stack ?? error.message;
}
