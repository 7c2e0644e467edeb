import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudFormationClient, ListStackResourcesCommand } from '@aws-sdk/client-cloudformation';
import { CreateDatabaseCommand, CreateTableCommand, DeleteDatabaseCommand, GlueClient } from '@aws-sdk/client-glue';
import { LambdaClient, UpdateFunctionConfigurationCommand } from '@aws-sdk/client-lambda';
import type { CrawlerProps } from '../../../infra/index.ts';
import { openStack } from '../../../lib/runtime/aws/stack.ts';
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

async function cdk(args: string[], env = {}, cwd = ROOT) {
  await useMoto();
  await run(process.execPath, [join(ROOT, 'node_modules/aws-cdk/bin/cdk'), ...args, '--no-notices'], {
    cwd,
    env: { ...process.env, CDK_HOME: cdkHome(), ...env },
  });
}

const bootstrap = once(() => cdk(['bootstrap', `aws://${ACCOUNT}/${REGION}`, '--app', '']));

async function withApp(
  command: string[],
  stack: string,
  { secrets = {}, ...props }: Props,
  root = ROOT,
): Promise<Assembly> {
  const folder = scratch('cdk-out');
  const input = {
    stack,
    env: { account: ACCOUNT, region: REGION },
    secretArns: secrets,
    props: { privateHosts: ['127.0.0.1'], tablesFile: join(folder, 'tables.json'), ...props },
  };
  await cdk(
    [...command, '--app', 'node test/aws/support/app.ts', '--output', folder],
    {
      TEST_STACK: JSON.stringify(input),
    },
    root,
  );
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
  if (name === 'Fn::GetAtt' && part[name].join('.') in refs) return refs[part[name].join('.')];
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

/** Runs `cdk deploy` on a stack with one `Crawler`. `secrets` takes ARNs or names, and `root` is the checkout whose code it is. */
export async function deploy(name: string, props: Props, root = ROOT) {
  await bootstrap();
  // moto gives a change set no outputs.
  const assembly = await withApp(['deploy', '--method=direct', '--require-approval=never'], name, props, root);
  // A stack opens only with the code that deployed it.
  const module = ['runtime/aws', 'aws'].map((folder) => join(root, `dist/lib/${folder}/stack.js`)).find(existsSync)!;
  const open: typeof openStack = root === ROOT ? openStack : (await import(module)).openStack;
  const stack = await open(name);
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

/** The rest of an update: gives the functions the variables and rights that the deployment's template has for them. */
export async function updateFunctions({ assembly, refs: known }: Deployment) {
  const refs = { ...known };
  const arn = (service: string, name: string) => `arn:aws:${service}:${REGION}:${ACCOUNT}:${name}`;
  const arns: Record<string, (name: string) => string> = {
    'AWS::SQS::Queue': (url) => arn('sqs', url.split('/').at(-1)!),
    'AWS::DynamoDB::Table': (name) => arn('dynamodb', `table/${name}`),
    'AWS::S3::Bucket': (name) => `arn:aws:s3:::${name}`,
    'AWS::Logs::LogGroup': (name) => arn('logs', `log-group:${name}:*`),
  };
  const resources = Object.entries(assembly.resources);
  for (const [id, { Type }] of resources) if (arns[Type]) refs[`${id}.Arn`] = arns[Type](refs[id]!);
  for (const [id, { Type, Properties }] of resources) {
    if (Type === 'AWS::Lambda::Function') {
      const Environment = evaluate(Properties.Environment, refs);
      await new LambdaClient().send(new UpdateFunctionConfigurationCommand({ FunctionName: refs[id], Environment }));
    }
    if (Type !== 'AWS::IAM::Policy') continue;
    const { Roles, PolicyName, PolicyDocument } = evaluate(Properties, refs);
    // It is the tests' one call to IAM, and moto reads only the service's name from a signature.
    const response = await fetch(await useMoto(), {
      method: 'POST',
      headers: { authorization: `AWS4-HMAC-SHA256 Credential=test/20300101/${REGION}/iam/aws4_request` },
      body: new URLSearchParams({
        Action: 'PutRolePolicy',
        Version: '2010-05-08',
        RoleName: Roles[0],
        PolicyName,
        PolicyDocument: JSON.stringify(PolicyDocument),
      }),
    });
    if (!response.ok) throw new Error(await response.text());
  }
}
