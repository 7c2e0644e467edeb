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

type Parse = (deliveries: readonly Delivery[]) => Promise<Undelivered[]>;

/** What the crawl's thread may ask of a parse thread. */
export type ParseCalls = {
  parse: Parse;
  ping(): void;
};

export interface ThreadSource {
  /** Starts a thread that calls `serveParsing`. If that thread dies, the crawl's must die too, so that a page is blamed. */
  start(): Thread;
  /** Threads share no variables, so with such code they could change the rows, and start only when asked for. */
  readonly hasUsersCode: boolean;
}

interface Member {
  readonly thread: Thread;
  readonly call: Remote<ParseCalls>;
  /** Batches in hand. Infinite while the thread is still loading. */
  batches: number;
}

/** The threads that parse a local crawl's pages beside its own thread, and the decision to start one. */
export class ParseThreads {
  readonly #ctx: CrawlContext;
  readonly #source: ThreadSource;
  readonly #members: Member[] = [];
  #window = { usage: performance.eventLoopUtilization(), done: 0 };
  /** Whether the user's callbacks were seen to hold the crawl back, with a core to spare. */
  wouldHelp = false;
  /** Told when a thread can take work, and of a port's failure. */
  onChange: (failure?: { error: unknown }) => void = () => {};

  constructor(ctx: CrawlContext, source: ThreadSource) {
    this.#ctx = ctx;
    this.#source = source;
    while (this.#members.length < (ctx.settings.parseThreads ?? 0)) this.#start();
  }

  #start(): void {
    const thread = this.#source.start();
    const call = connect<ParseCalls>(thread, offerPorts(this.#ctx.ports), (error) => this.onChange({ error }));
    const member = { thread, call, batches: Infinity };
    this.#members.push(member);
    void call('ping').then(() => {
      member.batches = 0;
      this.onChange();
    });
  }

  /** The pages that may wait in memory so that no thread runs dry. */
  get reserve(): number {
    return this.#members.length === 0 ? 0 : (this.#members.length * (BATCHES_A_THREAD + 1) + 1) * THREAD_BATCH;
  }

  /** Whether the crawl's own thread is to parse, with this many pages waiting: it takes what the others cannot. */
  leavesPages(waiting: number): boolean {
    if (this.#members.length === 0) return true;
    return this.#ctx.settings.parseThreads === undefined && waiting > this.#members.length * THREAD_BATCH;
  }

  /** A thread that has work can wait for a full batch, which costs no more calls than a small one. */
  hasRoom(waiting: number): boolean {
    return this.#members.some(({ batches }) => batches < (waiting >= THREAD_BATCH ? BATCHES_A_THREAD : 1));
  }

  /** Books a batch on the least busy thread, and gives the function that parses it. */
  book(): Parse {
    const member = this.#members.reduce((best, next) => (next.batches < best.batches ? next : best));
    member.batches++;
    return (deliveries) => member.call('parse', deliveries).finally(() => member.batches--);
  }

  /**
   * Called when the crawl's own thread has parsed a batch. Adds a thread if that one is busy with a long crawl that
   * extracts content: the built-in spider's other work is too light to repay a thread, on any site.
   */
  async parsedHere(): Promise<void> {
    const { ports, context, settings } = this.#ctx;
    const { hasUsersCode } = this.#source;
    if (settings.parseThreads !== undefined || this.wouldHelp || !(hasUsersCode || settings.content)) return;
    const last = this.#window;
    const { active, idle, utilization } = performance.eventLoopUtilization(last.usage);
    if (active + idle < WINDOW_MS) return;
    const window = (this.#window = { usage: performance.eventLoopUtilization(), done: last.done });
    const { scheduled = 0, done = 0, failed = 0, skipped = 0 } = await readCounters(ports.ledger, context.crawlId);
    window.done = done;
    const hasCore = this.#members.length + 1 < availableParallelism();
    // The first window is slow, as its code is yet to be optimised.
    if (
      last.done === 0 ||
      utilization < BUSY ||
      !hasCore ||
      done === last.done ||
      this.#members.some(({ batches }) => batches === Infinity)
    )
      return;
    const pageMs = active / (done - last.done);
    const left = Math.min(scheduled, settings.closespiderPagecount || Infinity) - done - failed - skipped;
    if (left * pageMs < LEAST_LEFT_MS) return;
    if (hasUsersCode) this.wouldHelp = pageMs >= HEAVY_PAGE_MS;
    // With threads at work, this one may be busy with downloads alone, and then takes less time a page.
    else if (this.#members.length === 0 || pageMs >= HEAVY_PAGE_MS / 2) {
      this.#start();
      context.log.debug(`Parsing is the limit, so it goes on ${this.#members.length + 1} threads.`);
    }
  }

  /** Ends once every thread has had a turn of its event loop, and so never while a page hangs one. */
  async ping(): Promise<void> {
    await Promise.all(this.#members.filter(({ batches }) => batches < Infinity).map(({ call }) => call('ping')));
  }

  async close(): Promise<void> {
    await Promise.all(this.#members.splice(0).map(({ thread }) => thread.removeAllListeners('exit').terminate()));
  }
}
