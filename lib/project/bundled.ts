import { readConfig } from '../spider/compose/config.ts';
import type { Spider } from '../spider/spider.ts';
import type { Project } from '../worker/worker.ts';
import { defaultOf, type Entry } from './entry.ts';
import { provide } from './provided.ts';

type Import = () => Promise<Entry>;

/** The project in a function's bundle. Only the config is loaded now: a spider waits for its first crawl. */
export async function bundledProject(spiders: readonly [name: string, Import][], config?: Import): Promise<Project> {
  provide();
  return {
    ...(config && readConfig(defaultOf(await config()), 'The config')),
    spiders: [],
    unloaded: new Map(spiders.map(([name, load]) => [name, async () => defaultOf(await load()) as Spider])),
  };
}
