import { gunzipSync } from 'node:zlib';
import { slices } from '../base/collections.ts';
import { allFinished } from '../base/concurrency.ts';
import { responseRecord, zipped, type Kept } from '../download/archive/records.ts';
import { HTTP_CACHE_PREFIX } from '../model/archive.ts';
import { type Crawl, withSeed } from '../model/crawl.ts';
import type { Ledger } from '../ports/ledger.ts';
import type { Store } from '../ports/store.ts';
import { listKeys } from '../results/files/reading.ts';
import { declarationFile, DEFINITIONS_PREFIX } from '../results/tables/catalog.ts';
import type { Table } from '../results/tables/tables.ts';
import { listCrawls, updateCrawl } from '../state/crawls.ts';
import { shardPartitions } from '../state/partitions.ts';
import type { Row } from '../state/rows.ts';
import type { Step } from './index.ts';

const ROWS_SEARCHED_A_SHARD = 1000;
const FILES_AT_ONCE = 8;

/** Their names had no digest. */
export async function oldDefinitions(store: Store): Promise<string[]> {
  return (await listKeys(store, DEFINITIONS_PREFIX)).filter((key) => /^[^=]+\.json$/.test(key));
}

/** A crawl's file held a list of tables, and a table's file one table. */
function definitionFile(key: string, bytes: Uint8Array): [key: string, bytes: Uint8Array] | undefined {
  try {
    const found = JSON.parse(Buffer.from(bytes).toString()) as Table[] | { table: Table; at: number };
    const declaration = Array.isArray(found) ? { tables: found, at: 0 } : { tables: [found.table], at: found.at };
    const isOurs = declaration.tables.every(({ columns }) => Array.isArray(columns));
    return isOurs ? declarationFile(key.slice(0, -'.json'.length), declaration) : undefined;
  } catch {
    // It is damaged or not ours, and stays as it is.
    return undefined;
  }
}

/** A cached response was a line of JSON and then the body, with no word of its request. */
function cacheRecord(file: Uint8Array | undefined): Buffer | undefined {
  try {
    const bytes = gunzipSync(file!);
    const end = bytes.indexOf('\n');
    const head = JSON.parse(bytes.toString('utf8', 0, end)) as Kept;
    return zipped(responseRecord({ ...head, target: 'about:blank', body: bytes.subarray(end + 1) }, {}));
  } catch {
    // It is a record already, or damaged, which makes it a miss.
    return undefined;
  }
}

/** A crawl's seeds were only among its rows. Unless all are found there, it is like no other crawl. */
async function findSeeds(ledger: Ledger, { id, epoch }: Crawl): Promise<string> {
  const pages = await allFinished(
    shardPartitions(id, 'rows').map((partition) => ledger.list<Row>(partition, { limit: ROWS_SEARCHED_A_SHARD })),
  );
  const seeds = pages.flat().flatMap(({ value: { job } }) => (job.kind === 'seed' ? [job.urls] : []));
  return seeds.length === epoch ? seeds.reduce<string>(withSeed, '') : id;
}

export const step: Step = async function* ({ ports }, after) {
  const { ledger, store } = ports;
  for (const key of await oldDefinitions(store)) {
    const file = definitionFile(key, (await store.get(key))!);
    if (!file) continue;
    if (!(await store.get(file[0]))) await store.put(...file);
    await store.delete([key]);
  }

  const crawls = await listCrawls(ledger);
  // The second release marked its crawls so. If there are no others, it wrote the whole cache.
  const early = crawls.filter((crawl) => crawl.format === 1 && !('fenced' in crawl));
  if (crawls.length > 0 && early.length === 0) return;
  for (const crawl of early.filter(({ seeds }) => seeds === undefined)) {
    const seeds = await findSeeds(ledger, crawl);
    await updateCrawl(ports, crawl.id, () => ({ seeds }));
    yield after;
  }
  const cached = (await listKeys(store, HTTP_CACHE_PREFIX)).filter((key) => key > after);
  for (const keys of slices(cached, FILES_AT_ONCE)) {
    await allFinished(
      keys.map(async (key) => {
        const record = cacheRecord(await store.get(key));
        if (record) await store.put(key, record);
      }),
    );
    yield keys.at(-1)!;
  }
};
