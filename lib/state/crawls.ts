import { UsageError } from '../base/errors.ts';
import { type Crawl, SMOKE_SPIDER } from '../model/crawl.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { Key, Ledger } from '../ports/ledger.ts';
import type { Ports } from '../ports/ports.ts';
import { listAll, readEntry, updateEntry } from './entries.ts';

/** Crawl ids appear in file names, S3 keys and partition keys. */
const CRAWL_ID = /^[A-Za-z\d][\w.-]{0,99}$/;

export const CRAWLS = 'crawls';
/** Lists the crawls that the sweep has still to visit, so that its cost does not grow with history. */
const ACTIVE = 'active';

export function crawlKey(id: string): Key {
  if (!CRAWL_ID.test(id))
    throw new UsageError(`"${id.slice(0, 120)}" cannot name a crawl. Use up to 100 letters, digits, _, . and -.`);
  return { partition: CRAWLS, sort: id };
}

export function activeKey(id: string): Key {
  return { partition: ACTIVE, sort: id };
}

/** Makes a finished crawl active again. The sweep that announced it may have yet to delete its first key. */
export const acceptedKey = (id: string): Key => activeKey(`${id}#accepted`);

export async function readCrawl(ledger: Ledger, id: string): Promise<Crawl | undefined> {
  return (await readEntry<Crawl>(ledger, crawlKey(id)))?.value;
}

/** Every crawl of the user's, the latest first. */
export async function listCrawls(ledger: Ledger): Promise<Crawl[]> {
  const crawls = (await listAll<Crawl>(ledger, CRAWLS)).map(({ value }) => value);
  return crawls.filter(({ spider }) => spider !== SMOKE_SPIDER).sort((a, b) => b.startedAt - a.startedAt);
}

/** The crawls whose finish has not been announced. */
export async function listActive(ledger: Ledger): Promise<{ id: string; spider: string }[]> {
  const spiders = new Map(
    (await listAll<string>(ledger, ACTIVE)).map(({ sort, value }) => [sort.split('#')[0]!, value]),
  );
  return Array.from(spiders, ([id, spider]) => ({ id, spider }));
}

/** Merges what `change` gives into the crawl, unless that is undefined. Gives the crawl as it then stands. */
export async function updateCrawl(
  ports: Pick<Ports, 'ledger' | 'clock'>,
  id: string,
  change: (crawl: Crawl) => Partial<Crawl> | undefined,
): Promise<Crawl> {
  const updated = await updateEntry<Crawl>(ports, crawlKey(id), (crawl) => {
    const changes = crawl && change(crawl);
    return changes && { ...crawl, ...changes };
  });
  if (!updated) throw new UsageError(`There is no crawl ${id}. "dragline crawls" lists them.`);
  return updated;
}

/** It only saves time, so a failure is left to the scheduled sweep. */
export async function askForSweep({ queues }: Ports, { id }: Crawl, delayMs = 0): Promise<void> {
  await queues.sweepSoon?.(id, delayMs).catch(() => {});
}

/** The fetch stage lets go of a paused crawl's requests, so a pause costs nothing however long it lasts. */
export function pauseCrawl(ports: Ports, id: string): Promise<Crawl> {
  return updateCrawl(ports, id, (crawl) => (crawl.finish || crawl.stopping ? undefined : { paused: true }));
}

function unpaused(ports: Ports, crawl: Crawl): Partial<Crawl> | undefined {
  return crawl.paused ? { paused: undefined, resend: uniqueToken(ports.clock) } : undefined;
}

/** The next sweep sends the open requests again. */
export async function resumeCrawl(ports: Ports, id: string): Promise<Crawl> {
  const resumed = await updateCrawl(ports, id, (crawl) => unpaused(ports, crawl));
  if (resumed.resend !== undefined) await askForSweep(ports, resumed);
  return resumed;
}

/** Nothing more is scheduled, waiting requests settle as skipped, and the crawl finishes as usual. */
export function stopCrawl(ports: Ports, id: string, reason: string): Promise<Crawl> {
  return updateCrawl(ports, id, (crawl) =>
    crawl.finish || crawl.stopping ? undefined : { stopping: reason, ...unpaused(ports, crawl) },
  );
}
