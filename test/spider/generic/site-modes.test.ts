import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withoutTracking } from '../../../lib/model/web/tracking.ts';
import { site } from '../../../lib/spider/generic/site.ts';
import { HOME, stack } from '../../simulation/stack.ts';
import { dragline } from '../../support/cli.ts';
import { tempFolder } from '../../support/folder.ts';
import { serve } from '../../support/site.ts';

/** Thirteen lamps, six to a page, so that the last page has one. The sale has the first three again. */
function shop(prices: Record<number, number> = {}) {
  const price = (n: number) => `<p class="price">€${prices[n] ?? 20 + n}.00</p>`;
  const card = (n: number) =>
    `<li class="card"><h3><a href="/lamp/${n}">Lamp ${n}</a></h3>${price(n)}${n === 12 ? '<p>Size (cm): 9</p><p class="note">=1+1</p>' : ''}</li>`;
  const tips = [1, 2].map(
    (n) =>
      `<div class="tip"><h4><a href="/sale?tip=${n}">Our tip number ${n}</a></h4><p>How to light a room.</p></div>`,
  );
  const list = (from: number, count: number, more = '') =>
    `<title>Lamps</title><h1>Lamps</h1><ul class="cards">${Array.from({ length: count }, (_, n) => card(from + n)).join('')}</ul>${more}${tips.join('')}`;
  return (target: string): string | undefined => {
    const [, n] = /^\/lamp\/(\d+)$/.exec(target) ?? [];
    if (n)
      return `<title>Lamp ${n}</title><h1>Lamp ${n}</h1>${price(Number(n))}<p>SKU: LA-${n}</p><button>Add to cart</button>`;
    return {
      '/': list(0, 6, '<a href="/?page=2">Next</a>'),
      '/?page=2': list(6, 6, '<a href="/?page=3">Next</a>'),
      '/?page=3': list(12, 1),
      '/sale': list(0, 3),
    }[target];
  };
}

test("listings and products are exported and tracked, and no crawl touches another's rows", async () => {
  const prices: Record<number, number> = {};
  const { origin, hits } = await serve(shop(prices));
  const folder = tempFolder({
    'spiders/own.ts': `import { defineItem, defineSpider, z } from 'dragline';
      const Own = defineItem('products', { mine: z.int() });
      export default defineSpider({ name: 'own', items: [Own], startUrls: ['${origin}/'], callbacks: { *parse() { yield Own({ mine: 7 }); } } });`,
  });
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await dragline(folder, args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  await run('crawl', `${origin}/`, '--list', '-O', 'lamps.csv');
  expect(hits.filter((hit) => hit !== '/robots.txt')).toEqual(['/', '/?page=2', '/?page=3']);
  const csv = readFileSync(join(folder, 'lamps.csv'), 'utf8').trim().split(/\r?\n/);
  expect([csv.length, csv[0], csv[1], csv[13]]).toEqual([
    14,
    'url,title,price,Size_cm,note',
    `${origin}/lamp/0,Lamp 0,€20.00,,`,
    `${origin}/lamp/12,Lamp 12,€32.00,9,'=1+1`,
  ]);
  expect((await dragline(folder, ['crawl', `${origin}/sale`, '--list'])).stderr).toMatch(
    / 1 done, 0 failed, 3 items\./,
  );
  const products = (await run('crawl', `${origin}/`, '--products', '-o', '-')).trim().split('\n');
  expect(products).toHaveLength(13);
  expect(products.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ name: 'Lamp 4', price: 24, sku: 'LA-4' }),
  );
  await run('crawl', 'own');
  prices[1] = 5;
  await run('crawl', `${origin}/`, '--list', '--crawl', 'again');
  expect(await run('export', 'again', '--current', '-o', '-:csv')).toContain('Lamp 1,€5.00');
  const counts = `SELECT (SELECT count(*) FROM records_current)::int AS records, (SELECT max(mine) FROM products_current)::int AS mine,
    (SELECT count(*) FROM dragline_products_current)::int AS products, (SELECT count(DISTINCT url) FROM records_changes WHERE crawl_id = 'again')::int AS changes`;
  expect(JSON.parse(await run('query', counts, '--format', 'json'))).toEqual([
    { records: 16, mine: 7, products: 13, changes: 1 },
  ]);
});

test('on a stack a seed asks for a mode, and a crawl in another mode changes none of its rows', async () => {
  const pages = shop();
  const { cloud, crawl } = stack({
    site: (_, { url }) => ({ body: pages(url.slice(HOME.length - 1)) ?? '', headers: { 'content-type': 'text/html' } }),
    spider: { ...site, startUrls: [] } as never,
    worker: { defaultSpider: 'site' },
  });
  const changes = async (args: Record<string, boolean>) => (await crawl({ url: HOME, args })).changes;
  expect((await changes({ list: true }))?.tables.dragline_records).toMatchObject({ added: 13 });
  expect((await changes({ products: true }))?.tables.dragline_products).toMatchObject({ added: 13 });
  for (const args of [{}, { list: true }, { products: true }] as Record<string, boolean>[])
    expect(await changes(args)).toMatchObject({ added: 0, changed: 0, removed: 0 });
  expect(await cloud.rows('dragline_records')).toHaveLength(26);
});

test('a mode is refused with a spider of your own', async () => {
  const { code, stderr } = await dragline(tempFolder(), ['crawl', 'books', '--list']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('call response.records()')]);
});

/** Gives what each crawl of a listing changed. */
function listed(pageAt: (n: number) => string | undefined) {
  const { crawl } = stack({
    site: (_, { url }) => {
      const n = Number(new URL(url).searchParams.get('page') ?? 1);
      const next = pageAt(n + 1) ? `<a rel="next" href="/?page=${n + 1}">Next</a>` : '';
      return { body: pageAt(n) + next, headers: { 'content-type': 'text/html' } };
    },
    spider: { ...site, startUrls: [] } as never,
    worker: { defaultSpider: 'site' },
  });
  return async () => (await crawl({ url: HOME, args: { list: true } })).changes?.tables.dragline_records;
}

const quote = (who: string, text: string) =>
  `<div class="quote"><p>${text}, as I have always said.</p><a class="by" href="/people/${who}">${who} Smith</a></div>`;
const table = (...rows: string[]) =>
  `<table><tr><th>Home<th>Away<th>Goals${rows.map((row) => `<tr><td>${row.replaceAll(' ', '<td>')}`).join('')}</table>`;

test.for<[string, string[], number]>([
  ['a link on each page', [1, 2].map((n) => ['Ann', 'Bo', 'Cy'].map((who) => quote(who, `No. ${n}`)).join('')), 6],
  [
    'a record on each page',
    [1, 2].map((n) => quote('Ann', 'Pinned') + quote(`B${n}`, 'Yes') + quote(`C${n}`, 'No')),
    5,
  ],
  ['equal rows', [table('A B 1', 'A B 1', 'C D 2')], 3],
  ['the same values in other columns', [table('A B 1', 'B A 1', 'C D 2'), table('D C 2', 'E F 3')], 5],
])('a listing with %s has a row for each record', async ([, pages, added]) => {
  expect(await listed((n) => pages[n - 1])()).toMatchObject({ added });
});

test("a record does not change with its neighbours, or with a session's id in its link", async () => {
  let day = 0;
  const card = (n: number) => `<li><h3><a href="/lamp;jsessionid=A${day}?utm_term=${day}&n=${n}">Lamp ${n}</a></h3>
    ${n % 2 ? '<del>€30</del>' : ''}<p class="price">€2${n}</p>`;
  const crawl = listed((n) => (n > 1 ? undefined : `<ul>${[0, 1, 2, 3, 4].slice(day).map(card).join('')}</ul>`));
  await crawl();
  day++;
  expect(await crawl()).toMatchObject({ added: 0, changed: 0, removed: 1 });
});

test('a listing ends although each page past the last repeats it, and offers another', async () => {
  const pageAt = (n: number) =>
    n < 40 ? table(`A B ${Math.min(n, 2)}`, `C D ${Math.min(n, 2)}`) : table('X Y 0', 'Y Z 0');
  expect(await listed((n) => (n > 40 ? undefined : pageAt(n)))()).toMatchObject({ added: 4 });
});

test.for(['list', 'products'])('with %s, tracking parameters make no change', async (mode) => {
  let day = 0;
  const pages = shop();
  const tracked = (_: string, link: string) =>
    `href="${link}${link.includes('?') ? '&' : '?'}${['gclid', 'fbclid', 'msclkid', 'mc_cid', 'ref_src', '_ga', '_pos', '_sid'].map((name) => `${name}=${day}`).join('&')}"`;
  const { cloud, crawl } = stack({
    site(path, { url }) {
      const page = new URL(url).searchParams.get('page');
      const canonical = `<link rel="canonical" href="${path}">`;
      const body = `${pages(page ? `/?page=${page}` : path)}${path.includes('lamp') ? canonical : ''}`;
      return { body: body.replace(/href="(.*?)"/g, tracked), headers: { 'content-type': 'text/html' } };
    },
    spider: { ...site, startUrls: [] } as never,
    worker: { defaultSpider: 'site' },
  });
  await crawl({ url: HOME, args: { [mode]: true } });
  const rows = await cloud.rows(mode === 'list' ? 'dragline_records' : 'dragline_products');
  expect(rows.map(({ url }): string => url)).toContain(`${HOME}lamp/12`);
  day++;
  expect((await crawl({ url: HOME, args: { [mode]: true } })).changes).toMatchObject({
    added: 0,
    changed: 0,
    removed: 0,
  });
});

test.each([
  ['?utm_source=a', ''],
  ['?utm_source=a&gclid=b#top', '#top'],
  ['?gclid=a&id=1&fbclid=b&size=2&_ga=c', '?id=1&size=2'],
  ['?q=why?&page=2&utm_source=a', '?q=why?&page=2'],
  ['?q=why?&gclid=a', '?q=why?'],
  ['?to=/lamp?utm_source=a&id=2', '?to=/lamp?utm_source=a&id=2'],
])('taking the tracking out of %s leaves the other parameters as they are', (query, wanted) => {
  expect(withoutTracking(HOME + query)).toBe(HOME + wanted);
});
