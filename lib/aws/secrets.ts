import type { Clock } from '../ports/clock.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import { CLIENT_OPTIONS } from './client.ts';
import type { StackConfig } from './config.ts';

/** How long a rotated secret's old value may still be used. */
const SECRET_LIFE_MS = 300_000;

async function readSecret(arn: string): Promise<string | undefined> {
  const [, , service, region] = arn.split(':');
  if (service === 'ssm') {
    const { SSMClient, GetParameterCommand } = await import('@aws-sdk/client-ssm');
    const client = new SSMClient({ ...CLIENT_OPTIONS, region });
    const command = new GetParameterCommand({ Name: arn, WithDecryption: true });
    return (await client.send(command).finally(() => client.destroy())).Parameter?.Value;
  }
  const { SecretsManagerClient, GetSecretValueCommand } = await import('@aws-sdk/client-secrets-manager');
  const client = new SecretsManagerClient({ ...CLIENT_OPTIONS, region });
  const command = new GetSecretValueCommand({ SecretId: arn });
  return (await client.send(command).finally(() => client.destroy())).SecretString;
}

/** Reads the secrets that the stack lists from Secrets Manager or SSM. A failure is not remembered. */
export function secretReader(arns: StackConfig['secrets'], clock: Clock): WorkerPorts['secret'] {
  const known = new Map<string, { value: Promise<string | undefined>; until: number }>();
  return async (name) => {
    if (!Object.hasOwn(arns, name)) return undefined;
    let secret = known.get(name);
    if (!secret || secret.until <= clock.now()) {
      known.set(name, (secret = { value: readSecret(arns[name]!), until: clock.now() + SECRET_LIFE_MS }));
      secret.value.catch(() => known.delete(name));
    }
    return secret.value;
  };
}
