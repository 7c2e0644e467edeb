import { Cache } from '../base/collections.ts';
import type { Settings } from '../model/settings/settings.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import { type SharedConfig, withSteps } from '../spider/compose/config.ts';
import { site } from '../spider/generic/site.ts';
import type { Downloader } from '../spider/middleware.ts';
import type { Spider } from '../spider/spider.ts';
import type { Browser } from './browser.ts';
import type { BatchContext } from './context.ts';
import type { Frontier } from './frontier.ts';
import type { BodyBudget } from './transfer.ts';

/** The user's code: spiders, and what they share. */
export interface Project extends SharedConfig {
  readonly spiders: readonly Spider[];
  /** More spiders by name, each loaded by `prepareSpider` when a crawl first needs it. */
  readonly unloaded?: ReadonlyMap<string, () => Promise<Spider>>;
}

/** How one place of running differs from another, ports aside. */
export interface WorkerOptions {
  readonly project: Project;
  /** Settings under the project's, such as a stack's page cap. */
  readonly defaults?: Settings;
  /** Where a seed that names no spider goes. Defaults to `site`. */
  readonly defaultSpider?: string;
  /** The hosts that may have private addresses: a list, or whichever the user seeded. */
  readonly privateHosts: readonly string[] | 'seeded';
  /** Runs `work`, which stores results or settles rows, so that no sweep can finish the crawl meanwhile. */
  readonly whileSettling: (batch: BatchContext, work: () => Promise<void>) => Promise<void>;
  /** On a stack, gives the worker that stands in for this one in a crawl of `dragline doctor --smoke`. */
  readonly forSmoke?: (worker: Worker, crawl: string) => Worker;
  /** Longer than any stage can run beside the sweep. */
  readonly graceMs: number;
  /** How long a crawl may show no activity before its unsettled rows are sent again. Infinite switches repair off. */
  readonly stallMs: number;
  readonly frontier: Frontier;
  /** The memory that the process may use, from which its budgets of bytes follow. A local crawl keeps the default. */
  readonly memoryMb?: number;
  /** What renders pages: this worker's browser, or a stage that has one. With neither, a page to render fails. */
  readonly browser?: Browser | 'render stage';
  /** Stands in for the network in tests, for robots.txt too. */
  readonly network?: Downloader;
  /** The least time for which a finished crawl's working state is kept. By default it stays until it is deleted. */
  readonly retentionMs?: number;
}

/** One process's means of running stages. It keeps only caches, so it may die at any moment. */
export interface Worker extends WorkerOptions {
  readonly ports: WorkerPorts;
  readonly cache: Cache<unknown>;
  readonly bodies: BodyBudget;
  /** How much of a crawl's lines is held at once, to find its changes. */
  readonly sortBytes: number;
}

const CACHED_CRAWLS = 20;
/** Node, the code and the caches. */
const BASE_MB = 128;
/** A byte in hand is there many times over: as bytes, as text, as objects, and as garbage that is yet to be collected. */
const COPIES = 24;

/** The bytes of messages that a worker handles at once. */
export function batchBytes({ memoryMb = 512 }: Pick<WorkerOptions, 'memoryMb'>): number {
  return Math.max(1, (memoryMb - BASE_MB) / COPIES) * 2 ** 20;
}

export function createWorker(ports: WorkerPorts, options: WorkerOptions): Worker {
  const bytes = batchBytes(options);
  return {
    ...options,
    ports,
    cache: new Cache(CACHED_CRAWLS),
    bodies: { limit: 2 * bytes, held: new Set(), total: 0 },
    sortBytes: bytes / 6,
  };
}

/** What came of each of a project's `unloaded` spiders: it gives the spider, or throws what kept it from loading. */
const outcomes = new WeakMap<object, () => Spider>();

/** Must end before a crawl's context is made wherever the project may have `unloaded` spiders. It never rejects. */
export async function prepareSpider({ unloaded }: Project, name: string): Promise<void> {
  const load = unloaded?.get(name);
  if (!load || outcomes.has(load)) return;
  try {
    const spider = await load();
    outcomes.set(load, () => spider);
  } catch (error) {
    outcomes.set(load, () => {
      throw error;
    });
  }
}

/** A project's spider by name, with the project's steps. The built-in `site` is there unless the project has its own. */
export function findSpider({ spiders, unloaded, steps }: Project, name: string): Spider | undefined {
  const named = (spider: Spider): boolean => spider.name === name;
  const load = unloaded?.get(name);
  if (load && !outcomes.has(load)) throw new Error(`Spider ${name} was used before prepareSpider.`);
  const spider = spiders.find(named) ?? (load && outcomes.get(load)!()) ?? [site].find(named);
  return spider && withSteps(spider, steps);
}
