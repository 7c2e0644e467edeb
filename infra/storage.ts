import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, type ITable, Table } from 'aws-cdk-lib/aws-dynamodb';
import { BlockPublicAccess, Bucket, BucketEncryption, type IBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { SPILL_PREFIX, TABLE_ATTRIBUTES } from '../lib/aws/config.ts';
import { QUERY_RESULTS_PREFIX } from './catalog.ts';
import { DEAD_LETTER_RETENTION } from './stage-queues.ts';

export const HTTP_CACHE_PREFIX = 'httpcache/';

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
      {
        prefix: QUERY_RESULTS_PREFIX,
        expiration: Duration.days(7),
        abortIncompleteMultipartUploadAfter: Duration.days(1),
      },
    ],
  });
}
