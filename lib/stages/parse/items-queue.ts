import type { QueueName } from '../../model/messages.ts';
import { readCounters } from '../../state/counters.ts';
import type { BatchContext } from '../../worker/context.ts';

const outgrown = (): { is: boolean } => ({ is: false });

/**
 * The items queue waits for a batch to fill, which would be most of a tiny crawl's time. Its solo queue does not wait,
 * and for so few pages a file each costs nothing to speak of. The `pages` of a chain are not yet among the counts.
 */
export async function itemsQueueOf(batch: BatchContext, pages: number): Promise<QueueName> {
  const { tinyCrawl = 0 } = batch.worker;
  const known = batch.once(outgrown);
  if (tinyCrawl === 0 || known.is) return 'items';
  const { scheduled = 0 } = await readCounters(batch.ports.ledger, batch.crawl.id);
  known.is = Math.max(scheduled, pages) > tinyCrawl;
  return known.is ? 'items' : 'items-solo';
}
