import { join } from 'node:path';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { readCrawl } from '../../lib/state/crawls.ts';
import { dragline } from '../support/cli.ts';
import { crawl } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';
import { LAMPS, openLampShop } from '../support/lamp-shop.ts';
import { MANUAL } from '../support/manual.ts';
import { serve } from '../support/site.ts';
import { deploy } from './support/deploy.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';
import { select } from './support/trino.ts';

test('a seed with CONTENT gives Trino the documents of a local crawl, that of a PDF among them', async () => {
  const { origin } = await serve(MANUAL);
  const stack = await sharedStack();
  const lambda = await runFunctions(stack);
  const input = { settings: { CONTENT: true }, args: { under: true } };
  const MessageBody = JSON.stringify({ url: `${origin}/docs/`, crawl: 'content', ...input });
  await new SQSClient({ useQueueUrlAsEndpoint: false }).send(
    new SendMessageCommand({ QueueUrl: stack.config.queues.seeds, MessageBody }),
  );
  await lambda.waitFor('the crawl to start', () => readCrawl(stack.ports.ledger, 'content'));
  await lambda.finished('content');

  const columns = 'url status title text markdown author published language description canonical content_hash'.split(
    ' ',
  );
  const local = (await (await crawl(`${origin}/docs/`, input)).rows('dragline_documents')).sort((a, b) =>
    a.url < b.url ? -1 : 1,
  );
  expect(local.map(({ title }) => title)).toEqual(['Silk', 'Guide', 'Getting started', 'Getting started']);
  const deployed = await select(
    stack.config.database,
    `SELECT ${columns.join()} FROM documents WHERE crawl_id = 'content' ORDER BY url`,
  );
  expect(deployed).toEqual(local.map((row) => Object.fromEntries(columns.map((name) => [name, row[name] ?? null]))));
  const current = `SELECT ${columns.join()} FROM documents_current WHERE crawl_id = 'content' ORDER BY url`;
  expect(await select(stack.config.database, current)).toEqual(deployed);
});

test('a learned spider runs on a stack', async () => {
  const { learn } = await openLampShop();
  const folder = tempFolder();
  expect(await dragline(folder, learn)).toMatchObject({ code: 0 });
  await runFunctions(await deploy('Learned', { spiders: join(folder, 'spiders') }));
  const { code, stdout, stderr } = await dragline(folder, ['crawl', 'lamps', '--stack', 'Learned', '-o', '-']);
  expect(code, stderr).toBe(0);
  const rows = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(rows.sort((a, b) => a.price - b.price)).toMatchObject(
    LAMPS.map(({ name, price, tags }) => ({ name, price, tags })),
  );
  expect(await dragline(folder, ['repair', 'lamps', '--stack', 'Learned'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('No field'),
  });
});
