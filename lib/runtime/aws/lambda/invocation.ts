import { describeError, toError } from '../../../base/errors.ts';
import type { JsonObject } from '../../../base/json.ts';
import type { Ledger } from '../../../ports/ledger.ts';
import type { LogLevel } from '../../../ports/ports.ts';
import { addCounters } from '../../../state/counters.ts';
import { crawlPartition } from '../../../state/partitions.ts';
import { type MetricName, METRICS } from '../config.ts';
import type { Meter } from '../meter.ts';

/** The part of Lambda's context object that is used. */
export interface LambdaContext {
  readonly awsRequestId: string;
  readonly memoryLimitInMB: string;
  getRemainingTimeInMillis(): number;
}

/** The stages' counters that are also metrics. */
const METRIC_OF_COUNTER = new Map<string, MetricName>([
  ['responses', 'Pages'],
  ['bytes', 'Bytes'],
  ['items', 'Items'],
  ['errors', 'Errors'],
]);

/** The books of one invocation: its log lines, its metrics, and which crawls its use of services is put down to. */
export class Invocation {
  readonly context: LambdaContext;
  readonly #stage: string;
  readonly #crawler: string;
  readonly #ledger: Ledger;
  readonly #meter: Meter;
  readonly #startedAt = Date.now();
  #meteredUntil = this.#startedAt;
  readonly #metrics: Partial<Record<MetricName, number>> = {};
  /** Each crawl that has yet to be charged, with its number of messages. */
  readonly #shares = new Map<string, number>();
  readonly #crawls = new Set<string>();

  constructor(stage: string, crawler: string, ledger: Ledger, meter: Meter, context: LambdaContext) {
    this.#stage = stage;
    this.#crawler = crawler;
    this.#ledger = ledger;
    this.#meter = meter;
    this.context = context;
    meter.add('lambda_invocations');
  }

  /** Written past `console`, whose prefix in Lambda would hide the JSON from CloudWatch. */
  log(level: LogLevel, message: string, fields?: JsonObject): void {
    const own = { level, message, stage: this.#stage, invocation: this.context.awsRequestId };
    const line = `${JSON.stringify({ ...fields, ...own })}\n`;
    this.#meter.add('log_bytes', Buffer.byteLength(line));
    process.stdout.write(line);
  }

  count(metric: MetricName, amount = 1): void {
    this.#metrics[metric] = (this.#metrics[metric] ?? 0) + amount;
  }

  /** Names the crawls that this invocation works for, once for each message. They share its use in that proportion. */
  worksFor(crawls: readonly string[]): void {
    for (const crawl of crawls) {
      this.#crawls.add(crawl);
      this.#shares.set(crawl, (this.#shares.get(crawl) ?? 0) + 1);
    }
  }

  /** A log line's field that names the crawl, if this invocation works for just one. */
  get soleCrawl(): { crawl?: string } {
    return this.#crawls.size === 1 ? { crawl: [...this.#crawls][0] } : {};
  }

  #meterTime(): void {
    const now = Date.now();
    const gigabytes = Number(this.context.memoryLimitInMB) / 1024;
    // The render function is x64, which has a higher price.
    this.#meter.add(
      this.#stage === 'render' ? 'render_gb_seconds' : 'lambda_gb_seconds',
      (gigabytes * (now - this.#meteredUntil)) / 1000,
    );
    this.#meteredUntil = now;
  }

  #charge(crawl: string): Record<string, number> {
    this.#meterTime();
    const fraction = this.#shares.get(crawl)! / [...this.#shares.values()].reduce((sum, share) => sum + share);
    this.#shares.delete(crawl);
    return this.#meter.take(fraction);
  }

  /**
   * A stage ends its batch by adding to the crawl's counters, so usage rides on that write and costs none of its own.
   * What is used after it stays on the meter, and goes with this process's next batch.
   */
  readonly add: Ledger['add'] = (key, amounts) => {
    // A worker that follows a chain counts for the parse stage too.
    if (key.sort === this.#stage || key.sort === 'parse') {
      for (const [counter, metric] of METRIC_OF_COUNTER) if (amounts[counter]) this.count(metric, amounts[counter]);
    }
    // Other counters may be written part-way through the batch.
    if (!key.sort.startsWith(this.#stage)) return this.#ledger.add(key, amounts);
    const crawl = [...this.#shares.keys()].find((id) => crawlPartition(id, 'counters') === key.partition);
    return this.#ledger.add(key, crawl === undefined ? amounts : { ...amounts, ...this.#charge(crawl) });
  };

  /** Charges the crawls whose counters the stage left alone, and writes the invocation's one line, metrics embedded. */
  async end(fields: JsonObject): Promise<void> {
    for (const crawl of this.#shares.keys()) {
      await addCounters(this.#ledger, crawl, this.#stage, this.#charge(crawl)).catch((error: unknown) =>
        this.log('WARNING', `Usage was not counted: ${describeError(toError(error))}`, { crawl }),
      );
    }
    this.#meterTime();
    const Metrics = Object.keys(this.#metrics).map((Name) => ({ Name }));
    const CloudWatchMetrics = [{ Namespace: METRICS.namespace, Dimensions: [[METRICS.dimension]], Metrics }];
    const embedded = { _aws: { Timestamp: Date.now(), CloudWatchMetrics }, [METRICS.dimension]: this.#crawler };
    this.log('INFO', 'Batch', {
      ...fields,
      durationMs: Date.now() - this.#startedAt,
      ...(Metrics.length > 0 && { ...this.#metrics, ...embedded }),
    });
  }
}
