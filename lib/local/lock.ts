import { UsageError } from '../base/errors.ts';
import { crawlPrefix } from '../protocol/partitions.ts';
import type { Disk } from './disk.ts';

const lockKey = (crawl: string): { partition: string; sort: string } => ({ partition: 'locks', sort: crawl });

/** The process that is running this crawl, if another is. */
export function runningProcess(disk: Disk, crawl: string): number | undefined {
  const pid = Number(disk.get(lockKey(crawl)));
  return pid > 0 && pid !== process.pid && disk.isOpenIn(pid) ? pid : undefined;
}

/** Makes this process the one that runs the crawl, until it ends. */
export function lockCrawl(disk: Disk, crawl: string): void {
  const key = lockKey(crawl);
  // A read outside a transaction is what enters this process in the table that `isOpenIn` consults.
  disk.get(key);
  disk.change([key], () => {
    const pid = runningProcess(disk, crawl);
    if (pid)
      throw new UsageError(
        `Crawl ${crawl} is already running in process ${pid}. Wait for it to end, or use another crawl id.`,
      );
    disk.set(key, String(process.pid));
  });
  disk.own(crawlPrefix(crawl));
}
