import { defineItem, defineSpider, defineState, dropDuplicates, z } from 'dragline';
import { describe, expect, test } from 'vitest';
import { page, serve } from '../support/site.ts';
import { run } from './run.ts';
import { answer, crawlsHere, openShop, printed, products, withEtag } from './shop.ts';

type Site = Awaited<ReturnType<typeof openShop>>['site'];

const renamed = (name: string) => (site: Site) =>
  (site.edit = (html) => html.replaceAll(`class="${name}"`, 'class="new"'));

describe('a bad day', () => {
  test.each<[string, (site: Site) => unknown, RegExp]>([
    [
      'the listing redirects to "back soon"',
      (site) => (site.special = (path) => (path === '/soon' ? page('Back soon') : answer(302, '/soon'))),
      /40[^]*http:\/\/127[^]*dragline publish day2/,
    ],
    [
      'each product redirects to a 503',
      (site) =>
        (site.special = (path) =>
          path === '/down' ? answer(503) : path.startsWith('/product') ? answer(302, '/down') : undefined),
      /40 of the 40 rows[^]*redirect to one that fails/,
    ],
    ["the item's selector breaks", renamed('product'), /40[^]*dragline publish day2/],
    ['the selector of the "next" link breaks', renamed('next'), /40[^]*dragline publish day2/],
    ["the price's selector breaks", renamed('price'), /price[^]*dragline publish day2/],
    ["the key's selector breaks", renamed('sku'), /key[^]*dragline publish day2/],
  ])('changes nothing when %s', async (_, spoil, message) => {
    const { site, day, current, truth, changes } = await openShop();
    await day();
    const sound = { ...site };
    spoil(site);
    expect((await day()).problems.join('\n')).toMatch(message);
    expect(await current()).toEqual(truth());
    expect((await run('status', '--follow')).code).toBe(1);
    Object.assign(site, sound);
    expect((await day()).problems).toEqual([]);
    expect(await changes()).toEqual([]);
  });

  test.each([undefined, 'revalidate'] as const)(
    'hides no real change from the next sound crawl (remember: %s)',
    async (remember) => {
      const { site, day, changes } = await openShop();
      const more = { checks: { minItems: 35 }, remember };
      await day({}, more);
      site.genres.all![3]!.price = 1;
      site.edit = (html, path) => (/^\/product\/p(1\d|20)$/.test(path) ? 'Sorry' : html);
      expect((await day({}, more)).problems).toEqual([expect.stringContaining('minItems')]);
      site.edit = (html) => html;
      await day({}, more);
      expect(await changes()).toEqual(['changed p3']);
    },
  );

  test('keeps rows that were pushed onto a page which fails', async () => {
    const { site, day, current, truth, changes } = await openShop({ inline: true });
    await day();
    site.genres.all!.unshift(...products(2, 'new'));
    site.special = (path) => (path === '/all/4' ? answer(500) : undefined);
    expect((await day()).problems).toEqual([]);
    expect(await changes()).toEqual(['added new0', 'added new1']);
    expect(await current()).toEqual(truth());
  });

  test('that never ends, as one link always answers 500, delays a removal by two crawls', async () => {
    const { site, day, current, truth } = await openShop();
    site.edit = (html, path) => (path === '/all/0' ? `${html}<a class="item" href="/broken">x</a>` : html);
    site.special = (path) => (path === '/broken' ? answer(500) : undefined);
    await day();
    site.genres.all!.pop();
    const counts: number[] = [];
    for (let n = 0; n < 3; n++) counts.push((await day(), await current()).length);
    expect(counts).toEqual([40, 40, 39]);
    expect(await current()).toEqual(truth());
  });

  test('is noticed although the spider has a date as an argument', async () => {
    const { site, day } = await openShop({ inline: true });
    const more = { checks: { minUsualItems: 0.9 } };
    await day({ args: { since: '2027-01-01' } }, more);
    site.genres.all!.length = 32;
    expect((await day({ args: { since: '2027-01-02' } }, more)).problems).toEqual([
      expect.stringContaining('minUsualItems'),
    ]);
  });
});

test('under DEPTH_LIMIT, a longer path that claims a page first removes nothing', async () => {
  const links = {
    '/': ['/short', '/long'],
    '/short': ['/hub'],
    '/long': ['/longer'],
    '/longer': ['/hub'],
    '/hub': ['/leaf'],
    '/leaf': [],
  } as Record<string, string[]>;
  // The slow page answers only once the hub has been claimed by the other path.
  let slow = '/long';
  const waiting: (() => void)[] = [];
  const { origin, hits } = await serve((path) => (_, response) => {
    const send = () => void response.writeHead(200, { 'content-type': 'text/html' }).end(page(path, ...links[path]!));
    if (path === slow && !hits.includes('/hub')) return waiting.push(send);
    send();
    if (path === '/hub') for (const release of waiting.splice(0)) release();
  });
  const crawl = crawlsHere();
  const seed = { settings: { depthLimit: 3, autothrottleEnabled: false, downloadDelay: 0 } };
  await crawl(`${origin}/`, seed);
  [slow, hits.length] = ['/short', 0];
  await crawl(`${origin}/`, seed);
  expect(hits).not.toContain('/leaf');
  expect(await printed('changes')).toEqual([]);
  expect(await printed('export', '--current')).toHaveLength(6);
});

describe('the guards', () => {
  test.each([
    [40, 27, false],
    [40, 26, true],
    [12, 3, false],
    [12, 2, true],
  ])('of %i rows, %i left is held: %s', async (count, left, isHeld) => {
    const { site, day, current } = await openShop({ count, inline: true });
    await day();
    site.genres.all!.length = left;
    expect((await day()).problems.length > 0).toBe(isHeld);
    expect(await current()).toHaveLength(isHeld ? count : left);
  });

  test('hold a small table that would be emptied once, and a large one each time', async () => {
    const { site, day, current } = await openShop({ count: 5, inline: true });
    const held = async (...days: number[]) => {
      const results: boolean[] = [];
      for (const count of days) {
        site.genres.all = products(count);
        results.push((await day()).problems.length > 0);
      }
      return results;
    };
    expect(await held(5, 0, 5, 0, 0)).toEqual([false, true, false, true, false]);
    expect(await current()).toEqual([]);
    expect(await held(10, 0, 0)).toEqual([false, true, true]);
  });

  test('pass a feed whose rows are all new, and a crawl that a limit cut short', async () => {
    const { site, day, current, truth, changes } = await openShop({ inline: true });
    await day();
    site.genres.all = products(40, 'new');
    expect((await day()).problems).toEqual([]);
    expect(await current()).toEqual(truth());
    site.genres.all[0]!.price = 1;
    expect(await day({ settings: { closespiderPagecount: 1 } })).toMatchObject({
      reason: 'closespider_pagecount',
      problems: [],
    });
    expect(await changes()).toEqual(['changed new0']);
    expect(await current()).toEqual(truth());
  });

  test('do not judge a field or a table that the spider no longer declares', async () => {
    const { origin, day, crawlHere } = await openShop({ inline: true });
    await day();
    for (const table of ['products', 'goods']) {
      const Item = defineItem(table, { sku: z.string() }, { key: 'sku' });
      const spider = defineSpider({
        name: 'shop',
        args: { genre: z.string().default('all') },
        startUrls: [`${origin}/all/0`],
        items: [Item],
        callbacks: {
          *parse(response) {
            for (const sku of response.css('.sku::text').getAll()) yield Item({ sku });
            yield* response.followAll(response.css('a.next'), 'parse');
          },
        },
      });
      expect((await crawlHere(spider)).problems).toEqual([]);
      expect(await printed('export', '--current', '--table', table)).toHaveLength(40);
    }
  });

  test.each([
    ['next', { maxShrink: 0.8 }, { maxShrink: 0.7 }],
    ['product', { maxShrink: { products: 1 } }, { maxEmpty: 1 }],
    ['price', { maxEmpty: { 'products.price': 1 } }, { maxEmpty: { 'products.name': 1 } }],
    ['sku', { maxSharedKeys: 1, maxShrink: 1, maxEmpty: 1 }, { maxShrink: 1, maxEmpty: 1 }],
  ])('when .%s breaks, are lifted by %j and not by %j', async (name, lifting, other) => {
    const { site, day } = await openShop({ inline: true });
    await day();
    renamed(name)(site);
    expect((await day({}, { checks: other })).problems).not.toEqual([]);
    expect((await day({}, { checks: lifting })).problems).toEqual([]);
  });

  test("judge each genre alone, and leave the others' rows", async () => {
    const { site, day, current, truth } = await openShop({ inline: true });
    site.genres = { novels: products(100), poetry: products(12, 'v') };
    for (const genre of ['novels', 'poetry']) expect((await day({ args: { genre } })).problems).toEqual([]);
    site.genres.poetry!.pop();
    await day({ args: { genre: 'poetry' } });
    const before = truth();
    expect(await current()).toEqual(before);
    site.genres.poetry = [];
    expect((await day({ args: { genre: 'poetry' } })).problems).not.toEqual([]);
    expect(await current()).toEqual(before);
  });
});

test('a retry is judged and published with the crawl that it completes', async () => {
  const { site, day, current, truth, changes } = await openShop();
  await day();
  const before = truth();
  site.genres.all![0]!.price = 1;
  site.genres.all![20]!.price = 1;
  site.genres.all!.pop();
  site.special = (path) => (/^\/product\/p\d\d/.test(path) ? answer(403) : undefined);
  expect((await day()).problems).not.toEqual([]);
  expect(await current()).toEqual(before);
  expect((await run('changes')).stderr).toContain('dragline retry day2');
  site.special = () => undefined;
  renamed('price')(site);
  expect((await day({ retry: 'day2' })).problems[0]).toContain('products.price');
  site.edit = (html) => html;
  expect((await day({ retry: 'day2' })).problems).toEqual([]);
  expect(await changes()).toEqual(['changed p0', 'changed p20', 'removed p39']);
  expect(await current()).toEqual(truth());
});

describe.each(['revalidate', 'skip'] as const)('with remember: %s', (remember) => {
  test('a row stays if the page that won it from dropDuplicates is deleted and its twin is not', async () => {
    const { site, origin, spider, crawlHere, current, truth, changes } = await openShop();
    let pages = ['/product/p0?a', '/product/p0?b'];
    site.edit = (html) =>
      html.replace('href="/product/p0"', pages.map((path) => `href="${path}"`).join('>x</a><a class="item" '));
    const shop = spider({ remember, pipelines: [dropDuplicates((item) => String(item.data.sku))] });
    await crawlHere(shop);
    const winner = (await printed('changes')).find(({ sku }) => sku === 'p0').page;
    pages = pages.filter((path) => origin + path !== winner);
    expect(pages).toHaveLength(1);
    await crawlHere(shop);
    expect(await current()).toEqual(truth());
    expect(await changes()).toEqual([]);
  });
});

test('with remember, prices follow a rate in shared state, whether or not the page that sets it has changed', async () => {
  const { site, origin, crawlHere, current, truth } = await openShop({ inline: true });
  let rate = 2;
  site.special = (path) => (path === '/rate' ? withEtag(String(rate)) : undefined);
  const Rate = defineState('rate', z.number());
  const Price = defineItem('prices', { sku: z.string(), price: z.number().nullable() }, { key: 'sku' });
  const spider = defineSpider({
    name: 'shop',
    startUrls: [`${origin}/rate`],
    items: [Price],
    remember: 'revalidate',
    callbacks: {
      async *parse(response) {
        await this.state.set(Rate, Number(response.text));
        yield response.follow('/all/0', 'listing');
      },
      async *listing(response) {
        const factor = await this.state.get(Rate);
        for (const each of response.css('.product')) {
          const price = factor ? factor * Number(each.css('.price::text').get()) : null;
          yield Price({ sku: each.css('.sku::text').get(''), price });
        }
        yield* response.followAll(response.css('a.next'), 'listing');
      },
    },
  });
  for (const change of [() => {}, () => site.genres.all![0]!.price++, () => rate++]) {
    change();
    await crawlHere(spider);
    expect(await current()).toEqual(truth().map((row) => row.replace(/\d+$/, (price) => String(rate * Number(price)))));
  }
});
