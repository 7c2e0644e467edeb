import { GetEventSourceMappingCommand, LambdaClient, UpdateEventSourceMappingCommand } from '@aws-sdk/client-lambda';
import { expect, test } from 'vitest';
import { page, serve } from '../support/site.ts';
import type { Lambda } from './support/lambda.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';

// Nothing is hurried here, and the sweep's schedule is off. A crawl that needed it would never finish, and one that
// waited out a visibility timeout would take over four minutes.
const AS_DEPLOYED = { realTime: true, sweepMs: Infinity };

test('a one-page crawl finishes without the schedule or the window of the items queue', async ({ annotate }) => {
  const { origin } = await serve({ '/': page('Home') });
  const stack = await sharedStack();
  const queues = new Set<string>();
  const lambda = await runFunctions(stack, {
    ...AS_DEPLOYED,
    around: ({ queue }, invoke) => (queues.add(queue), invoke()),
  });
  for (const start of ['cold', 'warm']) {
    const sentAt = Date.now();
    await stack.sendSeeds([{ url: origin, crawl: `one-${start}` }]);
    expect((await lambda.finished(`one-${start}`)).finish).toMatchObject({ problems: [], stats: { items: 1 } });
    await annotate(`From seed to event, ${start}: ${Date.now() - sentAt} ms`);
  }
  expect(queues).not.toContain('items');
});

test('a batch whose calls fail comes back without waiting out the visibility timeout', async ({ annotate }) => {
  const { origin } = await serve({ '/': page('Home') });
  const stack = await sharedStack();
  // The first failure is put back as a copy. In the second SQS refuses that too, and the message itself is hurried.
  const refused = [/BatchGetItem/, /BatchGetItem|SendMessageBatch/];
  const [waits, receives]: [number[], unknown[]] = [[], []];
  let endedAt = 0;
  const lambda: Lambda = await runFunctions(stack, {
    ...AS_DEPLOYED,
    async around({ queue, messages }, invoke) {
      if (!queue.startsWith('requests')) return invoke();
      if (endedAt) waits.push(Date.now() - endedAt);
      // The seed's expansion ends its batch after it has sent the request.
      await lambda.waitFor('the other stages', () => lambda.busy() === 1);
      receives.push(messages[0]!.Attributes!.ApproximateReceiveCount);
      const actions = refused.shift();
      lambda.tap.refuses = (action) => actions?.test(action) === true;
      return invoke().finally(() => (endedAt = Date.now()));
    },
  });
  await stack.sendSeeds([{ url: origin, crawl: 'set-back' }]);
  expect((await lambda.finished('set-back')).finish).toMatchObject({ problems: [], stats: { items: 1 } });
  expect(receives.slice(0, 3)).toEqual(['1', '1', '2']);
  expect(Math.max(...waits)).toBeLessThan(120_000);
  await annotate(`Back after ${waits[0]} ms as a copy, and after ${waits[1]} ms itself`);
});

test('the sweep wakes the mappings that rest, once a crawl is open', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const stack = await sharedStack();
  const client = new LambdaClient();
  const [UUID] = stack.parts.resting;
  await client.send(new UpdateEventSourceMappingCommand({ UUID, Enabled: false }));
  const isOn = async () => (await client.send(new GetEventSourceMappingCommand({ UUID }))).State === 'Enabled';
  const lambda: Lambda = await runFunctions(stack, {
    sweepMs: 500,
    around: async ({ queue }, invoke) => (
      queue === 'requests' && (await lambda.waitFor('the mapping', isOn)),
      invoke()
    ),
  });
  await stack.sendSeeds([{ url: origin, crawl: 'waking' }]);
  await lambda.finished('waking');
  expect(await isOn()).toBe(true);
});
