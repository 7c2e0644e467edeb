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
}

/** An open crawl has no scope yet, and is taken to have that of the last one which started as it did. */
async function scopeOf({ ports, store }: Results, crawl: StoredCrawl, spider: string): Promise<string | undefined> {
  if (crawl.plan) return crawl.plan.scope;
  const [latest] = await readLatest(store, [spider]);
  if (latest?.crawl_id === crawl.id) return latest.scope;
  return (ports && (await listCrawls(ports.ledger)))?.find(
    (other) =>
      other.plan && other.spider === spider && other.seeds === crawl.seeds && isDeepStrictEqual(other.args, crawl.args),
  )?.plan?.scope;
}

/**
 * The current rows of a crawl's spider: the tables that the crawl declared, and any other that has rows. The built-in
 * spider crawls unrelated sites, so it gives only the crawl's scope unless `all` is set. Undefined if nothing is published.
 */
export async function currentResults(
  results: Results,
  crawl: StoredCrawl,
  all: boolean,
): Promise<CurrentResults | undefined> {
  const own = await itemResults(results, crawl);
  const spider = crawl.spider ?? own.tables[0]?.spiders[0];
  if (spider === undefined) return undefined;
  const isScoped = spider === 'site' && !all;
  const scope = isScoped ? await scopeOf(results, crawl, spider) : undefined;
  if (isScoped && scope === undefined) return undefined;
  const rows = (table: Table) => currentRows(results, spider, table, scope);
  const hasRows = async (table: Table): Promise<boolean> => {
    for await (const page of rows(table)) if (page.length > 0) return true;
    return false;
  };
  const filled: Table[] = [];
  for (const table of [...(await everyItemTable(results)).filter(({ spiders }) => spiders.includes(spider)), DOCUMENTS])
    if (await hasRows(table)) filled.push(table);
  if (filled.length === 0 && !crawl.changes) return undefined;
  const [title, owner] = [`Current rows of ${spider}`, `${spider}=${scope ?? ''}`];
  return { ...own, tables: mergeTables([...own.tables, ...filled]), rows, title, owner };
}
