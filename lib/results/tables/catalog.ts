import { allFinished } from '../../base/concurrency.ts';
import { UsageError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { Ports } from '../../ports/ports.ts';
import type { Store } from '../../ports/store.ts';
import type { Spider } from '../../spider/spider.ts';
import { RESULTS_PREFIX, storedCrawls } from '../files/names.ts';
import { DamagedFiles, listKeys, type Reading } from '../files/reading.ts';
import { clashOf, lossOf, mergeTables } from './merge.ts';
import { disagreement, type Table, tablesOf } from './tables.ts';

// Every definition that a crawl has run with is kept in the store, so that results outlive the spider's source.
// Each is there twice, under its table and under its crawl, and its file is named by its digest, so none replaces another.

export const DEFINITIONS_PREFIX = 'definitions/';
const TABLES = `${DEFINITIONS_PREFIX}tables/`;
const CRAWLS = `${DEFINITIONS_PREFIX}crawls/`;
const OWN_FILE = /^definitions\/(?:crawls|tables\/[a-z]\w*)\/[A-Za-z\d][\w.-]*=([\da-f]{16})\.json$/;

interface Declaration {
  readonly tables: readonly Table[];
  /** When a crawl last began to use them. */
  readonly at: number;
  /** Declarations of the table from before then have no rows, and no longer count. */
  readonly since?: number;
}

type Declarer = Pick<Spider, 'name' | 'items'>;

const digestOf = (tables: readonly Table[]): string => sha1(JSON.stringify(tables)).slice(0, 16);

export function itemTables(spider: Declarer): Table[] {
  return tablesOf([spider]).filter(({ spiders }) => spiders.length > 0);
}

export function declarationFile(name: string, declaration: Declaration): [key: string, bytes: Uint8Array] {
  return [`${name}=${digestOf(declaration.tables)}.json`, Buffer.from(JSON.stringify(declaration))];
}

/** The declarations under these prefixes, the latest first. One that many crawls share is read once. */
async function readDeclarations({ store, onDamage }: Reading, ...prefixes: string[]): Promise<Declaration[]> {
  const found: Declaration[] = [];
  const read = new Set<string>();
  for (const key of (await allFinished(prefixes.map((prefix) => listKeys(store, prefix)))).flat()) {
    const [, digest] = OWN_FILE.exec(key) ?? [];
    const bytes = digest && !read.has(digest) && (await store.get(key));
    if (!bytes) continue;
    try {
      const declaration = JSON.parse(Buffer.from(bytes).toString()) as Declaration;
      if (digest !== digestOf(declaration.tables)) throw new Error('its content does not match its name');
      found.push(declaration);
      read.add(digest);
    } catch (error) {
      const damage = new DamagedFiles([{ key, why: (error as Error).message }]);
      if (!onDamage) throw damage;
      onDamage(damage);
    }
  }
  return found.sort((a, b) => b.at - a.at);
}

function sinceOf(declarations: readonly Declaration[], table: string): number {
  return Math.max(0, ...declarations.map(({ since = 0, tables }) => (since && tables[0]!.name === table ? since : 0)));
}

function standing(declarations: readonly Declaration[]): Table[] {
  const marked = declarations.filter(({ since }) => since);
  return declarations.flatMap(({ tables, at }) => tables.filter(({ name }) => at >= sinceOf(marked, name)));
}

/** Each item table that crawls have declared, with every column that it has had. It lists no crawl. */
export async function readDeclaredTables(reading: Reading): Promise<Table[]> {
  return mergeTables(standing(await readDeclarations(reading, TABLES)));
}

/** Every table of a local folder, with every column that it has had. */
export async function readTables(reading: Reading): Promise<Table[]> {
  return [...mergeTables(standing(await readDeclarations(reading, TABLES, CRAWLS))), ...tablesOf([])];
}

/** The item tables that a crawl ran with. Undefined if there is no sound record of them. */
export async function readCrawlTables(reading: Reading, crawl: string): Promise<Table[] | undefined> {
  const declarations = await readDeclarations(reading, `${CRAWLS}${crawl}=`);
  return declarations.length > 0 ? mergeTables(declarations.flatMap(({ tables }) => tables)) : undefined;
}

/** Records the definitions that a crawl is about to store rows with. `since` is what `checkTables` gave. */
export async function saveTables(
  { store, clock }: Pick<Ports, 'store' | 'clock'>,
  crawl: string,
  spider: Declarer,
  since?: ReadonlyMap<string, number>,
): Promise<void> {
  const at = clock.now();
  const put = (name: string, declaration: Declaration): Promise<void> =>
    store.put(...declarationFile(name, declaration));
  const tables = itemTables(spider);
  await allFinished([
    put(CRAWLS + crawl, { tables, at }),
    ...tables.map((table) =>
      put(`${TABLES}${table.name}/${spider.name}`, { tables: [table], at, since: since?.get(table.name) }),
    ),
  ]);
}

export async function hasRows(store: Store, table: string): Promise<boolean> {
  for (const prefix of [`${RESULTS_PREFIX}${table}/`, `${RESULTS_PREFIX}${table}.`])
    for await (const key of store.list(prefix)) if (/\.(?:gz|parquet)$/.test(key)) return true;
  return false;
}

/** Throws a `UsageError` if a crawl that the ledger has lost left rows under this id, as they would hide the new crawl's. */
export async function assertUnusedId(store: Store, id: string): Promise<void> {
  if (!(await readCrawlTables({ store, onDamage() {} }, id))) return;
  if ((await storedCrawls(store)).some((crawl) => crawl.id === id)) {
    throw new UsageError(
      `There are results of an earlier crawl ${id}, whose state is gone. Use another crawl id, or "dragline export ${id}" for its rows.`,
    );
  }
}

export function clashError(clash: string, folder: string): UsageError {
  return new UsageError(
    `${clash} No column can hold both. Give the field or the item a new name, or give up the earlier rows by deleting ${folder}/ and ${folder}.*/.`,
  );
}

/**
 * Throws a `UsageError` if stored rows would not stay whole were the spider to run, or to go on with the crawl `resumed`.
 * Gives, by table, the time before which declarations no longer count.
 */
export async function checkTables(
  ports: Pick<Ports, 'store' | 'clock'>,
  spider: Declarer,
  resumed: Crawl | undefined,
  warn: (message: string) => void,
): Promise<Map<string, number>> {
  const reading: Reading = { store: ports.store, onDamage: ({ message }) => warn(message) };
  const tables = itemTables(spider);
  const loss = resumed && lossOf(tables, (await readCrawlTables(reading, resumed.id)) ?? []);
  if (loss) {
    throw new UsageError(
      `Crawl ${resumed.id} began with other items: ${loss}. Undo that edit until it has finished, or end it with "dragline stop ${resumed.id}" and start a new crawl.`,
    );
  }
  const declarations = await readDeclarations(reading, TABLES, CRAWLS);
  const since = new Map(tables.map(({ name }) => [name, sinceOf(declarations, name)]));
  for (const table of tables) {
    const earlier = standing(declarations).filter(({ name }) => name === table.name);
    // A definition that has run must still run, whatever else is stored.
    const isKnown = earlier.some((other) => !disagreement(table, other));
    const clash = isKnown ? undefined : earlier.map((other) => clashOf(table, other)).find(Boolean);
    if (clash && (await hasRows(ports.store, table.name)))
      throw clashError(clash, `.dragline/${RESULTS_PREFIX}${table.name}`);
    if (clash) since.set(table.name, ports.clock.now());
    // Only a warning: the other spider may have been changed or removed since it ran.
    const others = earlier.filter(({ spiders: [name] }, at) => earlier.findIndex((t) => t.spiders[0] === name) === at);
    for (const other of others) {
      const problem = other.spiders[0] !== spider.name && disagreement(table, other);
      if (problem) warn(`${problem} As they are, the two cannot be deployed together.`);
    }
  }
  return since;
}
