import { Stack } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { EventSourceMapping } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { ARCHIVE_PREFIX, HTTP_CACHE_PREFIX } from '../lib/model/archive.ts';
import { FILES_PREFIX } from '../lib/model/files/file.ts';
import type { QueueName } from '../lib/model/messages.ts';
import { RESULTS_PREFIX, tablePrefix } from '../lib/results/files/names.ts';
import { DEFINITIONS_PREFIX } from '../lib/results/tables/catalog.ts';
import { InvalidSeed } from '../lib/results/tables/tables.ts';
import { SEEDS_PREFIX, SPILL_PREFIX } from '../lib/runtime/aws/config.ts';
import { CRAWLS } from '../lib/state/crawls.ts';
import { WORK_PREFIX } from '../lib/state/partitions.ts';
import type { FunctionName } from './props.ts';
import { QUERY_RESULTS_PREFIX } from './storage.ts';

export interface Resources {
  readonly queues: Readonly<Record<QueueName | 'seeds', IQueue>>;
  readonly table: ITable;
  readonly bucket: IBucket;
  readonly prefix: string;
  /** Of the Glue database and the Athena workgroup. */
  readonly name: string;
  readonly seedBuckets: readonly IBucket[];
}

interface Needs {
  readonly sends: readonly (QueueName | 'seeds')[];
  readonly reads: readonly string[];
  readonly writes: readonly string[];
}

const DOWNLOADS = [SPILL_PREFIX, HTTP_CACHE_PREFIX, ARCHIVE_PREFIX, FILES_PREFIX];

/** Fetch and render meet the open web, so they can neither read nor write results. Each wakes the other for a host. */
const NEEDS: Record<FunctionName, Needs> = {
  fetch: {
    // In a chain it does the parse stage's work too.
    sends: ['requests', 'requests-solo', 'renders', 'responses', 'items', 'items-solo'],
    reads: DOWNLOADS,
    writes: [...DOWNLOADS, WORK_PREFIX],
  },
  render: {
    sends: ['renders', 'renders-solo', 'requests', 'responses'],
    reads: DOWNLOADS,
    writes: DOWNLOADS,
  },
  parse: {
    sends: ['requests', 'responses', 'responses-solo', 'items', 'items-solo', 'seeds'],
    // It keeps the version of a file that `saveFile` replaces.
    reads: [SPILL_PREFIX, WORK_PREFIX, ARCHIVE_PREFIX, FILES_PREFIX],
    writes: [SPILL_PREFIX, WORK_PREFIX, `${ARCHIVE_PREFIX}*/seeds/`, FILES_PREFIX],
  },
  pipeline: {
    sends: ['items', 'items-solo', 'seeds'],
    reads: [SPILL_PREFIX, WORK_PREFIX],
    writes: [SPILL_PREFIX, WORK_PREFIX, RESULTS_PREFIX, DEFINITIONS_PREFIX],
  },
  control: {
    sends: ['requests', 'renders', 'responses', 'items', 'seeds'],
    // It migrates the cache.
    reads: [WORK_PREFIX, RESULTS_PREFIX, DEFINITIONS_PREFIX, HTTP_CACHE_PREFIX],
    writes: [SPILL_PREFIX, WORK_PREFIX, RESULTS_PREFIX, HTTP_CACHE_PREFIX],
  },
};

function allow(grantee: IGrantable, actions: string[], resourceArns: string[]): void {
  if (resourceArns.length > 0) Grant.addToPrincipal({ grantee, actions, resourceArns });
}

function folders({ bucket, prefix }: Resources, names: readonly string[]): string[] {
  return names.map((name) => bucket.arnForObjects(`${prefix}${name}*`));
}

/** What an upload in parts calls besides `PutObject`: it ends earlier uploads of its key, and itself if it fails. */
function allowParts(grantee: IGrantable, resources: Resources, folder: string): void {
  allow(grantee, ['s3:AbortMultipartUpload'], folders(resources, [folder]));
  allow(grantee, ['s3:ListBucketMultipartUploads'], [resources.bucket.bucketArn]);
}

/** Lets `grantee` read only the partitions of the ledger that match `pattern`. */
function allowPartitions(grantee: IGrantable, actions: string[], { table }: Resources, pattern: string): void {
  const conditions = { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [pattern] } };
  Grant.addToPrincipal({ grantee, actions, resourceArns: [table.tableArn], conditions });
}

/** Gives a function what its stage calls, and no more. Reading its own queues comes with the event source mappings. */
export function grantStage(grantee: IGrantable, name: FunctionName, resources: Resources): void {
  const { queues, table, bucket } = resources;
  const { sends, reads, writes } = NEEDS[name];
  allow(
    grantee,
    ['sqs:SendMessage'],
    sends.filter((queue) => queue in queues).map((queue) => queues[queue].queueArn),
  );
  allow(
    grantee,
    ['BatchGetItem', 'Query', 'PutItem', 'UpdateItem', 'BatchWriteItem'].map((action) => `dynamodb:${action}`),
    [table.tableArn],
  );
  allow(grantee, ['s3:GetObject'], folders(resources, reads));
  allow(grantee, ['s3:PutObject'], folders(resources, writes));
  // Without it, S3 answers 403 for a key that is merely missing.
  allow(grantee, ['s3:ListBucket'], [bucket.bucketArn]);
  bucket.encryptionKey?.grantEncryptDecrypt(grantee);
  if (writes.includes(FILES_PREFIX)) allowParts(grantee, resources, FILES_PREFIX);
  if (name === 'pipeline') allow(grantee, ['s3:DeleteObject'], folders(resources, [WORK_PREFIX]));
  if (name === 'parse' || name === 'control') {
    allow(
      grantee,
      ['s3:GetObject'],
      [...folders(resources, [SEEDS_PREFIX]), ...resources.seedBuckets.map((from) => from.arnForObjects('*'))],
    );
    allow(
      grantee,
      ['s3:ListBucket'],
      resources.seedBuckets.map(({ bucketArn }) => bucketArn),
    );
    for (const { encryptionKey } of resources.seedBuckets) encryptionKey?.grantDecrypt(grantee);
  }
  // The bad lines of a list.
  if (name === 'parse') allow(grantee, ['s3:PutObject'], folders(resources, [tablePrefix(InvalidSeed.table)]));
  if (name !== 'control') return;
  allow(
    grantee,
    ['sqs:GetQueueAttributes'],
    Object.values(queues).map(({ queueArn }) => queueArn),
  );
  allow(grantee, ['s3:DeleteObject'], folders(resources, [WORK_PREFIX, RESULTS_PREFIX]));
  allow(
    grantee,
    ['events:PutEvents'],
    [Stack.of(table).formatArn({ service: 'events', resource: 'event-bus', resourceName: 'default' })],
  );
}

/** Lets the sweep switch these mappings off and on. */
export function grantResting(grantee: IGrantable, mappings: readonly EventSourceMapping[]): void {
  allow(
    grantee,
    ['lambda:GetEventSourceMapping', 'lambda:UpdateEventSourceMapping'],
    mappings.map(({ eventSourceMappingArn }) => eventSourceMappingArn),
  );
}

function catalogArns(stack: Stack, name: string): { workGroup: string; glue: string[] } {
  const arn = (service: string, resource: string, resourceName?: string): string =>
    stack.formatArn({ service, resource, resourceName });
  return {
    workGroup: arn('athena', 'workgroup', name),
    glue: [arn('glue', 'catalog'), arn('glue', 'database', name), arn('glue', 'table', `${name}/*`)],
  };
}

/** Lets `grantee` set the tables of the database and the saved queries of the workgroup. */
export function grantCatalog(grantee: IGrantable, stack: Stack, name: string): void {
  const { workGroup, glue } = catalogArns(stack, name);
  allow(grantee, ['glue:GetTables', 'glue:CreateTable', 'glue:UpdateTable', 'glue:DeleteTable'], glue);
  const changes = ['BatchGet', 'Create', 'Update', 'Delete'].map((verb) => `athena:${verb}NamedQuery`);
  allow(grantee, ['athena:ListNamedQueries', ...changes], [workGroup]);
}

/** `--stack` finds everything through the stack's outputs. */
function grantDescribe(grantee: IGrantable, { table }: Resources): void {
  allow(grantee, ['cloudformation:DescribeStacks'], [Stack.of(table).stackId]);
}

/** Lets `grantee` send seeds, by hand or with `dragline seed`, which uploads a long list and waits for the answer. */
export function grantSeed(grantee: IGrantable, resources: Resources): void {
  resources.queues.seeds.grantSendMessages(grantee);
  grantDescribe(grantee, resources);
  allow(grantee, ['s3:PutObject'], folders(resources, [SEEDS_PREFIX]));
  allowParts(grantee, resources, SEEDS_PREFIX);
  resources.bucket.encryptionKey?.grantEncryptDecrypt(grantee);
  allowPartitions(grantee, ['dynamodb:BatchGetItem'], resources, 'answer/*');
}

/** Lets `grantee` run queries in the workgroup over the results. */
export function grantQuery(grantee: IGrantable, resources: Resources): void {
  const { bucket, table, name } = resources;
  const { workGroup, glue } = catalogArns(Stack.of(table), name);
  grantDescribe(grantee, resources);
  // A named query is about one crawl. The other partitions hold cookies and logins.
  allowPartitions(grantee, ['dynamodb:BatchGetItem', 'dynamodb:Query'], resources, CRAWLS);
  const athena = [
    'StartQueryExecution',
    'StopQueryExecution',
    'GetQueryExecution',
    'GetQueryResults',
    'GetWorkGroup',
    'ListNamedQueries',
    'GetNamedQuery',
    'BatchGetNamedQuery',
  ];
  allow(
    grantee,
    athena.map((action) => `athena:${action}`),
    [workGroup],
  );
  allow(
    grantee,
    ['athena:ListTableMetadata'],
    [Stack.of(table).formatArn({ service: 'athena', resource: 'datacatalog', resourceName: 'AwsDataCatalog' })],
  );
  allow(grantee, ['glue:GetDatabase', 'glue:GetTable', 'glue:GetTables', 'glue:GetPartitions'], glue);
  allow(grantee, ['s3:GetBucketLocation', 's3:ListBucket'], [bucket.bucketArn]);
  allow(grantee, ['s3:GetObject'], folders(resources, [RESULTS_PREFIX, DEFINITIONS_PREFIX, QUERY_RESULTS_PREFIX]));
  allow(
    grantee,
    ['s3:PutObject', 's3:AbortMultipartUpload', 's3:ListMultipartUploadParts'],
    folders(resources, [QUERY_RESULTS_PREFIX]),
  );
  bucket.encryptionKey?.grantEncryptDecrypt(grantee);
}
