import { Schedule } from 'aws-cdk-lib/aws-events';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { expect, test } from 'vitest';
import { BOOKS, synthesize } from '../infra/synth.ts';
import { tempFolder } from '../support/folder.ts';

const upTo = (size: number) => Array.from({ length: size }, (_, n) => n);
const daily = (minute: number) => Schedule.cron({ minute: String(minute % 60), hour: String(Math.floor(minute / 60)) });

test('500 daily spiders, each at a time of its own, with 200 tables and 100 secrets, keep within every quota', () => {
  const spider = (n: number) => BOOKS.replace("'books',\n", `'shop${n}',\n`).replace("('books'", `('books${n % 200}'`);
  const folder = tempFolder(Object.fromEntries(upTo(500).map((n) => [`spiders/shop${n}.ts`, spider(n)])));
  const { texts, resources, all } = synthesize(folder, (stack) => ({
    schedules: upTo(500).map((n) => ({ spider: `shop${n}`, schedule: daily(n) })),
    secrets: Object.fromEntries(upTo(100).map((n) => [`PASSWORD_${n}`, new Secret(stack, `Secret${n}`)])),
  }));
  const sizes = (values: unknown[]) => Math.max(...values.map((value) => JSON.stringify(value).length));
  expect(Math.max(...texts.map((text) => Buffer.byteLength(text)))).toBeLessThan(1_000_000);
  expect(Math.max(...resources.map(({ length }) => length))).toBeLessThanOrEqual(500);
  expect(resources.flat().length).toBeLessThanOrEqual(2500);
  const policies = all('AWS::SQS::QueuePolicy').map(({ PolicyDocument }) => PolicyDocument);
  expect(Math.max(...policies.map(({ Statement }) => Statement.length))).toBeLessThanOrEqual(20);
  expect(sizes(policies)).toBeLessThanOrEqual(8192);
  expect(sizes(all('AWS::Lambda::Function').map(({ Environment }) => Environment.Variables))).toBeLessThanOrEqual(4096);
  expect(Math.max(...all('AWS::SSM::Parameter').map(({ Value }) => Value.length))).toBeLessThanOrEqual(4096);
  expect(sizes(all('AWS::IAM::Policy').map(({ PolicyDocument }) => PolicyDocument))).toBeLessThanOrEqual(10_240);
  expect(sizes(all('AWS::IAM::ManagedPolicy').map(({ PolicyDocument }) => PolicyDocument))).toBeLessThanOrEqual(6144);
  expect(
    Math.max(...all('AWS::IAM::Role').map(({ ManagedPolicyArns = [] }) => ManagedPolicyArns.length)),
  ).toBeLessThanOrEqual(10);
  expect(all('AWS::Events::Rule').length).toBeLessThanOrEqual(300);

  const started = all('AWS::Scheduler::Schedule').map(({ Target }) => JSON.parse(Target.Input).starts[0][1].spider);
  expect(new Set(started).size).toBe(500);
  expect(all('AWS::SSM::Parameter').flatMap(({ Value }) => Object.keys(JSON.parse(Value)))).toHaveLength(100);
  expect(all('AWS::CloudFormation::CustomResource')).toHaveLength(1);
});
