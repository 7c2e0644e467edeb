// What AWS documents and emulators never do: partial answers, conflicts and refusals.
import { text } from 'node:stream/consumers';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { UsageError } from '../../../lib/base/errors.ts';
import { FORMATS } from '../../../lib/model/formats.ts';
import { secretValue } from '../../../lib/model/request/secret.ts';
import { systemClock } from '../../../lib/ports/clock.ts';
import { secrets } from '../../../lib/runtime/aws/inspect/doctor.ts';
import { publishFinish } from '../../../lib/runtime/aws/lambda/events.ts';
import { Invocation } from '../../../lib/runtime/aws/lambda/invocation.ts';
import { secretReader } from '../../../lib/runtime/aws/lambda/secrets.ts';
import { dynamoLedger } from '../../../lib/runtime/aws/ledger.ts';
import { toBody } from '../../../lib/runtime/aws/message-body.ts';
import { Meter } from '../../../lib/runtime/aws/meter.ts';
import { MAX_SQS_BYTES, sqsQueues } from '../../../lib/runtime/aws/queues.ts';
import { openStack } from '../../../lib/runtime/aws/stack.ts';
import { s3Store } from '../../../lib/runtime/aws/store.ts';
import { crawlPartition } from '../../../lib/state/partitions.ts';
import { tempFolder } from '../../support/folder.ts';
import { serve } from '../../support/site.ts';

const clock = { ...systemClock, random: () => 0 };

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

/** Points the SDK at a server that gives each reply in turn, and then the last again. Gives the calls' inputs. */
async function fakeAws(...replies: (object | string)[]) {
  const calls: any[] = [];
  const { origin } = await serve(() => async (request, response) => {
    const body = await text(request);
    const reply = replies[Math.min(calls.length, replies.length - 1)]!;
    calls.push(body.startsWith('{') ? JSON.parse(body) : body);
    const output = typeof reply === 'string' ? reply : JSON.stringify(reply);
    response.writeHead(/__type|<ErrorResponse>/.test(output) ? 400 : 200).end(output);
  });
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
  const nowhere = `${tempFolder()}/none`;
  const env = {
    ENDPOINT_URL: origin,
    REGION: 'eu-west-1',
    ACCESS_KEY_ID: 'test',
    SECRET_ACCESS_KEY: 'test',
    EC2_METADATA_DISABLED: 'true',
    CONFIG_FILE: nowhere,
    SHARED_CREDENTIALS_FILE: nowhere,
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(`AWS_${name}`, value);
  return calls;
}

describe('sending to SQS', () => {
  const send = (texts: string[], meter = new Meter()) =>
    sqsQueues(
      new SQSClient({ useQueueUrlAsEndpoint: false }),
      { seeds: 'http://127.0.0.1/queue' } as any,
      undefined!,
      clock,
      meter,
    ).sendSeeds(texts.map((text) => ({ text })));
  const bodiesOf = (call: any) => call.Entries.map(({ MessageBody }: any) => MessageBody);

  test('packs by count and by UTF-8 bytes, and counts each started 64 KB', async () => {
    const calls = await fakeAws({});
    const meter = new Meter();
    const half = 'é'.repeat(MAX_SQS_BYTES / 4);
    await send([half, half, ...Array(11).fill('a')], meter);
    expect(calls.map((call) => call.Entries.length).sort((a, b) => a - b)).toEqual([1, 2, 10]);
    expect(meter.take()).toEqual({ 'usage/sqs_requests': 16 + 2 });
  });

  test('sends again only the entries that SQS failed', async () => {
    const calls = await fakeAws({ Failed: [{ Id: '1', SenderFault: false, Code: 'InternalError' }] }, {});
    await send(['a', 'b', 'c']);
    expect(calls.map(bodiesOf)).toEqual([['a', 'b', 'c'], ['b']]);
  });

  test.each([
    [true, /InvalidMessageContents/],
    [false, /left 1 undone/],
  ])('throws if an entry cannot be sent (sender at fault: %s)', async (SenderFault, message) => {
    await fakeAws({ Failed: [{ Id: '0', SenderFault, Code: 'InvalidMessageContents' }] });
    await expect(send(['a'])).rejects.toThrow(message);
  });

  test('a body holds only the characters that SQS allows', async () => {
    const body = await toBody(undefined!, {
      type: 'expand',
      crawl: '\0\ufffe\uffff\ud800😀',
      job: { kind: 'seed', id: 'a', owner: 'a' },
    });
    expect(body).toMatch(/^[ -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]+$/u);
  });
});

describe('the ledger on DynamoDB', () => {
  const ledger = (meter = new Meter()) => dynamoLedger(new DynamoDBClient(), 'table', clock, meter);
  const key = (sort: string) => ({ partition: 'p', sort });
  const wire = (sort: string) => ({ pk: { S: 'p' }, sk: { S: sort } });
  const item = (sort: string, format = FORMATS.entry) => ({
    ...wire(sort),
    tag: { S: 't' },
    json: { S: `"${sort}"` },
    format: { N: `${format}` },
  });
  const write = { ...key('a'), tag: 't', value: 1, if: 'absent' as const };
  const cancelled = (...codes: string[]) => ({
    __type: 'TransactionCanceledException',
    CancellationReasons: codes.map((Code) => ({ Code })),
  });

  test('asks again for unprocessed keys, and never takes one for missing', async () => {
    const partial = { Responses: { table: [item('b')] }, UnprocessedKeys: { table: { Keys: [wire('a')] } } };
    const calls = await fakeAws(partial, { Responses: { table: [item('a')] } }, partial);
    const meter = new Meter();
    expect((await ledger(meter).get(['a', 'b', 'c'].map(key))).map((entry) => entry?.value)).toEqual([
      'a',
      'b',
      undefined,
    ]);
    expect(calls[1].RequestItems.table.Keys).toEqual([wire('a')]);
    expect(meter.take()).toEqual({ 'usage/dynamodb_read_units': 1.5 });
    await expect(ledger().get([key('a')])).rejects.toThrow(/undone/);
  });

  test('deletes unprocessed items again', async () => {
    const left = { table: [{ DeleteRequest: { Key: wire('b') } }] };
    const calls = await fakeAws({ UnprocessedItems: left }, {});
    await ledger().delete([key('a'), key('b')]);
    expect(calls[1].RequestItems).toEqual(left);
  });

  test('repeats a put that met a running transaction', async () => {
    const calls = await fakeAws({ __type: 'TransactionConflictException' }, {});
    expect(await ledger().put([write])).toEqual([{ written: true }]);
    expect(calls).toHaveLength(2);
  });

  test('tells a transaction that lost a race from one that was throttled', async () => {
    await fakeAws(cancelled('None', 'TransactionConflict'), cancelled('None', 'ThrottlingError'));
    expect(await ledger().transact([write])).toBe(false);
    await expect(ledger().transact([write])).rejects.toMatchObject({ name: 'TransactionCanceledException' });
  });

  test('keeps each update expression under 4 KB', async () => {
    const calls = await fakeAws({ Attributes: item('a') });
    await ledger().add(key('a'), Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [n, 1])));
    expect(Math.max(...calls.map((call) => call.UpdateExpression.length))).toBeLessThan(4096);
  });

  test('refuses an entry of another format', async () => {
    await fakeAws({ Responses: { table: [item('a', FORMATS.entry + 1)] } });
    await expect(ledger().get([key('a')])).rejects.toThrow(`has format ${FORMATS.entry + 1}`);
  });
});

test('a key that S3 did not delete is an error', async () => {
  await fakeAws('<DeleteResult><Error><Key>a</Key><Code>AccessDenied</Code></Error></DeleteResult>');
  await expect(s3Store(new S3Client(), { bucket: 'bucket', prefix: '' }, new Meter()).delete(['a'])).rejects.toThrow(
    /AccessDenied/,
  );
});

test('an event that EventBridge did not take is an error', async () => {
  await fakeAws({ FailedEntryCount: 1, Entries: [{ ErrorCode: 'InternalFailure' }] });
  await expect(publishFinish('crawler', {} as any)).rejects.toThrow(/InternalFailure/);
});

test('a secret is read once, and again after a failure or some minutes', async () => {
  const calls = await fakeAws({ __type: 'DecryptionFailure' }, { SecretString: 'old' }, { SecretString: 'new' });
  let now = 0;
  const secret = secretReader(
    { name: 'shop', secrets: { KEY: 'arn:aws:secretsmanager:eu-west-1:1:secret:key' } },
    { ...clock, now: () => now },
  );
  expect(await secret('constructor')).toBeUndefined();
  await expect(secret('KEY')).rejects.toMatchObject({ name: 'DecryptionFailure' });
  expect(await Promise.all([secret('KEY'), secret('KEY')])).toEqual(['old', 'old']);
  now += 3_600_000;
  expect(await secret('KEY')).toBe('new');
  expect(calls).toHaveLength(3);
});

test.each([
  ['ResourceNotFoundException', 'arn:aws:secretsmanager:eu-west-1:1:secret:key'],
  ['AccessDeniedException', 'arn:aws:secretsmanager:eu-west-1:1:secret:key'],
  ['ParameterNotFound', 'arn:aws:ssm:eu-west-1:1:parameter/key'],
])('%s fails the request that needs a secret, and not its batch, until the secret is made', async (__type, KEY) => {
  await fakeAws({ __type }, { SecretString: 'made', Parameter: { Value: 'made' } });
  const ports = { secret: secretReader({ name: 'shop', secrets: { KEY } }, clock) };
  await expect(secretValue(ports, 'KEY')).rejects.toMatchObject({ name: 'RequestError', reason: 'missing secret' });
  expect(await secretValue(ports, 'KEY')).toBe('made');
});

test("doctor names a secret that was never made, and not one that only the caller's role is refused", async () => {
  const list = JSON.stringify({ MADE: 'made', LOST: 'lost', PRIVATE: 'private', BYTES: 'bytes' });
  await fakeAws(
    { Parameter: { Value: list } },
    { SecretString: 'hunter2' },
    { __type: 'ResourceNotFoundException' },
    { __type: 'AccessDeniedException' },
    { SecretBinary: 'AA==' },
  );
  const found = [];
  for await (const each of secrets({ config: { name: 'shop', secrets: {}, secretLists: 1 } } as any)) found.push(each);
  expect(found).toEqual([
    { found: 'The secret LOST cannot be read: ResourceNotFoundException.', mend: expect.stringContaining('in lost,') },
    { found: 'The secret BYTES cannot be read: it is not text.', mend: expect.any(String) },
    { found: "Your role can read 1 of the stack's 4 secrets." },
  ]);
});

test("usage rides on a stage's counters, and is shared among the batch's crawls", async () => {
  vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  const add = vi.fn(async () => ({}));
  const meter = new Meter();
  const context = { awsRequestId: 'id', memoryLimitInMB: '512', getRemainingTimeInMillis: () => 1 };
  const invocation = new Invocation('parse', 'crawler', { add } as any, meter, context);
  const counters = (crawl: string) => ({ partition: crawlPartition(crawl, 'counters'), sort: 'parse' });
  invocation.worksFor(['a', 'a', 'a', 'b']);
  meter.add('s3_gets', 8);
  await invocation.add(counters('a'), { done: 3 });
  await invocation.end({});
  expect(add.mock.calls).toEqual([
    [counters('a'), expect.objectContaining({ done: 3, 'usage/s3_gets': 6 })],
    [counters('b'), expect.objectContaining({ 'usage/s3_gets': 2 })],
  ]);
});

describe('opening a stack', () => {
  const failure = (code: string) =>
    `<ErrorResponse><Error><Code>${code}</Code><Message>No</Message></Error></ErrorResponse>`;
  const described = (key: string, value: object) =>
    `<DescribeStacksResponse><DescribeStacksResult><Stacks><member><Outputs><member><OutputKey>${key}</OutputKey><OutputValue>${JSON.stringify(value)}</OutputValue></member><member><OutputKey>DraglineParts</OutputKey><OutputValue>{}</OutputValue></member></Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>`;

  test.each([
    ['no region', '', 'AWS_REGION', /needs a region/],
    ['no credentials', '', 'AWS_ACCESS_KEY_ID', /needs AWS credentials/],
    ['expired credentials', failure('ExpiredToken'), undefined, /did not accept your credentials/],
    ['an unknown stack', failure('ValidationError'), undefined, /no stack Books in eu-west-1/],
    ['no permission', failure('AccessDenied'), undefined, /could not be read. AccessDenied/],
    ['a stack with no crawler', described('Other', {}), undefined, /has no Crawler/],
    ['a stack of an earlier version', described('DraglineConfig', { format: 1 }), undefined, /Run "cdk deploy"/],
    ['a stack of a later version', described('DraglineConfig', { format: 99 }), undefined, /has format 99/],
  ])('names the cause for %s', async (_, reply, unset, message) => {
    await fakeAws(reply);
    if (unset) vi.stubEnv(unset, undefined);
    const error = await openStack('Books').catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
  });

  test('sends no seed if one is too large', async () => {
    const calls = await fakeAws(described('DraglineConfig', { format: FORMATS.stack, queues: {} }));
    const stack = await openStack('Books');
    await expect(stack.sendSeeds([{ spider: 'a' }, { url: 'x'.repeat(MAX_SQS_BYTES) }])).rejects.toThrow(
      /over the 1 MiB/,
    );
    expect(calls).toHaveLength(1);
  });
});
