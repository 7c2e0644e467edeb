import { existsSync } from 'node:fs';
import { isSourceFile } from '../../project/source-files.ts';

/** A host with a dot or a port, as in `example.com/docs` or `localhost:8000`. */
export const BARE_HOST = /^(?:[\w-]+(?:\.[\w-]+)+|localhost|[\w-]+(?=:\d))(?::\d+)?(?:[/?#]|$)/;

/** Tells a URL, a spider's file and a spider's name apart. */
export function targetKind(target: string): 'url' | 'file' | 'name' {
  if (/^https?:|:\/\//i.test(target)) return 'url';
  if (isSourceFile(target) && existsSync(target)) return 'file';
  if (/[/:?#]/.test(target) && BARE_HOST.test(target)) return 'url';
  return isSourceFile(target) ? 'file' : 'name';
}
