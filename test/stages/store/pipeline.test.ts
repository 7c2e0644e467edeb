import { drop, dropDuplicates, type Item, type Pipeline, type Spider } from 'dragline';
import { expect, test } from 'vitest';
import { MINUTE } from '../../simulation/cloud.ts';
import { HOME, stack, Visit } from '../../simulation/stack.ts';

type Step = Pipeline<Item<string, any>>;
const giving = (items: Item[], ...pipelines: Step[]): { spider: Partial<Spider> } => ({
  spider: { callbacks: { parse: () => items }, pipelines },
});
const visits = (...paths: string[]) => paths.map((path) => Visit({ path }));

test('pipelines run in order between open and close, and a dropped item goes no further', async () => {
  const log: string[] = [];
  const step = (name: string): Step => ({
    open: () => void log.push(`open ${name}`),
    processItem: ({ data }) => (data.path === 'x1' ? drop('unwanted') : Visit({ path: data.path + name })),
    close: () => void log.push(`close ${name}`),
  });
  const { crawl, paths } = stack(giving(visits('a', 'x'), step('1'), step('2'), (item) => (log.push('item'), item)));
  expect((await crawl()).stats).toMatchObject({ items: 1, 'items_dropped/unwanted': 1 });
  expect(await paths()).toEqual(['a12']);
  expect(log).toEqual(['open 1', 'open 2', 'item', 'close 2', 'close 1']);
});

test('dropDuplicates keeps one item a key, within a page and across pages', async () => {
  const { crawl, paths } = stack(
    giving(
      visits('a', 'b', 'a'),
      dropDuplicates(({ data }) => data.path),
    ),
  );
  expect((await crawl(`${HOME}1\n${HOME}2`)).stats).toMatchObject({ 'items_dropped/duplicate': 4 });
  expect(await paths()).toEqual(['a', 'b']);
});

test('an item that is invalid, or that a pipeline chokes on, is kept aside and spares its page', async () => {
  const items = [
    ...visits('good', 'throws', 'hangs', 'forgets'),
    Visit({ path: 7 as any }),
    Visit({ path: new Map() as any }),
  ];
  const { cloud, crawl, paths } = stack(
    giving(items, (item) => {
      if (item.data.path === 'throws') throw new Error('Boom');
      if (item.data.path === 'hangs') return new Promise(() => {});
      return item.data.path === 'forgets' ? (undefined as any) : item;
    }),
  );
  expect(await crawl()).toMatchObject({ status: 'failed', stats: { done: 1, items: 1, items_invalid: 5 } });
  expect(await paths()).toEqual(['good']);
  expect((await cloud.rows('invalid_items')).map(({ reason }) => reason)).toEqual(
    [/Boom/, /CALLBACK_TIMEOUT/, /must return an item/, /^path: .*string/, /path is a Map/].map((text) =>
      expect.stringMatching(text),
    ),
  );
});

test('an invalid item is kept as its callback gave it', async () => {
  const { cloud, crawl } = stack(giving([Visit({ path: NaN, note: [5n, new Date(0), { $: 1 }] } as any)]));
  await crawl();
  expect(await cloud.rows('invalid_items')).toMatchObject([
    { data: '{"path":"NaN","note":["5","1970-01-01T00:00:00.000Z",{"$":1}]}' },
  ]);
});

test.each(['open', 'close'])('items wait while %s() fails, and other pipelines are still closed', async (hook) => {
  const held: number[] = [];
  const counting: Step = { open: () => void held.push(1), processItem: (item) => item, close: () => void held.pop() };
  const failing: Step = {
    processItem: (item) => item,
    [hook]() {
      if (cloud.clock.now() < until) throw new Error('No database');
    },
  };
  const { cloud, crawl, paths } = stack(giving(visits('a'), counting, failing));
  const until = cloud.clock.now() + 20 * MINUTE;
  await crawl();
  expect([await paths(), held]).toEqual([['a'], []]);
  expect(String(cloud.bugs.splice(0)[0])).toContain(`A pipeline's ${hook}() failed`);
});

test('items whose pipeline never opens end in invalid_items, with the cause', async () => {
  const { cloud, crawl } = stack(
    giving(visits('a'), { open: () => Promise.reject(new Error('No database')), processItem: (item) => item }),
  );
  expect((await crawl()).status).toBe('failed');
  expect(await cloud.rows('invalid_items')).toMatchObject([
    { data: '{"path":"a"}', reason: expect.stringMatching(/No database/) },
  ]);
  expect(cloud.bugs.splice(0)).toHaveLength(7);
});

test('a page whose items go in parts is stored whole, once and in order, while workers die', async () => {
  const note = 'x'.repeat(5000);
  for (let seed = 1; seed <= 4; seed++) {
    const { cloud, crawl } = stack({
      seed,
      faults: { crash: 0.04 },
      spider: {
        callbacks: {
          *parse() {
            for (let n = 0; n < 1200; n++) yield Visit({ path: n === 700 ? (7 as any) : String(n), note });
          },
        },
      },
    });
    const parts = new Set<string>();
    // The finish sorts these rows through the same folder, under changes/.
    cloud.store.onPut = (key) => /^work\/[^/]+\/[^/]+$/.test(key) && parts.add(key);
    const { stats } = await crawl();
    const wanted = Array.from({ length: 1200 }, (_, n) => String(n)).toSpliced(700, 1);
    expect((await cloud.rows('visits')).map(({ path }) => path)).toEqual(wanted);
    expect([stats.items, stats.items_invalid, parts.size]).toEqual([1199, 1, 2]);
  }
});
