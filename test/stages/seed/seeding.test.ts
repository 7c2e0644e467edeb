import { expect, test } from 'vitest';
import { listCrawls } from '../../../lib/state/crawls.ts';
import { readSeedAnswer } from '../../../lib/state/seed-answers.ts';
import { HOUR } from '../../simulation/cloud.ts';
import { HOME, stack, Visit } from '../../simulation/stack.ts';

test.each([
  ['a URL', `${HOME}a\n`, ['/a']],
  ['lines', `${HOME}a\r\n\r\n${HOME}b`, ['/a', '/b']],
  ['JSON', JSON.stringify({ url: `${HOME}a`, urls: [`${HOME}b`], spider: 'walk', crawl: 'mine' }), ['/a', '/b']],
  ['a JSON list', JSON.stringify([`${HOME}a`]), ['/a']],
  ['only a spider', '{"spider": "walk"}', ['/']],
])('a seed may be %s', async (_, body, wanted) => {
  const { crawl, paths } = stack();
  expect(await crawl(body)).toMatchObject({ spider: 'walk', status: 'succeeded' });
  expect(await paths()).toEqual(wanted);
});

test("a seed's meta reaches the callback", async () => {
  const { cloud, crawl } = stack();
  await crawl({ url: HOME, meta: { note: 'hello' } });
  expect(await cloud.rows('visits')).toMatchObject([{ note: 'hello' }]);
});

test('a long list is crawled whole, each URL once', async () => {
  const { crawl, hits } = stack();
  await crawl(Array.from({ length: 1300 }, (_, n) => `${HOME}${n % 1200}`).join('\n'));
  expect([hits.length, new Set(hits).size]).toEqual([1200, 1200]);
});

test('bad seeds are kept with their reasons, and hold up no others', async () => {
  const { cloud, crawl, paths } = stack();
  const bad = {
    '{"url": ': /not usable JSON/,
    '{"uri": "x"}': /uri/,
    '{"spider": "wakl", "id": "mine"}': /Did you mean walk/,
    '{"spider": "walk", "crawl": "a/b"}': /cannot name a crawl/,
    '{"spider": "walk", "args": {"colour": "red"}}': /no argument colour/,
    '{"spider": "walk", "settings": {"DEPTH_LIMT": 1}}': /Unknown setting/,
    '{"spider": ""}': /spider/,
    [`{"spider": "${'x'.repeat(2000)}"}`]: /spider/,
    [`{"spider": "walk", "args": {"tag": "${'x'.repeat(400_000)}"}}`]: /arguments and settings may take 100000 bytes/,
    '{"retry": "nothing"}': /does not exist/,
    ' ': /no URL/,
  };
  for (const body of Object.keys(bad)) cloud.seed(body);
  await crawl(`ftp://site.test/\n${HOME}a`);
  expect(await paths()).toEqual(['/a']);
  const kept = Object.fromEntries((await cloud.rows('invalid_seeds')).map(({ body, reason }) => [body, reason]));
  const wanted = Object.entries({ ...bad, 'ftp://site.test/': /not an http/ });
  expect(kept).toEqual(Object.fromEntries(wanted.map(([body, reason]) => [body, expect.stringMatching(reason)])));
  expect(await readSeedAnswer(cloud.ledger, 'mine')).toEqual({ problem: expect.stringMatching(/Unknown spider/) });
});

test('seeds that arrive together start one crawl, and a later one starts another', async () => {
  const { cloud, crawl, paths } = stack();
  for (let n = 0; n < 30; n++) cloud.seed(`${HOME}${n}`);
  const first = await cloud.finish();
  expect(await paths(first.crawl)).toHaveLength(30);
  expect((await crawl(`${HOME}0`)).crawl).not.toBe(first.crawl);
  expect(await listCrawls(cloud.ledger)).toHaveLength(2);
});

test('a seed with its own id is added once, whether or not it names the crawl', async () => {
  const { cloud, hits } = stack();
  cloud.seed({ id: 'x', url: HOME, crawl: 'mine' });
  cloud.seed({ id: 'x', url: HOME }, 1000);
  cloud.seed({ id: 'x', url: HOME }, HOUR);
  cloud.seed({ id: 'x', url: HOME, crawl: 'mine' }, HOUR);
  await cloud.clock.run(2 * HOUR);
  expect(await listCrawls(cloud.ledger)).toMatchObject([{ id: 'mine', epoch: 1 }]);
  expect([hits, await cloud.rows('invalid_seeds')]).toEqual([['/'], []]);
  expect(await readSeedAnswer(cloud.ledger, 'x')).toEqual({ crawl: 'mine' });
});

test('a named crawl refuses other arguments, and seeds after its finish', async () => {
  const { cloud, crawl } = stack();
  cloud.seed({ crawl: 'mine', url: HOME, args: { tag: 'b' } }, 1000);
  cloud.seed({ crawl: 'mine', url: HOME }, HOUR);
  await crawl({ spider: 'walk', crawl: 'mine', args: { tag: 'a' } });
  await cloud.clock.run(HOUR);
  expect((await cloud.rows('invalid_seeds')).map(({ reason }) => reason)).toEqual([
    expect.stringMatching(/other arguments/),
    expect.stringMatching(/has finished/),
  ]);
});

test('a seed that must not overlap gives way, and keeps no crawl open', async () => {
  const { cloud } = stack();
  for (let minute = 0; minute < 12; minute++) cloud.seed({ spider: 'walk', overlap: false }, minute * 60_000);
  cloud.seed({ spider: 'walk', overlap: false, args: { tag: 'other' } }, 1000);
  await cloud.clock.run(HOUR);
  const crawls = (await listCrawls(cloud.ledger)).reverse();
  expect(crawls.filter(({ args }) => args.tag)).toHaveLength(1);
  const plain = crawls.filter(({ args }) => !args.tag);
  expect(new Set(plain.map(({ epoch }) => epoch))).toEqual(new Set([1]));
  expect(plain[1]!.startedAt).toBeGreaterThan(plain[0]!.finish!.at);
});

test('a start URL reaches its callback though a link to another took the URL first', async () => {
  const { cloud, crawl, paths } = stack({
    spider: {
      callbacks: {
        parse: ({ url }) => [Visit({ path: `parse ${url}` }), { url: `${HOME}b`, callback: 'other' }],
        other: ({ url }) => [Visit({ path: `other ${url}` })],
      },
    },
  });
  // The crawl stays open for the later seeds.
  cloud.queue.items.enabled = false;
  cloud.clock.after(50_000, () => (cloud.queue.items.enabled = true));
  cloud.seed(`${HOME}b`, 30_000);
  cloud.seed(`${HOME}b`, 40_000);
  await crawl(HOME);
  expect(await paths()).toEqual([`other ${HOME}b`, `parse ${HOME}`, `parse ${HOME}b`]);
});

test('a bad start URL fails the crawl and spares the others', async () => {
  const { crawl, paths } = stack({ spider: { startUrls: ['site.test/a', HOME] } });
  expect((await crawl()).problems).toEqual([expect.stringMatching(/"site.test\/a" has no scheme/)]);
  expect(await paths()).toEqual(['/']);
});

test('a seed that asks for rendering is refused by a stack that has no render function', async () => {
  const { cloud } = stack({ spider: { startUrls: [] }, worker: { network: undefined } });
  cloud.seed({ spider: 'walk', id: 'mine', settings: { RENDER: 'auto' } });
  await cloud.clock.run(HOUR);
  expect(await readSeedAnswer(cloud.ledger, 'mine')).toEqual({ problem: expect.stringMatching(/with render: true/) });
});
