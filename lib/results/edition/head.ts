import { uniqueToken } from '../../ports/clock.ts';
import type { Key } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';
import { readEntry, updateEntry } from '../../state/entries.ts';
import { type Latest, publishedKey, readLatest, writeLatest } from '../files/latest.ts';
import { ignoreDamage } from '../files/reading.ts';
import { deleteUnneeded } from './cursors.ts';
import { partNames, readEdition } from './parts/edition.ts';

/** The ledger's word on which edition is a spider's. Queries learn of it from a file, which `show` then writes. */
export interface Head {
  readonly latest?: Latest;
  /** A long crawl that has lost a race, for which the others wait: a stream of short ones would starve it. */
  readonly turn?: { readonly crawl: string; readonly until: number };
}

export interface Publisher {
  readonly ports: Ports;
  /** Longer than this worker can live, where others run beside it. */
  readonly leaseMs?: number;
}

export const headKey = (spider: string): Key => ({ partition: 'editions', sort: spider });

/** The store's own record stands in for a ledger that was lost. */
export async function readHead({ ledger, store }: Ports, spider: string): Promise<Head & { readonly tag?: string }> {
  const entry = await readEntry<Head>(ledger, headKey(spider));
  if (entry) return { ...entry.value, tag: entry.tag };
  const stored = (await readLatest(store, [spider]).catch(ignoreDamage))?.[0];
  return { latest: stored && ({ ...stored, versions: undefined } as Latest) };
}

const markOf = ({ published_id: id, published_day: day }: Latest): string | undefined =>
  id && publishedKey({ id, startedAt: Date.parse(day!) });

async function writeHead(ports: Ports, spider: string): Promise<void> {
  const { store } = ports;
  // Another crawl may be published meanwhile, and this write must not be left on top of its own.
  for (let shown, head = await readHead(ports, spider); head.latest && head.tag !== shown;) {
    const { latest } = head;
    // What a damaged edition names cannot be known, so queries keep what they have.
    const edition = await readEdition(store, spider, latest.edition).catch(ignoreDamage);
    if (!edition) return;
    // An edition that has been replaced may have lost its files, and then reads as empty.
    if (edition.shelves.length === 1 && (await readHead(ports, spider)).tag !== head.tag)
      return writeHead(ports, spider);
    await writeLatest(store, latest, edition.shelves.slice(1).flatMap(partNames));
    const mark = markOf(latest);
    if (mark) await store.put(mark, Buffer.from(`${JSON.stringify({ crawl_id: latest.published_id })}\n`));
    [shown, head] = [head.tag, await readHead(ports, spider)];
  }
}

/**
 * Shows the spider's edition to queries, unless another worker is doing so, which gives false. Side by side, the slower
 * could put back an older edition. A crash before this leaves its crawl unannounced, so it is done again.
 */
export async function show({ ports, leaseMs }: Publisher, spider: string): Promise<boolean> {
  if (!leaseMs) return writeHead(ports, spider).then(() => true);
  const { clock } = ports;
  const key = { partition: 'showing', sort: spider };
  const own = { token: uniqueToken(clock), until: clock.now() + leaseMs };
  const lease = await updateEntry<typeof own>(ports, key, (held) =>
    held && held.until > clock.now() ? undefined : own,
  );
  if (lease?.token !== own.token) return false;
  try {
    await writeHead(ports, spider);
  } finally {
    await updateEntry<typeof own>(ports, key, (held) => (held?.token === own.token ? { ...own, until: 0 } : undefined));
  }
  return true;
}

/** An edition whose crawl died before showing it is shown before the next replaces it, or its changes never would be. */
export async function showIfLeft(publisher: Publisher, latest: Latest | undefined): Promise<boolean> {
  const mark = latest && markOf(latest);
  return !mark || (await publisher.ports.store.get(mark)) !== undefined || show(publisher, latest.spider);
}

/** Deletes the files that the edition of this crawl replaced, if it is still the spider's. */
export async function removeRetired(ports: Ports, spider: string, crawl: string): Promise<void> {
  const { latest } = await readHead(ports, spider);
  if (latest?.published_id === crawl)
    await deleteUnneeded(ports, spider, (await readEdition(ports.store, spider, latest.edition)).retired);
}
