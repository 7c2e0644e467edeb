import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Duration, type Stack, Validations } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { Schedule } from 'aws-cdk-lib/aws-events';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { LayerVersion } from 'aws-cdk-lib/aws-lambda';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { CfnSchedule } from 'aws-cdk-lib/aws-scheduler';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { AwsSolutionsChecks } from 'cdk-nag';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { seedsOfStarts } from '../../lib/runtime/aws/lambda/starts.ts';
import { tempFolder } from '../support/folder.ts';
import { BOOKS, crawlerStack, synthesize } from './synth.ts';

const folder = mkdtempSync(join(tmpdir(), 'dragline-test-'));
beforeAll(() => {
  mkdirSync(join(folder, 'spiders'));
  writeFileSync(join(folder, 'spiders/books.ts'), BOOKS);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

let template: Template;
const all = (type: string) =>
  Object.entries(template.findResources(type)).map(([id, { Properties }]) => ({ id, ...Properties }));
const statementsOf = (role: string): any[] =>
  all('AWS::IAM::Policy').find(({ id }) => id.includes(role)).PolicyDocument.Statement;
const resourcesFor = (role: string, action: string) =>
  JSON.stringify(
    statementsOf(role)
      .filter(({ Action }) => [Action].flat().includes(action))
      .map(({ Resource }) => Resource),
  );

describe('with the defaults', () => {
  let built: ReturnType<typeof crawlerStack>;
  beforeAll(() => {
    built = crawlerStack(folder);
    template = Template.fromStack(built.stack);
  });

  test('every function is arm64 Node 24, may loop, and reserves no concurrency', () => {
    template.resourceCountIs('AWS::Lambda::Function', 4);
    template.allResourcesProperties('AWS::Lambda::Function', {
      Runtime: 'nodejs24.x',
      Architectures: ['arm64'],
      RecursiveLoop: 'Allow',
      ReservedConcurrentExecutions: Match.absent(),
    });
  });

  test('every mapping reports partial failures, and hides messages for longer than a worker can hold them', () => {
    const mappings = all('AWS::Lambda::EventSourceMapping');
    expect(mappings).toHaveLength(7);
    for (const mapping of mappings) {
      const queue = all('AWS::SQS::Queue').find(({ id }) => id === mapping.EventSourceArn['Fn::GetAtt'][0]);
      const { Timeout } = all('AWS::Lambda::Function').find(({ id }) => id === mapping.FunctionName.Ref);
      expect(mapping.FunctionResponseTypes).toEqual(['ReportBatchItemFailures']);
      expect(queue.VisibilityTimeout).toBe(
        mapping.id.includes('Solo') ? 6 * Timeout : Timeout + (mapping.MaximumBatchingWindowInSeconds ?? 0) + 30,
      );
      expect(queue.RedrivePolicy.maxReceiveCount).toBeGreaterThanOrEqual(5);
      const deadLetters = all('AWS::SQS::Queue').find(
        ({ id }) => id === queue.RedrivePolicy.deadLetterTargetArn['Fn::GetAtt'][0],
      );
      expect(deadLetters.MessageRetentionPeriod).toBeGreaterThan(queue.MessageRetentionPeriod);
    }
  });

  test("the stages and the sweep fit a new account's concurrency of 10, and only the pipeline waits for a batch", () => {
    const mappings = all('AWS::Lambda::EventSourceMapping');
    const main = mappings.filter(({ id }) => !id.includes('Solo'));
    expect(main.reduce((sum, { ScalingConfig }) => sum + ScalingConfig.MaximumConcurrency, 1)).toBeLessThanOrEqual(10);
    expect(mappings.filter(({ id }) => id.includes('Solo')).map(({ BatchSize }) => BatchSize)).toEqual([1, 1, 1]);
    expect(mappings.filter((mapping) => mapping.MaximumBatchingWindowInSeconds).map(({ id }) => id)).toEqual([
      expect.stringContaining('Pipeline'),
    ]);
  });

  test('the ledger is on demand and expires rows; the bucket is private, outlives the stack and never expires results', () => {
    template.hasResourceProperties('AWS::DynamoDB::Table', {
      BillingMode: 'PAY_PER_REQUEST',
      TimeToLiveSpecification: { AttributeName: 'ttl', Enabled: true },
    });
    template.hasResource('AWS::S3::Bucket', { DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' });
    const [bucket] = all('AWS::S3::Bucket');
    expect(Object.values(bucket.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    const days = Object.fromEntries(
      bucket.LifecycleConfiguration.Rules.map((rule: any) => [rule.Prefix, rule.ExpirationInDays]),
    );
    const expiryOf = (key: string) =>
      Object.entries(days).find(([prefix, count]) => count && key.startsWith(prefix))?.[1];
    const results = ['0', '9', 'a', 'f'].map((start) => `athena/${start}1b2.csv`);
    expect(['spill/a', 'httpcache/a', ...results].map(expiryOf)).toEqual([28, 30, 7, 7, 7, 7]);
    expect(['athena/tables/1b2/0', 'results/a', 'definitions/a'].filter(expiryOf)).toEqual([]);
  });

  test('no role has a wildcard action or resource, and fetch cannot touch results', () => {
    for (const { Action, Resource } of all('AWS::IAM::Policy').flatMap(
      ({ PolicyDocument }) => PolicyDocument.Statement,
    )) {
      expect(JSON.stringify(Action)).not.toContain('*');
      expect([Resource].flat()).not.toContain('*');
    }
    expect(JSON.stringify(statementsOf('Fetch'))).not.toContain('results/');
    expect(resourcesFor('Pipeline', 's3:PutObject')).toContain('results/');
    expect(resourcesFor('Pipeline', 'sqs:SendMessage')).not.toContain('Requests');
  });

  test("each item has views over tables that Hive's JSON and Parquet readers read", () => {
    const tables = all('AWS::Glue::Table').map(({ TableInput }) => TableInput);
    expect(tables.map(({ Name }) => Name)).toEqual(
      expect.arrayContaining(['books', 'books_raw', 'pages', 'pages_raw', 'requests']),
    );
    const readers = tables
      .filter(({ TableType }) => TableType === 'EXTERNAL_TABLE')
      .map((table) => table.StorageDescriptor.SerdeInfo.SerializationLibrary);
    expect(new Set(readers)).toEqual(
      new Set([
        'org.apache.hive.hcatalog.data.JsonSerDe',
        'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe',
      ]),
    );
    template.hasResourceProperties('AWS::Glue::Database', { DatabaseInput: { Name: 'shop_watch' } });
    template.hasResourceProperties('AWS::Athena::WorkGroup', {
      RecursiveDeleteOption: true,
      WorkGroupConfiguration: { BytesScannedCutoffPerQuery: 2 ** 31 - 1 },
    });
  });

  test('the sweep runs each minute, logs expire, and four alarms watch', () => {
    template.hasResourceProperties('AWS::Events::Rule', { ScheduleExpression: 'rate(1 minute)', State: 'ENABLED' });
    template.allResourcesProperties('AWS::Logs::LogGroup', { RetentionInDays: 14 });
    template.resourceCountIs('AWS::CloudWatch::Alarm', 4);
    template.resourceCountIs('AWS::CloudWatch::Dashboard', 1);
  });

  // CloudFormation replaces a resource whose logical id changes, and a queue takes its messages with it.
  test('the stateful resources keep their logical ids', () => {
    expect(
      ['AWS::SQS::Queue', 'AWS::DynamoDB::Table', 'AWS::S3::Bucket', 'AWS::Glue::Database', 'AWS::Athena::WorkGroup']
        .flatMap(all)
        .map(({ id }) => id),
    ).toMatchInlineSnapshot(`
      [
        "CrawlerFetchQueuesDeadLettersB63AE6EE",
        "CrawlerFetchQueuesRequestsE2A725BF",
        "CrawlerFetchQueuesSolo3BEDD158",
        "CrawlerParseQueuesDeadLetters8C132A91",
        "CrawlerParseQueuesResponses1B3680FA",
        "CrawlerParseQueuesSoloFD880D39",
        "CrawlerPipelineQueuesDeadLettersC5E594C8",
        "CrawlerPipelineQueuesItems08696490",
        "CrawlerPipelineQueuesSolo8031657A",
        "CrawlerControlQueuesDeadLetters796265BE",
        "CrawlerControlQueuesSeedsC3A576C5",
        "CrawlerLedger69B7AF15",
        "CrawlerBucket032E9EDE",
        "CrawlerCatalogDatabase09127BB8",
        "CrawlerCatalogWorkGroup46729B8D",
      ]
    `);
  });

  test("cdk-nag's AwsSolutions pack finds nothing but what is acknowledged here", () => {
    const { app, stack, crawler } = built;
    const findings = () => new AwsSolutionsChecks(app).validateScope(stack).violations.map(({ ruleName }) => ruleName);
    expect(findings()).not.toEqual([]);
    Validations.of(crawler.ledgerTable).acknowledge({
      id: 'AwsSolutions-DDB3',
      reason: 'The ledger is working state, and a restored copy would not match the queues.',
    });
    Validations.of(crawler.bucket).acknowledge({
      id: 'AwsSolutions-S1',
      reason:
        'Access logs need a second bucket that outlives the stack. Who must keep them passes a bucket of their own.',
    });
    for (const handler of Object.values(crawler.functions)) {
      Validations.of(handler).acknowledge({
        id: 'AwsSolutions-L1',
        reason: 'Node 24 is the runtime that the bundles are tested on, and is supported until April 2028.',
      });
    }
    for (const prefix of [
      'spill',
      'seeds',
      'results/invalid_seeds',
      'httpcache',
      'archive',
      'archive/*/seeds',
      'files',
      'work',
      'results',
      'definitions',
    ]) {
      Validations.of(crawler).acknowledge({
        id: `AwsSolutions-IAM5[Resource::<CrawlerBucket032E9EDE.Arn>/${prefix}/*]`,
        reason: 'Object keys are made at run time, so one folder is the narrowest grant there is.',
      });
    }
    expect(findings()).toEqual([]);
  });
});

describe('with every prop', () => {
  beforeAll(() => {
    const { stack, crawler } = crawlerStack(folder, (stack) => ({
      name: 'shop',
      concurrency: { fetch: 40 },
      memorySize: { parse: 3000 },
      bucket: Bucket.fromBucketName(stack, 'Lake', 'lake'),
      vpc: new Vpc(stack, 'Vpc'),
      alarmTopic: new Topic(stack, 'Topic'),
      secrets: {
        PASSWORD: new Secret(stack, 'Password'),
        TOKEN: StringParameter.fromSecureStringParameterAttributes(stack, 'Token', { parameterName: '/shop/token' }),
      },
      schedules: [
        { spider: 'books', schedule: Schedule.cron({ minute: '0', hour: '3' }), args: { genre: '<crime> "noir"' } },
      ],
    }));
    crawler.grantQuery(new Role(stack, 'Analyst', { assumedBy: new AccountRootPrincipal() }));
    crawler.grantSeed(new Role(stack, 'Seeder', { assumedBy: new AccountRootPrincipal() }));
    template = Template.fromStack(stack);
  });

  test('sizes, the VPC and the topic reach their resources', () => {
    template.hasResourceProperties('AWS::Lambda::EventSourceMapping', { ScalingConfig: { MaximumConcurrency: 40 } });
    template.hasResourceProperties('AWS::Lambda::Function', { MemorySize: 3000 });
    template.allResourcesProperties('AWS::Lambda::Function', { VpcConfig: Match.anyValue() });
    template.allResourcesProperties('AWS::CloudWatch::Alarm', { AlarmActions: [Match.anyValue()] });
  });

  test("an existing bucket is used under the crawler's name alone", () => {
    template.resourceCountIs('AWS::S3::Bucket', 0);
    const { TableInput } = all('AWS::Glue::Table').find((table) => table.TableInput.Name === 'dragline_lines_books');
    expect(TableInput.StorageDescriptor.Location).toBe('s3://lake/shop/results/books/');
    expect(resourcesFor('Pipeline', 's3:PutObject')).toContain('lake/shop/results/*');
    expect(resourcesFor('Analyst', 's3:PutObject')).not.toContain('results/');
  });

  test('parse cannot read the secrets, and the template holds no reference that would resolve one', () => {
    for (const role of ['Fetch', 'Pipeline', 'Control']) {
      expect(resourcesFor(role, 'secretsmanager:GetSecretValue')).toContain('Password');
      expect(resourcesFor(role, 'ssm:GetParameter')).toContain('parameter/shop/token');
    }
    expect(JSON.stringify(statementsOf('Parse'))).not.toMatch(/secretsmanager|ssm:/);
    expect(resourcesFor('Control', 'sns:Publish')).toContain('Topic');
    expect(JSON.stringify(template.toJSON())).not.toContain('{{resolve:');
  });

  test("a schedule sends its start under a role, and leaves the queue's policy alone", () => {
    const [schedule] = all('AWS::Scheduler::Schedule');
    expect(schedule).toMatchObject({ ScheduleExpression: 'cron(0 3 * * ? *)', ScheduleExpressionTimezone: 'UTC' });
    expect(JSON.parse(schedule.Target.Input).starts).toEqual([
      [0, { spider: 'books', args: { genre: '<crime> "noir"' } }],
    ]);
    expect(resourcesFor('Schedules', 'sqs:SendMessage')).toContain('Seeds');
  });

  test('who may query can read the list of crawls, and no more of the ledger', () => {
    expect(statementsOf('Analyst').filter(({ Action }) => String(Action).includes('dynamodb'))).toMatchObject([
      {
        Action: ['dynamodb:BatchGetItem', 'dynamodb:Query'],
        Condition: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': ['crawls'] } },
      },
    ]);
  });

  test.each([
    ['Seeder', 'seeds'],
    ['Fetch', 'files'],
    ['Parse', 'files'],
  ])('%s can upload to %s in parts', (role, prefix) => {
    expect(resourcesFor(role, 's3:ListBucketMultipartUploads')).toContain(':::lake"');
    expect(resourcesFor(role, 's3:AbortMultipartUpload')).toContain(`lake/shop/${prefix}/*`);
  });

  test('who may query can find the stack', () => {
    expect(resourcesFor('Analyst', 'cloudformation:DescribeStacks')).toContain('AWS::StackId');
  });
});

test.each([
  [{ concurrency: { fetch: 1 } }, 'concurrency.fetch is 1. It must be a whole number from 2 to 1000.'],
  [{ defaultSpider: 'book' }, 'defaultSpider names the unknown spider book. Did you mean books?'],
  [
    { schedules: [{ spider: 'books', schedule: Schedule.expression('rate(1 day)'), args: { gnre: 'x' } }] },
    'has no argument gnre',
  ],
  [{ retention: Duration.minutes(5) }, 'retention is 5 minutes. It must be at least 1 day.'],
  [{ schedules: [{ schedule: Schedule.expression('rate(1 day)') }] }, 'needs either "spider", or "spiders"'],
  [{ maxQueryBytes: 1000 }, 'maxQueryBytes is 1000'],
  [{ bucketPrefix: 'shop' }, 'It needs a "bucket"'],
  [{ privateHosts: Array.from({ length: 200 }, (_, n) => `host${n}.internal`) }, 'Shorten "privateHosts"'],
  [{ name: 'My-Shop' }, '"My-Shop" cannot name a Crawler'],
  [{ spiders: 'nowhere' }, 'There is no folder'],
])('%j is refused at synthesis', (props, message) => {
  expect(() => crawlerStack(folder, props)).toThrow(message);
});

test('a schedule too long for EventBridge is refused at synthesis', () => {
  const urls = Array.from({ length: 400 }, (_, n) => `https://shop.example/${n}`);
  const schedules = [{ spider: 'books', schedule: Schedule.expression('rate(1 day)'), urls }];
  expect(() => crawlerStack(folder, { schedules })).toThrow('EventBridge allows 8192');
});

test("a field that clashes with one of Dragline's columns is refused by name", () => {
  const clashing = tempFolder({ 'spiders/books.ts': BOOKS.replace('order:', 'crawl_id:') });
  expect(() => crawlerStack(clashing)).toThrow(/crawl_id/);
});

test('destinations bring an alarm, and one that a stack could not keep safely is refused', () => {
  const project = (destination: string) =>
    tempFolder({
      'spiders/books.ts': `import * as d from 'dragline';\n${BOOKS.replace('callbacks:', `destinations: [d.${destination}], callbacks:`)}`,
    });
  const { all } = synthesize(project("toPostgres({ url: d.secret('DATABASE_URL') })"), {});
  expect(all('AWS::CloudWatch::Alarm').map(({ MetricName }) => MetricName)).toContain('DeliveriesFailing');
  expect(() => crawlerStack(project("toPostgres({ url: 'postgres://a:b@db/shop' })"))).toThrow('Make it a secret()');
  expect(() => crawlerStack(project("toFile({ path: 'books.csv' })"))).toThrow('a stack has no disk');
});

test('one schedule spreads its spiders over a period, in a time zone, and a repeat of it starts none twice', () => {
  const shops = [0, 1, 2, 3, 4, 5];
  const files = shops.map((n) => [`spiders/shop${n}.ts`, BOOKS.replace("'books',\n", `'shop${n}',\n`)]);
  const { all } = synthesize(tempFolder(Object.fromEntries(files)), {
    schedules: [
      {
        spiders: 'all',
        schedule: Schedule.cron({ minute: '0', hour: '3' }),
        timeZone: 'europe/paris',
        spread: Duration.hours(1),
      },
    ],
  });
  const [schedule, ...others] = all('AWS::Scheduler::Schedule');
  expect([schedule.ScheduleExpressionTimezone, others]).toEqual(['Europe/Paris', []]);
  const at = Date.UTC(2030, 0, 1, 2);
  const follow = (body: string, now: number): any[] =>
    seedsOfStarts(body, now).flatMap(({ text, delayMs }) => {
      expect(delayMs).toBeLessThanOrEqual(900_000);
      const sent = JSON.parse(text);
      return sent.starts ? follow(text, now + delayMs) : [{ ...sent, minute: (now + delayMs - at) / 60_000 }];
    });
  const body = schedule.Target.Input.replace('<aws.scheduler.scheduled-time>', new Date(at).toISOString());
  expect(follow(body, at)).toEqual(
    shops.map((n) => ({ spider: `shop${n}`, minute: 10 * n, overlap: false, id: expect.any(String) })),
  );
  expect(follow(body, at + 5000)).toEqual(follow(body, at));
});

test("an earlier stack's bucket is used from its root, with its key, and a secret's name is not taken for a suffix", () => {
  const { all } = synthesize(tempFolder({ 'spiders/books.ts': BOOKS }), (stack) => {
    const encryptionKey = Key.fromKeyArn(stack, 'Key', 'arn:aws:kms:us-east-1:123456789012:key/mine');
    return {
      bucket: Bucket.fromBucketAttributes(stack, 'Old', { bucketName: 'old', encryptionKey }),
      bucketPrefix: '',
      secrets: { PASSWORD: Secret.fromSecretNameV2(stack, 'Password', 'shop-secret') },
    };
  });
  const raw = all('AWS::Glue::Table').find(({ TableInput }) => TableInput.Name === 'dragline_lines_books');
  expect(raw.TableInput.StorageDescriptor.Location).toBe('s3://old/results/books/');
  expect(all('AWS::Athena::WorkGroup')[0].WorkGroupConfiguration.ResultConfiguration.EncryptionConfiguration).toEqual({
    EncryptionOption: 'SSE_KMS',
    KmsKey: 'arn:aws:kms:us-east-1:123456789012:key/mine',
  });
  const config = JSON.parse(all('AWS::Lambda::Function')[0].Environment.Variables.DRAGLINE_CONFIG);
  expect(config.secrets).toEqual({ PASSWORD: 'shop-secret' });
});

test.each([
  [{ render: true }, 10],
  [{ concurrency: { fetch: 4 } }, 10],
  [{ render: true, concurrency: { fetch: 20 } }, 29],
])('with %o, the stages and the sweep take %i workers', (props, workers) => {
  template = Template.fromStack(crawlerStack(folder, props).stack);
  const main = all('AWS::Lambda::EventSourceMapping').filter(({ id }) => !id.includes('Solo'));
  const [{ Arn }] = all('AWS::Events::Rule')[0].Targets;
  const isQueued = main.some(({ EventSourceArn }) => isDeepStrictEqual(EventSourceArn, Arn));
  expect(main.reduce((sum, { ScalingConfig }) => sum + ScalingConfig.MaximumConcurrency, isQueued ? 0 : 1)).toBe(
    workers,
  );
});

test('each function gets the layers of its own architecture', () => {
  const arn = (name: string) => `arn:aws:lambda:eu-west-1:111111111111:layer:${name}:1`;
  const layers = (stack: Stack, name: string) => [LayerVersion.fromLayerVersionArn(stack, name, arn(name))];
  const arm = (stack: Stack) => ({ render: true, layers: layers(stack, 'arm64') });
  expect(() => crawlerStack(folder, arm)).toThrow('Give it "renderLayers"');
  const { all } = synthesize(folder, (stack) => ({ ...arm(stack), renderLayers: layers(stack, 'x86_64') }));
  const functions = all('AWS::Lambda::Function');
  expect(functions).toHaveLength(5);
  for (const { Layers, Architectures } of functions) expect(Layers).toEqual(Architectures.map(arn));
});

test('a rate keeps to the clock, so that no deploy starts a crawl', () => {
  const rates = [
    ['15 minutes', 15, '0/15 *', 15],
    ['90 minutes', 90, '0/30 *', 30],
    ['1 hour', 60, '0 0/1', 60],
    ['16 hours', 960, '0 0/8', 480],
    ['1 day', 1440, '0 0', 1440],
    ['7 days', 10_080, '0 0', 1440],
  ] as const;
  const schedules = rates.map(([rate]) => ({ spider: 'books', schedule: Schedule.expression(`rate(${rate})`) }));
  const made = synthesize(folder, { schedules }).all('AWS::Scheduler::Schedule');
  for (const [index, [, period, time, step]] of rates.entries()) {
    const { ScheduleExpression, Target } = made[index];
    expect(ScheduleExpression).toBe(`cron(${time} * * ? *)`);
    const fired = Array.from({ length: (3 * period) / step }, (_, n) => Date.UTC(2030, 0, 1) + n * step * 60_000);
    const started = fired.filter((at) => {
      const body = Target.Input.replace('<aws.scheduler.scheduled-time>', new Date(at).toISOString());
      return seedsOfStarts(body, at + 20_000).length > 0;
    });
    expect(started.map((at) => (at - started[0]!) / 60_000)).toEqual([0, period, 2 * period]);
  }
});

test.each([3, 60])('one more schedule leaves %i others as they are, each in its template', (length) => {
  const placed = (from: number) => {
    const schedules = Array.from({ length: length + 1 }, (_, n) => ({
      spider: 'books',
      schedule: Schedule.cron({ minute: String(n % 60), hour: String(Math.floor(n / 60)) }),
    }));
    return crawlerStack(folder, { schedules: schedules.slice(from) })
      .stack.node.findAll()
      .flatMap((each) => (each instanceof CfnSchedule ? [`${each.node.path} ${each.scheduleExpression}`] : []));
  };
  const before = placed(1);
  expect(before).toHaveLength(length);
  expect(placed(0)).toEqual(expect.arrayContaining(before));
});
