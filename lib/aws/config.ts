import type { QueueName } from '../protocol/messages.ts';

/** The environment variable that holds a function's `StackConfig`, as JSON. */
export const CONFIG_VARIABLE = 'DRAGLINE_CONFIG';
/** Part of the key of the stack output that holds the same JSON, for the command line. */
export const CONFIG_OUTPUT = 'DraglineConfig';

/** The ledger table's partition key, sort key and time-to-live attribute. */
export const TABLE_ATTRIBUTES = { partition: 'pk', sort: 'sk', expiry: 'ttl' } as const;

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
}
