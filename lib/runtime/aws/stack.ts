import { CloudFormationClient, DescribeStacksCommand, type Output } from '@aws-sdk/client-cloudformation';
import { toError, UsageError } from '../../base/errors.ts';
import { FORMAT } from '../../model/formats.ts';
import type { Ports } from '../../ports/ports.ts';
import type { SeedBody } from '../../stages/seed/seed-body.ts';
import { CLIENT_OPTIONS } from './client.ts';
import { CONFIG_OUTPUT, parseConfig, PARTS_OUTPUT, type StackConfig, type StackParts } from './config.ts';
import { openAwsPorts } from './ports.ts';

/** A deployed crawler, as the command line sees it. */
export interface Stack {
  readonly ports: Ports;
  readonly config: StackConfig;
  readonly region: string;
  readonly parts: StackParts;
  /** Sends each body as one message. If one is too large, none is sent. */
  sendSeeds(bodies: readonly SeedBody[]): Promise<void>;
}

const SIGN_IN = 'Set AWS_PROFILE, or sign in with "aws sso login" or "aws configure".';

function explain(error: Error, stack: string, region: string): string {
  switch (error.name) {
    case 'CredentialsProviderError':
    case 'TokenProviderError':
      return `--stack needs AWS credentials. ${SIGN_IN} (${error.message})`;
    case 'ExpiredToken':
    case 'InvalidClientTokenId':
    case 'SignatureDoesNotMatch':
      return `AWS did not accept your credentials. ${SIGN_IN} (${error.message})`;
    case 'ValidationError':
      return `There is no stack ${stack} in ${region}. "cdk list" gives its name, and AWS_REGION chooses the region.`;
    default:
      return `Stack ${stack} in ${region} could not be read. ${error.name}: ${error.message}`;
  }
}

async function readOutputs(stack: string): Promise<{ outputs: Output[]; region: string }> {
  const client = new CloudFormationClient(CLIENT_OPTIONS);
  const region = await client.config.region().catch((cause: unknown) => {
    throw new UsageError('--stack needs a region. Set AWS_REGION, or AWS_PROFILE to a profile that has one.', {
      cause,
    });
  });
  try {
    const { Stacks } = await client.send(new DescribeStacksCommand({ StackName: stack }));
    return { outputs: Stacks?.[0]?.Outputs ?? [], region };
  } catch (cause) {
    throw new UsageError(explain(toError(cause), stack, region), { cause });
  }
}

/** Finds the crawler in the stack of this name. */
export async function openStack(name: string): Promise<Stack> {
  // With no name, CloudFormation would describe every stack.
  if (!name) throw new UsageError('--stack needs the name of a stack.');
  const { outputs, region } = await readOutputs(name);
  const parts = outputs.find(({ OutputKey }) => OutputKey?.includes(PARTS_OUTPUT))?.OutputValue;
  const output = outputs.find(({ OutputKey }) => OutputKey?.includes(CONFIG_OUTPUT));
  if (!output) throw new UsageError(`Stack ${name} has no Crawler, or has not finished deploying.`);
  const config = parseConfig(output.OutputValue!);
  // Its workers would refuse what this version sends and writes.
  if (config.format < FORMAT)
    throw new UsageError(`Stack ${name} is of an earlier version of Dragline. Run "cdk deploy" to update it.`);
  const ports = openAwsPorts(config);
  return {
    ports,
    config,
    region,
    parts: JSON.parse(parts!) as StackParts,
    sendSeeds: (bodies) => ports.queues.sendSeeds(bodies.map((body) => ({ text: JSON.stringify(body) }))),
  };
}
