import { defineItem, defineSpider, z } from 'dragline';
import { expect, test } from 'vitest';
import { LocalQueues } from '../../../lib/runtime/local/queues.ts';
import { seededRandom } from '../../simulation/clock.ts';
import { crawl, tempPorts } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';

test.each([1, 2, 3])(
  'a queue gives each message once, the highest first, however long it grows (seed %i)',
  async (seed) => {
    const { disk, clock } = tempPorts();
    disk.own('c#');
    const random = seededRandom(seed);
    let queues = new LocalQueues(disk, clock);
    const waiting = new Map<string, number>();
    for (let step = 0, sent = 0; step < 400 || waiting.size > 0; step++) {
      for (let count = step < 400 ? random() * 40 : 0; count >= 1; count--) {
        const [id, priority] = [String(sent++), Math.floor(random() * seed ** 2)];
        const job = {
          kind: 'page',
          id,
          owner: '',
          depth: 0,
          request: { url: id },
          priority: priority || undefined,
        } as const;
        waiting.set(id, priority);
        await queues.send('requests', [{ message: { type: 'request', crawl: 'c', job } }]);
      }
      const taken = queues.take('c', 'requests', Math.ceil(random() * (step < 400 ? 20 : 200)));
      expect(taken.length > 0).toBe(waiting.size > 0);
      const highest = [...waiting.values()].sort((a, b) => b - a).slice(0, taken.length);
      expect(taken.map(({ message }: any) => waiting.get(message.job.id))).toEqual(highest);
      const isKilled = random() < 0.02;
      // What is in hand at a kill comes again.
      if (!isKilled) for (const one of taken) one.acknowledge();
      if (!isKilled) for (const { message } of taken as any) waiting.delete(message.job.id);
      if (isKilled || random() < 0.1) disk.commit();
      if (isKilled) queues = new LocalQueues(disk, clock);
    }
    disk.commit();
    expect(disk.sortKeys('c#queue-requests', 1)).toEqual([]);
  },
);

test('requests that were given one object each get their own, and links seen before are counted as duplicates', async () => {
  const paths = ['/a', '/b', '/c'];
  const { origin } = await serve((path) => (path === '/robots.txt' ? undefined : page('Page', '/')));
  const Visit = defineItem('visits', { count: z.int() });
  const spider = defineSpider({
    name: 'sharing',
    startUrls: [`${origin}/`],
    items: [Visit],
    callbacks: {
      *parse(response) {
        const meta = { trail: [] };
        for (const path of paths) yield response.follow(path, 'leaf', { meta });
      },
      *leaf(response) {
        yield Visit({ count: (response.meta.trail as string[]).push(response.url) });
        yield* [response.follow('/', 'parse'), response.follow('/', 'parse')];
      },
    },
  });
  const { rows, stats } = await crawl(spider, { settings: { concurrentRequests: 1 } });
  expect((await rows('visits')).map(({ count }) => count)).toEqual([1, 1, 1]);
  expect(stats).toMatchObject({ done: 4, 'dropped/duplicate': 6 });
});

test('a row that has grown too long to be cached, or was deleted, is not read as it once was', async () => {
  const { disk, ledger } = tempPorts();
  disk.own('c#');
  const row = (sort: string, tag = 'open', value = '') => ({ partition: 'c#rows0', sort, tag, value });
  await ledger.put([row('long'), row('gone'), ...Array.from({ length: 2500 }, (_, n) => row(String(n)))]);
  await ledger.put([row('long', 'done', 'x'.repeat(5000))]);
  await ledger.delete([row('gone')]);
  expect((await ledger.get([row('long'), row('gone')])).map((entry) => entry?.tag)).toEqual(['done', undefined]);
});
