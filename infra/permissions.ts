import { Stack } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { SPILL_PREFIX } from '../lib/aws/config.ts';
import type { QueueName } from '../lib/protocol/messages.ts';
import { WORK_PREFIX } from '../lib/protocol/partitions.ts';
import { RESULTS_PREFIX } from '../lib/results/stored-rows.ts';
import { QUERY_RESULTS_PREFIX } from './catalog.ts';
import type { FunctionName } from './props.ts';
import { HTTP_CACHE_PREFIX } from './storage.ts';

export interface Resources {
  readonly queues: Readonly<Record<QueueName | 'seeds', IQueue>>;
  readonly table: ITable;
  readonly bucket: IBucket;
  readonly prefix: string;
  /** Of the Glue database and the Athena workgroup. */
  readonly name: string;
}

interface Needs {
  readonly sends: readonly QueueName[];
  readonly reads: readonly string[];
  readonly writes: readonly string[];
}

/** Fetch meets the open web, so it can neither read nor write results. */
const NEEDS: Record<FunctionName, Needs> = {
  fetch: {
    sends: ['requests', 'requests-solo', 'responses'],
    reads: [SPILL_PREFIX, HTTP_CACHE_PREFIX],
    writes: [SPILL_PREFIX, HTTP_CACHE_PREFIX],
  },
  parse: {
    sends: ['requests', 'responses', 'responses-solo', 'items'],
    reads: [SPILL_PREFIX, WORK_PREFIX],
    writes: [SPILL_PREFIX, WORK_PREFIX],
  },
  pipeline: { sends: ['items', 'items-solo'], reads: [SPILL_PREFIX], writes: [SPILL_PREFIX, RESULTS_PREFIX] },
  control: {
    sends: ['requests', 'responses', 'items'],
    reads: [],
    writes: [SPILL_PREFIX, WORK_PREFIX, RESULTS_PREFIX],
  },
};

function allow(grantee: IGrantable, actions: string[], resourceArns: string[]): void {
  if (resourceArns.length > 0) Grant.addToPrincipal({ grantee, actions, resourceArns });
}

function folders({ bucket, prefix }: Resources, names: readonly string[]): string[] {
  return names.map((name) => bucket.arnForObjects(`${prefix}${name}*`));
}

/** Gives a function what its stage calls, and no more. Reading its own queues comes with the event source mappings. */
export function grantStage(grantee: IGrantable, name: FunctionName, resources: Resources): void {
  const { queues, table, bucket } = resources;
  const { sends, reads, writes } = NEEDS[name];
  allow(
    grantee,
    ['sqs:SendMessage'],
    sends.map((queue) => queues[queue].queueArn),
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
  if (name !== 'control') return;
  allow(
    grantee,
    ['sqs:GetQueueAttributes'],
    Object.values(queues).map(({ queueArn }) => queueArn),
  );
  allow(grantee, ['s3:DeleteObject'], folders(resources, [WORK_PREFIX]));
  allow(
    grantee,
    ['events:PutEvents'],
    [Stack.of(table).formatArn({ service: 'events', resource: 'event-bus', resourceName: 'default' })],
  );
}

/** Lets `grantee` run queries in the workgroup over the results. */
export function grantQuery(grantee: IGrantable, resources: Resources): void {
  const { bucket, table, name } = resources;
  const arn = (service: string, resource: string, resourceName?: string): string =>
    Stack.of(table).formatArn({ service, resource, resourceName });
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
    [arn('athena', 'workgroup', name)],
  );
  allow(grantee, ['athena:ListTableMetadata'], [arn('athena', 'datacatalog', 'AwsDataCatalog')]);
  allow(
    grantee,
    ['glue:GetDatabase', 'glue:GetTable', 'glue:GetTables', 'glue:GetPartitions'],
    [arn('glue', 'catalog'), arn('glue', 'database', name), arn('glue', 'table', `${name}/*`)],
  );
  allow(grantee, ['s3:GetBucketLocation', 's3:ListBucket'], [bucket.bucketArn]);
  allow(grantee, ['s3:GetObject'], folders(resources, [RESULTS_PREFIX, QUERY_RESULTS_PREFIX]));
  allow(
    grantee,
    ['s3:PutObject', 's3:AbortMultipartUpload', 's3:ListMultipartUploadParts'],
    folders(resources, [QUERY_RESULTS_PREFIX]),
  );
  bucket.encryptionKey?.grantEncryptDecrypt(grantee);
}
