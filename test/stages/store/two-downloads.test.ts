import { dropDuplicates } from 'dragline';
import { expect, test } from 'vitest';
import { HOME, stack, Visit } from '../../simulation/stack.ts';

test("a page's request and items tell of one download, though a worker died between writing the two", async () => {
  let [version, hasDied] = [0, false];
  const { cloud, crawl } = stack({
    site: () => ({ body: 'x'.repeat(++version) }),
    spider: { callbacks: { parse: ({ text }) => [Visit({ path: text })] } },
  });
  cloud.onCall = (name, lambda) => {
    if (hasDied || name !== 'store.put' || ![...cloud.store.files.keys()].some((key) => key.includes('/visits/')))
      return;
    hasDied = true;
    lambda.kill();
    // A repeat of the request is stored before the dead worker's batch comes again.
    const { job } = cloud.ledger.entries().find(({ value }) => value.job?.request?.url === HOME)!.value;
    void cloud.queues.send('requests', [{ message: { type: 'request', crawl: 'c', job } }]);
  };
  await crawl({ spider: 'walk', crawl: 'c' });
  expect([await cloud.rows('requests'), await cloud.rows('visits')]).toMatchObject([[{ bytes: 2 }], [{ path: 'xx' }]]);
});

test('a key of dropDuplicates keeps its row, though the worker that won it died and its page then failed', async () => {
  let hasDied = false;
  const { cloud, crawl } = stack({
    site: (path) => (path === '/' && hasDied ? { status: 403 } : []),
    spider: { pipelines: [dropDuplicates(() => 'twin')] },
  });
  cloud.onCall = (name, lambda) => {
    if (hasDied || name !== 'store.put' || ![...cloud.store.files.keys()].some((key) => key.includes('/visits/')))
      return;
    hasDied = true;
    lambda.kill();
    const { job } = cloud.ledger.entries().find(({ value }) => value.job?.request?.url === HOME)!.value;
    void cloud.queues.send('requests', [{ message: { type: 'request', crawl: 'c', job } }]);
    cloud.seed({ spider: 'walk', crawl: 'c', url: `${HOME}twin` });
  };
  await crawl({ spider: 'walk', crawl: 'c' });
  expect([await cloud.rows('requests'), await cloud.rows('visits')]).toMatchObject([[{}, {}], [{ path: '/' }]]);
});
