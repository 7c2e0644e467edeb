import { allFinished, Semaphore } from '../../base/concurrency.ts';
import { merged } from '../../base/merged.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { askForSweep, listActive, updateCrawl } from '../../state/crawls.ts';
import { removeExpired } from '../../state/retention.ts';
import { scanningUntil } from '../../state/scan.ts';
import { openBatch } from '../../worker/context.ts';
import { prepareSpider, type Worker } from '../../worker/worker.ts';
import { visit, type Visited } from './visit.ts';

/** Seeds wait for the same workers, so a long scan goes on in turns of this length. */
const TURN_MS = 30_000;
/** A pass holds a page of each shard in memory. */
const CRAWLS_AT_ONCE = 10;
/** Long enough for a dead visitor's lease to run out, and for the next to die too. */
const STUCK_MS = 600_000;
const RETRY_MS = 15_000;

/**
 * Visits one crawl: applies its time limit, and resumes, repairs, closes or announces it as its state asks.
 * Sweeps overlap, so each takes a lease. It keeps a finish from being announced twice, and a pass from being paid for twice.
 * Gives false if the crawl is stuck: its visits have long been dying before their end.
 */
export async function sweepCrawl(worker: Worker, id: string, turnEndsAt = Infinity): Promise<boolean> {
  const { ports, graceMs } = worker;
  const token = uniqueToken(ports.clock);
  const crawl = await updateCrawl(ports, id, ({ sweeping }) => {
    const now = ports.clock.now();
    // The visit under way may have looked too early for whatever this one was asked for, so another follows it.
    if (sweeping && sweeping.until > now)
      return sweeping.again ? undefined : { sweeping: { ...sweeping, again: true } };
    return { sweeping: { token, until: now + graceMs, since: sweeping?.since ?? now, retryAt: sweeping?.retryAt } };
  });
  if (crawl.sweeping?.token !== token) return ports.clock.now() - (crawl.sweeping?.since ?? Infinity) < STUCK_MS;
  let visited: Visited | void;
  try {
    await prepareSpider(worker.project, crawl.spider);
    const batch = openBatch(worker, crawl);
    visited = await visit(merged(batch, { ports: scanningUntil(batch.ports, turnEndsAt) }));
  } catch (error) {
    // Publishing a large crawl takes many calls, and should not wait for the schedule after each that fails.
    const { retryAt: asked = 0 } = crawl.sweeping;
    const retryAt = asked <= ports.clock.now() ? ports.clock.now() + RETRY_MS : asked;
    await updateCrawl(ports, id, ({ sweeping }) =>
      sweeping?.token === token ? { sweeping: { ...sweeping, until: 0, retryAt } } : undefined,
    ).catch(() => {});
    if (retryAt > asked) await askForSweep(ports, crawl, RETRY_MS);
    throw error;
  }
  const { hasMore, ...noted } = visited ?? {};
  let isAskedFor = false;
  await updateCrawl(ports, id, ({ sweeping, notified }) => {
    isAskedFor = sweeping?.again === true && !notified;
    return sweeping?.token === token ? { ...noted, sweeping: undefined } : noted;
  });
  if (hasMore || isAskedFor) await askForSweep(ports, crawl);
  return true;
}

/** Visits these crawls for one turn, and gives those that are stuck. */
export async function sweepCrawls(worker: Worker, ids: readonly string[]): Promise<string[]> {
  const turnEndsAt = worker.ports.clock.now() + TURN_MS;
  const turns = new Semaphore(CRAWLS_AT_ONCE);
  const areMoving = await allFinished(ids.map((id) => turns.run(() => sweepCrawl(worker, id, turnEndsAt))));
  return ids.filter((_, index) => !areMoving[index]);
}

/** The scheduled visit to every open crawl, and the removal of those that have expired. Gives the ids of stuck crawls. */
export async function sweep(worker: Worker): Promise<string[]> {
  const { ports, retentionMs } = worker;
  const stuck = sweepCrawls(
    worker,
    (await listActive(ports.ledger)).map(({ id }) => id),
  );
  const removal = retentionMs === undefined ? [] : [removeExpired(scanningUntil(ports, ports.clock.now() + TURN_MS))];
  await allFinished<unknown>([stuck, ...removal]);
  return stuck;
}
