import { sha1 } from '../../base/hash.ts';
import type { Key } from '../../ports/ledger.ts';
import { updateEntry } from '../../state/entries.ts';
import type { BatchContext } from '../../worker/context.ts';
import { inLane } from '../lanes.ts';
import { RENEWAL_MS } from './host-lease.ts';

/**
 * A worker that waits out a slow host's delays is lost to every other host, and a stack may have only two. So one batch
 * in every few workers may do that for a whole turn, and the other batches of its crawl hand it their slow hosts.
 *
 * It is only advice. Leases keep the limits, and a host that is handed over still gets its wake-up.
 */
export interface LongTurn {
  readonly batch: string;
  readonly crawl: string;
  readonly until: number;
  readonly handed: readonly string[];
}

const WORKERS_A_TURN = 4;
const MAX_HANDED = 50;

/** A batch keeps to one of the long turns, which also spreads their writes. */
function keyFor({ worker: { fetchWorkers = 0 } }: BatchContext, batch: string): Key {
  const turn = parseInt(sha1(batch).slice(0, 8), 16) % Math.max(1, Math.floor(fetchWorkers / WORKERS_A_TURN));
  return { partition: turn === 0 ? '#long turn' : `#long turn ${turn}`, sort: 'gate' };
}

/** Takes the long turn if it is free, or else hands the host to its batch if that can take it. Gives the turn. */
export async function joinLongTurn(
  context: BatchContext,
  batch: string,
  until: number,
  host: string,
): Promise<LongTurn> {
  const { ports } = context;
  const crawl = inLane(context, context.crawl.id);
  const turn = await updateEntry<LongTurn>(ports, keyFor(context, batch), (held) => {
    const now = ports.clock.now();
    if (held?.batch === batch) return undefined;
    if (!held || held.until <= now) return { batch, crawl, until, handed: [] };
    const hasRoom = held.crawl === crawl && held.handed.length < MAX_HANDED && held.until > now + RENEWAL_MS;
    return hasRoom && !held.handed.includes(host) ? { ...held, handed: [...held.handed, host] } : undefined;
  });
  return turn!;
}
