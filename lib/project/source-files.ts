import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const SOURCE_FILE = /\.[cm]?[jt]s$/;
const NOT_A_SPIDER = /\.(?:test|spec|d)\.\w+$/;

export function isSourceFile(path: string): boolean {
  return SOURCE_FILE.test(path);
}

/** The files in a folder and below it, but for hidden ones and installed packages. */
export function filesUnder(folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') return [];
    const path = join(folder, entry.name);
    const kind = entry.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
    return kind?.isDirectory() ? filesUnder(path) : kind ? [path] : [];
  });
}

/** The files of a folder that may hold a spider. */
export function sourceFiles(folder: string): string[] {
  return filesUnder(folder)
    .filter((path) => isSourceFile(path) && !NOT_A_SPIDER.test(path))
    .sort();
}
