import type { Crawl } from '../model/crawl.ts';
import type { Entry } from '../ports/ledger.ts';
import type { Ports, WorkerPorts } from '../ports/ports.ts';
import { updateCrawl } from './crawls.ts';
import { shardedPartitions, smallPartitions, workPrefix } from './partitions.ts';
import { clear, isOutOfTime, scan } from './scan.ts';

// DynamoDB charges for a delete but not for an expiry. So a settled row gets its expiry in the write that settles it,
// before the crawl's end is known, and only a crawl that stays open for longer than the retention pays to move it.

/** Lists finished crawls in the order in which they expire. */
const EXPIRING = 'expiring';
const EXPIRED_A_SWEEP = 10;
const FILES_AT_ONCE = 1000;

/** The expiry to set when the crawl is at `now`. It doubles the crawl's age, so renewals stay few. */
export function expiryFor(startedAt: number, now: number, retentionMs: number): number {
  return now + retentionMs + Math.max(retentionMs, now - startedAt);
}

/** The expiry to write on a crawl's settled rows and item keys. */
export function expiryOf({ renewal, expiresAt }: Crawl): number | undefined {
  return renewal?.expiresAt ?? expiresAt;
}

/** Whether `retry` can no longer trust the crawl's rows to be whole. */
export function isGone({ deleted, expiresAt = Infinity }: Crawl, now: number): boolean {
  return deleted === true || now >= expiresAt;
}

/** The first step of a renewal: from now on, workers write the later expiry. */
export async function beginRenewalIfDue(ports: Ports, crawl: Crawl, retentionMs: number | undefined): Promise<void> {
  const now = ports.clock.now();
  if (crawl.expiresAt === undefined || crawl.renewal || retentionMs === undefined) return;
  if (crawl.expiresAt - now > retentionMs) return;
  const renewal = { expiresAt: expiryFor(crawl.startedAt, now, retentionMs), at: now };
  await updateCrawl(ports, crawl.id, (current) => (current.renewal ? undefined : { renewal }));
}

/** The second, once no worker can still hold the earlier expiry. Entries that have one never change, so nothing is undone. */
export async function completeRenewal(ports: WorkerPorts, id: string, expiresAt: number): Promise<boolean> {
  const visit = async (page: Entry[]): Promise<void> => {
    const due = page.filter((entry) => (entry.expiresAt ?? Infinity) < expiresAt);
    await ports.ledger.put(due.map((entry) => ({ ...entry, expiresAt })));
  };
  const partitions = shardedPartitions(id);
  if (!(await scan(ports, id, { name: 'renewal', token: expiresAt, partitions, totals: true, visit }))) return false;
  await updateCrawl(ports, id, ({ renewal }) =>
    renewal?.expiresAt === expiresAt ? { expiresAt, renewal: undefined } : undefined,
  );
  return true;
}

/** False if it had to stop before all was gone. */
async function remove(
  ports: Ports,
  id: string,
  partitions: readonly string[],
  mustStop: () => boolean,
): Promise<boolean> {
  // Marked first: a crash part-way must not leave a crawl that `retry` would take for whole.
  await updateCrawl(ports, id, () => ({ deleted: true }));
  if (!(await clear(ports.ledger, partitions, mustStop))) return false;
  const files: string[] = [];
  for await (const key of ports.store.list(workPrefix(id))) {
    if (files.push(key) < FILES_AT_ONCE) continue;
    await ports.store.delete(files.splice(0));
    if (mustStop()) return false;
  }
  await ports.store.delete(files);
  return true;
}

/** Removes a finished crawl's working state now. Its results and its own entry stay. Safe to repeat. */
export async function deleteCrawl(ports: Ports, id: string): Promise<void> {
  await remove(ports, id, [...smallPartitions(id), ...shardedPartitions(id)], () => false);
}

/** Books the removal of what, in a finished crawl, does not expire by itself. */
export async function scheduleExpiry({ ledger }: Ports, { id, expiresAt }: Crawl): Promise<void> {
  if (expiresAt === undefined) return;
  const sort = `${new Date(expiresAt).toISOString()} ${id}`;
  await ledger.put([{ partition: EXPIRING, sort, tag: 'booked', value: { id, at: expiresAt } }]);
}

export async function removeExpired(ports: WorkerPorts): Promise<void> {
  for (const entry of await ports.ledger.list<{ id: string; at: number }>(EXPIRING, { limit: EXPIRED_A_SWEEP })) {
    if (entry.value.at > ports.clock.now()) return;
    if (!(await remove(ports, entry.value.id, smallPartitions(entry.value.id), () => isOutOfTime(ports)))) return;
    await ports.ledger.delete([entry]);
  }
}
