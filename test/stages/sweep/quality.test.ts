import { defineSpider, drop, type Item, type Spider } from 'dragline';
import { expect, test } from 'vitest';
import { HOME, stack, Visit } from '../../simulation/stack.ts';

const ITEMS = [Visit({ path: 'a', note: 'x' }), Visit({ path: 'b', note: ' ' }), Visit({ path: 'c' })];

function finish(checks: Spider['checks'], items: Item[] = ITEMS) {
  return stack({
    site: (path) => (path === '/' ? [] : { status: Number(path.slice(1)) }),
    spider: { checks, startUrls: [HOME, `${HOME}404`, `${HOME}501`], callbacks: { parse: () => items } },
  }).crawl();
}

test('a crawl that just meets its checks succeeds, and its stats show field coverage', async () => {
  expect(
    await finish({ minItems: 3, maxErrors: 1, minCoverage: { 'visits.path': 1, 'visits.note': 0.33 } }),
  ).toMatchObject({
    status: 'succeeded',
    stats: { 'items/visits': 3, 'filled/visits.path': 3, 'filled/visits.note': 1 },
  });
});

test.each<[Spider['checks'], Item[], string]>([
  [{ minItems: 4 }, ITEMS, 'It found 3 items, and minItems is 4.'],
  [{ minItems: { visits: 1 } }, [], 'It found 0 items for visits, and minItems is 1.'],
  [{ maxErrors: 1 }, [...ITEMS, Visit({} as any)], 'It had 1 error and 1 invalid item, and maxErrors is 1.'],
  [
    { minCoverage: { 'visits.note': 0.5 } },
    ITEMS,
    'visits.note is filled in 33.3% of items, and minCoverage asks for visits.note in 50%.',
  ],
  [
    { minCoverage: { 'visits.note': 0.5 } },
    [],
    'It found no items for visits, and minCoverage asks for visits.note in 50%.',
  ],
  [undefined, [Visit({} as any)], 'Every item was invalid. See invalid_items.'],
])('a miss of %j fails the crawl', async (checks, items, problem) => {
  expect(await finish(checks, items)).toMatchObject({ status: 'failed', reason: 'finished', problems: [problem] });
});

test.each([
  [{ minCoverage: { 'visits.nte': 0.5 } }, /Did you mean visits.note/],
  [{ minItems: { visit: 1 } }, /unknown table "visit"/],
  [{ minCoverage: { 'visits.note': 90 } }, /from 0 to 1/],
  [{ minItem: 1 }, /minItem/],
])('the check %j is refused at once', (checks: any, message) => {
  expect(() => defineSpider({ name: 'x', items: [Visit], callbacks: { parse: () => [] }, checks })).toThrow(message);
});

test.each([
  [39, 0, 'failed'],
  [21, 0, 'failed'],
  [20, 0, 'succeeded'],
  [10, 25, 'succeeded'],
])('a crawl whose pipeline throws on %i items of 40 and drops %i has %s', async (thrown, dropped, status) => {
  const items = Array.from({ length: 40 }, (_, n) => Visit({ path: String(n) }));
  const pipeline = (item: any) => {
    if (item.data.path < thrown) throw new Error('No database');
    return item.data.path < thrown + dropped ? drop('dull') : item;
  };
  const told: unknown[] = [];
  const closed: Spider['closed'] = (_reason, _stats, outcome) => void told.push(outcome);
  const event = await stack({ spider: { callbacks: { parse: () => items }, pipelines: [pipeline], closed } }).crawl();
  const failed = status === 'failed';
  const problems = failed ? [expect.stringContaining(`${thrown} of its 40 items were invalid`)] : [];
  expect([event.status, event.problems, event.changes === undefined]).toEqual([status, problems, failed]);
  expect(told).toEqual([{ failed, problems, changes: event.changes }]);
});
