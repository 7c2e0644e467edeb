import { leasedFrontier } from '../../../frontier/leased/index.ts';
import type { Ledger } from '../../../ports/ledger.ts';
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
import { Meter } from '../meter.ts';
import { putObject } from '../objects.ts';
import { openAwsPorts } from '../ports.ts';
import type { SqsQueues } from '../queues.ts';
import type { Invocation } from './invocation.ts';
import { secretReader } from './secrets.ts';
import { smokeWorker } from './smoke.ts';

/** Each page has a browser to itself there, and the default memory brings little more than one processor. */
const RENDER_CONCURRENCY = 2;

/** What a Lambda process keeps from one invocation to the next. It runs one at a time. */
export interface Runtime {
  readonly config: StackConfig;
  readonly worker: Worker;
  readonly meter: Meter;
  readonly queues: SqsQueues;
  /** The ledger without the invocation's books. */
  readonly ledger: Ledger;
}

export function openRuntime(stage: string, project: Project, current: () => Invocation, browser?: Browser): Runtime {
  const text = process.env[CONFIG_VARIABLE];
  if (!text) throw new Error(`${CONFIG_VARIABLE} is not set. The Crawler construct sets it.`);
  const [config, meter] = [parseConfig(text), new Meter()];
  const own = openAwsPorts(config, meter);
  const topic = process.env[TOPIC_VARIABLE];
  const ports: WorkerPorts = {
    ...own,
    ledger: { ...own.ledger, add: (key, amounts) => current().add(key, amounts) },
    log: (level, message, fields) => current().log(level, message, fields),
    remainingMs: () => current().context.getRemainingTimeInMillis(),
    secret: secretReader(config, own.clock),
    outlets: {
      putObject,
      alert: topic ? async (...alert) => (await import('./events.ts')).publishAlert(topic, ...alert) : undefined,
    },
    publish: async (event) => {
      await (await import('./events.ts')).publishFinish(config.name, event);
      const { crawl, spider, status, problems } = event;
      // The alarm for failed crawls leads to this line.
      if (status === 'failed') current().log('ERROR', FAILED_CRAWL, { crawl, spider, problems: [...problems] });
      current().count(status === 'failed' ? 'CrawlsFailed' : 'CrawlsSucceeded');
    },
  };
  const frontier = stage === 'render' ? leasedFrontier(undefined, stage) : leasedFrontier(config.fetchWorkers);
  const worker = createWorker(ports, {
    ...config,
    project,
    frontier: process.env[CHAINS_VARIABLE] === 'true' ? chaining(frontier, CHAIN_DEPTH) : frontier,
    memoryMb: Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) || undefined,
    browser: browser ?? ('renders' in config.queues ? 'render stage' : undefined),
    defaults: { closespiderPagecount: config.maxPages, compactResults: true, renderConcurrency: RENDER_CONCURRENCY },
    whileSettling: whileSignedIn,
    forSmoke: smokeWorker,
  });
  return { config, worker, meter, queues: own.queues, ledger: own.ledger };
}
