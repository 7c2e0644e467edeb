import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import type { Deployment } from './deploy.ts';
import { ACCOUNT } from './moto.ts';

/** Variables with the keys of a role. moto holds whoever signs with them to the role's policies. */
export async function assume(RoleArn: string) {
  const { Credentials } = await new STSClient().send(new AssumeRoleCommand({ RoleArn, RoleSessionName: 'bound' }));
  return {
    AWS_ACCESS_KEY_ID: Credentials!.AccessKeyId!,
    AWS_SECRET_ACCESS_KEY: Credentials!.SecretAccessKey!,
    AWS_SESSION_TOKEN: Credentials!.SessionToken!,
  };
}

/** The physical name of the resource of a type whose logical id starts so. */
export function nameOf({ assembly, refs }: Deployment, type: string, start: string): string {
  return refs[
    Object.keys(assembly.resources).find((id) => id.startsWith(start) && assembly.resources[id]!.Type === type)!
  ]!;
}

/** The keys of a role of app.ts that has one of the construct's grants, and nothing else. */
export const granted = (stack: Deployment, role: 'Seeder' | 'Reader') =>
  assume(`arn:aws:iam::${ACCOUNT}:role/${nameOf(stack, 'AWS::IAM::Role', role)}`);
