import { createHash } from 'node:crypto';
import { createReadStream, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFileSync, syncFolder } from '../../base/durable.ts';
import { UsageError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';

/** A run of a file's bytes: one crawl's rows or, with no owner, what we did not write. */
export interface Part {
  readonly owner?: string;
  readonly bytes: number;
}

/** Whose rows are where in a file. It holds only while the file still starts with bytes of this digest. */
export interface Layout {
  readonly parts: readonly Part[];
  readonly digest: string;
}

/** Fits any file, and says nothing of it. */
export const EMPTY_LAYOUT: Layout = { parts: [], digest: sha1() };

export const sizeOf = (parts: readonly Part[]): number => parts.reduce((sum, { bytes }) => sum + bytes, 0);

export async function* readRange(path: string, start: number, bytes: number): AsyncGenerator<Buffer> {
  if (bytes > 0) yield* createReadStream(path, { start, end: start + bytes - 1 });
}

/** The longest of the layouts that the file still has. One may be the start of another. */
export async function matchLayout(path: string, layouts: readonly Layout[]): Promise<Layout | undefined> {
  for (const layout of layouts.toSorted((a, b) => sizeOf(b.parts) - sizeOf(a.parts))) {
    const hash = createHash('sha1');
    for await (const bytes of readRange(path, 0, sizeOf(layout.parts))) hash.update(bytes);
    if (hash.digest('hex') === layout.digest) return layout;
  }
  return undefined;
}

const recordOf = (folder: string, path: string): string => join(folder, `${sha1(path)}.json`);

/** What is recorded in `folder` of the file at this real path. */
export function readLayouts(folder: string, path: string, isReplacing: boolean): Layout[] {
  const record = recordOf(folder, path);
  const text = existsSync(record) ? readFileSync(record, 'utf8') : '[]';
  try {
    return JSON.parse(text) as Layout[];
  } catch {
    if (isReplacing) return [];
    throw new UsageError(
      `${record}, which says whose rows are in ${path}, is damaged. Use -O to replace both, or name another file.`,
    );
  }
}

export function saveLayouts(folder: string, path: string, layouts: readonly Layout[]): void {
  if (mkdirSync(folder, { recursive: true })) writeFileSync(join(folder, '.gitignore'), '*\n');
  const record = recordOf(folder, path);
  writeFileSync(`${record}.partial`, JSON.stringify(layouts), { flush: true });
  replaceFileSync(`${record}.partial`, record);
  syncFolder(folder);
}
