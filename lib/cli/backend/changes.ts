import { DocumentRow } from '../../model/document.ts';
import { resultsPrefix } from '../../results/files/names.ts';
import { listKeys } from '../../results/files/reading.ts';
import { mergeTables } from '../../results/tables/merge.ts';
import { type Table, tablesOf } from '../../results/tables/tables.ts';
import type { CrawlResults } from '../../results/tables/visible-rows.ts';
import type { Results, StoredCrawl } from './open-results.ts';
import { everyItemTable, itemResults } from './results.ts';

/** A crawl's tables with every column that they have had, and those that it emptied: an old row may be of any earlier form. */
export async function comparedResults(results: Results, crawl: StoredCrawl): Promise<CrawlResults> {
  const own = await itemResults(results, crawl);
  const all = await everyItemTable(results);
  // Without the state, only the files can tell.
  const hasDocuments = crawl.changes
    ? DocumentRow.table in crawl.changes.tables
    : (await listKeys(results.store, resultsPrefix(DocumentRow.table, crawl, 'changes'))).length > 0;
  const isTouched = ({ name }: Table): boolean =>
    name === DocumentRow.table
      ? hasDocuments
      : own.tables.some((table) => table.name === name) || Boolean(crawl.changes?.tables[name]?.removed);
  return { ...own, tables: mergeTables([...own.tables, ...[...all, ...tablesOf([])].filter(isTouched)]) };
}
