import { isModeTable } from '../../model/document.ts';
import { resultsPrefix } from '../../results/files/names.ts';
import { listKeys } from '../../results/files/reading.ts';
import { mergeTables } from '../../results/tables/merge.ts';
import { type Table, tablesOf } from '../../results/tables/tables.ts';
import type { CrawlResults } from '../../results/tables/visible-rows.ts';
import type { Results, StoredCrawl } from './open-results.ts';
import { everyItemTable, itemResults, MODE_TABLES } from './results.ts';

/** A crawl's tables with every column that they have had, and those that it emptied: an old row may be of any earlier form. */
export async function comparedResults(results: Results, crawl: StoredCrawl): Promise<CrawlResults> {
  const own = await itemResults(results, crawl);
  const all = await everyItemTable(results);
  // Without the state, only the files can tell.
  const hasChanges = async (name: string): Promise<boolean> =>
    crawl.changes
      ? name in crawl.changes.tables
      : (await listKeys(results.store, resultsPrefix(name, crawl, 'changes'))).length > 0;
  const modes = new Set<string>();
  for (const { name } of MODE_TABLES) if (await hasChanges(name)) modes.add(name);
  const isTouched = ({ name }: Table): boolean =>
    isModeTable(name)
      ? modes.has(name)
      : own.tables.some((table) => table.name === name) || Boolean(crawl.changes?.tables[name]?.removed);
  return { ...own, tables: mergeTables([...own.tables, ...[...all, ...tablesOf([])].filter(isTouched)]) };
}
