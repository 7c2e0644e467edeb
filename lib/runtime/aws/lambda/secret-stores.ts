// Loaded when a secret is first needed. The clients are imported by name, so that a bundle holds only these two calls.
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { CLIENT_OPTIONS } from '../client.ts';

export async function readParameter(Name: string, region?: string): Promise<string | undefined> {
  const command = new GetParameterCommand({ Name, WithDecryption: true });
  return (await new SSMClient({ ...CLIENT_OPTIONS, region }).send(command)).Parameter?.Value;
}

/** `id` is an ARN, or the name of a secret in this account and Region. */
export async function readSecret(id: string): Promise<string | undefined> {
  const [, , service, region] = id.split(':');
  if (service === 'ssm') return readParameter(id, region);
  const command = new GetSecretValueCommand({ SecretId: id });
  return (await new SecretsManagerClient({ ...CLIENT_OPTIONS, region }).send(command)).SecretString;
}
