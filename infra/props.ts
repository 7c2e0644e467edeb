import type { Duration } from 'aws-cdk-lib';
import type { IVpc } from 'aws-cdk-lib/aws-ec2';
import type { Schedule } from 'aws-cdk-lib/aws-events';
import type { ILayerVersion } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IParameter } from 'aws-cdk-lib/aws-ssm';
import type { JsonObject } from '../lib/base/json.ts';
import type { StageName } from '../lib/model/messages.ts';

export type { StageName };
export type FunctionName = StageName | 'control';
/** Only a stack that renders pages has a render function. */
export type ByFunction<T> = Record<Exclude<FunctionName, 'render'>, T> & { render?: T };

/** Spiders to start at set times. A start is passed over while the crawl before it is still open. */
export interface CrawlSchedule {
  readonly spider?: string;
  /** In place of `spider`: several, or `all` of the project's own. Each gets a crawl of its own. */
  readonly spiders?: readonly string[] | 'all';
  readonly schedule: Schedule;
  /**
   * The zone of a cron expression's times, such as `Europe/Paris`. They follow its summer time.
   * @default 'UTC'
   */
  readonly timeZone?: string;
  /**
   * Starts the spiders in their order at even steps over this time.
   * @default all at once
   */
  readonly spread?: Duration;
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
   * Adds a function with a browser, for spiders and seeds that render pages. It needs the package `@sparticuz/chromium`.
   * @default false
   */
  readonly render?: boolean;
  /**
   * The most workers that each stage runs at once, from 2 to 1,000. Without `render`, the defaults fit a new account's quota of 10.
   * @default 2 each
   */
  readonly concurrency?: Readonly<Partial<Record<StageName, number>>>;
  /**
   * Each stage's memory in MB, from 128 to 10,240.
   * @default { fetch: 512, render: 2048, parse: 1769, pipeline: 512 }
   */
  readonly memorySize?: Readonly<Partial<Record<StageName, number>>>;
  /**
   * How long a finished crawl's working state is kept for `failures` and `retry`: at least a day. Results are kept for good.
   * @default 7 days
   */
  readonly retention?: Duration;
  /**
   * When the WARC files of crawls with `ARCHIVE=true` are deleted, and when they move to S3 Glacier Instant Retrieval.
   * @default kept for good, in S3 Standard
   */
  readonly archive?: { readonly expireAfter?: Duration; readonly coldAfter?: Duration };
  /**
   * Spiders to start at set times.
   * @default none
   */
  readonly schedules?: readonly CrawlSchedule[];
  /**
   * What each `secret('NAME')` in the spiders stands for. Every function but parse may read them.
   * @default none
   */
  readonly secrets?: Readonly<Record<string, ISecret | IParameter>>;
  /**
   * Packages that are left out of the bundles, such as one with native code, or `@scope/*`. A layer must hold them.
   * @default none
   */
  readonly externals?: readonly string[];
  /**
   * Layers for every function but render. They run on arm64.
   * @default none
   */
  readonly layers?: readonly ILayerVersion[];
  /**
   * Layers for the render function, which runs on x64. A stack with `render` and `layers` must give them.
   * @default none
   */
  readonly renderLayers?: readonly ILayerVersion[];
  /**
   * Environment variables for every function. They show in the template, so give passwords as `secrets`.
   * @default none
   */
  readonly environment?: Readonly<Record<string, string>>;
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
   * A bucket of yours to keep results in, under `bucketPrefix`.
   * @default a new private bucket, which outlives the stack
   */
  readonly bucket?: IBucket;
  /**
   * The folder in `bucket`, ending with a slash. It is `''` for the bucket that an earlier stack made and left behind.
   * @default `name` and a slash
   */
  readonly bucketPrefix?: string;
  /**
   * Buckets whose objects a seed may name as its list of URLs, besides the folder `seeds/` of the crawler's own.
   * @default none
   */
  readonly seedBuckets?: readonly IBucket[];
  /**
   * Has a function set the tables and saved queries, in place of the template. Once that has been deployed, it must stay so.
   * @default only if they are too many for the template
   */
  readonly catalogFunction?: boolean;
  /**
   * Athena cancels a query in the workgroup once it has scanned this many bytes: at least 10 MB, or false for no limit.
   * @default 2,147,483,647, which costs a cent
   */
  readonly maxQueryBytes?: number | false;
  /**
   * The file in which each synthesis records the tables, so that those of earlier rows stay in Athena. Commit it.
   * @default 'dragline.tables.json'
   */
  readonly tablesFile?: string;
  /**
   * Lets the fetch function run the callbacks of a chain of "next" links itself, which costs a quarter as much.
   * @default true, unless you set `memorySize.parse` or use `functions.parse`
   */
  readonly chains?: boolean;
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
