import { accessSync, constants, existsSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../base/errors.ts';
import { suggest } from '../../base/suggest.ts';
import type { Crawl } from '../../model/crawl.ts';
import { LaterFormat } from '../../model/formats.ts';
import type { Ports } from '../../ports/ports.ts';
import { readLatest } from '../../results/files/latest.ts';
import { type CrawlPlace, storedCrawls } from '../../results/files/names.ts';
import type { DamagedFiles, Reading } from '../../results/files/reading.ts';
import type { StackConfig } from '../../runtime/aws/config.ts';
import { localStore } from '../../runtime/local/store.ts';
import { listCrawls } from '../../state/crawls.ts';
import { note } from '../output/terminal.ts';
import { type Backend, findCrawl, noCrawlsHere, openStackBackend, STATE_FOLDER, withLocal } from './backend.ts';

/** Where results are read from: a stack, or the local folder, which may be read-only and may have lost its state file. */
export interface Results extends Reading {
  readonly stack?: string;
  readonly config?: StackConfig;
  /** Absent if the folder's state cannot be opened. */
  readonly ports?: Ports;
  readonly scratch?: string;
}

/** Without the state, all that is known of a crawl is where its files are. */
export type StoredCrawl = CrawlPlace & Partial<Crawl>;

export function resultsOf(backend: Backend): Results {
  return { ...backend, store: backend.ports.store };
}

export function canWrite(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

export const damageOption = {
  'skip-damaged': { type: 'boolean', help: 'Leave out damaged files, and name them, instead of failing.' },
} as const;

/** What `--skip-damaged` does about damage. */
export function leaveOut({ files }: DamagedFiles): void {
  for (const { key, why } of files) note(`Left out the damaged file ${key} (${why}).`, 'yellow');
}

/** Runs `act` on a stack's results, or with no stack on the local folder's. */
export async function withResults<T>(
  { stack, 'skip-damaged': skipsDamaged }: { stack?: string; 'skip-damaged'?: boolean },
  act: (results: Results) => Promise<T>,
): Promise<T> {
  const onDamage = skipsDamaged ? leaveOut : undefined;
  if (stack !== undefined) return act({ ...resultsOf(await openStackBackend(stack)), onDamage });
  if (!existsSync(STATE_FOLDER)) throw noCrawlsHere();
  let isOpen = false;
  if (canWrite(STATE_FOLDER) && canWrite(join(STATE_FOLDER, 'state.mdb'))) {
    try {
      return await withLocal((backend) => ((isOpen = true), act({ ...resultsOf(backend), onDamage })));
    } catch (error) {
      if (isOpen || error instanceof LaterFormat) throw error;
      note(`Reading the result files alone, as the state cannot be opened. ${(error as Error).message}`, 'yellow');
    }
  }
  const store = localStore(STATE_FOLDER, () => {});
  const { hasOldResults, overlay } = await import('../../migrations/read-only.ts');
  if (!(await hasOldResults(store))) return act({ store, onDamage });
  const { withTemporaryPorts } = await import('../../runtime/local/ports.ts');
  const { migrateLocally } = await import('../../runtime/local/crawl.ts');
  return withTemporaryPorts(
    async (scratch) => {
      const ports = { ...scratch, store: overlay(store, scratch.store) };
      await migrateLocally(ports, `Reading ${STATE_FOLDER} through a temporary copy, as it has an older format.`);
      return act({ store: ports.store, scratch: scratch.folder, onDamage });
    },
    join(STATE_FOLDER, 'state.mdb'),
  );
}

export const whichSpiderOption = {
  spider: { type: 'string', value: 'NAME', help: "Take this spider's latest crawl, instead of the latest of all." },
} as const;

async function latestOf({ ports, store }: Results, spider: string): Promise<string> {
  const crawls = ports ? await listCrawls(ports.ledger) : [];
  const id =
    crawls.find((crawl) => crawl.spider === spider)?.id ??
    (await readLatest(store, [encodeURIComponent(spider)]))[0]?.crawl_id;
  if (id !== undefined) return id;
  throw new UsageError(
    `No spider ${spider} has crawled.${suggest(spider, new Set(crawls.map((crawl) => crawl.spider)))}`,
  );
}

/** The crawl with this id, or with none the latest, of any spider or of this one. One that the state has lost is found by its files. */
export async function findStoredCrawl(
  results: Results,
  given: string | undefined,
  spider?: string,
): Promise<StoredCrawl> {
  const { stack, ports, store } = results;
  if (given !== undefined && spider !== undefined) throw new UsageError('Give either a crawl or --spider, not both.');
  const id = spider === undefined ? given : await latestOf(results, spider);
  let unknown: unknown;
  try {
    if (ports) return await findCrawl({ stack, ports }, id);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    unknown = error;
  }
  const crawls = await storedCrawls(store);
  const found = crawls.find((crawl) => id === undefined || crawl.id === id);
  if (found) return found;
  const ids = crawls.map((crawl) => crawl.id);
  throw (
    unknown ??
    (id === undefined ? noCrawlsHere() : new UsageError(`There are no results of a crawl ${id}.${suggest(id, ids)}`))
  );
}
