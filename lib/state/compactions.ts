import type { Crawl } from '../model/crawl.ts';
import type { Entry, Ledger } from '../ports/ledger.ts';

/** Lists what is left to do for finished crawls' files, in the order in which it is due. */
const COMPACTIONS = 'compactions';

export interface Compaction {
  readonly crawl: Pick<Crawl, 'id' | 'startedAt' | 'spider'>;
  readonly step: 'copy' | 'remove';
  readonly dueAt: number;
  /** A worker has it until then. */
  readonly leasedUntil?: number;
}

/** Booking a step twice books it once. */
export async function bookCompaction(
  ledger: Ledger,
  { crawl: { id, startedAt, spider }, step, dueAt }: Compaction,
): Promise<void> {
  const value: Compaction = { crawl: { id, startedAt, spider }, step, dueAt };
  const sort = `${new Date(dueAt).toISOString()} ${id} ${step}`;
  await ledger.put([{ partition: COMPACTIONS, sort, tag: 'booked', value, if: 'absent' }]);
}

const A_TURN = 100;

export async function dueCompactions(ledger: Ledger, now: number): Promise<Entry<Compaction>[]> {
  const booked = await ledger.list<Compaction>(COMPACTIONS, { limit: A_TURN });
  return booked.filter(({ value: { dueAt, leasedUntil = 0 } }) => Math.max(dueAt, leasedUntil) <= now);
}
