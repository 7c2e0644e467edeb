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
/** A thread costs about four seconds of CPU time to load and warm up, which less parsing than this would not repay. */
const LEAST_PARSING_LEFT_MS = 10_000;
/** The share of its time that the crawl's own thread must be busy, and in callbacks, for a first and a further thread. */
const SHARES = { busy: 0.85, first: 0.39, further: 0.2 };

type Parse = (deliveries: readonly Delivery[]) => Promise<Undelivered[]>;

/** What the crawl's thread may ask of a parse thread. */
export type ParseCalls = {
  parse: Parse;
  ping(): void;
};

export interface ThreadSource {
  /** Starts a thread that calls `serveParsing`. If that thread dies, the crawl's must die too, so that a page is blamed. */
  start(): Thread;
  hasUsersCode(): boolean;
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
  #most = availableParallelism() - 1;
  #window = { usage: performance.eventLoopUtilization(), parsingMs: 0, done: 0 };
  #parsedAt = 0;
  #share: number | undefined;
  /** Told when a thread can take work, and of a port's failure. */
  onChange: (failure?: { error: unknown }) => void = () => {};

  constructor(ctx: CrawlContext, source: ThreadSource) {
    this.#ctx = ctx;
    this.#source = source;
    const { parseThreads } = ctx.settings;
    if (parseThreads !== undefined) this.#most = parseThreads;
    while (this.#members.length < (parseThreads ?? 0)) this.#start();
  }

  #start(): void {
    const thread = this.#source.start();
    const call = connect<ParseCalls>(thread, offerPorts(this.#ctx.ports), (error) => this.onChange({ error }));
    const member = { thread, call, batches: Infinity };
    this.#members.push(member);
    void call('ping').then(() => {
      member.batches = 0;
      this.#window = { ...this.#window, usage: performance.eventLoopUtilization(), parsingMs: 0 };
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

  /** Notes a batch that the crawl's own thread has parsed, and adds a thread once parsing is what holds the crawl back. */
  async parsedHere(startedAt: number): Promise<void> {
    const window = this.#window;
    // Batches overlap while one waits for the disk, and that time counts once.
    const now = this.#ctx.ports.clock.now();
    window.parsingMs += now - Math.max(startedAt, this.#parsedAt);
    this.#parsedAt = now;
    const { active, idle } = performance.eventLoopUtilization(window.usage);
    const windowMs = active + idle;
    if (windowMs < WINDOW_MS || this.#members.length >= this.#most) return;
    const { ports, context, settings } = this.#ctx;
    this.#window = { usage: performance.eventLoopUtilization(), parsingMs: 0, done: window.done };
    const { scheduled = 0, done = 0, failed = 0, skipped = 0 } = await readCounters(ports.ledger, context.crawlId);
    this.#window.done = done;
    const left = Math.min(scheduled, settings.closespiderPagecount || Infinity) - done - failed - skipped;
    // One odd window does not decide.
    const share = window.parsingMs / windowMs;
    this.#share = ((this.#share ?? share) + share) / 2;
    const isLimit =
      active >= SHARES.busy * windowMs && this.#share >= (this.#members.length > 0 ? SHARES.further : SHARES.first);
    if (!isLimit || left * window.parsingMs < LEAST_PARSING_LEFT_MS * (done - window.done)) return;
    if (this.#source.hasUsersCode()) {
      this.#most = 0;
      context.log.info(`More threads would be faster. PARSE_THREADS starts them.`);
    } else {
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
