import { UsageError } from '../base/errors.ts';
import { sha1 } from '../base/hash.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import { type Crawl, crawlKey, readCrawl, updateCrawl } from '../protocol/crawls.ts';
import type { SeedBody } from '../protocol/seed-body.ts';
import { resumeCrawl } from '../protocol/steering.ts';
import { saveTables } from '../results/catalog.ts';
import { tablesOf } from '../results/tables.ts';
import { acceptSeed } from '../stages/control.ts';
import { createSetup } from '../stages/run.ts';
import { createWorker, type Project, type Worker } from '../stages/worker.ts';
import { lockCrawl } from './lock.ts';
import type { LocalPorts } from './ports.ts';
import { Pump } from './pump.ts';
import { Strikes } from './strikes.ts';

export interface LocalCrawl {
  readonly project: Project;
  /** If its crawl exists, that crawl is continued. */
  readonly seed: SeedBody & { readonly crawl: string };
  readonly log: WorkerPorts['log'];
  /** Whether the last run of this crawl was seen to die by its own hand. */
  readonly crashed?: boolean;
  /** Ends the run early, leaving the crawl to be resumed. */
  readonly signal?: AbortSignal;
  /** Called once the crawl is seeded and this process's to run. */
  readonly onStart?: (worker: Worker, crawl: Crawl) => void | Promise<void>;
}

/** With every stage in one process, an idle moment proves that nothing is in flight: finish and repair need not wait. */
export function localWorker(ports: LocalPorts, project: Project, log: WorkerPorts['log']): Worker {
  const own = {
    log,
    publish: async () => {},
    secret: async (name: string) => process.env[name],
    remainingMs: () => Infinity,
  };
  return createWorker({ ...ports, ...own }, { project, privateHosts: 'seeded', alone: true, graceMs: 0, stallMs: 0 });
}

/** Starts the crawl, or readies an existing one to go on with any settings newly given. */
async function begin(worker: Worker, seed: LocalCrawl['seed']): Promise<Crawl> {
  const { ports } = worker;
  const existing = await readCrawl(ports.ledger, seed.crawl);
  if (existing && seed.spider !== undefined && seed.spider !== existing.spider) {
    throw new UsageError(
      `Crawl ${seed.crawl} belongs to spider ${existing.spider}, not ${seed.spider}. Use another crawl id.`,
    );
  }
  if (existing && seed.args && Object.entries(seed.args).some(([name, value]) => existing.args[name] !== value)) {
    throw new UsageError(
      `Crawl ${seed.crawl} was started with other arguments: ${JSON.stringify(existing.args)}. Use another crawl id.`,
    );
  }
  if (!existing || seed.url !== undefined || seed.urls) {
    // The same command gives the same id, so running it again adds nothing.
    const id = sha1(JSON.stringify([seed.url, seed.urls]));
    const { rejections } = await acceptSeed(worker, { id, body: JSON.stringify(seed) });
    if (rejections[0]) throw new UsageError(rejections[0].reason);
  }
  if (existing && !existing.finish) {
    const settings = { ...existing.settings, ...seed.settings };
    createSetup(worker, { ...existing, settings });
    await updateCrawl(ports, seed.crawl, () => ({ settings }));
    await resumeCrawl(ports, seed.crawl);
  }
  return (await readCrawl(ports.ledger, seed.crawl))!;
}

/** Runs one crawl in this process, and gives it as it stands at the end. */
export async function crawlLocally(
  ports: LocalPorts,
  { project, seed, log, crashed = false, signal, onStart }: LocalCrawl,
): Promise<Crawl> {
  const worker = localWorker(ports, project, log);
  // What Athena could not hold is refused here too, before anything is stored.
  tablesOf(project.spiders.filter(({ name }) => name === seed.spider));
  lockCrawl(ports.disk, crawlKey(seed.crawl).sort);
  const crawl = await begin(worker, seed);
  const setup = createSetup(worker, crawl);
  await saveTables(ports.store, crawl, setup);
  ports.disk.commit();
  await onStart?.(worker, crawl);
  const strikes = new Strikes(ports, crawl.id, crashed);
  try {
    return await new Pump(worker, ports, strikes, setup.settings, crawl.id).run(signal);
  } finally {
    strikes.clear();
  }
}
