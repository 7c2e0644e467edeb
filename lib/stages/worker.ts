import { Cache } from '../base/collections.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import type { Settings } from '../settings/settings.ts';
import { site } from '../spider/site.ts';
import type { Spider } from '../spider/spider.ts';

/** The user's code: spiders, and the settings that they share. */
export interface Project {
  readonly spiders: readonly Spider[];
  readonly settings?: Settings;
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
  /** Longer than any stage can run, so that none begun before a quiet pass is still writing after the next. */
  readonly graceMs: number;
  /** How long a crawl may show no activity before its unsettled rows are sent again. Infinite switches repair off. */
  readonly stallMs: number;
  /** Set when no other worker fetches for its crawls, so that hosts are paced in memory. */
  readonly alone?: boolean;
  /** The least time for which a finished crawl's working state is kept. By default it stays until it is deleted. */
  readonly retentionMs?: number;
}

/** One process's means of running stages. It keeps only caches, so it may die at any moment. */
export interface Worker extends WorkerOptions {
  readonly ports: WorkerPorts;
  readonly cache: Cache<unknown>;
}

const CACHED_CRAWLS = 20;

export function createWorker(ports: WorkerPorts, options: WorkerOptions): Worker {
  return { ...options, ports, cache: new Cache(CACHED_CRAWLS) };
}

/** A project's spider by name. The built-in `site` is there unless the project has its own. */
export function findSpider(project: Project, name: string): Spider | undefined {
  return [...project.spiders, site].find((spider) => spider.name === name);
}
