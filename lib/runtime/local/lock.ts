import { UsageError } from '../../base/errors.ts';
import type { Key } from '../../ports/ledger.ts';
import { crawlPrefix } from '../../state/partitions.ts';
import type { Disk } from './disk.ts';

const LOCKS = 'locks';
const MAX_LOCKS = 100_000;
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

/** Makes this process the one that runs the crawl, until it ends or the function returned is called. */
export function lockCrawl(disk: Disk, crawl: string): () => void {
  const key = lockKey(crawl);
  // A read outside a transaction is what enters this process in the table that `processes` reads.
  disk.get(key);
  disk.change([key], () => {
    const pid = runningProcess(disk, crawl);
    if (pid)
      throw new UsageError(
        `Crawl ${crawl} is already running in process ${pid}. Wait for it to end, or use another crawl id.`,
      );
    // Killed crawls leave their locks behind.
    const running = disk.processes();
    for (const { sort, value } of disk.range(LOCKS, MAX_LOCKS))
      if (!running.includes(Number(value))) disk.set(lockKey(sort), undefined);
    disk.set(key, String(process.pid));
  });
  disk.own(crawlPrefix(crawl));
  return () => disk.change([key], () => disk.set(key, undefined));
}
