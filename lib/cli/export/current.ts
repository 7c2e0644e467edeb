import { isDeepStrictEqual } from 'node:util';
import { currentRows } from '../../results/edition/current.ts';
import { readLatest } from '../../results/files/latest.ts';
import { mergeTables } from '../../results/tables/merge.ts';
import type { Table } from '../../results/tables/tables.ts';
import type { CrawlResults } from '../../results/tables/visible-rows.ts';
import { listCrawls } from '../../state/crawls.ts';
import type { Results, StoredCrawl } from '../backend/open-results.ts';
import { DOCUMENTS, everyItemTable, itemResults } from '../backend/results.ts';

export interface CurrentResults extends CrawlResults {
  /** Tells these rows from another spider's or scope's, whichever crawl was published last. */
  readonly owner: string;
  readonly isPublished: boolean;
}

/** A reparse stands for the crawl that it replays. An open crawl has no scope yet, and takes that of the last to start as it did. */
async function scopeOf({ ports, store }: Results, given: StoredCrawl, spider: string): Promise<string | undefined> {
  const crawls = ports ? await listCrawls(ports.ledger) : [];
  const { id, plan, seeds, args } = crawls.find((each) => each.id === given.settings?.replay) ?? given;
  const [latest] = await readLatest(store, [spider]);
  const alike = crawls.find(
    (each) => each.plan && isDeepStrictEqual([each.spider, each.seeds, each.args], [spider, seeds, args]),
  );
  return plan?.scope ?? (latest?.crawl_id === id ? latest.scope : alike?.plan?.scope);
}

/**
 * The current rows of a crawl's spider: the tables that the crawl declared, and any other that has rows. The built-in
 * spider crawls unrelated sites, so it gives only the crawl's scope unless `all` is set.
 */
export async function currentResults(results: Results, crawl: StoredCrawl, all: boolean): Promise<CurrentResults> {
  const own = await itemResults(results, crawl);
  const spider = crawl.spider ?? own.tables[0]?.spiders[0] ?? 'site';
  const scope = spider === 'site' && !all ? ((await scopeOf(results, crawl, spider)) ?? 'unknown') : undefined;
  const rows = (table: Table) => currentRows(results, spider, table, scope);
  const hasRows = async (table: Table): Promise<boolean> => {
    for await (const page of rows(table)) if (page.length > 0) return true;
    return false;
  };
  const filled: Table[] = [];
  for (const table of [...(await everyItemTable(results)).filter(({ spiders }) => spiders.includes(spider)), DOCUMENTS])
    if (await hasRows(table)) filled.push(table);
  const [title, owner] = [`Current rows of ${spider}`, `${spider}=${scope ?? ''}`];
  const isPublished = filled.length > 0 || Boolean(crawl.changes);
  return { ...own, tables: mergeTables([...own.tables, ...filled]), rows, title, owner, isPublished };
}
