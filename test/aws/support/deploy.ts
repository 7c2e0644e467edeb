import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudFormationClient, ListStackResourcesCommand } from '@aws-sdk/client-cloudformation';
import { CreateDatabaseCommand, CreateTableCommand, DeleteDatabaseCommand, GlueClient } from '@aws-sdk/client-glue';
import type { CrawlerProps } from '../../../infra/index.ts';
import { openStack } from '../../../lib/aws/stack.ts';
import { ACCOUNT, REGION, useMoto } from './moto.ts';
import { once, ROOT, run, scratch } from './processes.ts';

export interface Assembly {
  /** The cloud assembly: the template, and each function's code. */
  readonly folder: string;
  readonly templateFile: string;
  readonly resources: Record<string, { Type: string; Properties: any }>;
}

export type Deployment = Awaited<ReturnType<typeof deploy>>;

type Props = Omit<CrawlerProps, 'secrets'> & { secrets?: Record<string, string> };

const cdkHome = once(() => scratch('cdk-home'));

async function cdk(args: string[], env = {}) {
  await useMoto();
  await run(process.execPath, [join(ROOT, 'node_modules/aws-cdk/bin/cdk'), ...args, '--no-notices'], {
    env: { ...process.env, CDK_HOME: cdkHome(), ...env },
  });
}

const bootstrap = once(() => cdk(['bootstrap', `aws://${ACCOUNT}/${REGION}`, '--app', '']));

async function withApp(command: string[], stack: string, { secrets = {}, ...props }: Props): Promise<Assembly> {
  const folder = scratch('cdk-out');
  const input = {
    stack,
    env: { account: ACCOUNT, region: REGION },
    secretArns: secrets,
    props: { privateHosts: ['127.0.0.1'], ...props },
  };
  await cdk([...command, '--app', 'node test/aws/support/app.ts', '--output', folder], {
    TEST_STACK: JSON.stringify(input),
  });
  const templateFile = join(folder, `${stack}.template.json`);
  return { folder, templateFile, resources: JSON.parse(readFileSync(templateFile, 'utf8')).Resources };
}

export function propertiesOf({ resources }: Assembly, type: string): any[] {
  return Object.values(resources)
    .filter(({ Type }) => Type === type)
    .map(({ Properties }) => Properties);
}

/** The code that was uploaded for a function, before it was zipped. */
export function codeFolder({ folder, resources }: Assembly, id: string): string {
  return join(folder, `asset.${resources[id]!.Properties.Code.S3Key.replace('.zip', '')}`);
}

/** Works out the intrinsic functions in a part of a template. */
function evaluate(part: any, refs: Record<string, string>): any {
  if (typeof part !== 'object' || part === null) return part;
  if (Array.isArray(part)) return part.map((element) => evaluate(element, refs));
  const [name = ''] = Object.keys(part);
  if (name === 'Ref' && part.Ref in refs) return refs[part.Ref];
  if (name === 'Fn::Join') return evaluate(part[name][1], refs).join(part[name][0]);
  if (name === 'Ref' || name.startsWith('Fn::')) throw new Error(`Cannot evaluate ${JSON.stringify(part)}`);
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, evaluate(value, refs)]));
}

/** moto's CloudFormation passes over Glue, so the template's definitions are given to moto's Glue as they stand. */
async function createGlueTables(assembly: Assembly, refs: Record<string, string>) {
  const glue = new GlueClient();
  for (const { DatabaseInput } of evaluate(propertiesOf(assembly, 'AWS::Glue::Database'), refs)) {
    await glue.send(new CreateDatabaseCommand({ DatabaseInput }));
  }
  for (const { DatabaseName, TableInput } of evaluate(propertiesOf(assembly, 'AWS::Glue::Table'), refs)) {
    await glue.send(new CreateTableCommand({ DatabaseName, TableInput }));
  }
}

/** Runs `cdk deploy` on a stack with one `Crawler`. `secrets` takes ARNs. */
export async function deploy(name: string, props: Props) {
  await bootstrap();
  // moto gives a change set no outputs.
  const assembly = await withApp(['deploy', '--method=direct', '--require-approval=never'], name, props);
  const stack = await openStack(name);
  const refs: Record<string, string> = { 'AWS::AccountId': ACCOUNT, 'AWS::Region': REGION, 'AWS::Partition': 'aws' };
  const { StackResourceSummaries } = await new CloudFormationClient().send(
    new ListStackResourcesCommand({ StackName: name }),
  );
  for (const { LogicalResourceId, PhysicalResourceId } of StackResourceSummaries!)
    refs[LogicalResourceId!] = PhysicalResourceId!;
  for (const [id, { Type, Properties }] of Object.entries(assembly.resources)) {
    if (Type === 'AWS::Glue::Database') refs[id] = Properties.DatabaseInput.Name;
  }
  await createGlueTables(assembly, refs);
  return { name, ...stack, assembly, refs };
}

/** moto cannot update a stack. This takes the code and Glue tables of a new synthesis, and leaves all that is stored. */
export async function redeploy(deployment: Deployment, props: Props): Promise<Deployment> {
  const assembly = await withApp(['synth', '--quiet'], deployment.name, props);
  await new GlueClient().send(new DeleteDatabaseCommand({ Name: deployment.config.database }));
  await createGlueTables(assembly, deployment.refs);
  return { ...deployment, assembly };
}
