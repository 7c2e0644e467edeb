import { expect, test } from 'vitest';
import { anonymous } from '../../lib/cli/output/anonymous.ts';

test.each([
  [
    'User: arn:aws:sts::210987654321:assumed-role/Dev/ann@shop.test is',
    'User: arn:aws:sts::ACCOUNT:assumed-role/NAME is',
  ],
  ['arn:aws:iam::210987654321:user/team/ann', 'arn:aws:iam::ACCOUNT:user/NAME'],
  ['s3://shop-210987654321-eu/results/', 's3://shop-ACCOUNT-eu/results/'],
  [`Credential=ASIA${'Q7'.repeat(8)}/20270101`, 'Credential=SECRET/20270101'],
  [`x-amz-security-token:${'aB3/+'.repeat(60)}==\n`, 'x-amz-security-token:SECRET\n'],
  ['through http://ann:p@ss@proxy.test:8080', 'through http://LOGIN@proxy.test:8080'],
  ['Crawl smoke-20270102-080000-ab12 in 1.5 s', 'Crawl smoke-20270102-080000-ab12 in 1.5 s'],
])('%s', (text, shown) => expect(anonymous(text)).toBe(shown));
