import { allFinished } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import type { Changes, Crawl } from '../../model/crawl.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Entry } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';
import { crawlKey, listActive, listCrawls } from '../../state/crawls.ts';
import { readEntry, untilWon } from '../../state/entries.ts';
import { type History, historyKey, withCrawl } from '../../state/history.ts';
import { currentPrefix, type Latest, readLatest, writeLatest } from '../files/latest.ts';
import { dayOf, resultsPrefix } from '../files/names.ts';
import { DamagedFiles, listKeys } from '../files/reading.ts';
import { clearProgress, compare, type Compared, type Comparer } from './compare.ts';
import type { Crawled } from './rules.ts';
import { scopeOf } from './scope.ts';

// A spider's finished crawls are applied to its current rows one at a time. Each writes a new version beside the last,
// and one transaction then makes it the spider's and gives the crawl its counts. A crawl that loses that race starts again.

export interface Tracker extends Comparer {
  warn(message: string): void;
}

/** What only the spider's code and settings can tell. */
export interface Tracking extends Pick<Crawled, 'unasked'> {
  readonly keys: Latest['keys'];
  /** It may pass over pages that the site still has. */
  readonly isSelective?: boolean;
  readonly depthLimit?: number;
  readonly isOff?: boolean;
}

type Tracked = History & { readonly latest: Latest };

const generationOf = (version: string): number => Number.parseInt(version) || 0;

/** Failed requests are judged from their rows. */
function mayBeComplete({ finish, retryOf }: Crawl): boolean {
  const { reason, problems } = finish!;
  return reason === 'finished' && problems.length === 0 && !retryOf;
}

async function lendersOf({ ledger }: Ports, { id, spider, finish }: Crawl): Promise<Crawl[]> {
  const open = finish!.stats.items_unchanged ? await listActive(ledger) : [];
  const keys = open.filter((other) => other.spider === spider && other.id !== id).map((other) => crawlKey(other.id));
  return (await ledger.get<Crawl>(keys)).flatMap((entry) => entry?.value ?? []);
}

/** The store's own record stands in for a ledger that was lost. */
async function storedLatest({ store }: Ports, spider: string): Promise<Latest | undefined> {
  return readLatest(store, [spider]).then(
    ([latest]) => latest,
    (error: unknown) => (error instanceof DamagedFiles ? undefined : Promise.reject(error as Error)),
  );
}

function totalOf({ counts, isComplete }: Compared): Changes {
  const sum = (kind: 'added' | 'changed' | 'removed'): number =>
    Object.values(counts).reduce((n, table) => n + table[kind], 0);
  return {
    added: sum('added'),
    changed: sum('changed'),
    removed: sum('removed'),
    complete: isComplete,
    tables: counts,
  };
}

/** Removes what other attempts at this crawl wrote and the views would show. */
async function removeLeftovers(
  { store }: Ports,
  crawl: Crawl,
  { version, keys }: Latest,
  buckets: number,
): Promise<void> {
  const prefixes = Object.keys(keys).flatMap((table) => [
    resultsPrefix(table, crawl, 'changes'),
    currentPrefix(table, crawl.spider, version),
  ]);
  const files = (await allFinished(prefixes.map((prefix) => listKeys(store, prefix)))).flat();
  const isWanted = (key: string): boolean => Number.parseInt(key.split(`=${version}-`)[1] ?? '') < buckets;
  await store.delete(files.filter((key) => !isWanted(key)));
}

/** Gives the crawl with its `changes`, or undefined if there was no time. */
async function apply(
  tracker: Tracker,
  id: string,
  spider: string,
  tracking: Tracking,
  isBacklog: boolean,
): Promise<Crawl | undefined> {
  const { ports } = tracker;
  const { ledger, clock } = ports;
  const read = async () =>
    (await ledger.get([historyKey(spider), crawlKey(id)], { consistent: true })) as [
      Entry<Tracked> | undefined,
      Entry<Crawl>,
    ];
  for (;;) {
    const [history, { value: crawl }] = await read();
    if (crawl.changes !== undefined) return crawl;
    const base = history?.value.latest ?? (await storedLatest(ports, spider));
    const from = base?.version ?? '';
    const to = `${generationOf(from) + 1}-${sha1(from, id).slice(0, 12)}`;
    const keys = { ...base?.keys, ...tracking.keys };
    const scope = await scopeOf(ledger, crawl, tracking.depthLimit);
    let compared: Compared | undefined;
    let { finish } = crawl;
    try {
      if (!tracking.isOff) {
        const [isComplete, lenders] = [mayBeComplete(crawl) && !tracking.isSelective, await lendersOf(ports, crawl)];
        compared = await compare(tracker, {
          crawl,
          from,
          to,
          keys,
          scope,
          isComplete,
          lenders,
          unasked: tracking.unasked,
          startedAt: crawl.startedAt,
        });
        if (!compared) return undefined;
      }
    } catch (error) {
      // The files that it was reading may have been removed by the crawls that overtook it.
      if ((await read())[0]?.tag !== history?.tag) continue;
      if (!(error instanceof DamagedFiles)) throw error;
      const problem = `The changes of crawl ${id} could not be worked out. ${error.message}`;
      // Whatever reads the current rows would go stale unnoticed, so a crawl that is yet to be announced fails.
      if (crawl.notified) tracker.warn(problem);
      else finish = { ...finish!, problems: [...finish!.problems, problem] };
    }
    const latest: Latest = {
      spider,
      crawl_id: id,
      crawl_day: dayOf(crawl.startedAt),
      started_at: new Date(crawl.startedAt).toISOString(),
      version: compared ? to : from,
      keys,
    };
    const changes = compared ? totalOf(compared) : null;
    const value: Tracked = { ...withCrawl(history?.value, crawl, scope), latest, isCaughtUp: !isBacklog };
    await untilWon(ports, 'the crawl', async () => {
      const [now, entry] = await read();
      if (now?.tag !== history?.tag) return true;
      if (!tracking.isOff) await removeLeftovers(ports, crawl, { ...latest, version: to }, compared?.buckets ?? 0);
      const tag = uniqueToken(clock);
      const isWritten = await ledger.transact([
        { ...historyKey(spider), tag, value, if: history ? [history.tag] : 'absent' },
        { ...crawlKey(id), tag, value: { ...entry.value, finish, changes }, if: [entry.tag] },
      ]);
      return isWritten || undefined;
    });
    if (compared?.hasSpilled ?? !tracking.isOff) await clearProgress(ports, id);
  }
}

/** Removes the files of a spider's current rows, but for those of the last `kept` versions. */
export async function removeOldVersions(
  { store }: Ports,
  { spider, version, keys }: Latest,
  kept: number,
): Promise<void> {
  const oldest = generationOf(version) - kept + 1;
  await allFinished(
    Object.keys(oldest > 1 ? keys : {}).map(async (table) => {
      const prefix = currentPrefix(table, spider);
      const files = await listKeys(store, prefix);
      await store.delete(files.filter((key) => Number.parseInt(key.slice(prefix.length)) < oldest));
    }),
  );
}

/** Shows the spider's latest version to queries. A crash before this leaves the crawl unannounced, so it is done again. */
async function publish(ports: Ports, spider: string): Promise<void> {
  const read = (): Promise<Entry<Tracked> | undefined> => readEntry<Tracked>(ports.ledger, historyKey(spider));
  // Another crawl may publish meanwhile, and this write must not be left on top of its own.
  let [written, entry] = [undefined as Entry<Tracked> | undefined, await read()];
  for (; entry && entry.tag !== written?.tag; [written, entry] = [entry, await read()])
    await writeLatest(ports.store, entry.value.latest);
  // A query that is under way may be reading the version before.
  if (written) await removeOldVersions(ports, written.value.latest, 2);
}

/** The finished crawls from before changes were tracked, the earliest first. */
export function backlogOf(crawls: readonly Crawl[]): Crawl[] {
  const untracked = crawls.filter(({ notified, changes }) => notified && changes === undefined);
  return untracked.sort((a, b) => a.finish!.at - b.finish!.at);
}

/** Applies these crawls of a backlog. False if there was no time for them all. */
export async function catchUp(
  tracker: Tracker,
  backlog: readonly Crawl[],
  keys: Tracking['keys'] = {},
): Promise<boolean> {
  for (const { id, spider, finish } of backlog) {
    const tables = Object.keys(finish!.stats).flatMap((name) => /^items\/([a-z]\w*)$/.exec(name)?.slice(1) ?? []);
    const tracking = {
      keys: { ...Object.fromEntries(tables.map((table) => [table, []])), ...keys },
      isSelective: Boolean(finish!.stats['dropped/too deep']),
    };
    if (!(await apply(tracker, id, spider, tracking, true))) return false;
    await publish(tracker.ports, spider);
    if (tracker.isOutOfTime()) return false;
  }
  return true;
}

/** Applies a finished crawl to its spider's current rows, and gives it with its `changes`. Undefined if there was no time. */
export async function trackChanges(
  tracker: Tracker,
  { id, spider }: Crawl,
  tracking: Tracking,
): Promise<Crawl | undefined> {
  const { ports } = tracker;
  if (!tracking.isOff && !(await readEntry<Tracked>(ports.ledger, historyKey(spider)))?.value.isCaughtUp) {
    const backlog = backlogOf(await listCrawls(ports.ledger)).filter((crawl) => crawl.spider === spider);
    if (!(await catchUp(tracker, backlog, tracking.keys))) return undefined;
  }
  const tracked = await apply(tracker, id, spider, tracking, tracking.isOff === true);
  if (tracked) await publish(ports, spider);
  return tracked;
}
