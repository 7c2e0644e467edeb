import { join } from 'node:path';
import { CfnOutput, Duration, Lazy, Stack, Stage, Token } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { type EventPattern, Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction, SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import { Architecture, type EventSourceMapping, type Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { UsageError } from '../lib/base/errors.ts';
import { FORMATS } from '../lib/model/formats.ts';
import type { QueueName } from '../lib/model/messages.ts';
import { findConfig } from '../lib/project/project.ts';
import {
  CHAINS_VARIABLE,
  CONFIG_OUTPUT,
  CONFIG_VARIABLE,
  FINISH_EVENT,
  PARTS_OUTPUT,
  RESTING_VARIABLE,
  type StackConfig,
  type StackParts,
  SWEEP_ALL,
  TOPIC_VARIABLE,
} from '../lib/runtime/aws/config.ts';
import { STAGES } from '../lib/stages/index.ts';
import { renderStage } from '../lib/stages/render/index.ts';
import { bundleFunctions } from './bundle.ts';
import { withEarlierTables } from './parts/table-history.ts';
import { Catalog } from './catalog.ts';
import { checkProps, checkVariables, readSpiders } from './check-props.ts';
import { Monitoring } from './parts/monitoring.ts';
import { grantQuery, grantResting, grantSeed, grantStage, type Resources } from './permissions.ts';
import type { ByFunction, CrawlerProps, FunctionName, StageName } from './props.ts';
import { addSchedules } from './schedules.ts';
import { describeSecrets } from './secrets.ts';
import {
  constructId,
  functionNames,
  FUNCTIONS,
  GRACE,
  mapFunctions,
  MIN_CONCURRENCY,
  NEW_ACCOUNT_CONCURRENCY,
  soloVisibilityTimeout,
  STALL,
  visibilityTimeout,
} from './sizing.ts';
import { StageFunction } from './parts/stage-function.ts';
import { StageQueues } from './parts/stage-queues.ts';
import { addKeepingRules, createBucket, createLedgerTable } from './storage.ts';

const DEFAULT_MAX_PAGES = 10_000;
const DEFAULT_RETENTION = Duration.days(7);

const concurrencyOf = (name: FunctionName, { concurrency }: CrawlerProps): number =>
  concurrency?.[name as StageName] ?? MIN_CONCURRENCY;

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
  readonly functions: Readonly<ByFunction<Lambda>>;
  /** Matches the event that this crawler sends to the default bus when a crawl finishes. */
  readonly finishEventPattern: EventPattern;
  readonly #resources: Resources;
  readonly #resting: EventSourceMapping[] = [];

  constructor(scope: Construct, id: string, props: CrawlerProps = {}) {
    super(scope, id);
    const name = (this.name = nameOf(this, props.name));
    const { spiders: source = 'spiders' } = props;
    const spiders = readSpiders(props);
    const defaultSpider = props.defaultSpider ?? (spiders.names.includes('site') ? 'site' : spiders.names[0]!);
    const ownNames = spiders.files.map(([spider]) => spider);
    checkProps(props, spiders.names, ownNames);
    const tables = withEarlierTables(name, spiders.tables, props.tablesFile);

    const names = functionNames(props.render);
    const stageQueues = mapFunctions(
      names,
      (stage, { id: stageId }) => new StageQueues(this, `${stageId}Queues`, visibilityTimeout(stage)),
    );
    const queues = { seeds: stageQueues.control.add('Seeds') } as Record<QueueName | 'seeds', IQueue>;
    for (const { name, queue } of props.render ? [...STAGES, renderStage] : STAGES) {
      queues[queue] = stageQueues[name]!.add(constructId(queue));
      queues[`${queue}-solo`] = stageQueues[name]!.add('Solo', soloVisibilityTimeout(name));
    }
    this.seedsQueue = queues.seeds;
    this.ledgerTable = createLedgerTable(this);
    this.bucket = props.bucket ?? createBucket(this);
    const prefix = props.bucket ? (props.bucketPrefix ?? `${name}/`) : '';
    addKeepingRules(this.bucket, prefix, props);
    this.#resources = {
      queues,
      table: this.ledgerTable,
      bucket: this.bucket,
      prefix,
      name,
      seedBuckets: props.seedBuckets ?? [],
    };
    this.finishEventPattern = {
      source: [FINISH_EVENT.source],
      detailType: [FINISH_EVENT.detailType],
      detail: { crawler: [name] },
    };

    const secrets = describeSecrets(this, name, props.secrets);
    const description = { ...this.#config(props, defaultSpider), ...secrets.config };
    checkVariables(description, props.environment);
    const config = Stack.of(this).toJsonString(description);
    const folder = join(Stage.of(this)!.outdir, 'dragline', this.node.addr);
    const sources = {
      spiders: Object.fromEntries(spiders.files),
      folder: typeof source === 'string' ? source : undefined,
      configFile: findConfig('.'),
      externals: props.externals,
      environment: props.environment,
    };
    if (Stack.of(this).bundlingRequired) bundleFunctions(folder, names, sources);
    const functions = mapFunctions(names, (stage) => this.#addFunction(stage, props, join(folder, stage), config));

    // Who reaches for the parse function gives it rights or variables, which callbacks would lack in the fetch function.
    let isParseSpecial = props.memorySize?.parse !== undefined;
    this.functions = {
      ...functions,
      get parse() {
        isParseSpecial = true;
        return functions.parse;
      },
    };
    functions.fetch.addEnvironment(
      CHAINS_VARIABLE,
      Lazy.uncachedString({ produce: () => String(props.chains ?? !isParseSpecial) }),
    );

    // Callbacks read what sites send, and have no need of them.
    for (const stage of names) if (stage !== 'parse') secrets.grantRead(functions[stage]!);
    if (props.alarmTopic) {
      props.alarmTopic.grantPublish(functions.control);
      functions.control.addEnvironment(TOPIC_VARIABLE, props.alarmTopic.topicArn);
    }
    const resting = this.#resting.map(({ eventSourceMappingId }) => eventSourceMappingId);
    functions.control.addEnvironment(RESTING_VARIABLE, resting.join(','));
    grantResting(functions.control, this.#resting);
    // A worker of its own keeps the sweep from waiting behind seeds. It goes without where that one would be too many.
    const workers = names.reduce((sum, stage) => sum + concurrencyOf(stage, props), 0);
    const isSweepQueued = workers === NEW_ACCOUNT_CONCURRENCY;
    new Rule(this, 'Sweep', {
      description: 'Finishes and repairs crawls',
      schedule: Schedule.rate(Duration.minutes(1)),
      targets: [
        isSweepQueued
          ? new SqsQueue(queues.seeds, { message: RuleTargetInput.fromObject(JSON.parse(SWEEP_ALL)), retryAttempts: 0 })
          : new LambdaFunction(functions.control, { retryAttempts: 0 }),
      ],
    });
    // The next sweep is a minute away, so a failed one is not worth Lambda's retries.
    functions.control.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.minutes(1) });
    addSchedules(this, queues.seeds, props.schedules ?? [], ownNames);
    new Catalog(this, 'Catalog', {
      name,
      location: `s3://${this.bucket.bucketName}/${prefix}`,
      tables,
      key: this.bucket.encryptionKey,
      maxQueryBytes: props.maxQueryBytes,
      byFunction: props.catalogFunction,
    });
    const deadLetters = Object.values(stageQueues).map((group) => group.deadLetters);
    new Monitoring(this, 'Monitoring', {
      name,
      queues,
      deadLetters,
      functions: functions,
      topic: props.alarmTopic,
      delivers: spiders.delivers,
    });

    const stages = mapFunctions(names, (stage) => ({
      function: functions[stage]!.functionName,
      logGroup: functions[stage]!.logGroup.logGroupName,
      deadLetters: stageQueues[stage]!.deadLetters.queueUrl,
    }));
    const outputs = {
      SeedsQueueUrl: queues.seeds.queueUrl,
      BucketName: this.bucket.bucketName,
      Database: name,
      WorkGroup: name,
      [CONFIG_OUTPUT]: config,
      [PARTS_OUTPUT]: Stack.of(this).toJsonString({ stages, resting, isSweepQueued } satisfies StackParts),
    };
    for (const [key, value] of Object.entries(outputs)) new CfnOutput(this, key, { key, value });
  }

  /** Lets `grantee` start crawls and add to them. */
  grantSeed(grantee: IGrantable): void {
    grantSeed(grantee, this.#resources);
  }

  /** Lets `grantee` query the results with Athena. */
  grantQuery(grantee: IGrantable): void {
    grantQuery(grantee, this.#resources);
  }

  #config(props: CrawlerProps, defaultSpider: string): Omit<StackConfig, 'secrets'> {
    const { queues, table, bucket, prefix, name } = this.#resources;
    return {
      format: FORMATS.stack,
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
      fetchWorkers: concurrencyOf('fetch', props),
      privateHosts: props.privateHosts ?? [],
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
      // Chromium is packaged only for x64.
      architecture: name === 'render' ? Architecture.X86_64 : Architecture.ARM_64,
      vpc: props.vpc,
      layers: name === 'render' ? props.renderLayers : props.layers,
      environment: { ...props.environment, [CONFIG_VARIABLE]: config },
      memorySize: props.memorySize?.[name as StageName] ?? memorySize,
    });
    const maxConcurrency = concurrencyOf(name, props);
    stage.consume('Main', queues[queue], { batchSize, maxBatchingWindow: window, maxConcurrency });
    if (queue !== 'seeds') {
      const solo = stage.consume('Solo', queues[`${queue}-solo`], { batchSize: 1, maxConcurrency: MIN_CONCURRENCY });
      // A tiny crawl's items take the solo queue, and cannot wait for it to wake.
      if (queue !== 'items') this.#resting.push(solo);
    }
    grantStage(stage.handler, name, this.#resources);
    return stage.handler;
  }
}
