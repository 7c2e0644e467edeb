import { resolve } from 'node:path';

/** The folder that cannot be written. Root may write anywhere, so a folder's mode would test nothing. */
export const locked = { folder: '' };

/** What to mock `node:fs` with. */
export function withLockedFolder(fs: typeof import('node:fs')) {
  const accessSync: typeof fs.accessSync = (path, mode) => {
    if (locked.folder && resolve(String(path)).startsWith(locked.folder)) throw new Error('EROFS');
    fs.accessSync(path, mode);
  };
  return { ...fs, accessSync };
}
