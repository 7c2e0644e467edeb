import { dropDuplicates } from 'dragline';
import { expect, test } from 'vitest';
import { stack } from '../../simulation/stack.ts';
import { currentRows } from '../../support/stored.ts';
import { BREAKAGES } from './shop.ts';
import { shopOnStack } from './virtual.ts';

const FIRST = Number(process.env.DAYS_FIRST ?? 1);
const SEEDS = Number(process.env.DAYS_SEEDS ?? 40);
const ORDINARY = ['plain', 'quiet', 'troubled', 'cut', 'retry', 'overtaken', 'both genres', 'shrunk'];

test(`a stack keeps to the model for ten days of ${SEEDS} shops`, { timeout: 60_000 + SEEDS * 2000 }, async () => {
  const met = new Set<string>();
  const broken: string[] = [];
  for (let seed = FIRST; seed < FIRST + SEEDS && broken.length < 10; seed++) {
    try {
      const { days, play } = shopOnStack(seed);
      await play();
      for (const kind of days.story) met.add(kind);
    } catch (error) {
      broken.push(`DAYS_FIRST=${seed} DAYS_SEEDS=1: ${String(error)}`);
    }
  }
  if (broken.length > 0) expect.fail(broken.join('\n'));
  if (SEEDS >= 40) expect(met).toEqual(new Set([...ORDINARY, ...BREAKAGES]));
});

test('a retry drops the twin of a row that its crawl kept', async () => {
  let isDown = true;
  const { cloud, crawl } = stack({
    site: (path) => (path === '/' ? ['/a', '/b'] : path === '/b' && isDown ? { status: 403 } : []),
    spider: { pipelines: [dropDuplicates(({ data }) => (data.path === '/' ? undefined : 'twin'))] },
  });
  const first = await crawl();
  isDown = false;
  expect(await crawl({ spider: 'walk', retry: first.crawl })).toMatchObject({
    status: 'succeeded',
    stats: { done: 1 },
  });
  expect((await currentRows(cloud.store, 'visits')).map(({ path }): string => path).sort()).toEqual(['/', '/a']);
});

// These are one seed in a thousand. A change to the shop or its days draws them anew, and they must then be found again.
test.each([
  ['an overtaken crawl that makes twins change places', 799],
  ['an overtaken crawl that saw a price which has since changed back', 1990],
  ['an item that was once invalid', 3156],
])('`skip` is not misled by %s', async (_, seed) => {
  const { days, play } = shopOnStack(seed);
  await play();
  expect(days).toMatchObject({ features: { remember: 'skip' }, story: expect.arrayContaining(['overtaken']) });
});

test('`skip` sees the last listing grow after a retry has fetched it', async () => {
  const { days, play } = shopOnStack(1092);
  await play();
  expect(days).toMatchObject({ features: { remember: 'skip' }, story: expect.arrayContaining(['retry']) });
});

test('the old row of a page that failed is not taken for a broken key', async () => {
  const { days, play } = shopOnStack(3870);
  await play();
  expect(days.features).toMatchObject({ keys: true, twins: 'kept', state: true });
});
