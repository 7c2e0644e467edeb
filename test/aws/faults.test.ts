import { PurgeQueueCommand, SendMessageBatchCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, onTestFinished, test } from 'vitest';
import { activeKey } from '../../lib/state/crawls.ts';
import { readEntry } from '../../lib/state/entries.ts';
import { page, serve } from '../support/site.ts';
import { rawRows } from '../support/stored.ts';
import type { Batch, Lambda } from './support/lambda.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';
import { select } from './support/trino.ts';

const sqs = () => new SQSClient({ useQueueUrlAsEndpoint: false });

/** Pages 0 to `size - 1`: a tree, with links back and across. */
function tree(size: number, titleOf = (n: number) => `Page ${n}`) {
  return serve((target) => {
    const n = Number(target.slice(1));
    const links = [0, (n * 7) % size, ...[1, 2, 3, 4].map((child) => 4 * n + child).filter((child) => child < size)];
    return n < size ? page(titleOf(n), ...links.map((link) => `/${link}`)) : undefined;
  });
}

async function expectEachPartOnce(crawl: string, origin: string, pages: number[]) {
  const { config } = await sharedStack();
  const rows = await select(config.database, `SELECT url, part FROM parts WHERE crawl_id = '${crawl}'`);
  expect(rows.map(({ url, part }) => `${url} ${part}`).sort()).toEqual(
    pages.flatMap((n) => [`${origin}/${n} 1`, `${origin}/${n} 2`]).sort(),
  );
}

const upTo = (size: number) => Array.from({ length: size }, (_, n) => n);
const eventsOf = ({ tap }: Lambda, crawl: string) =>
  tap.events.filter(({ Detail }) => JSON.parse(Detail).crawl === crawl);
const isFirstReceive = ({ messages }: Batch) =>
  messages.every(({ Attributes }) => Attributes!.ApproximateReceiveCount === '1');

test('with workers killed at random and messages repeated, each row shows once and the crawl finishes once', async () => {
  const SIZE = 80;
  const { origin } = await tree(SIZE);
  const stack = await sharedStack();
  const kills: Record<string, number> = {};
  let repeats = 0;
  const writes = async () =>
    (await rawRows(stack.ports.store, 'parts'))
      .filter(({ crawl_id }) => crawl_id === 'killed')
      .map((row) => row.write_id);
  let writtenAtKill: string[] = [];
  const lambda: Lambda = await runFunctions(stack, {
    sweepMs: 1000,
    async around(batch, invoke) {
      const { queue, messages, sandbox } = batch;
      // A message whose workers are killed again and again is rightly taken for the cause, and a copy of a seed is a new seed.
      if (!isFirstReceive(batch) || queue.endsWith('-solo')) return invoke();
      if (queue !== 'seeds' && (repeats === 0 || Math.random() < 0.3)) {
        const Entries = messages.slice(0, 3).map(({ Body }, index) => ({ Id: String(index), MessageBody: Body }));
        await sqs().send(new SendMessageBatchCommand({ QueueUrl: stack.config.queues[queue as 'items'], Entries }));
        repeats += Entries.length;
      }
      if (kills[queue] && (kills[queue] >= 4 || Math.random() > 0.3)) return invoke();
      // The first kill of the pipeline comes between its file of rows and its marks, so that some rows are written twice.
      const isAimed = queue === 'items' && !kills[queue];
      let calls = 1 + Math.floor(Math.random() * 8);
      sandbox.killAfter = (action, path) =>
        isAimed ? action === 'S3 PUT' && path.includes('/results/parts/') : --calls === 0;
      const outcome = await invoke();
      sandbox.killAfter = undefined;
      // Otherwise it dies with its work done and its messages not yet deleted.
      if (!outcome.died && isAimed) return outcome;
      sandbox.kill();
      kills[queue] = (kills[queue] ?? 0) + 1;
      if (isAimed) writtenAtKill = await writes();
      return { died: true };
    },
  });
  // A worker that dies while it fetches robots.txt keeps its claim on the file for as long as a download may take.
  const settings = { DOWNLOAD_TIMEOUT: 20 };
  await stack.sendSeeds([{ spider: 'fragile', url: `${origin}/0`, crawl: 'killed', settings }]);
  const { finish } = await lambda.finished('killed');

  expect(Object.keys(kills).sort()).toEqual(['items', 'requests', 'responses', 'seeds']);
  await expectEachPartOnce('killed', origin, upTo(SIZE));
  const kept = await writes();
  expect(
    writtenAtKill.filter((id) => !kept.includes(id)),
    "The finish removes the killed worker's file.",
  ).not.toEqual([]);
  expect(
    await select(
      stack.config.database,
      `SELECT outcome, count(*) AS n FROM requests WHERE crawl_id = 'killed' GROUP BY 1`,
    ),
  ).toEqual([{ outcome: 'done', n: SIZE }]);
  expect(finish).toMatchObject({ reason: 'finished', problems: [], stats: { done: SIZE, items: 2 * SIZE } });
  await lambda.waitFor(
    'the sweep to leave the crawl',
    async () => !(await readEntry(stack.ports.ledger, activeKey('killed'))),
  );
  expect(eventsOf(lambda, 'killed')).toHaveLength(1);
  expect(await lambda.deadLetters()).toBe(0);
});

test('a page whose callback exits the process fails alone', async () => {
  const [SIZE, FATAL] = [21, 12];
  const { origin } = await tree(SIZE, (n) => (n === FATAL ? 'Fatal' : 'Fine'));
  const stack = await sharedStack();
  const lambda = await runFunctions(stack);
  await stack.sendSeeds([{ spider: 'fragile', url: `${origin}/0`, crawl: 'fatal' }]);
  await lambda.finished('fatal');
  await expectEachPartOnce(
    'fatal',
    origin,
    upTo(SIZE).filter((n) => n !== FATAL),
  );
  expect(
    await select(
      stack.config.database,
      `SELECT url, reason FROM requests WHERE crawl_id = 'fatal' AND outcome <> 'done'`,
    ),
  ).toEqual([{ url: `${origin}/${FATAL}`, reason: 'killed its worker' }]);
  expect(await lambda.deadLetters()).toBe(0);
});

test('the sweep sends again what a queue has lost', async () => {
  const { origin } = await tree(5);
  const stack = await sharedStack();
  let isLost = false;
  const lossy = await runFunctions(stack, {
    around: async ({ queue }, invoke) =>
      queue.startsWith('items') && (isLost = true) ? { response: { batchItemFailures: [] } } : invoke(),
  });
  await stack.sendSeeds([{ spider: 'fragile', url: `${origin}/0`, crawl: 'lossy' }]);
  await lossy.waitFor('a message to be lost', () => isLost);
  await lossy.stop();
  const lambda = await runFunctions(stack, { config: { stallMs: 3000 } });
  await lambda.finished('lossy');
  await expectEachPartOnce('lossy', origin, upTo(5));
});

test('a message that cannot be read goes to the dead-letter queue, and its batch goes on', async () => {
  const { origin } = await tree(5);
  const stack = await sharedStack();
  const bodies = ['not JSON', 'gzip:AAAA', 'spill/gone', '{"format":999}'];
  for (const MessageBody of bodies)
    await sqs().send(new SendMessageCommand({ QueueUrl: stack.config.queues.responses, MessageBody }));
  await stack.sendSeeds([{ spider: 'fragile', url: `${origin}/0`, crawl: 'unreadable' }]);
  const lambda = await runFunctions(stack);
  onTestFinished(async () => {
    for (const QueueUrl of lambda.deadLetterUrls) await sqs().send(new PurgeQueueCommand({ QueueUrl }));
  });
  await lambda.finished('unreadable');
  await expectEachPartOnce('unreadable', origin, upTo(5));
  await lambda.waitFor('the dead letters', async () => (await lambda.deadLetters()) === bodies.length);
  expect(lambda.logs.join()).toMatch(/format 999/);
});
