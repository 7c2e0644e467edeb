import { randomBytes } from 'node:crypto';
import { defineState, drop, dropDuplicates, type Spider, type SpiderContext, z } from 'dragline';
import { describe, expect, test } from 'vitest';
import { sha1 } from '../../../lib/base/hash.ts';
import { applyNotes, readRemembered, saveNotes } from '../../../lib/state/incremental.ts';
import { HOUR } from '../../simulation/cloud.ts';
import { HOME, stack, Visit } from '../../simulation/stack.ts';
import { crawl as crawlLocally, tempPorts } from '../../support/crawl.ts';
import { serve } from '../../support/site.ts';
import { currentRows } from '../../support/stored.ts';

interface Page {
  readonly links?: string[];
  readonly rate?: number;
  readonly price?: number;
  readonly skus?: string[];
}
type Notes = (page: Page, spider: SpiderContext) => Promise<string[]>;

const Rate = defineState('rate', z.number());
const Seen = defineState('seen', z.set(z.string()));
const QUIET = { sent: [], stored: [] };
const shown = (rows: any[]) => rows.map(({ path, note }) => `${path} ${note}`).sort();

function callbacksOf(notesOf: Notes): Spider['callbacks'] {
  return {
    async *parse({ url, text }) {
      const page: Page = JSON.parse(text);
      for (const note of await notesOf(page, this)) yield Visit({ path: new URL(url).pathname, note });
      for (const link of page.links ?? []) yield this.request(new URL(link, url).href, 'parse');
    },
  };
}

const setRate: Notes = async ({ rate, price }, { state }) => {
  if (rate) await state.set(Rate, rate);
  return price ? [String(price)] : [];
};
const converted: Notes = async (page, spider) => {
  await setRate(page, spider);
  return page.price ? [String(page.price * (await spider.state.get(Rate))!)] : [];
};
const skus: Notes = async (page) => page.skus ?? [];
const byNote = dropDuplicates((item: any) => item.data.note);

// The ways in which a page is found unchanged: by a 304, with no request, and by what its download gives.
describe.each(['revalidate', 'skip', 'lastmod', 'no validators'] as const)('with %s', (way) => {
  /** `again` crawls the pages, and tells which bodies were sent although they can be spared, and which rows stored. */
  function shop(pages: Record<string, Page>, notesOf: Notes, spider?: Partial<Spider>) {
    const sent: string[] = [];
    const entry = `<url><loc>${HOME}</loc><lastmod>2020-01-01</lastmod></url>`;
    const made = stack({
      spider: {
        remember: way === 'skip' ? way : 'revalidate',
        callbacks: callbacksOf(notesOf),
        ...(way === 'lastmod' && { startUrls: undefined, sitemapUrls: [`${HOME}map.xml`] }),
        ...spider,
      },
      sweepMs: HOUR,
      site(path, { headers }) {
        const day = 10 + (parseInt(sha1(JSON.stringify(pages['/'])), 16) % 17);
        if (path === '/map.xml') return { body: `<urlset>${entry.replace('01-01', `01-${day}`)}</urlset>` };
        if (!pages[path]) return undefined;
        const body = JSON.stringify(pages[path]);
        if (way === 'no validators') return { body };
        if (headers?.['if-none-match'] === sha1(body)) return { status: 304 };
        sent.push(path);
        return { headers: { etag: sha1(body) }, body };
      },
    });
    const again = async (status = 'succeeded') => {
      sent.length = 0;
      const event = await made.crawl();
      expect(event.status).toBe(status);
      return { sent: sent.toSorted(), stored: shown(await made.cloud.rows('visits', event.crawl)) };
    };
    return { ...made, again, current: async () => shown(await currentRows(made.cloud.store, 'visits')) };
  }
  const priced = (): Record<string, Page> => ({
    '/': { rate: 2, links: ['/list'] },
    '/list': { links: ['/a', '/b'] },
    '/a': { price: 1 },
    '/b': { price: 2 },
  });
  const inPipeline: Partial<Spider> = {
    pipelines: [
      async ({ data }: any, { state }) => Visit({ ...data, note: String(data.note * (await state.get(Rate))!) }),
    ],
  };

  test.each([
    ['callback', converted, undefined],
    ['pipeline', setRate, inPipeline],
  ])('a rate that a %s reads is set by an unchanged page, and a new one gives new rows', async (_, notes, spider) => {
    const pages = priced();
    const { again, current } = shop(pages, notes, spider);
    await again();
    expect(await again()).toEqual(QUIET);
    Object.assign(pages, { '/list': { links: ['/a', '/b', '/c'] }, '/c': { price: 5 } });
    expect((await again()).stored).toEqual(['/c 10']);
    pages['/'] = { ...pages['/'], rate: 3 };
    expect((await again()).stored).toEqual(['/a 3', '/b 6', '/c 15']);
    expect(await again()).toEqual(QUIET);
    expect(await current()).toEqual(['/a 3', '/b 6', '/c 15']);
  });

  const added: Notes = async (page, { state }) => {
    const areNew = await Promise.all((page.skus ?? []).map((sku) => state.add(Seen, sku)));
    return (page.skus ?? []).filter((_, index) => areNew[index]);
  };
  const checked: Notes = async (page, { state }) => {
    const fresh = [];
    for (const sku of page.skus ?? [])
      if (!(await state.has(Seen, sku)) && (await state.add(Seen, sku))) fresh.push(sku);
    return fresh;
  };
  const listed: Notes = async (page, { state }) => {
    if (!page.skus) return [];
    const before = await state.get(Seen);
    await Promise.all(page.skus.map((sku) => state.add(Seen, sku)));
    await state.get(Seen);
    return page.skus.filter((sku) => !before.has(sku));
  };
  const addedInPipeline: Partial<Spider> = {
    pipelines: [async (item: any, { state }) => ((await state.add(Seen, item.data.note)) ? item : drop('seen'))],
  };

  test.each([
    ['dropDuplicates', skus, { pipelines: [byNote] }],
    ['add in a pipeline', skus, addedInPipeline],
    ['add', added, undefined],
    ['has', checked, undefined],
    ['get of a set', listed, undefined],
  ])('under %s, a new twin is dropped, and a twin takes the place of a deleted winner', async (_, notes, spider) => {
    const pages: Record<string, Page> = {
      '/': { links: ['/a', '/more'] },
      '/a': { skus: ['x'] },
      '/more': { links: ['/b', '/last'] },
      '/b': { skus: ['own'] },
      '/last': { links: ['/c'] },
    };
    const { again, current } = shop(pages, notes, spider);
    expect((await again()).stored).toEqual(['/a x', '/b own']);
    expect(await again()).toEqual(QUIET);
    Object.assign(pages, { '/c': { skus: ['own', 'new'], links: ['/d'] }, '/d': { skus: ['x'] } });
    expect((await again()).stored).toEqual(['/c new']);
    expect(await again()).toEqual(QUIET);
    pages['/'] = { links: ['/more'] };
    await again();
    expect(await current()).toEqual(['/b own', '/c new', '/d x']);
    expect(await again()).toEqual(QUIET);
  });

  test('twins that are fetched side by side keep their places', async () => {
    const paths = Array.from({ length: 20 }, (_, n) => `/${n}`);
    const twins = paths.map((path, n) => [path, { skus: [`sku${n >> 1}`, `own${n}`] }]);
    const pages = { '/': { links: paths }, ...Object.fromEntries(twins) };
    const { again } = shop(pages, skus, { pipelines: [byNote] });
    expect((await again()).stored).toHaveLength(30);
    pages['/'].links.reverse();
    expect((await again()).stored).toEqual([]);
    expect(await again()).toEqual(QUIET);
  });

  test('a page whose duplicate was won by a page behind it costs nothing, until that page is gone', async () => {
    const pages: Record<string, Page> = { '/': { links: ['/a'] }, '/a': { links: ['/b'] }, '/b': { skus: ['x'] } };
    const slowly = (item: any) => cloud.wait(item.data.path === '/' ? 5000 : 0).then(() => item);
    const { cloud, again, current }: ReturnType<typeof shop> = shop(pages, skus, { pipelines: [slowly, byNote] });
    await again();
    pages['/'] = { links: ['/a'], skus: ['own', 'x'] };
    expect((await again()).stored).toEqual(['/ own']);
    expect(await again()).toEqual(QUIET);
    pages['/a'] = {};
    await again();
    expect(await current()).toEqual(['/ own', '/ x']);
    expect(await again()).toEqual(QUIET);
  });

  test('a value that the first page to come sets is set by the next once that is gone', async () => {
    const pages: Record<string, Page> = {
      '/': { links: ['/a', '/b'] },
      '/a': { rate: 2 },
      '/b': { links: ['/c'] },
      '/c': { rate: 3 },
    };
    const { again, current } = shop(pages, async ({ rate }, { state }) =>
      rate ? [String(await state.setIfAbsent(Rate, rate))] : [],
    );
    expect((await again()).stored).toEqual(['/a 2', '/c 2']);
    expect(await again()).toEqual(QUIET);
    pages['/'] = { links: ['/b'] };
    await again();
    expect(await current()).toEqual(['/c 3']);
  });

  test('a page that set more than can be remembered is parsed each time', async () => {
    const [Text, text] = [defineState('text', z.string()), randomBytes(300_000).toString('hex')];
    const { again } = shop(priced(), async ({ rate, price }, { state }) => {
      if (rate) await state.set(Text, text);
      return price ? [String((await state.get(Text))?.length)] : [];
    });
    expect((await again()).stored).toEqual(['/a 600000', '/b 600000']);
    expect(await again()).toEqual({ sent: way === 'no validators' ? [] : ['/'], stored: [] });
  });

  test('a failed crawl changes nothing that is remembered', async () => {
    const pages = priced();
    const { again } = shop(pages, converted, { checks: { minItems: 2 } });
    await again();
    Object.assign(pages, { '/': { rate: 3, links: ['/list'] }, '/list': { links: ['/a'] } });
    expect((await again('failed')).stored).toEqual(['/a 3']);
    Object.assign(pages, priced());
    expect(await again()).toEqual(QUIET);
  });
});

test('crashes and repeats neither lose nor double a row that a twin takes over', async () => {
  for (let seed = 1; seed <= 10; seed++) {
    const paths = ['/a', '/b', '/c'];
    const { cloud, crawl } = stack({
      seed,
      faults: { crash: 0.05, repeat: 0.3, falseFailure: 0.03 },
      sweepMs: HOUR / 20,
      spider: { remember: 'skip', pipelines: [byNote], callbacks: callbacksOf(skus) },
      site: (path) => ({ body: JSON.stringify(path === '/' ? { links: paths } : { skus: ['x'] }) }),
    });
    while (paths.length > 0) {
      await crawl();
      const rows = await currentRows(cloud.store, 'visits');
      expect(rows.map(({ path }) => paths.includes(path))).toEqual([true]);
      paths.splice(paths.indexOf(rows[0].path), 1);
    }
  }
});

test('locally, an unchanged listing sets its rate and a deleted winner gives way to its twin', async () => {
  const pages: Record<string, Page> = {
    '/': { rate: 2, links: ['/a', '/more'] },
    '/a': { price: 1 },
    '/more': { links: ['/b'] },
  };
  const { origin } = await serve((path) => (request, response) => {
    const body = JSON.stringify(pages[path]);
    if (!body) return response.writeHead(404).end();
    const isSame = request.headers['if-none-match'] === sha1(body);
    return response.writeHead(isSame ? 304 : 200, { etag: sha1(body) }).end(isSame ? undefined : body);
  });
  const spider: Spider = {
    name: 'shop',
    startUrls: [`${origin}/`],
    items: [Visit],
    remember: 'revalidate',
    pipelines: [byNote],
    callbacks: callbacksOf(converted),
  };
  const ports = tempPorts();
  const again = async () => {
    const { rows } = await crawlLocally(spider, {}, ports);
    return { stored: shown(await rows('visits')), current: shown(await currentRows(ports.store, 'visits')) };
  };
  await again();
  pages['/b'] = { price: 1 };
  expect(await again()).toEqual({ stored: [], current: ['/a 2'] });
  delete pages['/a'];
  expect(await again()).toEqual({ stored: ['/b 2'], current: ['/b 2'] });
  pages['/'] = { ...pages['/'], rate: 3 };
  expect(await again()).toEqual({ stored: ['/b 3'], current: ['/b 3'] });
});

test("notes are applied a file at a time when time is short, a retried crawl's first, and only once", async () => {
  const ports = { ...tempPorts(), remainingMs: () => 0 } as any;
  const note = (id: string, at: number) => ({ id, url: HOME, memory: { at, body: '', items: '', tables: {} } });
  const apply = async (id: string, ...retryOf: string[]) => {
    let turns = 1;
    while (!(await applyNotes(ports, { id, spider: 'shop', retryOf } as any))) turns++;
    const pages = await readRemembered(ports.ledger, 'shop', ['a', 'b', 'c']);
    return [turns, ...Array.from(pages, ([id, { memory }]) => id + memory.at)];
  };
  await saveNotes(ports.store, 'first', 'batch', [note('a', 1), note('b', 1), note('c', 1)]);
  await saveNotes(ports.store, 'retry', 'batch', [note('a', 2), 'b']);
  expect(await apply('retry', 'first')).toEqual([3, 'a2', 'c1']);
  expect(await apply('late', 'first')).toEqual([1, 'a2', 'c1']);
  // A crawl that was overtaken is published last, but its fetch was the earlier.
  await saveNotes(ports.store, 'overtaken', 'batch', [note('a', 1), note('c', 3)]);
  expect(await apply('overtaken')).toEqual([2, 'a2', 'c3']);
});
