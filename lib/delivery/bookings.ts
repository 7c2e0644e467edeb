import { uniqueToken } from '../ports/clock.ts';
import type { Entry, Key, Ledger } from '../ports/ledger.ts';
import type { Ports } from '../ports/ports.ts';
import { listAll } from '../state/entries.ts';

/** How a problem with a delivery starts. */
export const DELIVERY_FAILED = 'Delivery to ';
/** Stands for a crawl's id in a request for a sweep. No crawl can have it. */
export const DELIVERIES = '#deliveries';

/** A delivery that a stack owes: one that failed, or that a command has asked for. */
export interface Booking {
  readonly spider: string;
  /** Destinations besides the spider's own, as `--to` names them. */
  readonly to: readonly string[];
  readonly dueAt: number;
  readonly tries: number;
  /** Those of the last try. */
  readonly problems?: readonly string[];
}

export const listBookings = (ledger: Ledger): Promise<Entry<Booking>[]> => listAll<Booking>(ledger, 'deliveries');

/** It takes the place of the same booking from before. Its key is new, so the end of that one cannot delete it. */
export async function bookDelivery({ ledger, clock }: Ports, value: Booking): Promise<Key> {
  const isSame = ({ spider, to }: Booking): boolean => spider === value.spider && to.join() === value.to.join();
  const earlier = (await listBookings(ledger)).filter((entry) => isSame(entry.value));
  const key = { partition: 'deliveries', sort: uniqueToken(clock) };
  await ledger.put([{ ...key, tag: 'booked', value }]);
  await ledger.delete(earlier);
  return key;
}
