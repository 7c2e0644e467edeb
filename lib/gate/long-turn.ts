import type { Key } from '../ports/ledger.ts';
import { updateEntry } from '../protocol/entries.ts';
import type { Run } from '../stages/run.ts';
import { RENEWAL_MS } from './turn.ts';

/**
 * A worker that waits out a slow host's delays is lost to every other host, and a stack may have only two. So one batch
 * at a time may do that for a whole turn, and the other batches of its crawl hand it their slow hosts.
 *
 * It is only advice. Leases keep the limits, and a host that is handed over still gets its wake-up.
 */
export interface LongTurn {
  readonly batch: string;
  readonly crawl: string;
  readonly until: number;
  readonly handed: readonly string[];
}

const KEY: Key = { partition: '#long turn', sort: 'gate' };
const MAX_HANDED = 50;

/** Takes the long turn if it is free, or else hands the host to its batch if that can take it. Gives the turn. */
export async function joinLongTurn(run: Run, batch: string, until: number, host: string): Promise<LongTurn> {
  const { ports, crawl } = run;
  const turn = await updateEntry<LongTurn>(ports, KEY, (held) => {
    const now = ports.clock.now();
    if (held?.batch === batch) return undefined;
    if (!held || held.until <= now) return { batch, crawl: crawl.id, until, handed: [] };
    const hasRoom = held.crawl === crawl.id && held.handed.length < MAX_HANDED && held.until > now + RENEWAL_MS;
    return hasRoom && !held.handed.includes(host) ? { ...held, handed: [...held.handed, host] } : undefined;
  });
  return turn!;
}
