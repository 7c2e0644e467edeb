import { setTimeout as sleep } from 'node:timers/promises';
import { Semaphore } from '../../base/concurrency.ts';
import { UsageError } from '../../base/errors.ts';
import type { Key } from '../../ports/ledger.ts';
import { crawlPrefix } from '../../state/partitions.ts';
import type { Disk } from './disk.ts';

const LOCKS = 'locks';
const MAX_LOCKS = 100_000;
const turns = new Map<string, Semaphore>();
const lockKey = (crawl: string): Key => ({ partition: LOCKS, sort: crawl });

/** The process that is running this crawl, if another is. */
export function runningProcess(disk: Disk, crawl: string): number | undefined {
  const pid = Number(disk.get(lockKey(crawl)));
  return pid > 0 && pid !== process.pid && disk.processes().includes(pid) ? pid : undefined;
}

/** Whether more than one crawl is running in the folder. */
export function hasCompany(disk: Disk): boolean {
  const locks = disk.range(LOCKS, MAX_LOCKS);
  const running = locks.length > 1 ? disk.processes() : [];
  return locks.filter(({ value }) => running.includes(Number(value))).length > 1;
}

/** Takes a lock for this process, or gives the process that has it. */
function take(disk: Disk, name: string): number | undefined {
  const key = lockKey(name);
  // A read outside a transaction is what enters this process in the table that `processes` reads.
  disk.get(key);
  return disk.change([key], () => {
    const pid = runningProcess(disk, name);
    if (pid) return pid;
    // Killed crawls leave their locks behind.
    const running = disk.processes();
    for (const { sort, value } of disk.range(LOCKS, MAX_LOCKS))
      if (!running.includes(Number(value))) disk.set(lockKey(sort), undefined);
    disk.set(key, String(process.pid));
    return undefined;
  });
}

const release = (disk: Disk, name: string): void =>
  disk.change([lockKey(name)], () => disk.set(lockKey(name), undefined));

/** Makes this process the one that runs the crawl, until it ends or the function returned is called. */
export function lockCrawl(disk: Disk, crawl: string): () => void {
  const pid = take(disk, crawl);
  if (pid)
    throw new UsageError(
      `Crawl ${crawl} is already running in process ${pid}. Wait for it to end, or use another crawl id.`,
    );
  disk.own(crawlPrefix(crawl));
  return () => release(disk, crawl);
}

/** Runs `act` once nothing else, in this process or another, holds the lock of that name, which starts with `#`. */
export function whileLocked<T>(disk: Disk, name: string, act: () => Promise<T>): Promise<T> {
  if (!turns.has(name)) turns.set(name, new Semaphore(1));
  return turns.get(name)!.run(async () => {
    while (take(disk, name)) await sleep(100);
    return act().finally(() => release(disk, name));
  });
}

/** In a folder that is yet to be migrated, a crawl that runs is an earlier version's. */
export function assertNoCrawlRuns(disk: Disk): void {
  const crawl = disk.sortKeys(LOCKS, MAX_LOCKS).find((name) => runningProcess(disk, name));
  if (crawl) throw new UsageError(`An earlier version of Dragline is running crawl ${crawl} here. Wait for it to end.`);
}
