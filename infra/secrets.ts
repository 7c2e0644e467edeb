import { Stack, Token } from 'aws-cdk-lib';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import type { Construct } from 'constructs';
import { UsageError } from '../lib/base/errors.ts';
import { secretListName, type StackConfig } from '../lib/runtime/aws/config.ts';
import type { CrawlerProps } from './props.ts';
import { deployedLength } from './sizing.ts';

type Source = NonNullable<CrawlerProps['secrets']>[string];

/** The part of a function's 4 KB of variables that is left for secrets. */
const INLINE_BYTES = 800;
/** A standard parameter holds 4 KB, and is free. */
const LIST_BYTES = 3500;
/** Each takes a statement in the role's policies, which hold 10 KB and ten times 6 KB. */
const MAX_SECRETS = 150;

/** What to ask AWS for. It takes the end of a partial ARN such as `…:secret:shop-secret` for a full one's suffix. */
function idOf(scope: Construct, key: string, source: Source): string {
  if (!('secretArn' in source)) return source.parameterArn;
  const { secretFullArn, secretArn, env } = source;
  if (secretFullArn !== undefined || !/-[^-/:]{6}$/.test(secretArn)) return secretFullArn ?? secretArn;
  const { account, region } = Stack.of(scope);
  const isOurs = (given: string, ours: string): boolean => given === ours || Token.isUnresolved(ours);
  if (isOurs(env.account, account) && isOurs(env.region, region)) return secretArn.split(':secret:').at(-1)!;
  throw new UsageError(
    `The secret ${key} is in another account or Region, and its name ends like an ARN's suffix. Use Secret.fromSecretCompleteArn.`,
  );
}

/** Where the secrets are, for the stack's config, and how to let a function read them. Many are listed in SSM instead. */
export function describeSecrets(
  scope: Construct,
  name: string,
  secrets: Readonly<Record<string, Source>> = {},
): { config: Pick<StackConfig, 'secrets' | 'secretLists'>; grantRead(grantee: IGrantable): void } {
  const ids = Object.entries(secrets).map(([key, source]) => [key, idOf(scope, key, source)] as const);
  if (ids.length > MAX_SECRETS) {
    throw new UsageError(
      `There are ${ids.length} secrets, and one role's policies have room for ${MAX_SECRETS}. Split the spiders between stacks.`,
    );
  }
  const lists: Record<string, string>[] = [];
  const isInline = deployedLength(ids) <= INLINE_BYTES;
  for (const [key, id] of isInline ? [] : ids) {
    if (lists.length === 0 || deployedLength([lists.at(-1), key, id]) > LIST_BYTES) lists.push({});
    lists.at(-1)![key] = id;
  }
  const parameters = lists.map(
    (list, index) =>
      new StringParameter(scope, `SecretList${index}`, {
        parameterName: secretListName(name, index),
        description: "Where Dragline's secrets are. It holds none of their values.",
        stringValue: Stack.of(scope).toJsonString(list),
      }),
  );
  return {
    config: isInline ? { secrets: Object.fromEntries(ids) } : { secrets: {}, secretLists: lists.length },
    grantRead(grantee) {
      for (const source of [...Object.values(secrets), ...parameters]) source.grantRead(grantee);
    },
  };
}
