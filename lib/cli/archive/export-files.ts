import { join } from 'node:path';
import { mapLimited } from '../../base/concurrency.ts';
import { counted } from '../../base/counted.ts';
import { findVersion } from '../../download/archive/file-versions.ts';
import { FILES_PREFIX, type StoredFile } from '../../model/files/file.ts';
import { pathProblem } from '../../model/files/paths.ts';
import { readChunks, type Store } from '../../ports/store.ts';
import { FileRow, tablesOf } from '../../results/tables/tables.ts';
import { visibleRows } from '../../results/tables/visible-rows.ts';
import type { StoredCrawl } from '../backend/open-results.ts';
import { Failed } from '../output/explain.ts';
import { note } from '../output/terminal.ts';
import { writeWhole } from './write-whole.ts';

const COPIES_AT_ONCE = 8;

/** Copies a crawl's files into a folder, under the paths that its rows give. */
export async function exportFiles(store: Store, crawl: StoredCrawl, folder: string): Promise<void> {
  let [copied, missing] = [0, 0];
  async function copy(file: StoredFile): Promise<void> {
    const { path } = file;
    const key = pathProblem(path) ? undefined : await findVersion(store, { ...file, bytes: Number(file.bytes) });
    if (!key) {
      missing++;
      return note(`${path} is no longer in the store as this crawl had it.`, 'red');
    }
    await writeWhole(join(folder, path), readChunks(store, key));
    copied++;
  }
  const table = tablesOf([]).find(({ name }) => name === FileRow.table)!;
  for await (const rows of visibleRows({ store, crawl, tables: [table] }, table))
    await mapLimited(rows as unknown as StoredFile[], COPIES_AT_ONCE, copy);
  note(`Copied ${counted(copied, 'file')} of crawl ${crawl.id} to ${join(folder, FILES_PREFIX)}.`);
  if (missing > 0) throw new Failed(`${counted(missing, 'file')} could not be copied.`);
}
