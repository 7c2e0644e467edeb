import { assertReadable } from '../../model/formats.ts';
import type { QueueName } from '../../model/messages.ts';

/** The environment variable that holds a function's `StackConfig`, as JSON. */
export const CONFIG_VARIABLE = 'DRAGLINE_CONFIG';
/** Part of the key of the stack output that holds the same JSON, for the command line. */
export const CONFIG_OUTPUT = 'DraglineConfig';

/** The key of the stack output that holds its `StackParts`, as JSON. */
export const PARTS_OUTPUT = 'DraglineParts';
/** The control function's variable that lists the ids of the mappings which are off while the stack is idle. */
export const RESTING_VARIABLE = 'DRAGLINE_RESTING';

/** The fetch function's variable that is `true` if it may run callbacks, to follow a chain of links itself. */
export const CHAINS_VARIABLE = 'DRAGLINE_CHAINS';
/** Nearer the seeds, a request that comes alone is seldom part of a chain. */
export const CHAIN_DEPTH = 5;

/** The ledger table's partition key, sort key and time-to-live attribute. */
export const TABLE_ATTRIBUTES = { partition: 'pk', sort: 'sk', expiry: 'ttl' } as const;

/** Where in the store a message that is too large for its queue waits. The bucket's lifecycle rule removes it. */
export const SPILL_PREFIX = 'spill/';

/** The folder of the store in which seeds may name lists of URLs. */
export const SEEDS_PREFIX = 'seeds/';

/** A message on the seeds queue that is this and a crawl's id asks for a sweep of that crawl. No seed starts so. */
export const SWEEP_MARK = 'dragline:sweep:';
/** On the seeds queue, it stands for the schedule's call. A rule can send only JSON. */
export const SWEEP_ALL = '{"dragline":"sweep"}';
/** Gives the control function the topic for alerts. */
export const TOPIC_VARIABLE = 'DRAGLINE_TOPIC';

/** Where the render function's bundle holds its browser, compressed. */
export const CHROMIUM_FOLDER = 'node_modules/dragline/chromium';

/** How a finish appears on the account's default event bus. */
export const FINISH_EVENT = { source: 'dragline', detailType: 'Crawl Finished' } as const;

/** The message of the log line that names a failed crawl and its spider. */
export const FAILED_CRAWL = 'Crawl failed';

/** Each value of a dimension is billed as a metric of its own, so the crawler's name is the only one. */
export const METRICS = { namespace: 'Dragline', dimension: 'Crawler' } as const;
/** All are counts, to be summed. */
export type MetricName =
  | 'Pages'
  | 'Bytes'
  | 'Items'
  | 'Errors'
  | 'Undelivered'
  | 'CrawlsSucceeded'
  | 'CrawlsFailed'
  | 'DeliveriesFailing'
  | 'Sweeps';

/** What the construct tells the functions and the command line. Lambda allows 4 KB for all of a function's variables. */
export interface StackConfig {
  readonly format: number;
  /** Queue URLs. Only a stack that renders has `renders` and its solo queue. */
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
  /** The most fetch functions that run at once. */
  readonly fetchWorkers?: number;
  readonly privateHosts: readonly string[];
  /** For each secret's name, the ARN of a Secrets Manager secret or of an SSM parameter. */
  readonly secrets: Readonly<Record<string, string>>;
  /** The number of SSM parameters that list the secrets instead, when they are too many for a variable. */
  readonly secretLists?: number;
  readonly graceMs: number;
  readonly stallMs: number;
  /** How long a finished crawl's working state is kept. */
  readonly retentionMs: number;
}

/** What only the command line needs. The functions' own config cannot name them. */
export interface StackParts {
  /** By stage. `deadLetters` is a queue's URL. */
  readonly stages: Readonly<Record<string, { function: string; logGroup: string; deadLetters: string }>>;
  /** The ids of the mappings that are off while the stack is idle. */
  readonly resting: readonly string[];
  /** Whether the scheduled sweep comes through the seeds queue, and so takes no worker of its own. */
  readonly isSweepQueued?: boolean;
}

export function secretListName(crawler: string, index: number): string {
  return `/dragline/${crawler}/secrets/${index}`;
}

export function parseConfig(text: string): StackConfig {
  const config = JSON.parse(text) as StackConfig;
  assertReadable('stack', config.format, 'The stack');
  return config;
}
