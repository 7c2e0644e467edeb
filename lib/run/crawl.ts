import { EventEmitter, once } from 'node:events';
import type { z } from 'zod';
import { closeIdleConnections } from '../download/http/client.ts';
import type { Changes, Crawl, Stats } from '../model/crawl.ts';
import type { Item } from '../model/item.ts';
import type { Settings } from '../model/settings/settings.ts';
import { systemClock } from '../ports/clock.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import { toStderr } from '../runtime/in-process/worker.ts';
import type { LocalPorts } from '../runtime/local/ports.ts';
import { watchItems } from '../runtime/local/watch-items.ts';
import { checkSpider } from '../spider/check.ts';
import { type Config, readConfig } from '../spider/compose/config.ts';
import type { Spider, Traits, Typed } from '../spider/spider.ts';
import type { SeedBody } from '../stages/seed/seed-body.ts';
import { readCounters } from '../state/counters.ts';

export interface RunOptions<Args = Readonly<Record<string, unknown>>> {
  /** As with `-a`. */
  readonly args?: Args;
  /** As with `-s`. */
  readonly settings?: Settings;
  /** The default export of `dragline.config.ts`, which is not read unless it is given here. */
  readonly config?: Config;
  /** Seeds, in place of the spider's own start. */
  readonly urls?: readonly string[];
  /** Where to keep the crawl and its tables: `.dragline` is where the command line looks. By default nothing is kept. */
  readonly folder?: string;
  /** Names the crawl, or continues the one of that name in `folder`. */
  readonly crawl?: string;
  /** Interrupts the crawl, as Ctrl-C does. */
  readonly signal?: AbortSignal;
  /** Takes each log line. By default they go to stderr. */
  readonly log?: WorkerPorts['log'];
}

export interface RunResult {
  readonly crawl: string;
  /** Why it finished, or `interrupted` if it has not. */
  readonly reason: string;
  /** Why it counts as failed. Empty if it succeeded. */
  readonly problems: readonly string[];
  readonly stats: Stats;
  /** What it did to the current rows. Absent unless it was published. */
  readonly changes?: Changes;
}

/** A crawl that starts when it is first iterated or asked for its result. Leaving the loop interrupts it. */
export interface Run<I extends Item = Item> extends AsyncIterable<I> {
  /** Waits for the end. It rejects if the crawl could not run, and not for pages that failed. */
  result(): Promise<RunResult>;
}

type ArgsOf<Shape> = Shape extends z.ZodRawShape ? z.input<z.ZodObject<Shape>> : Readonly<Record<string, unknown>>;

async function withPorts<T>(folder: string | undefined, act: (ports: LocalPorts) => Promise<T>): Promise<T> {
  // The runner and its native code are loaded late, so that a program which only scrapes does not pay for them.
  const { openFolder, withTemporaryPorts } = await import('../runtime/local/ports.ts');
  if (folder === undefined) return withTemporaryPorts(act);
  const ports = await openFolder(folder);
  return act(ports).finally(() => ports.disk.close());
}

async function resultOf({ ledger }: LocalPorts, { id, finish, changes, notified }: Crawl): Promise<RunResult> {
  // Until it is announced, a guard may yet hold it.
  const { reason = 'interrupted', problems = [], stats = await readCounters(ledger, id) } = (notified && finish) || {};
  return { crawl: id, reason, problems, stats, ...(changes && { changes }) };
}

/** Runs a spider in this process, through the same stages as `dragline crawl`, and gives its items as they are stored. */
export function crawl<T extends Traits = Traits>(
  spider: Spider & Typed<T>,
  options: RunOptions<ArgsOf<T['args']>> = {},
): Run<T['item']> {
  const { args, settings, urls, config = {}, folder, log = toStderr } = options;
  const shared = readConfig(config, 'The config');
  if (options.crawl === undefined) checkSpider(spider);
  // Through JSON, as any seed goes: a date among the arguments becomes text, which its schema reads again.
  const seed = JSON.parse(JSON.stringify({ spider: spider.name, urls, args, settings })) as SeedBody;
  const leaving = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, leaving.signal]) : leaving.signal;
  const changes = new EventEmitter().setMaxListeners(0);
  /** Undefined while nobody iterates. */
  let unread: Item[] | undefined;
  let hasMissed = false;
  let running: Promise<RunResult> | undefined;

  const start = (): Promise<RunResult> =>
    withPorts(folder, async (ports) => {
      const { crawlLocally } = await import('../runtime/local/crawl.ts');
      const id = options.crawl ?? (await import('../stages/seed/seeding.ts')).newCrawlId(systemClock, spider.name);
      // A batch is not stored until the reader has taken its items, so a slow reader slows the crawl and fills no memory.
      const put: LocalPorts['store']['put'] = async (...given) => {
        while (unread?.length) await once(changes, 'taken');
        return ports.store.put(...given);
      };
      const watched = watchItems(spider, (item) => {
        if (!unread) hasMissed = true;
        else if (unread.push(item) === 1) changes.emit('news');
      });
      const ended = await crawlLocally(
        { ...ports, store: { ...ports.store, put } },
        { project: { ...shared, spiders: [watched] }, seed: { ...seed, crawl: id }, log, signal },
      );
      return resultOf(ports, ended);
    }).finally(closeIdleConnections);

  return {
    result: () => (running ??= start()),
    async *[Symbol.asyncIterator]() {
      if (unread || hasMissed)
        throw new TypeError(
          "A crawl's items can be read by only one loop, which must begin before result() is awaited.",
        );
      unread = [];
      let isOver = false;
      const end = (): void => void ((isOver = true), changes.emit('news'));
      (running ??= start()).then(end, end);
      try {
        while (unread.length > 0 || !isOver) {
          if (unread.length === 0) await once(changes, 'news');
          const items = unread.slice();
          yield* items;
          unread.splice(0, items.length);
          changes.emit('taken');
        }
      } finally {
        unread = undefined;
        hasMissed = true;
        leaving.abort();
        changes.emit('taken');
        await running;
      }
    },
  };
}
