import { UsageError } from '../base/errors.ts';
import { FORMAT, type QueueName } from '../protocol/messages.ts';

/** The environment variable that holds a function's `StackConfig`, as JSON. */
export const CONFIG_VARIABLE = 'DRAGLINE_CONFIG';
/** Part of the key of the stack output that holds the same JSON, for the command line. */
export const CONFIG_OUTPUT = 'DraglineConfig';

/** The ledger table's partition key, sort key and time-to-live attribute. */
export const TABLE_ATTRIBUTES = { partition: 'pk', sort: 'sk', expiry: 'ttl' } as const;

/** Where in the store a message that is too large for its queue waits. The bucket's lifecycle rule removes it. */
export const SPILL_PREFIX = 'spill/';

/** How a finish appears on the account's default event bus. */
export const FINISH_EVENT = { source: 'dragline', detailType: 'Crawl Finished' } as const;

/** Each value of a dimension is billed as a metric of its own, so the crawler's name is the only one. */
export const METRICS = { namespace: 'Dragline', dimension: 'Crawler' } as const;
/** All are counts, to be summed. */
export type MetricName = 'Pages' | 'Bytes' | 'Items' | 'Errors' | 'Undelivered' | 'CrawlsSucceeded' | 'CrawlsFailed';

/** What the construct tells the functions and the command line. Lambda allows 4 KB for all of a function's variables. */
export interface StackConfig {
  readonly format: number;
  /** Queue URLs. */
  readonly queues: Readonly<Record<QueueName | 'seeds', string>>;
  readonly table: string;
  readonly bucket: string;
  /** Put before every key in the bucket. Empty, or ends with a slash. */
  readonly prefix: string;
  /** The Glue database. */
  readonly database: string;
  readonly workGroup: string;
  /** Tells this crawler's metrics and events from another's. */
  readonly name: string;
  readonly defaultSpider: string;
  /** `CLOSESPIDER_PAGECOUNT` for a crawl that sets none. */
  readonly maxPages: number;
  readonly privateHosts: readonly string[];
  /** For each secret's name, the ARN of a Secrets Manager secret or of an SSM parameter. */
  readonly secrets: Readonly<Record<string, string>>;
  readonly graceMs: number;
  readonly stallMs: number;
  /** How long a finished crawl's working state is kept. */
  readonly retentionMs: number;
}

export function parseConfig(text: string): StackConfig {
  const config = JSON.parse(text) as StackConfig;
  if (config.format !== FORMAT) {
    throw new UsageError(
      `The stack has format ${config.format}, and this version of Dragline reads format ${FORMAT}. Use the version that deployed it, or deploy again.`,
    );
  }
  return config;
}
