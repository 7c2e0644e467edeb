import { heldUp } from '../../frontier/waiting.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { QueueName } from '../../model/messages.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import type { Delivery } from '../../ports/queues.ts';
import { STAGES } from '../../stages/index.ts';
import { deliver, deliverBatch } from '../../stages/shared/deliver.ts';
import { sweepCrawl } from '../../stages/sweep/index.ts';
import { readCounters } from '../../state/counters.ts';
import { readCrawl } from '../../state/crawls.ts';
import { type BatchContext, openBatch } from '../../worker/context.ts';
import { batchBytes } from '../../worker/memory.ts';
import type { Worker } from '../../worker/worker.ts';
import type { LocalPorts } from './ports.ts';
import type { LocalQueueName } from './queues.ts';
import { ReceiveCounts } from './receive-counts.ts';
import { type ParseThreads, THREAD_BATCH } from './threads/pool.ts';

/** Fetch's comes last, as downloads are the least likely to be what killed a run. */
const SOLO_QUEUES = [...STAGES.slice(1), STAGES[0]!].map(({ queue }) => `${queue}-solo` as const);
const ALL_QUEUES = [...STAGES.map(({ queue }) => queue), ...SOLO_QUEUES, 'chunks' as const];

const STAGE_OF = new Map(STAGES.flatMap((stage) => [stage.queue, `${stage.queue}-solo`].map((name) => [name, stage])));

const PARSE_BATCH = 32;
/** Beside other threads, whose calls to the ports wait while this one parses. */
const SHORT_PARSE_BATCH = 4;
/** After a stop, requests are only skipped. */
const SKIP_BATCH = 200;
/** A result file takes up to this many pages, or what has gathered in the window. */
const ITEMS_BATCH = 500;
const ITEMS_WINDOW_MS = 2000;
/** Or up to this much of their items. A batch is held several times over, and the heap grows to a multiple of its peak. */
const ITEMS_BYTES = 2 ** 20;
/** The longest that work stays uncommitted, and that a command from another process goes unseen. */
const TICK_MS = 100;

interface Batch {
  /** Its line among what is in hand. */
  readonly note: string;
}

/** Does on a laptop what Lambda's event source mappings and the schedule do: moves one crawl's messages to their stages. */
export class LocalRunner {
  readonly #worker: Worker;
  readonly #ports: LocalPorts;
  readonly #receives: ReceiveCounts;
  readonly #settings: ResolvedSettings;
  readonly #id: string;
  readonly #threads: ParseThreads | undefined;
  /** All stages share the process, so each has a part of what a function of its memory would take. */
  readonly #batchBytes: number;
  readonly #running = new Set<Batch>();
  /** How many of those are from each queue. */
  readonly #count = Object.fromEntries(ALL_QUEUES.map((queue) => [queue, 0])) as Record<LocalQueueName, number>;
  /** The crawl and the time as this turn found them. */
  #batch!: BatchContext;
  #now = 0;
  #isNoted = false;
  readonly #toStart: (() => void)[] = [];
  #wake: (() => void) | undefined;
  #hasNews = false;
  #failure: { error: unknown } | undefined;
  #itemsWaiting = 0;
  #itemsDueAt = 0;
  #uncommittedPages = 0;
  #commitDueAt = 0;

  constructor(
    worker: Worker,
    ports: LocalPorts,
    receives: ReceiveCounts,
    settings: ResolvedSettings,
    crawl: string,
    threads?: ParseThreads,
  ) {
    this.#worker = worker;
    this.#ports = ports;
    this.#receives = receives;
    this.#settings = settings;
    this.#id = crawl;
    this.#batchBytes = batchBytes(worker) / 2;
    this.#threads = threads;
    if (threads)
      threads.onChange = (failure) => {
        this.#failure ??= failure;
        this.#notify();
      };
    ports.queues.onSend = (queue, count) => {
      if (queue === 'items') this.#itemsWaiting += count;
      this.#notify();
    };
  }

  /** Runs until the crawl's finish is announced, or `signal` aborts. Throws if a port fails, as on a full disk. */
  run(signal?: AbortSignal): Promise<Crawl> {
    const ticking = setInterval(() => this.#notify(), TICK_MS);
    return this.#run(signal).finally(() => clearInterval(ticking));
  }

  async #run(signal?: AbortSignal): Promise<Crawl> {
    for (;;) {
      if (this.#failure) throw this.#failure.error;
      const crawl = (await readCrawl(this.#ports.ledger, this.#id))!;
      if (crawl.notified) return crawl;
      [this.#batch, this.#now] = [openBatch(this.#worker, crawl), this.#ports.clock.now()];
      if (signal?.aborted) {
        await this.#storeWaitingItems();
        return crawl;
      }
      this.#hasNews = false;
      this.#commitIfDue();
      if (crawl.finish || crawl.resend !== undefined || this.#isDrained(crawl)) {
        await sweepCrawl(this.#worker, this.#id);
        if (!crawl.paused) continue;
      }
      await this.#dispatch(crawl);
      await this.#waitForNews();
    }
  }

  /** So that what was parsed before Ctrl-C can be queried and exported. */
  async #storeWaitingItems(): Promise<void> {
    while (this.#count.items > 0 || this.#take('items', ITEMS_BATCH)) {
      this.#startTaken();
      this.#hasNews = false;
      await this.#waitForNews();
      if (this.#failure) throw this.#failure.error;
    }
  }

  #notify(): void {
    this.#hasNews = true;
    this.#wake?.();
  }

  /** Waits for something to happen, and then for the rest of this turn of the event loop, so that work comes in batches. */
  #waitForNews(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = () => {
        this.#wake = undefined;
        setImmediate(resolve);
      };
      if (this.#hasNews) this.#wake();
    });
  }

  /** A kill undoes what is uncommitted, so that is kept to about as many pages as are in flight anyway. */
  #commitIfDue(): void {
    const now = this.#now;
    if (this.#uncommittedPages < this.#settings.concurrentRequests && now < this.#commitDueAt) return;
    this.#ports.disk.commit();
    this.#uncommittedPages = 0;
    this.#commitDueAt = now + TICK_MS;
  }

  #isEmpty(queue: LocalQueueName): boolean {
    return this.#ports.queues.isEmpty(this.#id, queue, this.#now);
  }

  #isDrained(crawl: Crawl): boolean {
    return this.#running.size === 0 && !crawl.paused && ALL_QUEUES.every((queue) => this.#isEmpty(queue));
  }

  async #dispatch(crawl: Crawl): Promise<void> {
    const solo = SOLO_QUEUES.find((queue) => !this.#isEmpty(queue));
    if (solo || SOLO_QUEUES.some((queue) => this.#count[queue] > 0)) {
      // A suspect runs with nothing started beside it, so that a death can be put down to it alone.
      if (solo && this.#running.size === this.#count.requests && this.#take(solo, 1)) this.#ports.disk.commit();
    } else {
      // One download a batch: none waits for a slower one, and there are no calls to save by batching.
      const size = crawl.stopping ? SKIP_BATCH : 1;
      for (let room = await this.#roomToFetch(crawl); room > 0 && this.#take('requests', size);) room -= size;
      if (this.#hasRoomForItems) this.#takeResponses();
      if (!this.#isEmpty('chunks') && (await this.#wantsChunk(crawl))) this.#take('chunks', 1);
      if (this.#areItemsDue()) this.#take('items', ITEMS_BATCH);
    }
    this.#ports.queues.isParsingHeld = this.#count['requests-solo'] > 0;
    this.#startTaken();
  }

  #takeResponses(): void {
    const [threads, { queues }] = [this.#threads, this.#ports];
    const hasRoom = (): boolean => this.#count.responses < this.#settings.concurrentRequests;
    while (hasRoom() && threads?.hasRoom(queues.waitingPages))
      if (!this.#take('responses', THREAD_BATCH, threads)) return;
    if (hasRoom() && (threads?.leavesPages(queues.waitingPages) ?? true))
      this.#take('responses', threads?.reserve ? SHORT_PARSE_BATCH : PARSE_BATCH);
  }

  /** Parsing waits for slow pipelines once their items weigh this much, and downloads then wait for parsing. */
  get #hasRoomForItems(): boolean {
    return this.#ports.queues.itemBytes < 2 * this.#batchBytes;
  }

  /** One at a time, and none whose requests would only stand behind more than the page cap allows. */
  async #wantsChunk(crawl: Crawl): Promise<boolean> {
    if (this.#count.chunks > 0) return false;
    if (crawl.isRanked && !crawl.stopping) return this.#ports.queues.isChunkNext(this.#id);
    const cap = this.#settings.closespiderPagecount;
    if (cap === 0 || crawl.stopping || this.#isEmpty('requests')) return true;
    const { scheduled = 0 } = await readCounters(this.#ports.ledger, this.#id);
    return scheduled < cap;
  }

  async #roomToFetch(crawl: Crawl): Promise<number> {
    if (crawl.paused || this.#ports.queues.pageBytes > 2 * this.#batchBytes) return 0;
    const { concurrentRequests, closespiderPagecount } = this.#settings;
    // Twice the concurrency, so that a freed slot has a request waiting, and a slow parse holds back downloads.
    let most = 2 * concurrentRequests + heldUp(this.#batch);
    most += Math.min(this.#ports.queues.unparsed, this.#threads?.reserve ?? 0);
    if (crawl.isRanked && !crawl.stopping) {
      if (this.#count.chunks > 0 || this.#ports.queues.isChunkNext(this.#id)) return 0;
      // What is in hand can no longer be overtaken by a higher priority, and a redirect keeps its place.
      most = concurrentRequests - this.#ports.queues.redirects;
    }
    // A request is in hand until its page has been parsed.
    const taken = this.#count.requests;
    if (closespiderPagecount === 0 || crawl.stopping) return most - taken;
    // The page cap is exact because no more is taken than could still count towards it.
    const { responses = 0 } = await readCounters(this.#ports.ledger, this.#id);
    return Math.min(most, Math.max(1, closespiderPagecount - responses)) - taken;
  }

  #areItemsDue(): boolean {
    if (this.#count.items > 0) return false;
    const now = this.#now;
    const isLast = this.#running.size === 0 && this.#isEmpty('requests') && this.#isEmpty('responses');
    const isDue =
      isLast ||
      this.#itemsWaiting >= ITEMS_BATCH ||
      this.#ports.queues.itemBytes >= ITEMS_BYTES ||
      now >= this.#itemsDueAt ||
      this.#settings.closespiderItemcount > 0;
    if (!isDue) return false;
    this.#itemsWaiting = Math.max(0, this.#itemsWaiting - ITEMS_BATCH);
    this.#itemsDueAt = now + ITEMS_WINDOW_MS;
    return true;
  }

  #take(source: LocalQueueName, limit: number, threads?: ParseThreads): boolean {
    const { queues } = this.#ports;
    const taken = queues.take(this.#id, source, limit, source === 'items' ? 2 * ITEMS_BYTES : this.#batchBytes);
    if (taken.length === 0) return false;
    const queue: QueueName = source === 'chunks' ? 'responses' : source;
    const [context, stage, messages] = [this.#batch, STAGE_OF.get(queue)!, taken.map(({ message }) => message)];
    const deliveries = messages.map((message, index): Delivery => ({
      id: String(index),
      receives: this.#receives.receives(queue, message),
      message,
    }));
    const onThread = threads?.book();
    const batch = { note: ReceiveCounts.describe(queue, messages) };
    const handle = async (): Promise<void> => {
      const isPlain = !onThread && queue === stage.queue && messages.every(({ type }) => stage.types.includes(type));
      try {
        if (isPlain) await deliverBatch(context, stage, deliveries);
        else
          for (const { error } of await (onThread?.(deliveries) ?? deliver(this.#worker, stage, queue, deliveries)))
            throw error;
        queues.acknowledge(source, taken);
        if (queue === 'responses') this.#uncommittedPages += taken.length;
        if (source === 'responses' && isPlain) await this.#threads?.parsedHere();
      } catch (error) {
        this.#failure ??= { error };
      }
      this.#running.delete(batch);
      this.#count[source]--;
      this.#isNoted &&= source === 'requests';
      this.#notify();
    };
    this.#running.add(batch);
    this.#count[source]++;
    this.#toStart.push(() => void handle());
    return true;
  }

  #startTaken(): void {
    if (this.#toStart.length > 0 || !this.#isNoted) this.#receives.note(this.#running);
    this.#isNoted = true;
    for (const start of this.#toStart.splice(0)) start();
  }
}
