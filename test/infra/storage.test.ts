import { Duration, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { expect, test } from 'vitest';
import { addKeepingRules } from '../../infra/storage.ts';

const [month, year] = [Duration.days(30), Duration.days(365)];

test('unfinished uploads are ended, and archives move and expire as asked', () => {
  const stack = new Stack();
  addKeepingRules(new Bucket(stack, 'Bucket'), 'shop/', { archive: { coldAfter: month, expireAfter: year } });
  Template.fromStack(stack).hasResourceProperties('AWS::S3::Bucket', {
    LifecycleConfiguration: {
      Rules: [
        { Prefix: 'shop/files/', AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 } },
        {
          Prefix: 'shop/archive/',
          ExpirationInDays: 365,
          Transitions: [{ StorageClass: 'GLACIER_IR', TransitionInDays: 30 }],
        },
      ],
    },
  });
});

test('rules that S3 would refuse, or that cannot be set, are refused at synthesis', () => {
  const imported = Bucket.fromBucketName(new Stack(), 'Bucket', 'lake');
  const add = (archive: object) => () => addKeepingRules(imported, 'shop/', { archive });
  expect(add({ expireAfter: Duration.hours(5) })).toThrow('whole days');
  expect(add({ coldAfter: year, expireAfter: month })).toThrow('must be later');
  expect(add({ expireAfter: year })).toThrow('a lifecycle rule for shop/archive/');
});
