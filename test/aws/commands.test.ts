import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { CloudWatchLogsClient, CreateLogStreamCommand, PutLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import { LambdaClient, ListEventSourceMappingsCommand, UpdateEventSourceMappingCommand } from '@aws-sdk/client-lambda';
import { PurgeQueueCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { listRows } from '../../lib/state/rows.ts';
import { serveAthena } from '../results/tables/athena-server.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { type Handler, page, serve } from '../support/site.ts';
import { athenaOver } from './support/athena.ts';
import type { LambdaOptions } from './support/lambda.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';

const serveEndless = () =>
  serve((target) => (/^\/\d+$/.test(target) ? page(target, `/${Number(target.slice(1)) + 1}`) : undefined));

/** Runs the built command line against the stack, in a folder that has no project. */
async function start(options?: LambdaOptions) {
  const stack = await sharedStack();
  const lambda = await runFunctions(stack, options);
  const folder = tempFolder();
  const env = { AWS_ENDPOINT_URL_ATHENA: (await athenaOver(stack)).endpoint };
  const attempt = (...args: string[]) => dragline(folder, [...args, '--stack', stack.name], { env });
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await attempt(...args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const json = async (...args: string[]) => JSON.parse(await run(...args));
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  const titlesIn = (name: string) =>
    read(name)
      .trim()
      .split('\n')
      .map((line): string => JSON.parse(line).title)
      .sort();
  return { stack, lambda, attempt, run, json, read, titlesIn };
}

test('crawl, status, crawls, query, report, failures, retry, export and delete work on a stack', async () => {
  const pages: Record<string, string | Handler> = { '/': page('Home', '/a', '/late'), '/a': page('A') };
  const { origin } = await serve(pages);
  const { stack, attempt, run, json, read, titlesIn } = await start();

  await run('crawl', `${origin}/`, '--crawl', 'by-command', '-o', 'pages.jsonl');
  expect(titlesIn('pages.jsonl')).toEqual(['A', 'Home']);
  expect(await run('status', 'by-command')).toMatch(/DynamoDB[^]*Estimated cost: \$0\.0+[1-9]/);
  expect(await json('crawls', '--json')).toContainEqual(
    expect.objectContaining({ crawl: 'by-command', spider: 'site' }),
  );
  const sql = "SELECT title FROM pages WHERE crawl_id = 'by-command' ORDER BY 1";
  expect(await json('query', sql, '--format', 'json')).toEqual([{ title: 'A' }, { title: 'Home' }]);
  await run('report', 'by-command', '-o', 'report.html');
  expect(read('report.html')).toContain('http 404');
  expect(await json('failures', 'by-command', '--json')).toMatchObject([
    { reason: 'http 404', requests: [{ url: `${origin}/late` }] },
  ]);

  pages['/late'] = page('Late', '/a');
  await run('retry', 'by-command', '--crawl', 'retried');
  await run('export', 'retried', '-o', 'retried.jsonl');
  expect(titlesIn('retried.jsonl')).toEqual(['Late']);

  await run('delete', 'by-command');
  expect(await listRows(stack.ports.ledger, 'by-command').next()).toMatchObject({ done: true });
  expect(await json('query', sql, '--format', 'json')).toHaveLength(2);
  expect(await attempt('retry', 'by-command')).toMatchObject({ code: 2, stderr: expect.stringContaining('deleted') });
});

test('several spiders run on a stack by one command, and each fails alone', async () => {
  const { origin } = await serve({ '/': page('Home', '/a'), '/a': page('A') });
  const { attempt, read, titlesIn } = await start();
  const urls = `urls=["${origin}/"]`;
  const { code, stderr } = await attempt('crawl', 'shop', 'absent', 'fragile', '-a', urls, '-O', '%(name)s.jsonl');
  expect(stderr).toMatch(/^shop +finished +2 +0 +1 .*\nabsent +failed .*\nfragile +finished +2 +0 +4 /m);
  expect(code).toBe(1);
  expect(titlesIn('shop.jsonl')).toEqual(['A']);
  expect(read('fragile.jsonl').trim().split('\n')).toHaveLength(4);
});

test('seed, pause, resume and stop steer a crawl that has no end', async () => {
  const { origin, hits } = await serveEndless();
  const { lambda, run } = await start();

  expect(await run('seed', `${origin}/0`, '--crawl', 'endless')).toBe('endless\n');
  await lambda.waitFor('some pages', () => hits.length > 3);
  await run('pause', 'endless');
  await lambda.waitFor('the crawl to come to rest', () => lambda.isIdle());
  const atRest = hits.length;
  expect(await run('status', 'endless')).toContain('paused');
  expect(hits).toHaveLength(atRest);

  await run('resume', 'endless');
  await lambda.waitFor('more pages', () => hits.length > atRest + 3);
  await run('stop', 'endless');
  const last = JSON.parse((await run('status', 'endless', '--follow', '--json')).trim().split('\n').at(-1)!);
  expect(last).toMatchObject({
    reason: 'stopped',
    stats: { items: hits.filter((target) => target !== '/robots.txt').length },
  });
  await lambda.finished('endless');
});

test('forget makes the next crawl on a stack store a page again', async () => {
  const { origin } = await serve({ '/': page('Shop', '/a', '/b'), '/a': page('A'), '/b': page('B') });
  const { stack, lambda, run, titlesIn } = await start();
  const crawlShop = async (crawl: string) => {
    await stack.sendSeeds([{ spider: 'shop', url: `${origin}/`, crawl }]);
    await lambda.finished(crawl);
  };
  await crawlShop('remembered');
  await run('forget', 'shop', `${origin}/b`);
  await crawlShop('forgotten');
  await run('export', 'forgotten', '-o', 'again.jsonl');
  expect(titlesIn('again.jsonl')).toEqual(['B']);
});

test("a crawl that sets no page cap gets the stack's", async () => {
  const { origin } = await serveEndless();
  const { lambda, attempt } = await start({ config: { maxPages: 5 } });
  expect(await attempt('crawl', `${origin}/0`, '--crawl', 'capped')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("The stack's cap of 5 pages stopped it."),
  });
  expect((await lambda.finished('capped')).finish!.reason).toBe('closespider_pagecount');
});

test('an unknown spider or stack is refused by name', async () => {
  const { attempt } = await start();
  expect(await attempt('crawl', 'fragil')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean fragile?'),
  });
  expect(await dragline(tempFolder(), ['crawls', '--stack', 'Missing'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('There is no stack Missing in us-east-1'),
  });
});

test('seed takes a gzipped list from S3, and logs shows what the crawl logged', async () => {
  const { origin } = await serve({ '/a': page('A'), '/b': page('B') });
  const { stack, lambda, attempt, run } = await start();
  await stack.ports.store.put(
    'seeds/shops.csv.gz',
    gzipSync(`name;url\nA;${origin}/a\nB;${origin}/b\nC;ftp://c.test/\n`),
  );
  const folder = `s3://${stack.config.bucket}/seeds`;
  expect(await attempt('seed', `${folder}/missing`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no such object'),
  });
  await run('seed', `${folder}/shops.csv.gz`, '--crawl', 'listed');
  expect((await lambda.finished('listed')).finish).toMatchObject({
    problems: [],
    stats: { items: 2, 'dropped/bad seed': 1 },
  });

  // Lambda's part: what the functions wrote goes to a log group.
  const [logs, logGroupName] = [new CloudWatchLogsClient(), stack.parts.stages.parse!.logGroup];
  const logEvents = ['START RequestId', ...lambda.logs].map((message) => ({ message, timestamp: Date.now() }));
  await logs.send(new CreateLogStreamCommand({ logGroupName, logStreamName: 'listed' }));
  await logs.send(new PutLogEventsCommand({ logGroupName, logStreamName: 'listed', logEvents }));
  expect(await run('logs', 'listed', '--follow')).toMatch(/^\S+ WARNING: 1 bad seed went to .*line 4.*\n$/);
});

test('doctor finds a sound stack sound, and names a mapping that is off and a dead letter', async () => {
  const { stack, attempt } = await start();
  const sound = await attempt('doctor');
  expect(sound, sound.stdout).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/ok +Views: Athena ran a query on each/),
  });

  const [lambda, sqs] = [new LambdaClient(), new SQSClient({ useQueueUrlAsEndpoint: false })];
  const { function: FunctionName, deadLetters: QueueUrl } = stack.parts.stages.control!;
  const { UUID } = (await lambda.send(new ListEventSourceMappingsCommand({ FunctionName }))).EventSourceMappings![0]!;
  await lambda.send(new UpdateEventSourceMappingCommand({ UUID, Enabled: false }));
  await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'dead' }));
  const { code, stdout } = await dragline(tempFolder(), ['doctor', '--stack', stack.name], {
    env: {
      AWS_ENDPOINT_URL_ATHENA: (
        await serveAthena(() => Promise.reject(new Error('View is stale')), {
          tables: [{ Name: 'pages', TableType: 'VIRTUAL_VIEW' } as any],
        })
      ).endpoint,
    },
  });
  await lambda.send(new UpdateEventSourceMappingCommand({ UUID, Enabled: true }));
  await sqs.send(new PurgeQueueCommand({ QueueUrl }));
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /seeds queue is Disabled[^]*--enabled[^]*gave up on 1 message[^]*start-message-move-task[^]*pages_create_view/,
  );
});
