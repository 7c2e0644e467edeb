import { extended } from '../base/extended.ts';
import { toError, UsageError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import type { LogLevel, WorkerPorts } from '../ports/ports.ts';
import { Tally } from '../protocol/counters.ts';
import type { Crawl } from '../protocol/crawls.ts';
import { type ResolvedSettings, resolveSettings } from '../settings/settings.ts';
import { parseArgs } from '../spider/args.ts';
import type { Log, SpiderContext } from '../spider/context.ts';
import { RequestError } from '../spider/failure.ts';
import { createRequest, type RequestOptions } from '../spider/request.ts';
import type { Spider } from '../spider/spider.ts';
import { findSpider, type Worker } from './worker.ts';

/** What one worker keeps about one crawl from batch to batch. */
export interface Setup {
  readonly worker: Worker;
  readonly ports: WorkerPorts;
  readonly spider: Spider;
  readonly settings: ResolvedSettings;
  readonly context: SpiderContext;
  /** Counts that limits depend on. They are kept apart from the context's, which users can flood. */
  readonly tally: Tally;
  readonly spiderTally: Tally;
  /** Set when a later deploy left the crawl without a usable spider. Its requests then fail with this. */
  readonly fault?: RequestError;
  /** What `make` gives, made once for this worker and crawl. */
  once<T>(make: (setup: Setup) => T): T;
}

/** A crawl as one batch finds it. */
export interface Run extends Setup {
  readonly crawl: Crawl;
}

type CrawlInput = Pick<Crawl, 'id' | 'spider' | 'args' | 'settings'>;

const LEVELS = ['DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'];

function createLog(ports: WorkerPorts, settings: ResolvedSettings, crawl: string): Log {
  const at = (level: LogLevel): Log['info'] =>
    settings.logEnabled && LEVELS.indexOf(level) >= LEVELS.indexOf(settings.logLevel)
      ? (message, fields) => ports.log(level, message, { ...fields, crawl })
      : () => {};
  return { debug: at('DEBUG'), info: at('INFO'), warning: at('WARNING'), error: at('ERROR') };
}

/** Throws a `UsageError` if the spider is unknown, or the arguments or settings do not suit it. */
export function createSetup(worker: Worker, crawl: CrawlInput): Setup {
  const { ports, project } = worker;
  const spider = findSpider(project, crawl.spider);
  if (!spider) {
    const names = [...project.spiders.map(({ name }) => name), 'site'];
    throw new UsageError(
      `Unknown spider ${crawl.spider}.${suggest(crawl.spider, names) || ` There are: ${names.join(', ')}.`}`,
    );
  }
  const settings = resolveSettings(worker.defaults, project.settings, spider.settings, crawl.settings);
  const spiderTally = new Tally();
  const context: SpiderContext = {
    name: spider.name,
    crawlId: crawl.id,
    args: parseArgs(spider, crawl.args),
    settings,
    log: createLog(ports, settings, crawl.id),
    stats: { inc: (name, by) => spiderTally.inc(name, by) },
    request: (url, callback, options?: RequestOptions) => createRequest(url, callback, options),
  };
  const made = new Map<unknown, unknown>();
  const setup: Setup = {
    worker,
    ports,
    spider,
    settings,
    context,
    spiderTally,
    tally: new Tally(),
    once<T>(make: (setup: Setup) => T): T {
      if (!made.has(make)) made.set(make, make(setup));
      return made.get(make) as T;
    },
  };
  return setup;
}

function setupOrFault(worker: Worker, crawl: Crawl): Setup {
  try {
    return createSetup(worker, crawl);
  } catch (error) {
    const project = { spiders: [{ name: crawl.spider, items: [], callbacks: {} }] };
    const fault = new RequestError('spider unavailable', toError(error).message);
    return { ...createSetup({ ...worker, project }, { ...crawl, args: {}, settings: {} }), fault };
  }
}

export function openRun(worker: Worker, crawl: Crawl): Run {
  const key = `${crawl.id} ${JSON.stringify(crawl.settings)}`;
  let setup = worker.cache.get(key) as Setup | undefined;
  if (!setup) worker.cache.set(key, (setup = setupOrFault(worker, crawl)));
  return extended(setup, { crawl });
}
