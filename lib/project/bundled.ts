import { createRequire, isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { readConfig } from '../spider/compose/config.ts';
import type { Spider } from '../spider/spider.ts';
import type { Project } from '../worker/worker.ts';
import { COMPILED, link, type Runnable } from './link.ts';

/** What a function's bundle holds of the user's code, by path from its root. */
export interface Manifest {
  /** By name. */
  readonly spiders: Readonly<Record<string, string>>;
  readonly config?: string;
}

/** Exports, by name, a function that loads each package that the user's files import. */
export const PACKAGES_FILE = 'node_modules/packages.js';

/** The project in the bundle whose entry file this is. Only the config is loaded now: a spider waits for its first crawl. */
export function bundledProject(entry: string, { spiders, config }: Manifest): Project {
  const require = createRequire(entry);
  const root = dirname(entry);
  const load = link({
    own: (file) => require(file + COMPILED) as Runnable,
    installed: (name) =>
      isBuiltin(name) ? require(name) : (require(join(root, PACKAGES_FILE)) as Record<string, () => unknown>)[name]!(),
  });
  const defaultOf = (path: string): unknown => load(join(root, path)).default;
  return {
    ...(config !== undefined && readConfig(defaultOf(config), config)),
    spiders: [],
    unloaded: new Map(Object.entries(spiders).map(([name, path]) => [name, () => defaultOf(path) as Spider])),
  };
}
