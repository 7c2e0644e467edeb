import { sha1 } from '../../base/hash.ts';
import { updateEntry } from '../../state/entries.ts';
import type { BatchContext } from '../../worker/context.ts';
import { RENEWAL_MS } from '../lease.ts';
import { marked } from '../roles.ts';

/** The batch that waits out slow hosts' delays, and the hosts that other batches have handed to it. */
interface Gathering {
  readonly batch: string;
  readonly crawl: string;
  readonly until: number;
  readonly handed: readonly string[];
}

const WORKERS_EACH = 4;
const MAX_HANDED = 50;

/**
 * A worker that waits out a host's delays is lost to every other host, and a stack may have only two. So one batch in
 * every few workers gathers such hosts. This one becomes it if there is none, or else hands it the host if it has room.
 *
 * It is only advice. Leases keep the limits, and a host that is handed over still gets its wake-up.
 */
export async function gather(
  context: BatchContext,
  workers: number,
  { batch, until }: Pick<Gathering, 'batch' | 'until'>,
  host: string,
): Promise<Gathering> {
  const { ports } = context;
  const crawl = marked(context, context.crawl.id);
  const group = parseInt(sha1(batch).slice(0, 8), 16) % Math.max(1, Math.floor(workers / WORKERS_EACH));
  const gathering = await updateEntry<Gathering>(ports, { partition: `#gathering ${group}`, sort: 'gate' }, (held) => {
    const now = ports.clock.now();
    if (held?.batch === batch) return undefined;
    if (!held || held.until <= now) return { batch, crawl, until, handed: [] };
    const hasRoom = held.crawl === crawl && held.handed.length < MAX_HANDED && held.until > now + RENEWAL_MS;
    return hasRoom && !held.handed.includes(host) ? { ...held, handed: [...held.handed, host] } : undefined;
  });
  return gathering!;
}
