import { currentRows } from '../../results/edition/current.ts';
import { scopeOf } from '../../results/edition/scope.ts';
import { readLatest } from '../../results/files/latest.ts';
import { mergeTables } from '../../results/tables/merge.ts';
import type { Table } from '../../results/tables/tables.ts';
import type { CrawlResults } from '../../results/tables/visible-rows.ts';
import { readCrawl } from '../../state/crawls.ts';
import type { Results, StoredCrawl } from '../backend/open-results.ts';
import { everyItemTable, itemResults, MODE_TABLES } from '../backend/results.ts';

export interface CurrentResults extends CrawlResults {
  /** Tells these rows from another spider's or scope's, whichever crawl was published last. */
  readonly owner: string;
  readonly isPublished: boolean;
}

/** A reparse stands for the crawl that it replays. One that is open, or was migrated, has no record of its scope. */
async function scopeFor({ ports, store }: Results, { id, settings }: StoredCrawl): Promise<string> {
  const read = async (name: unknown) => (ports && typeof name === 'string' ? readCrawl(ports.ledger, name) : undefined);
  const crawl = (await read(settings?.replay)) ?? (await read(id));
  if (crawl?.plan) return crawl.plan.scope;
  const [latest] = await readLatest(store, ['site']);
  if (latest?.crawl_id === (crawl?.id ?? id)) return latest.scope;
  return crawl ? scopeOf(crawl, Number(crawl.settings.depthLimit ?? 0)).scope : 'unknown';
}

/**
 * The current rows of a crawl's spider: the tables that the crawl declared, and any other that has rows. The built-in
 * spider crawls unrelated sites, so it gives only the crawl's scope unless `all` is set.
 */
export async function currentResults(results: Results, crawl: StoredCrawl, all: boolean): Promise<CurrentResults> {
  const own = await itemResults(results, crawl);
  const spider = crawl.spider ?? own.tables[0]?.spiders[0] ?? 'site';
  const scope = spider === 'site' && !all ? await scopeFor(results, crawl) : undefined;
  const rows = (table: Table) => currentRows(results, spider, table, scope);
  const hasRows = async (table: Table): Promise<boolean> => {
    for await (const page of rows(table)) if (page.length > 0) return true;
    return false;
  };
  const filled: Table[] = [];
  for (const table of [
    ...(await everyItemTable(results)).filter(({ spiders }) => spiders.includes(spider)),
    ...MODE_TABLES,
  ])
    if (await hasRows(table)) filled.push(table);
  const [title, owner] = [`Current rows of ${spider}`, `${spider}=${scope ?? ''}`];
  const isPublished = filled.length > 0 || Boolean(crawl.changes);
  return { ...own, tables: mergeTables([...own.tables, ...filled]), rows, title, owner, isPublished };
}
