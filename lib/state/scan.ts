import { slices } from '../base/collections.ts';
import { allFinished, mapLimited } from '../base/concurrency.ts';
import type { Entry, Key, Ledger } from '../ports/ledger.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import { listPages, readEntry } from './entries.ts';
import { crawlPartition } from './partitions.ts';

/** A scan stops with this much of its invocation left, to end its last pages and save its place. */
const RESERVE_MS = 30_000;

export function isOutOfTime(ports: WorkerPorts): boolean {
  return ports.remainingMs() < RESERVE_MS;
}

/** The same ports, on which a scan saves its place at `endsAt` if the invocation has not run out by then. */
export function scanningUntil(ports: WorkerPorts, endsAt: number): WorkerPorts {
  return { ...ports, remainingMs: () => Math.min(ports.remainingMs(), endsAt + RESERVE_MS - ports.clock.now()) };
}

/** Empties partitions side by side. False if time ran out first: what has gone is its own cursor. */
export async function clear(ledger: Ledger, partitions: readonly string[], mustStop: () => boolean): Promise<boolean> {
  const areEmpty = await allFinished(
    partitions.map(async (partition) => {
      let hasDeleted = false;
      for await (const page of listPages(ledger, partition)) {
        if (hasDeleted && mustStop()) return false;
        await ledger.delete(page);
        hasDeleted = true;
      }
      return true;
    }),
  );
  return areEmpty.every(Boolean);
}

export interface Scan<V, T> {
  /** Tells it from the crawl's other scans. */
  readonly name: string;
  /** A place that was saved under another token is ignored. */
  readonly token?: string | number;
  readonly partitions: readonly string[];
  /** The most entries for one call of `visit`, if a whole page could take it long. */
  readonly step?: number;
  /** What `visit` adds to. It is JSON, as it is saved with the place. */
  readonly totals: T;
  /** Takes a page of entries, and gives true to end the scan there. After a crash it gets some pages again. */
  visit(entries: Entry<V>[], totals: T): Promise<boolean | void> | boolean | void;
}

interface Place<T> {
  readonly token?: string | number;
  /** By partition, the last sort key visited, or true once it has been read to its end. */
  readonly cursors: Record<string, string | true>;
  readonly totals: T;
}

const placeKey = (crawl: string, name: string): Key => ({ partition: crawlPartition(crawl, 'scans'), sort: name });

/** Whether a scan has saved its place under this token. */
export async function hasBegun(ledger: Ledger, crawl: string, name: string, token: string): Promise<boolean> {
  return (await readEntry<Place<unknown>>(ledger, placeKey(crawl, name)))?.value.token === token;
}

/**
 * Walks partitions with consistent reads, and gives the totals. If the invocation is nearly over it saves
 * its place under the crawl and gives undefined, and the next call goes on from there.
 */
export async function scan<V, T>(
  ports: WorkerPorts,
  crawl: string,
  { name, token, partitions, totals, step, ...work }: Scan<V, T>,
): Promise<T | undefined> {
  const { ledger } = ports;
  const key = placeKey(crawl, name);
  const saved = (await readEntry<Place<T>>(ledger, key))?.value;
  const place: Place<T> = saved && saved.token === token ? structuredClone(saved) : { token, cursors: {}, totals };
  let isEnded = false;
  await mapLimited(partitions, ports.listsAtOnce ?? partitions.length, async (partition) => {
    const after = place.cursors[partition];
    if (after === true || isEnded) return;
    for await (const page of listPages<V>(ledger, partition, after)) {
      for (const entries of slices(page, step ?? page.length)) {
        if (isEnded || (await work.visit(entries, place.totals))) return void (isEnded = true);
        place.cursors[partition] = entries.at(-1)!.sort;
        if (isOutOfTime(ports)) return;
      }
    }
    place.cursors[partition] = true;
  });
  if (isEnded || partitions.every((partition) => place.cursors[partition] === true)) {
    if (saved) await ledger.delete([key]);
    return place.totals;
  }
  await ledger.put([{ ...key, tag: 'place', value: place }]);
  return undefined;
}
