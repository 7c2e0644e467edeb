import type { Duration } from 'aws-cdk-lib';
import type { IVpc } from 'aws-cdk-lib/aws-ec2';
import type { Schedule } from 'aws-cdk-lib/aws-events';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IParameter } from 'aws-cdk-lib/aws-ssm';
import type { JsonObject } from '../lib/base/json.ts';

export type StageName = 'fetch' | 'parse' | 'pipeline';
export type FunctionName = StageName | 'control';

/** A spider to start at set times. A start is passed over while the crawl before it is still open. */
export interface CrawlSchedule {
  readonly spider: string;
  readonly schedule: Schedule;
  /** The spider's arguments. */
  readonly args?: JsonObject;
  /** Seeds to use in place of the spider's own start URLs. */
  readonly urls?: readonly string[];
}

export interface CrawlerProps {
  /**
   * A folder of spiders, or a list of spider files. The built-in `site` is deployed with them, unless one of them
   * has its name or its `pages` table.
   * @default 'spiders'
   */
  readonly spiders?: string | readonly string[];
  /**
   * The spider that gets a seed which names none, such as a bare URL.
   * @default 'site', or where that is not deployed the first spider
   */
  readonly defaultSpider?: string;
  /**
   * `CLOSESPIDER_PAGECOUNT` for a crawl that sets none. It is what keeps an endless site from making an endless bill.
   * @default 10000
   */
  readonly maxPages?: number;
  /**
   * The most workers that each stage runs at once, from 2 to 1,000. The defaults fit a new account's quota of 10.
   * @default 2 each
   */
  readonly concurrency?: Readonly<Partial<Record<StageName, number>>>;
  /**
   * Each stage's memory in MB, from 128 to 10,240.
   * @default { fetch: 512, parse: 1769, pipeline: 512 }
   */
  readonly memorySize?: Readonly<Partial<Record<StageName, number>>>;
  /**
   * How long a finished crawl's working state is kept for `failures` and `retry`: at least a day. Results are kept for good.
   * @default 7 days
   */
  readonly retention?: Duration;
  /**
   * Spiders to start at set times.
   * @default none
   */
  readonly schedules?: readonly CrawlSchedule[];
  /**
   * What each `secret('NAME')` in the spiders stands for. Only the fetch function may read them.
   * @default none
   */
  readonly secrets?: Readonly<Record<string, ISecret | IParameter>>;
  /**
   * Hosts that may be crawled though their addresses are private.
   * @default none
   */
  readonly privateHosts?: readonly string[];
  /**
   * Names the Glue database and the Athena workgroup, and sets this crawler's metrics and events apart.
   * @default the stack's name in lower snake case
   */
  readonly name?: string;
  /**
   * A bucket of yours to keep results in, under a folder called `name`.
   * @default a new private bucket, which outlives the stack
   */
  readonly bucket?: IBucket;
  /**
   * Runs the functions in this VPC's private subnets. They need a NAT gateway.
   * @default none: functions reach the internet directly
   */
  readonly vpc?: IVpc;
  /**
   * Where alarms are sent.
   * @default none: alarms only change state
   */
  readonly alarmTopic?: ITopic;
}
