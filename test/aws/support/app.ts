// The CDK app that the tests deploy, with the built package's construct.
import { App, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Crawler } from 'dragline/cdk';

const { stack: name, env, props, secretArns } = JSON.parse(process.env.TEST_STACK!);
const stack = new Stack(new App(), name, { env });
const secrets = Object.entries<string>(secretArns).map(([id, arn]) => [
  id,
  arn.startsWith('arn:aws:ssm:')
    ? StringParameter.fromSecureStringParameterAttributes(stack, id, { parameterName: arn.split(':parameter')[1]! })
    : arn.startsWith('arn:')
      ? Secret.fromSecretCompleteArn(stack, id, arn)
      : Secret.fromSecretNameV2(stack, id, arn),
]);
// The stack that most tests share also has what a user would put around the construct.
const alarmTopic = name === 'Shared' ? new Topic(stack, 'Alarms') : undefined;
const crawler = new Crawler(stack, 'Crawler', { ...props, alarmTopic, secrets: Object.fromEntries(secrets) });
if (name === 'Shared') {
  const role = (id: string) => new Role(stack, id, { assumedBy: new AccountRootPrincipal() });
  crawler.grantSeed(role('Seeder'));
  crawler.grantQuery(role('Reader'));
  new Bucket(stack, 'Exports').grantReadWrite(crawler.functions.control);
}
