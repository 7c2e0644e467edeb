import { availableParallelism } from 'node:os';
import { performance } from 'node:perf_hooks';
import type { Worker as Thread } from 'node:worker_threads';
import type { Delivery } from '../../../ports/queues.ts';
import type { Undelivered } from '../../../stages/shared/deliver.ts';
import { readCounters } from '../../../state/counters.ts';
import type { CrawlContext } from '../../../worker/context.ts';
import { connect, type Remote } from './channel.ts';
import { offerPorts } from './remote-ports.ts';

/** While one batch waits for the ledger, the thread has others to work on. */
const BATCHES_A_THREAD = 3;
export const THREAD_BATCH = 24;
const WINDOW_MS = 1500;
/** A thread costs about four seconds of CPU time to load and warm up, which a shorter crawl than this would not repay. */
const LEAST_LEFT_MS = 20_000;
/** Below this share of its time, the crawl's own thread is waiting for the network. */
const BUSY = 0.85;
/** Lighter pages than this gain too little from a thread, as each must be handed over. */
const HEAVY_PAGE_MS = 2;

/** What the crawl's thread may ask of a parse thread. */
export type ParseCalls = { parse(deliveries: readonly Delivery[]): Promise<Undelivered[]>; ping(): void };

export interface ThreadSource {
  /** Starts a thread that calls `serveParsing`. If that thread dies, the crawl's must die too, so that a page is blamed. */
  start(): Thread;
  /** Threads share no variables, so with such code they could change the rows, and start only when asked for. */
  readonly hasUsersCode: boolean;
}

export type ParseThreads = ReturnType<typeof parseThreads>;

/** The threads that parse a local crawl's pages beside its own thread, and the decision to start one. */
export function parseThreads({ ports, context, settings }: CrawlContext, source: ThreadSource) {
  /** Each has its batches in hand, which are infinite while it is still loading. */
  const members: { readonly thread: Thread; readonly call: Remote<ParseCalls>; batches: number }[] = [];
  let window = { usage: performance.eventLoopUtilization(), done: 0 };

  function start(): void {
    const thread = source.start();
    const call = connect<ParseCalls>(thread, offerPorts(ports), (error) => (pool.failure ??= { error }));
    const member = { thread, call, batches: Infinity };
    members.push(member);
    void call('ping').then(() => (member.batches = 0));
    pool.reserve = (members.length * (BATCHES_A_THREAD + 1) + 1) * THREAD_BATCH;
  }

  const pool = {
    /** The pages that may wait in memory so that no thread runs dry. */
    reserve: 0,
    /** Whether the user's callbacks were seen to hold the crawl back, with a core to spare. */
    wouldHelp: false,
    /** That of a port which a thread called. */
    failure: undefined as { error: unknown } | undefined,

    /** Whether the crawl's own thread is to parse, with this many pages waiting: it takes what the others cannot. */
    leavesPages: (waiting: number): boolean =>
      members.length === 0 || (settings.parseThreads === undefined && waiting > members.length * THREAD_BATCH),

    /** A thread that has work can wait for a full batch, which costs no more calls than a small one. */
    hasRoom: (waiting: number): boolean =>
      members.some(({ batches }) => batches < (waiting >= THREAD_BATCH ? BATCHES_A_THREAD : 1)),

    /** Books a batch on the least busy thread, and gives the function that parses it. */
    book(): ParseCalls['parse'] {
      const member = members.reduce((best, next) => (next.batches < best.batches ? next : best));
      member.batches++;
      return (deliveries) => member.call('parse', deliveries).finally(() => member.batches--);
    },

    /**
     * Called when the crawl's own thread has parsed a batch. Adds a thread if that one is busy with a long crawl that
     * extracts content: the built-in spider's other work is too light to repay a thread, on any site.
     */
    async parsedHere(): Promise<void> {
      if (settings.parseThreads !== undefined || pool.wouldHelp || !(source.hasUsersCode || settings.content)) return;
      const last = window;
      const { active, idle, utilization } = performance.eventLoopUtilization(last.usage);
      if (active + idle < WINDOW_MS) return;
      window = { usage: performance.eventLoopUtilization(), done: last.done };
      const { scheduled = 0, done = 0, failed = 0, skipped = 0 } = await readCounters(ports.ledger, context.crawlId);
      window.done = done;
      const hasCore = members.length + 1 < availableParallelism() && members.every(({ batches }) => batches < Infinity);
      // The first window is slow, as its code is yet to be optimised.
      if (last.done === 0 || utilization < BUSY || !hasCore || done === last.done) return;
      const pageMs = active / (done - last.done);
      const left = Math.min(scheduled, settings.closespiderPagecount || Infinity) - done - failed - skipped;
      if (left * pageMs < LEAST_LEFT_MS) return;
      if (source.hasUsersCode) pool.wouldHelp = pageMs >= HEAVY_PAGE_MS;
      // With threads at work, this one may be busy with downloads alone, and then takes less time a page.
      else if (members.length === 0 || pageMs >= HEAVY_PAGE_MS / 2) {
        start();
        context.log.debug(`Parsing is the limit, so it goes on ${members.length + 1} threads.`);
      }
    },

    /** Ends once every thread has had a turn of its event loop, and so never while a page hangs one. */
    ping: () => Promise.all(members.filter(({ batches }) => batches < Infinity).map(({ call }) => call('ping'))),

    close: () => Promise.all(members.splice(0).map(({ thread }) => thread.removeAllListeners('exit').terminate())),
  };
  while (members.length < (settings.parseThreads ?? 0)) start();
  return pool;
}
