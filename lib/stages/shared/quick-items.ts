import { Cache } from '../../base/collections.ts';
import type { Ports } from '../../ports/ports.ts';
import type { Queues } from '../../ports/queues.ts';
import { readCounters } from '../../state/counters.ts';

/**
 * Queues on which the items of a crawl with at most `tiny` requests go to the solo queue. The items queue waits for a
 * batch to fill, which would be most of such a crawl's time, and for so few pages a file each costs nothing to speak of.
 */
export function withQuickItems({ queues, ledger }: Ports, tiny: number): Queues {
  // By crawl, the pages that this worker has sent. Those of a chain are not yet among the counts.
  const sent = new Cache<number>(100);
  return {
    ...queues,
    async send(queue, outgoing) {
      const crawl = outgoing[0]?.message.crawl;
      if (queue !== 'items' || crawl === undefined) return queues.send(queue, outgoing);
      let pages = (sent.get(crawl) ?? 0) + outgoing.length;
      if (pages <= tiny && ((await readCounters(ledger, crawl)).scheduled ?? 0) > tiny) pages = Infinity;
      sent.set(crawl, pages);
      return queues.send(pages > tiny ? queue : 'items-solo', outgoing);
    },
  };
}
