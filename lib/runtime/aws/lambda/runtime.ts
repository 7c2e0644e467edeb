import type { JsonObject } from '../../../base/json.ts';
import { leasedFrontier } from '../../../frontier/leased/index.ts';
import { RENDER } from '../../../frontier/roles.ts';
import type { WorkerPorts } from '../../../ports/ports.ts';
import { chaining } from '../../../stages/fetch/chaining.ts';
import { whileSignedIn } from '../../../stages/shared/settling.ts';
import type { Browser } from '../../../worker/browser.ts';
import { createWorker, type Project, type Worker } from '../../../worker/worker.ts';
import {
  CHAIN_DEPTH,
  CHAINS_VARIABLE,
  CONFIG_VARIABLE,
  FAILED_CRAWL,
  parseConfig,
  type StackConfig,
  TOPIC_VARIABLE,
} from '../config.ts';
import type { Meter } from '../meter.ts';
import { openAwsPorts } from '../ports.ts';
import type { Hider, Sender } from '../queues.ts';
import { thawSockets } from '../sockets.ts';
import { Invocation, type LambdaContext } from './invocation.ts';
import { secretReader } from './secrets.ts';
import { smokeWorker } from './smoke.ts';

/** Each page has a browser to itself there, and the default memory brings little more than one processor. */
const RENDER_CONCURRENCY = 2;

/** What a Lambda process keeps from one invocation to the next. It runs one at a time. */
export class Runtime {
  readonly config: StackConfig;
  readonly worker: Worker;
  readonly meter: Meter;
  readonly hide: Hider;
  readonly send: Sender;
  /** Set once the stack is known to have today's format. */
  isMigrated = false;
  #endedAt = Date.now();
  readonly #begin: (context: LambdaContext) => Invocation;
  #current!: Invocation;

  constructor(stage: string, project: Project, browser?: Browser) {
    const text = process.env[CONFIG_VARIABLE];
    if (!text) throw new Error(`${CONFIG_VARIABLE} is not set. The Crawler construct sets it.`);
    const config = (this.config = parseConfig(text));
    const { ports, meter, hide, send } = openAwsPorts(config);
    this.meter = meter;
    this.hide = hide;
    this.send = send;
    this.#begin = (context) => new Invocation(stage, config.name, ports.ledger, meter, context);
    const topic = process.env[TOPIC_VARIABLE];
    const workerPorts: WorkerPorts = {
      ...ports,
      ledger: { ...ports.ledger, add: (key, amounts) => this.#current.add(key, amounts) },
      log: (level, message, fields) => this.#current.log(level, message, fields),
      remainingMs: () => this.#current.context.getRemainingTimeInMillis(),
      secret: secretReader(config, ports.clock),
      outlets: {
        putObject: async (url, chunks) => (await import('../objects.ts')).putObject(url, chunks),
        alert: topic
          ? async (subject, text) => (await import('./alerts.ts')).publishAlert(topic, subject, text)
          : undefined,
      },
      publish: async (event) => {
        const { publishFinish } = await import('./events.ts');
        await publishFinish(config.name, event);
        const { crawl, spider, status, problems } = event;
        // The alarm for failed crawls leads to this line.
        if (status === 'failed') this.#current.log('ERROR', FAILED_CRAWL, { crawl, spider, problems: [...problems] });
        this.#current.count(status === 'failed' ? 'CrawlsFailed' : 'CrawlsSucceeded');
      },
    };
    const { defaultSpider, privateHosts, graceMs, stallMs, retentionMs, maxPages } = config;
    const defaults = { closespiderPagecount: maxPages, compactResults: true, renderConcurrency: RENDER_CONCURRENCY };
    const frontier = stage === 'render' ? leasedFrontier(undefined, RENDER) : leasedFrontier(config.fetchWorkers);
    this.worker = createWorker(workerPorts, {
      project,
      frontier: process.env[CHAINS_VARIABLE] === 'true' ? chaining(frontier, CHAIN_DEPTH) : frontier,
      memoryMb: Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) || undefined,
      browser: browser ?? ('renders' in config.queues ? 'render stage' : undefined),
      defaults,
      defaultSpider,
      privateHosts,
      graceMs,
      stallMs,
      retentionMs,
      whileSettling: whileSignedIn,
      forSmoke: smokeWorker,
    });
  }

  /**
   * Work that overruns is left for Lambda to kill. Were it abandoned by an early return, it would thaw in a later
   * invocation, and could write after the finish had stopped waiting for it.
   */
  async invoke<T>(
    context: LambdaContext,
    fields: JsonObject,
    work: (invocation: Invocation) => Promise<T>,
  ): Promise<T> {
    thawSockets(Date.now() - this.#endedAt);
    const invocation = (this.#current = this.#begin(context));
    try {
      return await work(invocation);
    } finally {
      await invocation.end(fields);
      this.#endedAt = Date.now();
    }
  }
}
