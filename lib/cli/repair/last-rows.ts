import { currentSourcedRows } from '../../results/edition/current.ts';
import type { Fields } from '../../results/tables/values.ts';
import { withResults } from '../backend/open-results.ts';
import { everyItemTable } from '../backend/results.ts';

/** By URL, all the rows that a page gave. */
export type PageRows = ReadonlyMap<string, readonly Fields[]>;

/** For each of a spider's tables, the current rows of some pages. They come in the order of a hash, so the first are a fair sample. */
export function lastRows(spider: string, count: number, stack?: string): Promise<Map<string, PageRows>> {
  return withResults({ stack }, async (results) => {
    const tables = new Map<string, PageRows>();
    for (const table of await everyItemTable(results)) {
      if (!table.spiders.includes(spider)) continue;
      const pages = new Map<string, Fields[]>();
      for await (const rows of currentSourcedRows(results, spider, table)) {
        for (const { source, fields } of rows) {
          const url = JSON.parse(source) as string | null;
          if (url !== null && !pages.has(url) && pages.size < count) pages.set(url, []);
          pages.get(url!)?.push(fields);
        }
      }
      if (pages.size > 0) tables.set(table.name, pages);
    }
    return tables;
  });
}
