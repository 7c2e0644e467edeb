import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { guardLines } from '../../lib/cli/output/summary.ts';
import { defineSpider } from '../../lib/index.ts';
import { readCrawl } from '../../lib/state/crawls.ts';
import { HOME, stack } from '../simulation/stack.ts';
import { answer } from '../download/http/client.ts';
import { crawl, tempPorts } from '../support/crawl.ts';
import { page, serve } from '../support/site.ts';

const settings = { robotstxtObey: false, closespiderPagecount: 700 };
const NOINDEX = '<meta name="robots" content="noindex,nofollow">';
const range = (length: number) => Array.from({ length }, (_, n) => n);
/** A word that no other number gives. */
const word = (n: number) => `w${String(n).replace(/\d/g, (digit) => 'abcdefghij'[+digit]!)}`;
const queryOf = (target: string) => new URL(target, 'http://a.test').searchParams;

async function visit(site: Parameters<typeof serve>[0], more: object = {}) {
  const { origin, hits } = await serve(site);
  const ended = await crawl(`${origin}/`, { settings: { ...settings, ...more } });
  return { ...ended, hits, origin };
}

test.for<[string, (n: number) => string, (n: number, query: string) => string]>([
  ['one script', (n) => `/wiki/${word(n)}`, (n, query) => `/index.php?title=${word(n)}&${query}`],
  ['each article', (n) => `/wiki/${word(n)}`, (n, query) => `/wiki/${word(n)}?${query}`],
  ['the script of the articles', (n) => `/doku.php?id=${word(n)}`, (n, query) => `/doku.php?id=${word(n)}&${query}`],
])('a wiki with its views on %s gives each article once', async ([, article, view]) => {
  let revision = 1000;
  const { hits, rows, stats } = await visit(
    (target) => {
      if (target === '/') return page('Home', article(0));
      const n = range(20).find((each) => new RegExp(`${word(each)}\\b`).test(target))!;
      const tabs = [article(n), view(n, 'action=history'), view(n, 'action=edit')];
      if (target === article(n))
        return `${page(word(n), ...tabs, article((n + 1) % 20))}<p>All about ${word(n + 100)}.</p>`;
      const old = range(30).flatMap((r) => [`oldid=${r}`, `diff=${r}&oldid=${r + 1}`, `action=edit&oldid=${r}`]);
      return `${NOINDEX}${page('View', ...tabs, ...old.map((query) => view(n, query)))}<p>${word(revision++)}</p>`;
    },
    { content: true },
  );
  expect(hits).toEqual(expect.arrayContaining(range(20).map(article)));
  expect(hits.length).toBeLessThanOrEqual(250);
  expect(await rows('dragline_documents')).toHaveLength(21);
  expect(guardLines(stats).join()).toMatch(/SKIP_TRAPS=false.*SKIP_OTHER_VIEWS=false/);
});

const EVENTS = [-24, -12, 0, 12, 24, 35, 47, 59];
function calendar(urlOf: (year: number, month: number) => string, events = EVENTS) {
  const at = (n: number) => urlOf(2027 + Math.floor(n / 12), (((n % 12) + 12) % 12) + 1);
  const months = new Map(range(3000).map((n) => [at(n - 1500), n - 1500]));
  return (target: string) => {
    const n = months.get(target);
    if (n === undefined) return target === '/' ? page('Home', at(0)) : page(target);
    const name = new Date(Date.UTC(2027, n)).toLocaleString('en', { month: 'long', year: 'numeric', timeZone: 'UTC' });
    const links = [at(n - 1), at(n + 1), ...(events.includes(n) ? [`/event/${word(n + 100)}`] : [])];
    return `${NOINDEX}${page(name, ...links)}<h1>Events in ${name}</h1><footer>Made at ${new Date().toISOString()} in 1.${n + 5000} seconds, <b>0.${n + 5000}</b></footer>`;
  };
}

test.for<[string, (year: number, month: number) => string]>([
  ['query', (year, month) => `/calendar?year=${year}&month=${month}`],
  ['path', (year, month) => `/events/${year}/${month}/`],
])('a calendar with the month in its %s gives every event', async ([, urlOf]) => {
  const { hits } = await visit(calendar(urlOf));
  expect(hits.filter((hit) => hit.startsWith('/event/'))).toHaveLength(EVENTS.length);
  expect(hits.length).toBeLessThanOrEqual(600);
});

test('filters that combine freely give every product', async () => {
  const { hits } = await visit((target) => {
    if (!target.startsWith('/shop')) return page(target, '/shop');
    const on = range(14).filter((f) => queryOf(target).has(`f${f}`));
    const toggled = range(14).map((f) => range(14).filter((g) => on.includes(g) !== (g === f)));
    const products = range(60).filter((n) => on.every((f) => n % 14 === f || (n * 7 + f) % 5 === 0));
    const links = toggled.map((set) => `/shop?${set.map((f) => `f${f}=1`).join('&')}`);
    const shown = products.slice(0, 20).map((n) => `/product/${n}`);
    return `${page('Shop', ...links, ...shown)}<p>${products.length} found for ${on.map(word).join(', ')}</p>`;
  });
  expect(hits.filter((hit) => hit.startsWith('/product/'))).toHaveLength(60);
  expect(hits.length).toBeLessThanOrEqual(1000);
});

test.for<[string, number, (n: number) => string, (n: number) => string]>([
  ['a listing with new text', 1200, (n) => `/list?page=${n}`, (n) => `${NOINDEX}<p>Item ${n * 10}</p>`],
  ['a gallery that differs in its picture', 200, (n) => `/gallery?photo=${n}`, (n) => `<img src="/p/${n}.jpg">`],
  ['a table of rates', 150, (n) => `/rates?page=${n}`, (n) => `<p>Rate</p><p>1.${1000 + n * 7}</p>`],
  [
    'the weather of each day',
    150,
    (n) => `/weather/${new Date(Date.UTC(2020, 0, n + 1)).toISOString().slice(0, 10)}`,
    (n) => `<p>${(n / 10).toFixed(1)} °C</p>`,
  ],
  ['alike pages with paths of their own', 200, (n) => `/item/${n + 1900}`, () => ''],
])('%s is crawled whole', async ([, count, urlOf, content]) => {
  const numbers = new Map(range(count).map((n) => [urlOf(n), n]));
  const { hits } = await visit(
    (target) => {
      const n = numbers.get(target) ?? -1;
      return page('Same', urlOf(Math.min(count - 1, n + 1))) + content(n);
    },
    { closespiderPagecount: 0 },
  );
  expect(hits).toHaveLength(count + 1);
});

const dayOf = (n: number) => new Date(Date.UTC(2020, 0, n + 1));
const dateOf = (n: number) => dayOf(n).toISOString().slice(0, 10);
/** From 0 to `below`, with no order. */
const scatter = (n: number, below: number) => hash('sha1', String(n), 'buffer').readUInt16BE() % below;
const cells = (values: number[]) => `<table><tr>${values.map((value) => `<td>${value}`).join('')}</table>`;

test.for<[string, (n: number) => string, (n: number) => string]>([
  ['a whole number a day', (n) => `/weather/${dateOf(n)}`, (n) => `<p>${scatter(n, 25)} °C</p>`],
  ['rain on few days', (n) => `/rain?date=${dateOf(n)}`, (n) => `<p>${scatter(n, 5) ? 0 : scatter(-n, 9)}</p>`],
  [
    'a value for each day of a month',
    (n) => `/climate/${2000 + Math.floor(n / 12)}/${(n % 12) + 1}/`,
    (n) =>
      range(30)
        .map((day) => cells([day + 1, scatter(n * 30 + day, 60)]))
        .join(''),
  ],
  ['numbered draws', (n) => `/draws?page=${n}`, (n) => cells(range(6).map((ball) => scatter(n * 6 + ball, 49)))],
])('a series of small numbers is crawled whole: %s', async ([, urlOf, content]) => {
  const numbers = new Map(range(260).map((n) => [urlOf(n), n]));
  const { hits } = await visit((target) => {
    const n = numbers.get(target) ?? -1;
    return page('Same', urlOf(Math.min(259, n + 1))) + content(n);
  });
  expect(hits).toHaveLength(261);
});

test.for<[string, number, (n: number) => string]>([
  ['days', 1, (n) => `<b>${dayOf(n).getUTCDate()}</b><a>${dayOf(n + 1).getUTCDate()}</a><p>0 events, 7 rooms</p>`],
  ['weeks', 7, (n) => `<h1>Week ${(n / 7 + 5200) % 52}</h1>${cells(range(7).map((d) => dayOf(n + d).getUTCDate()))}`],
  [
    'months with numbered weeks',
    28,
    (n) =>
      range(6)
        .map((w) => cells([((n / 7 + w + 5200) % 52) + 1, ...range(7).map((d) => dayOf(n + w * 7 + d).getUTCDate())]))
        .join(''),
  ],
])('the numbers of an empty calendar of %s do not keep it going', async ([, step, content]) => {
  const { hits } = await visit((target) => {
    const n = (Date.parse(queryOf(target).get('date') ?? dateOf(0)) - +dayOf(0)) / 86_400_000;
    return page('Same', ...[n - step, n + step].map((day) => `/calendar?date=${dateOf(day)}`)) + content(n);
  });
  expect(hits.length).toBeLessThan(300);
});

test('real paths that repeat their names are no trap', async () => {
  const { hits } = await visit({
    '/': page('Home', 'shop/'),
    '/shop/': page('Shop', 'gifts/'),
    '/shop/gifts/': page('Gifts', 'shop/', 'gifts/', 'mugs/'),
    ...Object.fromEntries(['shop', 'gifts', 'mugs'].map((name) => [`/shop/gifts/${name}/`, page('Same')])),
  });
  expect(hits).toHaveLength(6);
});

const empty = (target: string) => page('Nothing', `/list?page=${Number(queryOf(target).get('page')) + 1}`);

test('SKIP_TRAPS turns the guard off', async () => {
  const [on, off] = [await visit(empty), await visit(empty, { skipTraps: false, closespiderPagecount: 200 })];
  expect([on.reason, on.stats['skipped/trap'], off.reason]).toEqual(['finished', 1, 'closespider_pagecount']);
});

test('what the spider asks for by itself is fetched, even if it was given up before', async () => {
  const { origin, hits } = await serve(empty);
  const spider = defineSpider({
    name: 'own',
    startUrls: [`${origin}/`],
    items: [],
    callbacks: {
      *parse(response) {
        yield* response.followAll(response.css('a'), 'parse', { errback: 'again' });
      },
      *own(response) {
        if (response.depth < 260) yield response.follow(response.css('a'), 'own');
      },
    },
    errbacks: {
      *again({ request }) {
        yield this.request(request.url, 'own');
      },
    },
  });
  const { stats } = await crawl(spider, { settings });
  expect([stats['skipped/trap'], hits.length, new Set(hits).size]).toEqual([1, 260, 260]);
});

test('a family that is given up earlier than last time loses no row', async () => {
  let hasText = true;
  const { origin } = await serve((target) => {
    const n = Number(queryOf(target).get('page'));
    return n > 140 ? page('End') : empty(target) + (hasText ? word(n) : '');
  });
  const ports = tempPorts();
  await crawl(`${origin}/`, { settings }, ports);
  hasText = false;
  const { id, stats } = await crawl(`${origin}/`, { settings }, ports);
  expect(stats['skipped/trap']).toBe(1);
  expect((await readCrawl(ports.ledger, id))!.changes).toMatchObject({ removed: 0 });
});

test('a trap does not grow from crawl to crawl when pages are remembered', async () => {
  const { origin, hits } = await serve((target) => (request, response) => {
    if (request.headers['if-none-match']) return answer(304, {})(request, response);
    return response.writeHead(200, { 'content-type': 'text/html', etag: '"1"' }).end(empty(target));
  });
  const ports = tempPorts();
  const requests = async () => {
    await crawl(`${origin}/`, { settings: { ...settings, remember: 'revalidate' } }, ports);
    return hits.splice(0).length;
  };
  const [first, second] = [await requests(), await requests()];
  expect(second).toBeLessThanOrEqual(first + 1);
});

test.for([1, 2])('on a stack whose workers die, a calendar ends with every event (seed %i)', async (seed) => {
  const site = calendar((year, month) => `/events/${year}/${month}/`);
  const { crawl: run, hits } = stack({
    seed,
    repair: true,
    faults: { crash: 0.01, falseFailure: 0.01, clientRetry: 0.02, repeat: 0.05 },
    site: (path) => ({ headers: { 'content-type': 'text/html' }, body: site(path) }),
    spider: { startUrls: [HOME], rules: [{}], callbacks: {} },
  });
  await run();
  expect([...new Set(hits)].filter((hit) => hit.startsWith('/event/'))).toHaveLength(EVENTS.length);
  expect(hits.length).toBeLessThanOrEqual(600);
});
