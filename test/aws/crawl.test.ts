import { randomBytes } from 'node:crypto';
import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { SendMessageBatchCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { FINISH_EVENT, SPILL_PREFIX } from '../../lib/runtime/aws/config.ts';
import { readCounters } from '../../lib/state/counters.ts';
import { listActive } from '../../lib/state/crawls.ts';
import { crawl } from '../support/crawl.ts';
import { page, serve } from '../support/site.ts';
import { rawRows } from '../support/stored.ts';
import { run, scratch, tool } from './support/processes.ts';
import { runFunctions, SECRETS, sharedStack } from './support/shared-stack.ts';
import { select } from './support/trino.ts';

const sqs = () => new SQSClient({ useQueueUrlAsEndpoint: false });

test("cfn-lint finds nothing wrong with the tests' template, or with this repository's own", async () => {
  const { assembly } = await sharedStack();
  const folder = scratch('own-app');
  await run(process.execPath, ['dist/infra/app.js'], { env: { ...process.env, CDK_OUTDIR: folder } });
  const templates = [assembly.templateFile, `${folder}/Dragline.template.json`];
  // The package's own command is broken. W3005 is the redundant DependsOn that the CDK always writes.
  const main = 'import sys; from cfnlint.runner import main; sys.exit(main())';
  const { stdout } = await run(tool('moto/bin/python'), [
    '-c',
    main,
    '--ignore-checks',
    'W3005',
    '--template',
    ...templates,
  ]);
  expect(stdout).toBe('');
});

test('a bare URL on the seeds queue gives Trino the rows of a local crawl', async () => {
  const CHAIN = 100;
  const { origin, hits } = await serve({
    '/': page('Home', '/chain/1', '/large', '/moved', '/missing', '/text', '/#top', '/?'),
    '/large': page('Large', '/behind-large') + `<p>${randomBytes(1_500_000).toString('base64')}`,
    '/behind-large': page('Behind', '/'),
    '/moved': (_, response) => response.writeHead(301, { location: '/new' }).end(),
    '/new': page('New', '/large'),
    '/text': page('Crème 漢字 😀 \uffff "quoted"'),
    ...Object.fromEntries(
      Array.from({ length: CHAIN }, (_, n) => [
        `/chain/${n + 1}`,
        page(`Link ${n + 1}`, '/', `/chain/${Math.min(n + 2, CHAIN)}`),
      ]),
    ),
  });
  const stack = await sharedStack();
  const lambda = await runFunctions(stack);
  await sqs().send(new SendMessageCommand({ QueueUrl: stack.config.queues.seeds, MessageBody: `${origin}/` }));
  const { id } = await lambda.waitFor('the crawl to start', async () => (await listActive(stack.ports.ledger))[0]);
  const { finish } = await lambda.finished(id);
  const pagesHit = hits.filter((target) => target !== '/robots.txt');
  expect(pagesHit).toEqual([...new Set(pagesHit)]);

  const local = await crawl(`${origin}/`);
  for (const [table, columns] of Object.entries({
    pages: ['url', 'status', 'title'],
    requests: ['url', 'status', 'outcome', 'reason', 'location', 'bytes', 'items'],
  })) {
    const expected = (await local.rows(table)).map((row) =>
      Object.fromEntries(columns.map((name) => [name, row[name] ?? null])),
    );
    const deployed = await select(
      stack.config.database,
      `SELECT ${columns.join()} FROM ${table} WHERE crawl_id = '${id}' ORDER BY url`,
    );
    expect(deployed).toEqual(expected.sort((a, b) => (a.url < b.url ? -1 : 1)));
  }
  expect(finish).toMatchObject({ reason: 'finished', problems: [], stats: { items: CHAIN + 5, failed: 1 } });

  const spilled = [];
  for await (const key of stack.ports.store.list(SPILL_PREFIX)) spilled.push(key);
  expect(spilled).not.toEqual([]);
  expect(await lambda.deadLetters()).toBe(0);

  expect(lambda.tap.events).toMatchObject([{ Source: FINISH_EVENT.source, DetailType: FINISH_EVENT.detailType }]);
  expect(JSON.parse(lambda.tap.events[0].Detail)).toMatchObject({
    crawler: stack.config.name,
    crawl: id,
    status: 'succeeded',
  });

  expect(lambda.logs.filter((line) => !line.startsWith('{"'))).toEqual([]);
  const metric = (name: string) =>
    lambda.logs
      .map((line) => JSON.parse(line))
      .filter(({ _aws }) => _aws?.CloudWatchMetrics[0].Metrics.some(({ Name }: any) => Name === name))
      .reduce((sum, line) => sum + line[name], 0);
  await lambda.waitFor("the sweep's log line", () => metric('CrawlsSucceeded') === 1);
  expect(metric('Items')).toBe(CHAIN + 5);
  expect(metric('Pages')).toBe((await readCounters(stack.ports.ledger, id)).responses);
});

test('a bad seed is kept with its reason, and holds up no other', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const stack = await sharedStack();
  const bodies = ['not a URL', JSON.stringify({ url: `${origin}/`, crawl: 'beside-bad' }), '{"spider":"fragil"}'];
  const Entries = bodies.map((MessageBody, index) => ({ Id: String(index), MessageBody }));
  await sqs().send(new SendMessageBatchCommand({ QueueUrl: stack.config.queues.seeds, Entries }));
  const lambda = await runFunctions(stack);
  expect((await lambda.finished('beside-bad')).finish!.stats.items).toBe(1);
  // Other tests share the stack, and send bad seeds too.
  const ours = (rows) => rows.filter(({ body }) => bodies.includes(body));
  await lambda.waitFor('the bad seeds', async () => ours(await rawRows(stack.ports.store, 'invalid_seeds')).length > 1);
  expect(ours(await select(stack.config.database, 'SELECT body, reason FROM invalid_seeds ORDER BY body'))).toEqual([
    { body: bodies[0], reason: expect.stringContaining('URL') },
    { body: bodies[2], reason: expect.stringContaining('Did you mean fragile?') },
  ]);
});

test('secrets reach the site from Secrets Manager and SSM, and no queue, table, file or log', async () => {
  let headers;
  const { origin } = await serve({
    '/': page('Home'),
    '/private': (request, response) => response.end(void (headers = request.headers)),
  });
  const stack = await sharedStack();
  const lambda = await runFunctions(stack);
  const written: string[] = [];
  lambda.tap.listeners.push(({ body }) => written.push(body.toString()));
  await stack.sendSeeds([{ spider: 'members', url: `${origin}/`, crawl: 'secrets' }]);
  await lambda.finished('secrets');
  expect(headers).toMatchObject({ 'x-key': SECRETS.KEY, 'x-token': SECRETS.TOKEN });
  const everything = JSON.stringify([
    written,
    lambda.logs,
    stack.assembly.resources,
    await rawRows(stack.ports.store, 'requests'),
  ]);
  expect(everything).toContain('x-token');
  for (const value of Object.values(SECRETS)) expect(everything).not.toContain(value);
});

test("a function's role is refused what the stack does not grant it", async () => {
  const stack = await sharedStack();
  const credentials = (await runFunctions(stack)).credentialsOf('requests');
  const refusal = { $metadata: { httpStatusCode: 403 } };
  const put = new PutObjectCommand({ Bucket: stack.config.bucket, Key: 'results/pages/forged', Body: 'forged' });
  await expect(new S3Client({ credentials }).send(put)).rejects.toMatchObject(refusal);
  const send = new SendMessageCommand({ QueueUrl: stack.config.queues.seeds, MessageBody: 'forged' });
  await expect(new SQSClient({ credentials, useQueueUrlAsEndpoint: false }).send(send)).rejects.toMatchObject(refusal);
});
