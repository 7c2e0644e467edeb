import { toError, UsageError } from '../base/errors.ts';
import { merged } from '../base/merged.ts';
import { someOf, suggest } from '../base/suggest.ts';
import { type Crawl, SMOKE_SPIDER } from '../model/crawl.ts';
import type { Step } from '../model/jobs.ts';
import { RequestError } from '../model/request/errors.ts';
import { renderModeOf } from '../model/request/render.ts';
import { createRequest, type RequestOptions } from '../model/request/request.ts';
import { secretValue } from '../model/request/secret.ts';
import { type ResolvedSettings, resolveSettings } from '../model/settings/settings.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { LogLevel, WorkerPorts } from '../ports/ports.ts';
import { parseArgs } from '../spider/args.ts';
import { HOOKS, newCall, type OfTheCall, withDeadline } from '../spider/call.ts';
import type { Log, SpiderContext } from '../spider/context.ts';
import { fileRequest } from '../spider/response/files.ts';
import type { Spider } from '../spider/spider.ts';
import { Extremes, spiderCounterName, Tally } from '../state/counters.ts';
import { SharedValues } from '../state/shared-values.ts';
import { CallState } from './call-state.ts';
import { findSpider, type Worker } from './worker.ts';

/** What one worker keeps about one crawl from batch to batch. */
export interface CrawlContext {
  readonly worker: Worker;
  readonly ports: WorkerPorts;
  readonly spider: Spider;
  readonly settings: ResolvedSettings;
  readonly context: SpiderContext;
  /** Counts that limits depend on. They are kept apart from the rest, whose names users can flood. */
  readonly tally: Tally;
  /** The spider's counts, and ours whose names hold a reason or are only for reading. */
  readonly spiderTally: Tally;
  readonly extremes: Extremes;
  readonly shared: SharedValues;
  /** Set when a later deploy left the crawl without a usable spider. Its requests then fail with this. */
  readonly fault?: RequestError;
  /** Takes the place of the context's in the calls that may read secrets. */
  readonly secret: SpiderContext['secret'];
  /** What `make` gives, made once for this worker and crawl. */
  once<T>(make: (ctx: CrawlContext) => T): T;
}

/** A crawl as one batch finds it. */
export interface BatchContext extends CrawlContext {
  readonly crawl: Crawl;
}

type CrawlInput = Pick<Crawl, 'id' | 'spider' | 'args' | 'settings' | 'retryOf'>;

const LEVELS = ['DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'];

function createLog(ports: WorkerPorts, settings: ResolvedSettings, crawl: string): Log {
  const at = (level: LogLevel): Log['info'] =>
    settings.logEnabled && LEVELS.indexOf(level) >= LEVELS.indexOf(settings.logLevel)
      ? (message, fields) => ports.log(level, message, { ...fields, crawl })
      : () => {};
  return { debug: at('DEBUG'), info: at('INFO'), warning: at('WARNING'), error: at('ERROR') };
}

/** Deployed, the parse function may not read secrets, and a spider must not work only on a laptop. */
const refuseSecret = (name: string): Promise<never> =>
  Promise.reject(
    new UsageError(
      `Only a pipeline, a destination or closed() can read a secret. In a request, use secret('${name}').`,
    ),
  );

/** Throws a `UsageError` if the spider is unknown, or the arguments or settings do not suit it. */
export function createCrawlContext(worker: Worker, crawl: CrawlInput): CrawlContext {
  if (crawl.spider === SMOKE_SPIDER) worker = worker.forSmoke?.(worker, crawl.id) ?? worker;
  const { ports, project } = worker;
  const spider = findSpider(project, crawl.spider);
  if (!spider) {
    const names = [...project.spiders.map(({ name }) => name), ...(project.unloaded?.keys() ?? []), 'site'];
    throw new UsageError(
      `Unknown spider ${crawl.spider}.${suggest(crawl.spider, names) || ` There are: ${someOf(names)}.`}`,
    );
  }
  const settings = resolveSettings(
    worker.defaults,
    project.settings,
    { render: renderModeOf(spider.render) },
    spider.settings,
    crawl.settings,
  );
  const spiderTally = new Tally();
  const extremes = new Extremes();
  const shared = new SharedValues(ports.ledger, [crawl.id, ...(crawl.retryOf ?? [])]);
  const tables = spider.items.map(({ table }) => table);
  const context = newCall<Omit<SpiderContext, OfTheCall>>({
    ...(spider.hooks && { [HOOKS]: spider.hooks }),
    name: spider.name,
    crawlId: crawl.id,
    args: parseArgs(spider, crawl.args),
    params: spider.params,
    settings,
    log: createLog(ports, settings, crawl.id),
    stats: {
      inc: (name, by) => spiderTally.inc(spiderCounterName(name, tables), by),
      max: (name, value) => extremes.note('max', spiderCounterName(name, tables), value),
      min: (name, value) => extremes.note('min', spiderCounterName(name, tables), value),
    },
    secret: refuseSecret,
    state: new CallState(shared, () => uniqueToken(ports.clock)),
    request: (url, callback, options?: RequestOptions) => createRequest(url, callback, options),
    download: fileRequest as SpiderContext['download'],
  });
  const made = new Map<unknown, unknown>();
  const ctx: CrawlContext = {
    worker,
    ports,
    spider,
    settings,
    context,
    spiderTally,
    extremes,
    shared,
    secret: (name) => secretValue(ports, name),
    tally: new Tally(),
    once<T>(make: (ctx: CrawlContext) => T): T {
      if (!made.has(make)) made.set(make, make(ctx));
      return made.get(make) as T;
    },
  };
  return ctx;
}

function contextOrFault(worker: Worker, crawl: Crawl): CrawlContext {
  try {
    return createCrawlContext(worker, crawl);
  } catch (error) {
    const project = { spiders: [{ name: crawl.spider, items: [], callbacks: {} }] };
    const fault = new RequestError('spider unavailable', toError(error).message);
    return { ...createCrawlContext({ ...worker, project }, { ...crawl, args: {}, settings: {} }), fault };
  }
}

export function openBatch(worker: Worker, crawl: Crawl): BatchContext {
  const key = `${crawl.id} ${JSON.stringify(crawl.settings)}`;
  let ctx = worker.cache.get(key) as CrawlContext | undefined;
  if (!ctx) worker.cache.set(key, (ctx = contextOrFault(worker, crawl)));
  return merged(ctx, { crawl });
}

/** `this.state` for the code that one job runs. `owner` must be the same when that is repeated. */
export function callState(batch: BatchContext, owner: string, steps?: Step[]): CallState {
  return new CallState(batch.shared, owner, batch, steps);
}

/** Calls the user's code with a context of its own, and gives up on it after `CALLBACK_TIMEOUT`. */
export function withCallbackTimeout<T>(
  batch: BatchContext,
  work: (call: SpiderContext) => T | Promise<T>,
  owner = 'crawl',
  steps?: Step[],
): Promise<T> {
  const state = callState(batch, owner, steps);
  return CallState.settled(state, withDeadline(batch.ports.clock, newCall(batch.context, { state }), work));
}
