import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { onTestFinished } from 'vitest';
import { deploy, type Deployment } from './deploy.ts';
import { type LambdaOptions, startLambda } from './lambda.ts';
import { ACCOUNT, REGION, useMoto } from './moto.ts';
import { once } from './processes.ts';
import { useTrino } from './trino.ts';

export const SECRETS = { KEY: 'key-from-secrets-manager', TOKEN: 'token-from-parameter-store' };

/** The stack that most tests use, each with crawls of its own. */
export const sharedStack = once(async () => {
  await useMoto();
  // It starts beside the deploy. The first query reports a failure.
  if (!process.env.NO_EARLY_TRINO) useTrino().catch(() => {});
  await new SecretsManagerClient().send(new CreateSecretCommand({ Name: 'key', SecretString: SECRETS.KEY }));
  await new SSMClient().send(new PutParameterCommand({ Name: '/token', Value: SECRETS.TOKEN, Type: 'SecureString' }));
  // The test of delivery gives it its value.
  const database = await new SecretsManagerClient().send(
    new CreateSecretCommand({ Name: 'database', SecretString: '-' }),
  );
  const secrets = { DATABASE: database.ARN!, KEY: 'key', TOKEN: `arn:aws:ssm:${REGION}:${ACCOUNT}:parameter/token` };
  return deploy('Shared', { spiders: 'test/aws/spiders/shared', secrets });
});

/** Runs a stack's functions until the test ends. */
export async function runFunctions(deployment: Deployment, options?: LambdaOptions) {
  const lambda = await startLambda(deployment, options);
  onTestFinished(() => lambda.stop());
  return lambda;
}
