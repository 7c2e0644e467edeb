// The CDK app that the tests deploy, with the built package's construct.
import { App, Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Crawler } from 'dragline/cdk';

const { stack: name, env, props, secretArns } = JSON.parse(process.env.TEST_STACK!);
const stack = new Stack(new App(), name, { env });
const secrets = Object.entries<string>(secretArns).map(([id, arn]) => [
  id,
  arn.startsWith('arn:aws:ssm:')
    ? StringParameter.fromSecureStringParameterAttributes(stack, id, { parameterName: arn.split(':parameter')[1]! })
    : Secret.fromSecretCompleteArn(stack, id, arn),
]);
new Crawler(stack, 'Crawler', { ...props, secrets: Object.fromEntries(secrets) });
