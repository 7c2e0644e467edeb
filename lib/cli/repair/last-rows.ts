import { currentSourcedRows } from '../../results/edition/current.ts';
import { type Fields, isFilled } from '../../results/tables/values.ts';
import { withResults } from '../backend/open-results.ts';
import { everyItemTable } from '../backend/results.ts';

/** By URL, all the rows that a page gave. */
export type PageRows = ReadonlyMap<string, readonly Fields[]>;

/** A field that few rows have, such as a former price, is looked for on this many pages. */
const PAGES_A_FIELD = 3;

/** Rows come in the order of a hash, so the first pages are a fair sample. Those that a rare field needs go before them. */
async function choosePages(batches: ReturnType<typeof currentSourcedRows>, count: number): Promise<string[]> {
  const [needed, first] = [new Set<string>(), new Set<string>()];
  const byField = new Map<string, Set<string>>();
  for await (const rows of batches) {
    for (const { source, fields } of rows) {
      const url = JSON.parse(source) as string | null;
      if (url === null) continue;
      if (first.size < count) first.add(url);
      for (const [name, value] of Object.entries(fields)) {
        const urls = byField.get(name) ?? byField.set(name, new Set()).get(name)!;
        if (urls.size === PAGES_A_FIELD || !isFilled(value)) continue;
        urls.add(url);
        needed.add(url);
      }
    }
  }
  return [...new Set([...needed, ...first])];
}

/** For each of a spider's tables, the current rows of some pages. */
export function lastRows(spider: string, count: number, stack?: string): Promise<Map<string, PageRows>> {
  return withResults({ stack }, async (results) => {
    const tables = new Map<string, PageRows>();
    for (const table of await everyItemTable(results)) {
      if (!table.spiders.includes(spider)) continue;
      const urls = await choosePages(currentSourcedRows(results, spider, table), count);
      const pages = new Map(urls.map((url): [string, Fields[]] => [url, []]));
      for await (const rows of currentSourcedRows(results, spider, table))
        for (const { source, fields } of rows) pages.get(JSON.parse(source) as string)?.push(fields);
      // A crawl may have been published between the two readings.
      for (const [url, rows] of pages) if (rows.length === 0) pages.delete(url);
      if (pages.size > 0) tables.set(table.name, pages);
    }
    return tables;
  });
}

/** How many of these pages it takes to have each field on as many as were chosen for it. */
export function pagesForAllFields(pages: PageRows): number {
  const counts = new Map<string, number>();
  let needed = 0;
  for (const [at, rows] of [...pages.values()].entries()) {
    for (const name of new Set(rows.flatMap((row) => Object.keys(row).filter((each) => isFilled(row[each]))))) {
      counts.set(name, (counts.get(name) ?? 0) + 1);
      if (counts.get(name)! <= PAGES_A_FIELD) needed = at + 1;
    }
  }
  return needed;
}
