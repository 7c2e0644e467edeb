import { UsageError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import { installedBrowser } from '../../download/browser/chromium/installed.ts';
import { localFrontier } from '../../frontier/local/index.ts';
import { isUpToDate, migrate } from '../../migrations/index.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { Outlets, WorkerPorts } from '../../ports/ports.ts';
import { assertUnusedId, checkTables } from '../../results/tables/catalog.ts';
import { tablesOf } from '../../results/tables/tables.ts';
import { acceptSeed } from '../../stages/seed/index.ts';
import type { SeedBody } from '../../stages/seed/seed-body.ts';
import { assertSameCrawl } from '../../stages/seed/seeding.ts';
import { recordTables } from '../../stages/store/remember.ts';
import { dueCompactions } from '../../state/compactions.ts';
import { crawlKey, readCrawl, resumeCrawl, updateCrawl } from '../../state/crawls.ts';
import { assertCanRender } from '../../worker/browser.ts';
import { createCrawlContext, openBatch } from '../../worker/context.ts';
import { findSpider, type Project, type Worker, type WorkerOptions } from '../../worker/worker.ts';
import { localWorker, toStderr } from '../in-process/worker.ts';
import { assertNoCrawlRuns, hasCompany, lockCrawl, whileLocked } from './lock.ts';
import type { LocalPorts } from './ports.ts';
import { ReceiveCounts } from './receive-counts.ts';
import { runStages } from './runner.ts';
import { type ParseThreads, parseThreads, type ThreadSource } from './threads/pool.ts';

export interface LocalCrawl {
  readonly project: Project;
  /** If its crawl exists, that crawl is continued. */
  readonly seed: SeedBody & { readonly crawl: string };
  readonly log: WorkerPorts['log'];
  /** Whether the last run of this crawl was seen to die by its own hand. */
  readonly crashed?: boolean;
  readonly network?: WorkerOptions['network'];
  /** Without it, callbacks run on this thread alone. */
  readonly threads?: ThreadSource;
  /** Ends the run early, leaving the crawl to be resumed. */
  readonly signal?: AbortSignal;
  /** Called once the crawl is seeded and this process's to run. */
  readonly onStart?: (worker: Worker, crawl: Crawl, threads?: ParseThreads) => void | Promise<void>;
}

/** A worker that can also deliver, unless its folder is to be thrown away. */
export function folderWorker(
  ports: LocalPorts,
  project: Project,
  log: WorkerPorts['log'],
  options?: Partial<WorkerOptions>,
): Worker {
  const outlets: Outlets = {
    putObject: async (url, chunks) => (await import('../aws/objects.ts')).putObject(url, chunks),
    whileAlone: (name, work) => whileLocked(ports.disk, name, work),
  };
  return localWorker(ports.isTemporary ? ports : { ...ports, outlets }, project, log, options);
}

/** Migrates a folder, or waits for the process that is doing so. What a kill leaves is taken up by the next opening. */
export function migrateLocally(ports: LocalPorts, notice: string): Promise<void> {
  return whileLocked(ports.disk, '#migration', async () => {
    if (await isUpToDate(ports, ports.folder)) return;
    assertNoCrawlRuns(ports.disk);
    toStderr('INFO', notice);
    await migrate(localWorker(ports, { spiders: [] }, toStderr));
  });
}

/** Starts the crawl, or readies an existing one to go on with any settings newly given. */
async function begin(worker: Worker, seed: LocalCrawl['seed'], existing?: Crawl): Promise<Crawl> {
  const { ports } = worker;
  if (existing) assertSameCrawl(existing, seed);
  if (!existing || seed.url !== undefined || seed.urls) {
    // The same command gives the same id, so running it again adds nothing.
    const id = sha1(JSON.stringify([seed.url, seed.urls]));
    const { rejections } = await acceptSeed(worker, { id, body: JSON.stringify(seed) });
    if (rejections[0]) throw new UsageError(rejections[0].reason);
  }
  if (existing && !existing.finish) {
    const settings = { ...existing.settings, ...seed.settings };
    assertCanRender(createCrawlContext(worker, { ...existing, settings }));
    await updateCrawl(ports, seed.crawl, () => ({ settings }));
    await resumeCrawl(ports, seed.crawl);
  }
  return (await readCrawl(ports.ledger, seed.crawl))!;
}

/** Runs one crawl in this process, and gives it as it stands at the end. */
export async function crawlLocally(
  ports: LocalPorts,
  { project, seed, log, crashed = false, signal, onStart, network, threads: source }: LocalCrawl,
): Promise<Crawl> {
  const unlock = lockCrawl(ports.disk, crawlKey(seed.crawl).sort);
  const existing = await readCrawl(ports.ledger, seed.crawl).catch((error: Error) => (unlock(), Promise.reject(error)));
  const frontier = localFrontier(() => hasCompany(ports.disk), existing !== undefined);
  const browser = installedBrowser();
  let threads: ParseThreads | undefined;
  const worker = folderWorker(ports, project, log, { frontier, network, browser });
  try {
    // What Athena could not hold is refused here too, before anything is stored.
    tablesOf(project.spiders.filter(({ name }) => name === seed.spider));
    const spider = findSpider(project, existing?.spider ?? seed.spider ?? 'site');
    if (!existing) await assertUnusedId(ports.store, seed.crawl);
    // A stopped crawl runs no callback, and a finished one keeps the definitions that it ran with.
    const runs = spider && !existing?.finish && !existing?.stopping;
    const since = runs && (await checkTables(ports, spider, existing, (message) => log('WARNING', message)));
    const crawl = await begin(worker, seed, existing);
    const ctx = openBatch(worker, crawl);
    if (ctx.fault) throw new UsageError(ctx.fault.message);
    if (since) await recordTables(ctx, since);
    ports.disk.commit();
    if (source && !crawl.finish) threads = parseThreads(ctx, source);
    await onStart?.(worker, crawl, threads);
    const receives = new ReceiveCounts(ports, crawl.id, crashed);
    const ended = await runStages(ports, ctx, { receives, threads, signal }).finally(() => receives.clear());
    // Nothing runs between local crawls, so each does what has come due, for whichever crawl.
    if (ended.notified && (await dueCompactions(ports.ledger, ports.clock.now())).length > 0)
      await (await import('../../stages/sweep/compaction.ts')).compactDue(worker, Infinity);
    return ended;
  } finally {
    await threads?.close();
    await browser.close();
    await frontier.close();
    unlock();
  }
}
