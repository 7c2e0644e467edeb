import type { AnyItemType } from '../../../lib/model/item.ts';
import { systemClock, uniqueToken } from '../../../lib/ports/clock.ts';
import type { Ports } from '../../../lib/ports/ports.ts';
import { checkTables, readCrawlTables, readTables, saveTables } from '../../../lib/results/tables/catalog.ts';
import type { QueryResult } from '../../../lib/results/sql/query-result.ts';
import { toStoredRow, writeRows } from '../../../lib/results/tables/stored-rows.ts';
import type { LocalPorts } from '../../../lib/runtime/local/ports.ts';
import { queryLocally } from '../../../lib/runtime/local/query.ts';
import { localStore } from '../../../lib/runtime/local/store.ts';
import { tempFolder } from '../../support/folder.ts';

export const STARTED_AT = Date.UTC(2026, 11, 20, 12);

export async function objectsOf({ columns, pages }: QueryResult): Promise<Record<string, any>[]> {
  const objects = [];
  for await (const rows of pages) {
    for (const row of rows) objects.push(Object.fromEntries(columns.map((name, at) => [name, row[at]])));
  }
  return objects;
}

/** A state folder into which rows can be put without crawling. */
export function resultsFolder(folder = tempFolder()) {
  const store = localStore(folder, () => {});
  const warnings: string[] = [];
  let requests = 0;

  async function start(id: string, items: AnyItemType[], { name = 'shop', startedAt = STARTED_AT } = {}) {
    const crawl = { id, startedAt };
    const [ports, spider] = [
      { store, clock: { ...systemClock, now: () => startedAt + requests++ } },
      { name, items },
    ];
    await saveTables(ports, id, spider, await checkTables(ports, spider, undefined, (text) => warnings.push(text)));
    return {
      store,
      crawl,
      tables: (await readCrawlTables({ store }, id))!,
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
    query: (sql: string) => queryFolder({ folder, store }, sql),
  };
}

/** A query's rows, as `dragline query` finds them in a state folder. */
export async function queryFolder({ folder, store }: Pick<LocalPorts, 'folder' | 'store'>, sql: string) {
  return objectsOf(await queryLocally({ folder, store, tables: await readTables({ store }) }, sql));
}
