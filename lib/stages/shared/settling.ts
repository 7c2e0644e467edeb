import type { Stats } from '../../model/crawl.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { readCounters } from '../../state/counters.ts';
import { askForSweep, updateCrawl } from '../../state/crawls.ts';
import { listAll } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';
import type { BatchContext } from '../../worker/context.ts';

// The fence between the workers that settle rows and the sweep that finishes a crawl. Each side writes and then reads:
// a worker signs in and then looks for a closing, and the sweep begins a closing and then looks for workers. So at
// least one of them sees the other, and no row is stored or settled between a closing and the finish that it leads to.

/** Time for the batches before the last to add their counts, so that the final stats have them. */
const LAST_COUNTS_MS = 1000;

/** Whether as many requests were settled as scheduled. Counters drift, so this only says when a pass is worth making. */
export function isBalanced({ scheduled = 0, settled = 0 }: Stats): boolean {
  return settled >= scheduled;
}

/** Runs `work`, which stores results or settles rows, unless the crawl has finished. It calls off a closing. */
export async function whileSignedIn(batch: BatchContext, work: () => Promise<void>): Promise<void> {
  const { ports, crawl, worker } = batch;
  const { ledger, clock } = ports;
  const key = { partition: crawlPartition(crawl.id, 'settlers'), sort: uniqueToken(clock) };
  const until = clock.now() + worker.graceMs;
  try {
    await ledger.put([{ ...key, tag: 'settling', value: until, expiresAt: until }]);
    const { finish } = await updateCrawl(ports, crawl.id, ({ closing, finish }) =>
      closing && !finish ? { closing: undefined } : undefined,
    );
    if (finish) return;
    await work();
  } finally {
    // An entry that stays, as a dead worker's does, holds up the finish until its worker must have ended.
    await ledger.delete([key]).catch(() => {});
  }
  if (await readCounters(ledger, crawl.id).then(isBalanced, () => false))
    await askForSweep(ports, crawl, LAST_COUNTS_MS);
}

/** Whether a worker may still be inside `whileSignedIn`. */
export async function isAnyoneSettling({ ports, crawl }: BatchContext): Promise<boolean> {
  const now = ports.clock.now();
  const settlers = await listAll<number>(ports.ledger, crawlPartition(crawl.id, 'settlers'));
  return settlers.some(({ value: until }) => until > now);
}
