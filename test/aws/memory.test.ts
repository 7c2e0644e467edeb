import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { mapLimited } from '../../lib/base/concurrency.ts';
import { sha1 } from '../../lib/base/hash.ts';
import { encodeMessage } from '../../lib/model/messages.ts';
import { serve } from '../support/site.ts';
import type { Batch } from './support/lambda.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';

/** Crawls copies of one body, with each function held to its memory, and gives the finish's stats. */
async function crawlHeavy(crawl: string, count: number, body: Buffer, before?: (batch: Batch) => Promise<void>) {
  const { origin } = await serve((target) =>
    target === '/robots.txt' ? undefined : (_, response) => response.end(body),
  );
  const stack = await sharedStack();
  const peaks: Record<string, number> = {};
  const lambda = await runFunctions(stack, {
    async around(batch, invoke) {
      await before?.(batch);
      const outcome = await invoke();
      peaks[batch.queue] = Math.round(Math.max(peaks[batch.queue] ?? 0, batch.sandbox.peakMegabytes()));
      return outcome;
    },
  });
  const urls = Array.from({ length: count }, (_, n) => `${origin}/${n}`);
  await stack.sendSeeds([{ spider: 'heavy', crawl, urls }]);
  const { finish } = await lambda.finished(crawl);
  if (process.env.SHOW_FIGURES) console.log(crawl, JSON.stringify(peaks));
  expect(lambda.logs.filter((line) => line.includes('OutOfMemory'))).toEqual([]);
  return finish!.stats;
}

test('eight downloads of 20 MB that do not compress stay within the functions’ memory', async () => {
  expect(await crawlHeavy('downloads', 8, randomBytes(20_000_000))).toMatchObject({ items: 8 });
});

test('so does a batch of 500 items of 1.2 MB that wait in the bucket', async () => {
  const { ports, config } = await sharedStack();
  const data = { bytes: 0, text: 'Some words of text. '.repeat(60_000) };
  const record = async (n: number) => {
    const job = { kind: 'page', id: sha1(n), owner: 'seed', depth: 0, request: { url: `http://a.test/${n}` } } as const;
    const report = { outcome: 'done', at: Date.now() } as const;
    const items = [{ table: 'loads', data }];
    const body = `spill/heavy-${n}`;
    const json = encodeMessage({ type: 'items', crawl: 'spilled', job, report, items });
    await ports.store.put(body, gzipSync(`${json}\n`, { level: 1 }));
    const eventSourceARN = config.queues.items.split('/').at(-1);
    return { messageId: String(n), body, attributes: { ApproximateReceiveCount: '1' }, eventSourceARN };
  };
  let isHanded = false;
  // No poller would gather so full a batch at will, so it is handed to the function while its crawl is open.
  const stats = await crawlHeavy('spilled', 1, Buffer.from('A page'), async ({ queue, sandbox }) => {
    if (!queue.startsWith('items') || isHanded) return;
    isHanded = true;
    const Records = await mapLimited([...Array(500).keys()], 4, record);
    expect(await sandbox.invoke({ Records })).toEqual({ response: { batchItemFailures: [] } });
  });
  expect(stats['items/loads']).toBe(501);
});
