import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { readCrawl } from '../../lib/state/crawls.ts';
import { crawl } from '../support/crawl.ts';
import { MANUAL } from '../support/manual.ts';
import { serve } from '../support/site.ts';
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
