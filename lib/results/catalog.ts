import { allFinished } from '../base/concurrency.ts';
import { groupBy } from '../base/collections.ts';
import type { Store } from '../ports/store.ts';
import type { Crawl } from '../protocol/crawls.ts';
import type { Log } from '../spider/context.ts';
import type { Spider } from '../spider/spider.ts';
import { sqlName } from './columns.ts';
import { disagreement, type Table, tablesOf } from './tables.ts';

// What Glue is to a stack: the local folder's table definitions, kept so that results outlive the spider's source.

interface Declaration {
  readonly table: Table;
  /** When the last crawl to use it started. */
  readonly at: number;
}

const DECLARATIONS = 'definitions/tables/';
const crawlFile = (id: string): string => `definitions/crawls/${id}.json`;

async function readJson<T>(store: Store, key: string): Promise<T | undefined> {
  const bytes = await store.get(key);
  return bytes && (JSON.parse(Buffer.from(bytes).toString()) as T);
}

/** Each spider's last declaration of each table, the latest first. */
async function readDeclarations(store: Store): Promise<Table[]> {
  const found: Declaration[] = [];
  for await (const key of store.list(DECLARATIONS)) found.push((await readJson<Declaration>(store, key))!);
  return found.sort((a, b) => b.at - a.at).map(({ table }) => table);
}

/** Records the tables of a local crawl that is starting or resuming. */
export async function saveTables(
  store: Store,
  crawl: Pick<Crawl, 'id' | 'startedAt'>,
  { spider, context }: { spider: Pick<Spider, 'name' | 'items'>; context: { log: Pick<Log, 'warning'> } },
): Promise<void> {
  const tables = tablesOf([spider]).filter(({ spiders }) => spiders.length > 0);
  // Only a warning: the other spider may have been changed or removed since it ran.
  for (const other of await readDeclarations(store)) {
    const table = other.spiders[0] === spider.name ? undefined : tables.find(({ name }) => name === other.name);
    const problem = table && disagreement(table, other);
    if (problem) context.log.warning(`${problem} As they are, the two cannot be deployed together.`);
  }
  const put = (key: string, value: unknown): Promise<void> => store.put(key, Buffer.from(JSON.stringify(value)));
  await allFinished([
    put(crawlFile(crawl.id), tables),
    ...tables.map((table) => put(`${DECLARATIONS}${table.name}/${spider.name}.json`, { table, at: crawl.startedAt })),
  ]);
}

/** A crawl's item tables, as its spider declared them when it last ran. */
export async function readCrawlTables(store: Store, crawl: string): Promise<Table[]> {
  return (await readJson<Table[]>(store, crawlFile(crawl))) ?? [];
}

/** Every table. One that spiders declared differently has all their columns, each with its latest type. */
export async function readTables(store: Store): Promise<Table[]> {
  const merged = Array.from(
    groupBy(await readDeclarations(store), ({ name }) => name),
    ([name, declared]) => {
      const columns = groupBy(
        declared.flatMap((table) => table.columns),
        sqlName,
      );
      return {
        name,
        columns: Array.from(columns.values(), ([latest]) => latest!),
        spiders: declared.flatMap(({ spiders }) => spiders),
      };
    },
  );
  return [...merged, ...tablesOf([])];
}
