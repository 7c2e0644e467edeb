import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { BatchGetItemCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SNSClient, SubscribeCommand, UnsubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, onTestFinished, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';
import { athenaOver } from './support/athena.ts';
import { ACCOUNT, REGION } from './support/moto.ts';
import { granted, nameOf } from './support/roles.ts';
import { runFunctions, SECRETS, sharedStack } from './support/shared-stack.ts';

test('grantSeed() is enough to seed, with a file that goes up in parts, and grantQuery() to query', async () => {
  const { origin } = await serve({ '/': page('Home', '/gone'), '/a': page('A') });
  const stack = await sharedStack();
  const lambda = await runFunctions(stack);
  const athena = await athenaOver(stack);
  const folder = tempFolder();
  const as = async (role: 'Seeder' | 'Reader', ...args: string[]) => {
    const env = { ...(await granted(stack, role)), AWS_ENDPOINT_URL_ATHENA: athena.endpoint };
    return dragline(folder, [...args, '--stack', stack.name], { env });
  };
  const succeeds = async (...args: Parameters<typeof as>) => {
    const { code, stdout, stderr } = await as(...args);
    expect(code, stderr).toBe(0);
    return stdout;
  };

  const notes = Array.from({ length: 1100 }, () => `${origin}/a,${randomBytes(6000).toString('base64')}\n`);
  writeFileSync(join(folder, 'long.csv.gz'), gzipSync(`url,note\n${notes.join('')}`, { level: 1 }));
  await succeeds('Seeder', 'seed', 'long.csv.gz', '--crawl', 'granted-list');
  expect((await lambda.finished('granted-list')).finish!.stats.items).toBe(1);
  await succeeds('Seeder', 'seed', `${origin}/`, '--crawl', 'granted');
  await lambda.finished('granted');

  const sql = "SELECT title FROM pages WHERE crawl_id = 'granted'";
  expect(JSON.parse(await succeeds('Reader', 'query', sql, '--format', 'json'))).toEqual([{ title: 'Home' }]);
  expect(await succeeds('Reader', 'query', 'failures_by_cause')).toContain(`${origin}/gone`);
  // Athena's stand-in knows no IAM, so its calls are held against the policy here.
  const [, policy] = Object.entries(stack.assembly.resources).find(([id]) => id.startsWith('ReaderDefaultPolicy'))!;
  expect(policy.Properties.PolicyDocument.Statement.flatMap(({ Action }: any) => Action)).toEqual(
    expect.arrayContaining(athena.calls.map(({ action }) => `athena:${action}`)),
  );

  const refused = { stderr: expect.stringMatching(/not authorized|AccessDenied/) };
  expect(await as('Reader', 'seed', `${origin}/`)).toMatchObject(refused);
  expect(await as('Seeder', 'query', 'failures_by_cause')).toMatchObject(refused);
  const keys = await granted(stack, 'Reader');
  const dynamo = new DynamoDBClient({
    credentials: {
      accessKeyId: keys.AWS_ACCESS_KEY_ID,
      secretAccessKey: keys.AWS_SECRET_ACCESS_KEY,
      sessionToken: keys.AWS_SESSION_TOKEN,
    },
  });
  const RequestItems = { [stack.config.table]: { Keys: [{ pk: { S: 'starters' }, sk: { S: 'site' } }] } };
  await expect(dynamo.send(new BatchGetItemCommand({ RequestItems }))).rejects.toMatchObject({
    $metadata: { httpStatusCode: 403 },
  });
});

test('the alarm topic hears of a failed crawl and of the recovery, and a pipeline and closed() read secrets', async () => {
  const pages: Record<string, string> = {};
  const { origin } = await serve(pages);
  const stack = await sharedStack();
  const lambda = await runFunctions(stack);
  const [sqs, sns] = [new SQSClient({ useQueueUrlAsEndpoint: false }), new SNSClient()];
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: 'alerts' }));
  const TopicArn = nameOf(stack, 'AWS::SNS::Topic', 'Alarms');
  const Endpoint = `arn:aws:sqs:${REGION}:${ACCOUNT}:alerts`;
  const { SubscriptionArn } = await sns.send(new SubscribeCommand({ TopicArn, Protocol: 'sqs', Endpoint }));
  onTestFinished(() => sns.send(new UnsubscribeCommand({ SubscriptionArn })).then(() => {}));
  const heardOf = async (crawl: string) => {
    await stack.sendSeeds([{ spider: 'keyed', url: `${origin}/`, crawl }]);
    await lambda.finished(crawl);
    const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
    return Messages.map(({ Body }) => JSON.parse(Body!)).filter(({ Subject }) => Subject === 'Dragline: keyed');
  };

  expect(await heardOf('keyed-1')).toMatchObject([
    { Message: expect.stringMatching(/^Crawl keyed-1 of keyed failed/) },
  ]);
  pages['/'] = page('Home');
  expect(await heardOf('keyed-2')).toMatchObject([{ Message: expect.stringContaining('has recovered') }]);
  expect(lambda.logs.flatMap((line) => /"(Read backwards: .*?)"/.exec(line)?.[1] ?? [])).toEqual(
    [SECRETS.TOKEN, SECRETS.KEY, SECRETS.TOKEN].map((text) => `Read backwards: ${text.split('').reverse().join('')}`),
  );
});
