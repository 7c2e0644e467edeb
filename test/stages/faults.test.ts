import { expect, test } from 'vitest';
import { readCrawl } from '../../lib/state/crawls.ts';
import { HOUR, MINUTE } from '../simulation/cloud.ts';
import { InjectedError } from '../simulation/faults.ts';
import { HOME, stack, Visit } from '../simulation/stack.ts';

const fan = (width: number) => (path: string) => (path === '/' ? Array.from({ length: width }, (_, n) => `/${n}`) : []);

test('a callback that throws fails its own request, names its line, and keeps what it had yielded', async () => {
  const { cloud, crawl, paths } = stack({
    spider: {
      startUrls: [HOME, `${HOME}bad`],
      callbacks: {
        *parse({ url }) {
          yield Visit({ path: url });
          if (url.endsWith('bad')) throw new RangeError('No price');
        },
      },
    },
  });
  expect((await crawl()).stats).toMatchObject({ done: 1, failed: 1, errors: 1 });
  expect(await paths()).toHaveLength(2);
  expect((await cloud.rows('requests')).find(({ outcome }) => outcome === 'failed')).toMatchObject({
    reason: 'callback error',
    error: expect.stringMatching(/^RangeError: No price \(.*faults\.test\.ts:\d+\)$/),
  });
});

test.each([
  ['requests', 'unknown callback'],
  ['responses', 'unknown callback'],
  ['requests', 'spider unavailable'],
] as const)('a message in %s fails clearly after a deploy: %s', async (queue, reason) => {
  const { cloud, spider } = stack();
  cloud.queue.requests.enabled = false;
  cloud.seed(HOME);
  await cloud.clock.run(MINUTE);
  cloud.queue.responses.enabled = false;
  cloud.queue.requests.enabled = queue === 'responses';
  await cloud.clock.run(MINUTE);
  cloud.deploy(reason === 'unknown callback' ? [{ ...spider, callbacks: { parser: () => [] } }] : []);
  cloud.queue.requests.enabled = cloud.queue.responses.enabled = true;
  expect((await cloud.finish()).status).toBe('failed');
  expect(await cloud.rows('requests')).toMatchObject([{ reason, error: expect.stringMatching(/"parse"|walk/) }]);
});

test('a page of 50,000 links is scheduled whole, though its workers are killed part-way', async () => {
  // A host that several workers can share has its requests sent by the queue.
  const { cloud } = stack({ site: fan(50_000), settings: { concurrentRequestsPerDomain: 32 } });
  const sent = new Set<string>();
  const deaths = new Map([
    ['store.put', 40],
    ['ledger.put', 1],
    ['queues.send', 4],
  ]);
  cloud.onCall = (name, lambda, batch) => {
    if (!deaths.has(name) || (name !== 'store.put' && batch.length < 100)) return;
    deaths.set(name, deaths.get(name)! - 1);
    if (deaths.get(name) === 0) lambda.kill();
  };
  // The requests are counted as they are sent. Downloading them would prove nothing more.
  const send = cloud.queues.send.bind(cloud.queues);
  cloud.queues.send = async (queue, messages) => {
    if (queue !== 'requests' || messages.length === 1) return send(queue, messages);
    for (const { message } of messages as any[]) sent.add(message.job.request.url);
  };
  cloud.seed(HOME);
  await cloud.clock.run(HOUR, () => cloud.isEmpty);
  expect([...deaths.values()].every((left) => left <= 0)).toBe(true);
  expect(sent.size).toBe(50_000);
  expect(cloud.ledger.entries().filter(({ tag, value }) => tag === 'open' && value.job)).toHaveLength(50_000);
});

test('half an hour in which the store refuses every write fails no page', async () => {
  const { cloud, crawl, paths } = stack({ site: fan(5) });
  const until = cloud.clock.now() + 30 * MINUTE;
  cloud.store.onPut = () => {
    if (cloud.clock.now() < until) throw new InjectedError('Slow down');
  };
  expect((await crawl()).stats).toMatchObject({ done: 6, failed: 0 });
  expect(await paths()).toHaveLength(6);
});

test('one crash does not turn a batch of items into a file each', async () => {
  const { cloud, crawl, paths } = stack({ site: fan(60) });
  let puts = 0;
  cloud.onCall = (name, lambda) => name === 'store.put' && ++puts === 1 && lambda.kill();
  await crawl();
  expect(await paths()).toHaveLength(61);
  // One of items and one of requests.
  expect([...cloud.store.files.keys()].filter((key) => /^results\/\w+\//.test(key))).toHaveLength(2);
});

test('a request whose messages are all lost ends as failed, and the crawl finishes', async () => {
  const { cloud, crawl } = stack({ site: fan(2), repair: true, faults: { lose: 1 } });
  cloud.mayMislay = (message) => message.type === 'request' && message.job.request.url.endsWith('/1');
  expect((await crawl()).stats).toMatchObject({ done: 2, failed: 1 });
  expect(await cloud.rows('requests')).toContainEqual(expect.objectContaining({ url: `${HOME}1`, reason: 'lost' }));
});

test('repair waits while a stage is switched off', async () => {
  const { cloud, hits } = stack({ repair: true });
  cloud.queue.items.enabled = false;
  cloud.seed(HOME);
  await cloud.clock.run(5 * HOUR);
  cloud.queue.items.enabled = true;
  expect(await cloud.finish()).toMatchObject({ stats: { done: 1, failed: 0 } });
  expect(hits).toEqual(['/']);
});

test('closed() runs once, after the last row is stored, though sweeps overlap and it throws', async () => {
  const calls: unknown[] = [];
  const { cloud, crawl, paths } = stack({
    site: fan(3),
    sweepMs: 10_000,
    spider: {
      async closed(reason, { items }) {
        calls.push([reason, items, (await paths()).length]);
        await cloud.wait(45_000);
        throw new Error('No mail server');
      },
    },
  });
  const { crawl: id } = await crawl();
  await cloud.clock.run(10 * MINUTE);
  expect([calls, cloud.events.length]).toEqual([[['finished', 4, 4]], 1]);
  expect(cloud.logs).toContainEqual(expect.stringMatching(/closed\(\) failed.*No mail server/));
  const problems = [expect.stringMatching(/closed\(\) failed.*No mail server.*stays so/s)];
  expect(await readCrawl(cloud.ledger, id)).toMatchObject({ notified: true, finish: { problems } });
  expect(cloud.events[0]).toMatchObject({ status: 'failed', problems, changes: { added: 4 } });
});

test("a finish's counts by reason add up to its totals, though the requests were counted twice", async () => {
  const { cloud, crawl } = stack({
    spider: {
      startUrls: [HOME, `${HOME}a`],
      callbacks: {
        parse() {
          throw new RangeError('No price');
        },
      },
    },
  });
  const add = cloud.ledger.add.bind(cloud.ledger);
  cloud.ledger.add = async (key, amounts) => (await add(key, amounts), add(key, amounts));
  expect((await crawl()).stats).toMatchObject({ responses: 4, failed: 2, 'failed/callback error': 2 });
});
