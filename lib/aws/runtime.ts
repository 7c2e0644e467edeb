import type { JsonObject } from '../base/json.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import { createWorker, type Project, type Worker } from '../stages/worker.ts';
import { CONFIG_VARIABLE, parseConfig, type StackConfig } from './config.ts';
import { Invocation, type LambdaContext } from './invocation.ts';
import type { Meter } from './meter.ts';
import { openAwsPorts } from './ports.ts';
import { secretReader } from './secrets.ts';

/** What a Lambda process keeps from one invocation to the next. It runs one at a time. */
export class Runtime {
  readonly config: StackConfig;
  readonly worker: Worker;
  readonly meter: Meter;
  readonly #begin: (context: LambdaContext) => Invocation;
  #current!: Invocation;

  constructor(stage: string, project: Project) {
    const text = process.env[CONFIG_VARIABLE];
    if (!text) throw new Error(`${CONFIG_VARIABLE} is not set. The Crawler construct sets it.`);
    const config = (this.config = parseConfig(text));
    const { ports, meter } = openAwsPorts(config);
    this.meter = meter;
    this.#begin = (context) => new Invocation(stage, config.name, ports.ledger, meter, context);
    const workerPorts: WorkerPorts = {
      ...ports,
      ledger: { ...ports.ledger, add: (key, amounts) => this.#current.add(key, amounts) },
      log: (level, message, fields) => this.#current.log(level, message, fields),
      remainingMs: () => this.#current.context.getRemainingTimeInMillis(),
      secret: secretReader(config.secrets, ports.clock),
      publish: async (event) => {
        const { publishFinish } = await import('./events.ts');
        await publishFinish(config.name, event);
        this.#current.count(event.status === 'failed' ? 'CrawlsFailed' : 'CrawlsSucceeded');
      },
    };
    const { defaultSpider, privateHosts, graceMs, stallMs, retentionMs, maxPages } = config;
    const defaults = { closespiderPagecount: maxPages };
    this.worker = createWorker(workerPorts, {
      project,
      defaults,
      defaultSpider,
      privateHosts,
      graceMs,
      stallMs,
      retentionMs,
    });
  }

  /**
   * Work that overruns is left for Lambda to kill. Were it abandoned by an early return, it would thaw in a later
   * invocation, and could write after the grace that a crawl's finish allows.
   */
  async invoke<T>(
    context: LambdaContext,
    fields: JsonObject,
    work: (invocation: Invocation) => Promise<T>,
  ): Promise<T> {
    const invocation = (this.#current = this.#begin(context));
    try {
      return await work(invocation);
    } finally {
      await invocation.end(fields);
    }
  }
}
