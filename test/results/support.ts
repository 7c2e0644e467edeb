import { queryLocally } from '../../lib/local/query.ts';
import { localStore } from '../../lib/local/store.ts';
import { systemClock, uniqueToken } from '../../lib/ports/clock.ts';
import type { Ports } from '../../lib/ports/ports.ts';
import { readCrawlTables, saveTables } from '../../lib/results/catalog.ts';
import type { QueryResult } from '../../lib/results/query-result.ts';
import { toStoredRow, writeRows } from '../../lib/results/stored-rows.ts';
import type { AnyItemType } from '../../lib/spider/item.ts';
import { tempFolder } from '../support/folder.ts';

export const STARTED_AT = Date.UTC(2026, 11, 20, 12);

export async function objectsOf({ columns, pages }: QueryResult): Promise<Record<string, any>[]> {
  const objects = [];
  for await (const rows of pages) {
    for (const row of rows) objects.push(Object.fromEntries(columns.map((name, at) => [name, row[at]])));
  }
  return objects;
}

/** A state folder into which rows can be put without crawling. */
export function resultsFolder() {
  const folder = tempFolder();
  const store = localStore(folder, () => {});
  const warnings: string[] = [];
  let requests = 0;

  async function start(id: string, items: AnyItemType[], { name = 'shop', startedAt = STARTED_AT } = {}) {
    const crawl = { id, startedAt };
    await saveTables(store, crawl, {
      spider: { name, items },
      context: { log: { warning: (text) => warnings.push(text) } },
    });
    return {
      store,
      crawl,
      tables: await readCrawlTables(store, id),
      /** Stores the rows of one handling of one request. */
      add(
        type: AnyItemType,
        rows: unknown[],
        { request = `r${requests++}`, writeId = uniqueToken(systemClock), fetchedAt = startedAt } = {},
      ) {
        const stored = rows.map((row) => toStoredRow(type, row, { crawl: id, request, writeId, fetchedAt }));
        return writeRows({ store, clock: systemClock } as Ports, crawl, stored);
      },
    };
  }

  return {
    folder,
    store,
    warnings,
    start,
    query: async (sql: string) => objectsOf(await queryLocally({ folder, store }, sql)),
  };
}
