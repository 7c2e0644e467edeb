import { sha1 } from '../base/hash.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { Entry, Key, Ledger } from '../ports/ledger.ts';
import type { Ports } from '../ports/ports.ts';
import { listAll, readEntry } from '../state/entries.ts';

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

export const isSameBooking = (a: Booking, b: Booking): boolean => a.spider === b.spider && a.to.join() === b.to.join();

/** It takes the place of the same booking from before. Its key is new, so the end of that one cannot delete it. */
export async function bookDelivery({ ledger, clock }: Ports, value: Booking): Promise<void> {
  const earlier = (await listBookings(ledger)).filter((entry) => isSameBooking(entry.value, value));
  const key = { partition: 'deliveries', sort: uniqueToken(clock) };
  await ledger.put([{ ...key, tag: 'booked', value }]);
  await ledger.delete(earlier);
}

// Whoever may only send seeds must not get a stack's rows by naming a destination in one. So the command line first notes
// each in the ledger, which such a sender cannot write.
const allowanceKey = (to: string): Key => ({ partition: 'allowed-destinations', sort: sha1(to) });

export async function allowDestinations(ledger: Ledger, to: readonly string[]): Promise<void> {
  await ledger.put(Array.from(new Set(to), (text) => ({ ...allowanceKey(text), tag: 'allowed', value: true })));
}

export const isAllowed = async (ledger: Ledger, to: string): Promise<boolean> =>
  (await readEntry(ledger, allowanceKey(to))) !== undefined;
