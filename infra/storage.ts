import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, type ITable, Table } from 'aws-cdk-lib/aws-dynamodb';
import { BlockPublicAccess, Bucket, BucketEncryption, type IBucket, StorageClass } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { UsageError } from '../lib/base/errors.ts';
import { ARCHIVE_PREFIX, HTTP_CACHE_PREFIX } from '../lib/model/archive.ts';
import { FILES_PREFIX } from '../lib/model/files/file.ts';
import { SPILL_PREFIX, TABLE_ATTRIBUTES } from '../lib/runtime/aws/config.ts';
import type { CrawlerProps } from './props.ts';
import { DEAD_LETTER_RETENTION } from './parts/stage-queues.ts';

/** Where in the store Athena leaves the results of queries. No table reads from there. */
export const QUERY_RESULTS_PREFIX = 'athena/';

export function createLedgerTable(scope: Construct): ITable {
  return new Table(scope, 'Ledger', {
    partitionKey: { name: TABLE_ATTRIBUTES.partition, type: AttributeType.STRING },
    sortKey: { name: TABLE_ATTRIBUTES.sort, type: AttributeType.STRING },
    timeToLiveAttribute: TABLE_ATTRIBUTES.expiry,
    billingMode: BillingMode.PAY_PER_REQUEST,
    // Working state means nothing without the queues, which go with the stack.
    removalPolicy: RemovalPolicy.DESTROY,
  });
}

export function createBucket(scope: Construct): IBucket {
  return new Bucket(scope, 'Bucket', {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    encryption: BucketEncryption.S3_MANAGED,
    enforceSSL: true,
    removalPolicy: RemovalPolicy.RETAIN,
    lifecycleRules: [
      // A spilled body has to outlast its message, through the dead-letter queue and a redrive.
      { prefix: SPILL_PREFIX, expiration: DEAD_LETTER_RETENTION.plus(DEAD_LETTER_RETENTION) },
      { prefix: HTTP_CACHE_PREFIX, expiration: Duration.days(30) },
      // A result is named by its query's id, a UUID. What CREATE TABLE AS writes is under `tables/` there, and is kept.
      ...'0123456789abcdef'
        .split('')
        .map((start) => ({ prefix: QUERY_RESULTS_PREFIX + start, expiration: Duration.days(7) })),
      { prefix: QUERY_RESULTS_PREFIX, abortIncompleteMultipartUploadAfter: Duration.days(1) },
    ],
  });
}

/** The lifecycle rules for files and archives. They can be added to a bucket of the user's only if this app makes it. */
export function addKeepingRules(bucket: IBucket, prefix: string, { archive = {} }: CrawlerProps): void {
  const { expireAfter: expiration, coldAfter } = archive;
  const [expiryDays, coldDays] = [expiration, coldAfter].map((duration) => duration?.toDays({ integral: false }));
  if ([expiryDays, coldDays].some((days) => days !== undefined && !(Number.isInteger(days) && days > 0)))
    throw new UsageError('archive.expireAfter and archive.coldAfter must be whole days, as S3 counts no less.');
  if (expiryDays! <= coldDays!) throw new UsageError('archive.expireAfter must be later than archive.coldAfter.');
  if (!(bucket instanceof Bucket)) {
    if (!expiration && !coldAfter) return;
    throw new UsageError(
      `"archive" cannot change a bucket that is imported. Give it a lifecycle rule for ${prefix}${ARCHIVE_PREFIX} yourself.`,
    );
  }
  bucket.addLifecycleRule({ prefix: prefix + FILES_PREFIX, abortIncompleteMultipartUploadAfter: Duration.days(1) });
  if (!expiration && !coldAfter) return;
  // The one cold class that can still be read at once, as a reparse needs.
  const transitions = coldAfter && [
    { storageClass: StorageClass.GLACIER_INSTANT_RETRIEVAL, transitionAfter: coldAfter },
  ];
  bucket.addLifecycleRule({ prefix: prefix + ARCHIVE_PREFIX, expiration, transitions });
}
