import { join } from 'node:path';
import { CfnOutput, Duration, Stack, Stage, Token } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { type EventPattern, Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import type { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { CONFIG_OUTPUT, FINISH_EVENT, type StackConfig } from '../lib/aws/config.ts';
import { UsageError } from '../lib/base/errors.ts';
import { findConfig, loadSettings } from '../lib/project/project.ts';
import { FORMAT } from '../lib/protocol/messages.ts';
import { tablesOf } from '../lib/results/tables.ts';
import { withSite } from '../lib/project/with-site.ts';
import { bundleFunctions } from './bundle.ts';
import { Catalog } from './catalog.ts';
import { checkProps, loadSpiderFiles } from './check-props.ts';
import { Monitoring } from './monitoring.ts';
import { grantQuery, grantStage, type Resources } from './permissions.ts';
import type { CrawlerProps, FunctionName, StageName } from './props.ts';
import { addSchedules } from './schedules.ts';
import { FUNCTIONS, GRACE, mapFunctions, MIN_CONCURRENCY, STALL, visibilityTimeout } from './sizing.ts';
import { StageFunction } from './stage-function.ts';
import { StageQueues } from './stage-queues.ts';
import { createBucket, createLedgerTable } from './storage.ts';

const DEFAULT_MAX_PAGES = 10_000;
const DEFAULT_RETENTION = Duration.days(7);

function nameOf(crawler: Construct, given: string | undefined): string {
  const { stackName } = Stack.of(crawler);
  if (given === undefined && Token.isUnresolved(stackName))
    throw new UsageError('A Crawler in a nested stack needs a "name".');
  const name =
    given ??
    stackName
      .replace(/([a-z\d])([A-Z])/g, '$1_$2')
      .replaceAll('-', '_')
      .toLowerCase();
  if (!/^[a-z][a-z\d_]{0,127}$/.test(name)) {
    throw new UsageError(
      `"${name}" cannot name a Crawler. Use lower-case letters, digits and _, starting with a letter.`,
    );
  }
  if (
    Stack.of(crawler)
      .node.findAll()
      .some((other) => other !== crawler && other instanceof Crawler)
  ) {
    throw new UsageError('A stack holds one Crawler, which can run many spiders. Put another in a stack of its own.');
  }
  return name;
}

/** All that a project's spiders need to run on AWS: queues, functions, a ledger, a bucket and Athena's tables. */
export class Crawler extends Construct {
  /** The name of the Glue database and of the Athena workgroup. */
  readonly name: string;
  /** Send it a URL to start a crawl. */
  readonly seedsQueue: IQueue;
  readonly bucket: IBucket;
  readonly ledgerTable: ITable;
  /** For the grants and environment variables that your own middleware, callbacks, pipelines and `closed` hook need. */
  readonly functions: Readonly<Record<FunctionName, Lambda>>;
  /** Matches the event that this crawler sends to the default bus when a crawl finishes. */
  readonly finishEventPattern: EventPattern;
  readonly #resources: Resources;

  constructor(scope: Construct, id: string, props: CrawlerProps = {}) {
    super(scope, id);
    const name = (this.name = nameOf(this, props.name));
    const files = loadSpiderFiles(props.spiders ?? 'spiders');
    const spiders = withSite(files.map(({ spider }) => spider));
    const defaultSpider = props.defaultSpider ?? (spiders.find((spider) => spider.name === 'site') ?? spiders[0]!).name;
    checkProps(props, spiders);
    loadSettings('.');
    const tables = tablesOf(spiders);

    const stageQueues = mapFunctions(
      (stage, { id: stageId }) => new StageQueues(this, `${stageId}Queues`, visibilityTimeout(stage)),
    );
    const queues = {
      seeds: stageQueues.control.add('Seeds'),
      requests: stageQueues.fetch.add('Requests'),
      'requests-solo': stageQueues.fetch.add('Solo'),
      responses: stageQueues.parse.add('Responses'),
      'responses-solo': stageQueues.parse.add('Solo'),
      items: stageQueues.pipeline.add('Items'),
      'items-solo': stageQueues.pipeline.add('Solo'),
    };
    this.seedsQueue = queues.seeds;
    this.ledgerTable = createLedgerTable(this);
    this.bucket = props.bucket ?? createBucket(this);
    const prefix = props.bucket ? `${name}/` : '';
    this.#resources = { queues, table: this.ledgerTable, bucket: this.bucket, prefix, name };
    this.finishEventPattern = {
      source: [FINISH_EVENT.source],
      detailType: [FINISH_EVENT.detailType],
      detail: { crawler: [name] },
    };

    const config = Stack.of(this).toJsonString(this.#config(props, defaultSpider));
    const folder = join(Stage.of(this)!.outdir, 'dragline', this.node.addr);
    const sources = { spiderFiles: files.map(({ file }) => file), configFile: findConfig('.') };
    bundleFunctions(folder, Object.keys(FUNCTIONS) as FunctionName[], sources);
    this.functions = mapFunctions((stage) => this.#addFunction(stage, props, join(folder, stage), config));

    for (const secret of Object.values(props.secrets ?? {})) secret.grantRead(this.functions.fetch);
    new Rule(this, 'Sweep', {
      description: 'Finishes and repairs crawls',
      schedule: Schedule.rate(Duration.minutes(1)),
      targets: [new LambdaFunction(this.functions.control, { retryAttempts: 0 })],
    });
    // The next sweep is a minute away, so a failed one is not worth Lambda's retries.
    this.functions.control.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.minutes(1) });
    addSchedules(this, queues.seeds, props.schedules ?? []);
    new Catalog(this, 'Catalog', { name, location: `s3://${this.bucket.bucketName}/${prefix}`, tables });
    const deadLetters = Object.values(stageQueues).map((group) => group.deadLetters);
    new Monitoring(this, 'Monitoring', {
      name,
      queues,
      deadLetters,
      functions: this.functions,
      topic: props.alarmTopic,
    });

    const outputs = {
      SeedsQueueUrl: queues.seeds.queueUrl,
      BucketName: this.bucket.bucketName,
      Database: name,
      WorkGroup: name,
      [CONFIG_OUTPUT]: config,
    };
    for (const [key, value] of Object.entries(outputs)) new CfnOutput(this, key, { key, value });
  }

  /** Lets `grantee` start crawls and add to them. */
  grantSeed(grantee: IGrantable): void {
    this.seedsQueue.grantSendMessages(grantee);
  }

  /** Lets `grantee` query the results with Athena. */
  grantQuery(grantee: IGrantable): void {
    grantQuery(grantee, this.#resources);
  }

  #config(props: CrawlerProps, defaultSpider: string): StackConfig {
    const { queues, table, bucket, prefix, name } = this.#resources;
    const secrets = Object.entries(props.secrets ?? {}).map(([key, source]) => [
      key,
      'secretArn' in source ? source.secretArn : source.parameterArn,
    ]);
    return {
      format: FORMAT,
      queues: Object.fromEntries(
        Object.entries(queues).map(([key, queue]) => [key, queue.queueUrl]),
      ) as StackConfig['queues'],
      table: table.tableName,
      bucket: bucket.bucketName,
      prefix,
      database: name,
      workGroup: name,
      name,
      defaultSpider,
      maxPages: props.maxPages ?? DEFAULT_MAX_PAGES,
      privateHosts: props.privateHosts ?? [],
      secrets: Object.fromEntries(secrets) as StackConfig['secrets'],
      graceMs: GRACE.toMilliseconds(),
      stallMs: STALL.toMilliseconds(),
      retentionMs: (props.retention ?? DEFAULT_RETENTION).toMilliseconds(),
    };
  }

  #addFunction(name: FunctionName, props: CrawlerProps, codeFolder: string, config: string): Lambda {
    const { id, queue, timeout, memorySize, batchSize, window } = FUNCTIONS[name];
    const { queues } = this.#resources;
    const stage = new StageFunction(this, id, {
      codeFolder,
      timeout,
      config,
      vpc: props.vpc,
      memorySize: props.memorySize?.[name as StageName] ?? memorySize,
    });
    const maxConcurrency = props.concurrency?.[name as StageName] ?? MIN_CONCURRENCY;
    stage.consume('Main', queues[queue], { batchSize, maxBatchingWindow: window, maxConcurrency });
    if (queue !== 'seeds')
      stage.consume('Solo', queues[`${queue}-solo`], { batchSize: 1, maxConcurrency: MIN_CONCURRENCY });
    grantStage(stage.handler, name, this.#resources);
    return stage.handler;
  }
}
