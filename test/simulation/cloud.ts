import { allFinished } from '../../lib/base/concurrency.ts';
import { leasedFrontier } from '../../lib/frontier/leased/index.ts';
import type { FinishEvent } from '../../lib/model/crawl.ts';
import { decodeMessage, encodeMessage, type Message, type QueueName } from '../../lib/model/messages.ts';
import type { Settings } from '../../lib/model/settings/settings.ts';
import { sleep } from '../../lib/ports/clock.ts';
import type { WorkerPorts } from '../../lib/ports/ports.ts';
import { MAX_DELAY_MS, type Queues } from '../../lib/ports/queues.ts';
import { SWEEP_MARK } from '../../lib/runtime/aws/config.ts';
import type { Spider } from '../../lib/spider/spider.ts';
import { fetchStage } from '../../lib/stages/fetch/index.ts';
import { parseStage } from '../../lib/stages/parse/index.ts';
import { takeSeed } from '../../lib/stages/seed/index.ts';
import type { SeedBody } from '../../lib/stages/seed/seed-body.ts';
import { deliver, type Stage, type Undelivered } from '../../lib/stages/shared/deliver.ts';
import { pipelineStage } from '../../lib/stages/store/index.ts';
import { compactDue } from '../../lib/stages/sweep/compaction.ts';
import { deliverDue } from '../../lib/stages/sweep/delivery.ts';
import { sweep, sweepCrawls } from '../../lib/stages/sweep/index.ts';
import { DELIVERIES } from '../../lib/delivery/bookings.ts';
import type { Worker, WorkerOptions } from '../../lib/worker/worker.ts';
import { chaining } from '../../lib/stages/fetch/chaining.ts';
import { whileSignedIn } from '../../lib/stages/shared/settling.ts';
import { visibleRows } from '../support/stored.ts';
import { VirtualClock } from './clock.ts';
import { type Fault, type Faults, isInjected } from './faults.ts';
import { Lambda } from './lambda.ts';
import { MAX_LAG_MS, MemoryLedger, MemoryStore } from './ports.ts';
import { type Mapping, Queue, type Queued } from './queue.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const STAGES = { requests: fetchStage, responses: parseStage, items: pipelineStage };
const MAPPINGS: Record<keyof typeof STAGES, Mapping> = {
  requests: { batchSize: 10, concurrency: 4 },
  responses: { batchSize: 10, concurrency: 2 },
  items: { batchSize: 100, concurrency: 2, windowMs: 5000 },
};

export interface CloudOptions {
  readonly spiders: readonly Spider[];
  readonly settings?: Settings;
  readonly seed?: number;
  readonly faults?: Faults;
  readonly repair?: boolean;
  readonly mappings?: Partial<typeof MAPPINGS>;
  /** Each function's timeout. */
  readonly timeoutMs?: number;
  /** The longest that a call usually takes. */
  readonly latencyMs?: number;
  readonly sweepMs?: number;
  readonly compactionTurnMs?: number;
  readonly worker?: Partial<Worker>;
  /** The depth from which a fetch worker follows a chain of links itself. */
  readonly chainDepth?: number;
  /** The size up to which a crawl's items do not wait for a batch. */
  readonly tinyCrawl?: number;
  /** Changes each worker's ports, to switch off a clause of the protocol. */
  readonly sabotage?: (ports: WorkerPorts) => WorkerPorts;
}

/** Each spider's `downloader` becomes the network, so that it also answers for robots.txt. */
function withNetwork(spiders: readonly Spider[], settings?: Settings): Pick<WorkerOptions, 'project' | 'network'> {
  return {
    project: { spiders: spiders.map((spider) => ({ ...spider, downloader: undefined })), settings },
    network: (request, context, next) =>
      spiders.find(({ name }) => name === context.name)!.downloader!(request, context, next),
  };
}

/** A deployed stack in virtual time: the real stages, behind queues, on workers that fail. It is a `Ports` that never does. */
export class Cloud {
  readonly clock: VirtualClock;
  readonly ledger: MemoryLedger;
  readonly store = new MemoryStore();
  readonly queues: Required<Queues>;
  readonly queue = {} as Record<QueueName | 'seeds', Queue>;
  readonly timeoutMs: number;
  readonly latencyMs: number;
  readonly events: FinishEvent[] = [];
  readonly logs: string[] = [];
  /** What stages threw that was no injected fault. */
  readonly bugs: unknown[] = [];
  /** By port method: keys for the ledger, batches of ten for a queue. */
  readonly calls: Record<string, number> = {};
  readonly faultsMet: Partial<Record<Fault, number>> = {};
  /** What wakes the workers that oversleep. */
  readonly alarms = { pass: [] as (() => void)[], finish: [] as (() => void)[] };
  readonly sabotage: NonNullable<CloudOptions['sabotage']>;
  faults: Faults;
  workerOptions: WorkerOptions & Partial<Worker>;
  /** The worker whose code is running. */
  current: Lambda | undefined;
  onCall: (name: string, lambda: Lambda, batch: readonly any[]) => void = () => {};
  onInvoked: (name: string, ms: number, batch: readonly Queued[]) => void = () => {};
  onPublish: (event: FinishEvent) => void = () => {};
  /** Says whether a message that the `lose` or `late` fault picked may suffer it. */
  mayMislay: (message: Message) => boolean = () => true;
  readonly #idle = new Map<string, Lambda[]>();
  #sent = 0;

  constructor(options: CloudOptions) {
    const { spiders, settings, repair = true, sweepMs = MINUTE } = options;
    const clock = (this.clock = new VirtualClock(options.seed));
    this.faults = options.faults ?? {};
    this.timeoutMs = options.timeoutMs ?? 2 * MINUTE;
    this.latencyMs = options.latencyMs ?? 10;
    this.ledger = new MemoryLedger(clock, () => (this.meets('stale') ? clock.random() * MAX_LAG_MS : 0));
    const visibilityMs = this.timeoutMs + 10_000;
    this.workerOptions = {
      ...withNetwork(spiders, settings),
      frontier: chaining(
        leasedFrontier((options.mappings?.requests ?? MAPPINGS.requests).concurrency),
        options.chainDepth ?? Infinity,
      ),
      privateHosts: [],
      whileSettling: whileSignedIn,
      graceMs: visibilityMs,
      stallMs: repair ? 5 * visibilityMs : Infinity,
      ...options.worker,
    };
    this.sabotage = options.sabotage ?? ((ports) => ports);
    this.queues = {
      delayStepMs: 1000,
      tinyCrawl: options.tinyCrawl ?? 0,
      send: async (queue, messages) => {
        for (const { message, delayMs = 0 } of messages) {
          if (this.meets('lose') && this.mayMislay(message)) continue;
          const lateMs = this.meets('late') && this.mayMislay(message) ? this.#lateness() : 0;
          this.#push(queue, encodeMessage(message), Math.min(delayMs, MAX_DELAY_MS) + lateMs);
        }
      },
      sweepSoon: async (crawl, delayMs) => {
        if (!this.meets('lose')) this.#push('seeds', SWEEP_MARK + crawl, delayMs);
      },
      backlogged: async () => Object.values(this.queue).some(({ waiting }) => waiting > 0),
    };

    const connect = (
      name: keyof Cloud['queue'],
      mapping: Mapping,
      handler: (worker: Worker, batch: readonly Queued[]) => Promise<Undelivered[]>,
    ) => {
      this.queue[name] = new Queue(clock, mapping, visibilityMs, async (batch) => {
        // Two deaths in a row, alone, are what tells a bad page, so an innocent one is spared the second.
        const isSpared = name.endsWith('-solo') && batch[0]!.receives > 1;
        const undelivered = await this.#invoke(
          name.replace('-solo', ''),
          (worker) => handler(worker, batch),
          isSpared,
          batch,
          () => {
            if (name !== 'seeds') for (const { body } of batch) this.#push(name, body, 0);
          },
        );
        for (const { error } of undelivered ?? []) if (!isInjected(error)) this.bugs.push(error);
        return undelivered?.flatMap(({ ids }) => ids) ?? batch.map(({ id }) => id);
      });
    };
    for (const [name, mapping] of Object.entries({ ...MAPPINGS, ...options.mappings })) {
      const stage = STAGES[name as keyof typeof STAGES] as Stage<Message>;
      for (const queue of [name, `${name}-solo`] as QueueName[]) {
        connect(queue, queue === name ? mapping : { batchSize: 1, concurrency: 2 }, (worker, batch) => {
          const deliveries = batch.map(({ id, receives, body }) => ({ id, receives, message: decodeMessage(body) }));
          return deliver(worker, stage, queue, deliveries, ({ error }) => {
            if (!isInjected(error)) this.bugs.push(error);
          });
        });
      }
    }
    connect('seeds', { batchSize: 2, concurrency: 3 }, async (worker, batch) => {
      const asks = batch.filter(({ body }) => body.startsWith(SWEEP_MARK));
      const undelivered: Undelivered[] = [];
      for (const seed of batch.filter((message) => !asks.includes(message)))
        await takeSeed(worker, seed).catch((error) => undelivered.push({ ids: [seed.id], error }));
      const crawls = new Set(asks.map(({ body }) => body.slice(SWEEP_MARK.length)));
      const work = [...(crawls.delete(DELIVERIES) ? [deliverDue(worker)] : []), sweepCrawls(worker, [...crawls])];
      await allFinished<unknown>(work).catch((error) => isInjected(error) || this.bugs.push(error));
      return undelivered;
    });

    const scheduled = async (worker: Worker) => {
      await sweep(worker);
      if (worker.project.spiders.some(({ destinations, alerts }) => destinations ?? alerts)) await deliverDue(worker);
      if (settings?.compactResults) await compactDue(worker, options.compactionTurnMs);
    };
    const tick = () => {
      clock.after(sweepMs, tick);
      void this.#invoke('sweep', scheduled);
      // EventBridge, too, delivers at least once.
      if (this.meets('repeat')) void this.#invoke('sweep', scheduled);
    };
    clock.after(clock.random() * sweepMs, tick);
  }

  meets(fault: Fault): boolean {
    const chance = this.faults[fault];
    if (!chance || this.clock.random() >= chance) return false;
    this.faultsMet[fault] = (this.faultsMet[fault] ?? 0) + 1;
    return true;
  }

  #lateness() {
    return this.clock.random() ** 4 * HOUR;
  }

  #push(queue: keyof Cloud['queue'], body: string, delayMs: number) {
    const { random } = this.clock;
    const id = `m${this.#sent++}`;
    this.queue[queue].push({ id, body, receives: 0 }, delayMs);
    if (this.meets('repeat'))
      this.queue[queue].push({ id, body, receives: 0 }, delayMs + (random() < 0.5 ? 0 : this.#lateness()));
  }

  async #invoke<T>(
    name: string,
    handler: (worker: Worker) => Promise<T>,
    isSpared = false,
    batch: readonly Queued[] = [],
    repeatBatch = () => {},
  ) {
    if (!this.#idle.has(name)) this.#idle.set(name, []);
    const idle = this.#idle.get(name)!;
    const lambda = idle.pop() ?? new Lambda(this);
    lambda.isSpared = isSpared;
    lambda.repeatBatch = () => {
      lambda.repeatBatch = () => {};
      repeatBatch();
    };
    const startedAt = this.clock.now();
    const result = await lambda.invoke(handler);
    this.onInvoked(name, this.clock.now() - startedAt, batch);
    if (!lambda.isDead && lambda.worker.project === this.workerOptions.project) idle.push(lambda);
    return result;
  }

  publish(event: FinishEvent) {
    this.onPublish(event);
    this.events.push(event);
    for (const wake of this.alarms.finish.splice(0)) wake();
  }

  /** Sends a message to the seeds queue. */
  seed(body: string | SeedBody, delayMs = 0) {
    this.#push('seeds', typeof body === 'string' ? body : JSON.stringify(body), delayMs);
  }

  /** Replaces the spiders, and with them every worker. */
  deploy(spiders: readonly Spider[]) {
    this.workerOptions = { ...this.workerOptions, ...withNetwork(spiders, this.workerOptions.project.settings) };
    this.#idle.clear();
  }

  /** For a spider's code: ends the worker that runs it. */
  exit(): Promise<never> {
    this.current!.kill();
    return new Promise(() => {});
  }

  /** For a spider's code, or a stand-in for the network: lets time pass, unless the worker dies meanwhile. */
  wait(ms: number): Promise<void> {
    return sleep(this.current!.clock, ms);
  }

  get isEmpty() {
    return Object.values(this.queue).every(({ size }) => size === 0);
  }

  /** Runs until a crawl is announced for the first time, and gives the event. */
  async finish(withinMs = DAY): Promise<FinishEvent> {
    const known = new Set(this.events.map(({ crawl }) => crawl));
    const next = () => this.events.find(({ crawl }) => !known.has(crawl));
    if (await this.clock.run(withinMs, () => next() !== undefined)) return next()!;
    throw new Error(`No crawl finished. The last logs: ${this.logs.slice(-3).join('; ')}`, { cause: this.bugs[0] });
  }

  /** A table as users see it, for one crawl or all. */
  async rows(table: string, crawl?: string) {
    return (await visibleRows(this.store, table)).filter((row) => crawl === undefined || row.crawl_id === crawl);
  }
}
