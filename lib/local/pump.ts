import { heldUp } from '../gate/local-gate.ts';
import type { Delivery } from '../ports/queues.ts';
import { readCounters } from '../protocol/counters.ts';
import { type Crawl, readCrawl } from '../protocol/crawls.ts';
import type { Message, QueueName } from '../protocol/messages.ts';
import type { ResolvedSettings } from '../settings/settings.ts';
import { deliver, type Stage } from '../stages/deliver.ts';
import { fetchStage } from '../stages/fetch.ts';
import { parseStage } from '../stages/parse.ts';
import { pipelineStage } from '../stages/pipeline.ts';
import { sweepCrawl } from '../stages/sweep.ts';
import type { Worker } from '../stages/worker.ts';
import type { LocalPorts } from './ports.ts';
import type { Strikes } from './strikes.ts';

const STAGES = { requests: fetchStage, responses: parseStage, items: pipelineStage };
const SOLO_QUEUES = ['responses-solo', 'items-solo', 'requests-solo'] as const;
const ALL_QUEUES = ['requests', 'responses', 'items', ...SOLO_QUEUES] as const;

const PARSE_BATCH = 32;
/** A result file takes up to this many pages, or what has gathered in the window. */
const ITEMS_BATCH = 500;
const ITEMS_WINDOW_MS = 2000;
/** The longest that work stays uncommitted, and that a command from another process goes unseen. */
const TICK_MS = 100;

interface Batch {
  readonly queue: QueueName;
  readonly messages: readonly Message[];
}

/** Does on a laptop what Lambda's event source mappings and the schedule do: moves one crawl's messages to their stages. */
export class Pump {
  readonly #worker: Worker;
  readonly #ports: LocalPorts;
  readonly #strikes: Strikes;
  readonly #settings: ResolvedSettings;
  readonly #id: string;
  readonly #running = new Set<Batch>();
  #toStart: (() => void)[] = [];
  #wake: (() => void) | undefined;
  #isStirred = false;
  #failure: { error: unknown } | undefined;
  #itemsWaiting = 0;
  #itemsDueAt = 0;
  #uncommittedPages = 0;
  #commitDueAt = 0;

  constructor(worker: Worker, ports: LocalPorts, strikes: Strikes, settings: ResolvedSettings, crawl: string) {
    this.#worker = worker;
    this.#ports = ports;
    this.#strikes = strikes;
    this.#settings = settings;
    this.#id = crawl;
    ports.queues.onSend = (queue, count) => {
      if (queue === 'items') this.#itemsWaiting += count;
      this.#stir();
    };
  }

  /** Runs until the crawl's finish is announced, or `signal` aborts. Throws if a port fails, as on a full disk. */
  async run(signal?: AbortSignal): Promise<Crawl> {
    for (;;) {
      if (this.#failure) throw this.#failure.error;
      const crawl = (await readCrawl(this.#ports.ledger, this.#id))!;
      if (crawl.notified) return crawl;
      if (signal?.aborted) {
        await this.#storeWaitingItems();
        return crawl;
      }
      this.#isStirred = false;
      this.#commitIfDue();
      if (crawl.finish || crawl.resend !== undefined || this.#isDrained(crawl)) {
        await sweepCrawl(this.#worker, this.#id);
        if (!crawl.paused) continue;
      }
      await this.#dispatch(crawl);
      await this.#rest();
    }
  }

  /** So that what was parsed before Ctrl-C can be queried and exported. */
  async #storeWaitingItems(): Promise<void> {
    while (this.#count('items') > 0 || this.#take('items', ITEMS_BATCH)) {
      this.#startTaken();
      this.#isStirred = false;
      await this.#rest();
      if (this.#failure) throw this.#failure.error;
    }
  }

  #stir(): void {
    this.#isStirred = true;
    this.#wake?.();
  }

  /** Waits for something to happen, and then for the rest of this turn of the event loop, so that work comes in batches. */
  async #rest(): Promise<void> {
    if (!this.#isStirred) {
      const { clock } = this.#ports;
      let cancel!: () => void;
      await new Promise<void>((resolve) => (cancel = clock.after(TICK_MS, (this.#wake = resolve))));
      cancel();
    }
    await new Promise(setImmediate);
  }

  /** A kill undoes what is uncommitted, so that is kept to about as many pages as are in flight anyway. */
  #commitIfDue(): void {
    const now = this.#ports.clock.now();
    if (this.#uncommittedPages < this.#settings.concurrentRequests && now < this.#commitDueAt) return;
    this.#ports.disk.commit();
    this.#uncommittedPages = 0;
    this.#commitDueAt = now + TICK_MS;
  }

  #count(...queues: QueueName[]): number {
    let count = 0;
    for (const { queue } of this.#running) if (queues.includes(queue)) count++;
    return count;
  }

  #isEmpty(queue: QueueName): boolean {
    return this.#ports.queues.nextAt(this.#id, queue) === Infinity;
  }

  #isDrained(crawl: Crawl): boolean {
    return this.#running.size === 0 && !crawl.paused && ALL_QUEUES.every((queue) => this.#isEmpty(queue));
  }

  async #dispatch(crawl: Crawl): Promise<void> {
    const solo = SOLO_QUEUES.find((queue) => !this.#isEmpty(queue));
    if (solo || this.#count(...SOLO_QUEUES) > 0) {
      // A suspect runs with nothing started beside it, so that a death can be put down to it alone.
      if (solo && this.#running.size === this.#count('requests') && this.#take(solo, 1)) this.#ports.disk.commit();
    } else {
      // One download a batch: none waits for a slower one, and there are no calls to save by batching.
      for (let room = await this.#roomToFetch(crawl); room > 0 && this.#take('requests', 1);) room--;
      if (this.#count('responses') < this.#settings.concurrentRequests) this.#take('responses', PARSE_BATCH);
      if (this.#areItemsDue()) this.#take('items', ITEMS_BATCH);
    }
    this.#startTaken();
  }

  async #roomToFetch(crawl: Crawl): Promise<number> {
    if (crawl.paused) return 0;
    const { concurrentRequests, closespiderPagecount } = this.#settings;
    // Twice the concurrency, so that a freed slot has a request waiting, and a slow parse holds back downloads.
    const most = 2 * concurrentRequests + heldUp(this.#worker);
    const inHand = (): number => this.#count('requests') + this.#ports.queues.unparsed;
    if (closespiderPagecount === 0 || crawl.stopping) return most - inHand();
    // The page cap is exact because no more is taken than could still count towards it.
    const taken = inHand();
    const { responses = 0 } = await readCounters(this.#ports.ledger, this.#id);
    return Math.min(most, Math.max(1, closespiderPagecount - responses)) - taken;
  }

  #areItemsDue(): boolean {
    if (this.#count('items') > 0) return false;
    const now = this.#ports.clock.now();
    const isLast = this.#running.size === 0 && this.#isEmpty('requests') && this.#isEmpty('responses');
    const isDue =
      isLast || this.#itemsWaiting >= ITEMS_BATCH || now >= this.#itemsDueAt || this.#settings.closespiderItemcount > 0;
    if (!isDue) return false;
    this.#itemsWaiting = Math.max(0, this.#itemsWaiting - ITEMS_BATCH);
    this.#itemsDueAt = now + ITEMS_WINDOW_MS;
    return true;
  }

  #take(queue: QueueName, limit: number): boolean {
    const taken = this.#ports.queues.take(this.#id, queue, limit);
    if (taken.length === 0) return false;
    const batch = { queue, messages: taken.map(({ message }) => message) };
    const stage = STAGES[queue.replace('-solo', '') as keyof typeof STAGES] as Stage<Message>;
    const deliveries = batch.messages.map((message, index): Delivery => ({
      id: String(index),
      receives: this.#strikes.receives(queue, message),
      message,
    }));
    const handle = async (): Promise<void> => {
      const [undelivered] = await deliver(this.#worker, stage, queue, deliveries);
      if (undelivered) throw undelivered.error;
      for (const message of taken) message.acknowledge();
      if (queue === 'responses') this.#uncommittedPages += taken.length;
    };
    this.#running.add(batch);
    this.#toStart.push(() => {
      void handle()
        .catch((error: unknown) => (this.#failure ??= { error }))
        .finally(() => {
          this.#running.delete(batch);
          this.#stir();
        });
    });
    return true;
  }

  #startTaken(): void {
    this.#strikes.note(this.#running);
    for (const start of this.#toStart) start();
    this.#toStart = [];
  }
}
