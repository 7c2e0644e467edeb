import type { Spider } from 'dragline';
import { expect, test } from 'vitest';
import { sha1 } from '../../../lib/base/hash.ts';
import { forget } from '../../../lib/state/incremental.ts';
import { HOUR } from '../../simulation/cloud.ts';
import { HOME, stack, Visit } from '../../simulation/stack.ts';

/** A site that answers 304 where it can. `again` crawls it, and tells which bodies were sent and which rows stored. */
function revalidating(pages: Record<string, string | string[]>, spider: Partial<Spider>) {
  const sent: string[] = [];
  const made = stack({
    spider,
    sweepMs: HOUR,
    site(path, { headers }) {
      const page = pages[path];
      if (page === undefined) return undefined;
      const body = typeof page === 'string' ? page : JSON.stringify(page);
      if (headers?.['if-none-match'] === sha1(body)) return { status: 304 };
      sent.push(path);
      return { headers: { etag: sha1(body) }, body };
    },
  });
  const again = async (seed: object = {}) => {
    sent.length = made.hits.length = 0;
    const { crawl } = await made.crawl({ spider: 'walk', ...seed });
    return { sent: sent.toSorted(), stored: await made.paths(crawl) };
  };
  return { ...made, again };
}
const chain = () => ({ '/': ['/1'], '/1': ['/2'], '/2': ['/3'], '/3': [] as string[] });
const ALL = ['/', '/1', '/2', '/3'];

test.each(['revalidate', 'skip'] as const)(
  'with %s, a crawl goes on behind pages that answer 304',
  async (remember) => {
    const pages = chain();
    const { again } = revalidating(pages, { remember });
    await again();
    expect(await again()).toEqual({ sent: [], stored: [] });
    Object.assign(pages, { '/2': ['/3', '/new'], '/new': [] });
    expect(await again()).toEqual({ sent: ['/2', '/new'], stored: ['/new'] });
    expect(await again()).toEqual({ sent: [], stored: [] });
  },
);

test('a page whose requests are forgotten while it is being asked for is downloaded whole', async () => {
  const { cloud, again } = revalidating(chain(), { remember: 'revalidate' });
  await again();
  cloud.ledger.onWrite = ({ value }: any) => {
    if (value.job?.known) void forget(cloud.ledger, 'walk');
  };
  expect((await again()).sent).toEqual(ALL);
});

test('links that a depth limit dropped are followed once it is lifted', async () => {
  const { again } = revalidating(chain(), { remember: 'revalidate' });
  await again({ settings: { depthLimit: 1 } });
  expect(await again()).toEqual({ sent: ['/1', '/2', '/3'], stored: ['/2', '/3'] });
});

test('a setting that changes how a page is read has it downloaded again', async () => {
  const { again } = revalidating(chain(), { remember: 'revalidate' });
  await again();
  expect(await again({ settings: { pathRepeatLimit: 9 } })).toEqual({ sent: ALL, stored: [] });
});

test.each(['revalidate', 'skip'] as const)(
  'with %s, an edit to the spider stores what it changes',
  async (remember) => {
    const { cloud, spider, again } = revalidating(chain(), { remember });
    await again();
    const callbacks: Spider['callbacks'] = {
      *parse({ url, text }) {
        yield Visit({ path: new URL(url).pathname, note: url.endsWith('3') ? 'last' : undefined });
        for (const link of JSON.parse(text)) yield this.request(new URL(link, url).href, 'parse');
      },
    };
    cloud.deploy([{ ...spider, callbacks }]);
    expect(await again()).toEqual({ sent: ALL, stored: ['/3'] });
    expect(await again()).toEqual({ sent: [], stored: [] });
    cloud.deploy([{ ...spider, callbacks, pipelines: [(item) => item] }]);
    expect((await again()).stored).toEqual(ALL);
  },
);

test("a sitemap's lastmod saves the request, unless it is a day that is not over", async () => {
  const sitemap = (dates: Record<string, string>) =>
    `<urlset>${Object.entries(dates)
      .map(([path, date]) => `<url><loc>${HOME}${path}</loc><lastmod>${date}</lastmod></url>`)
      .join('')}</urlset>`;
  const dates = { old: '2029-06-01', timed: '2030-01-01T00:00:01Z', today: '2030-01-01' };
  const pages = { '/map.xml': sitemap(dates), '/old': ['/behind'], '/timed': [], '/today': [], '/behind': [] };
  const { again, hits } = revalidating(pages, {
    remember: 'revalidate',
    startUrls: undefined,
    sitemapUrls: [`${HOME}map.xml`],
  });
  await again();
  await again();
  expect(hits.toSorted()).toEqual(['/behind', '/map.xml', '/today']);
  Object.assign(pages, { '/map.xml': sitemap({ ...dates, old: '2029-06-02' }), '/old': [] });
  expect((await again()).sent).toEqual(['/map.xml', '/old']);
});

test.each([
  ['its last page has one row', { '/': 'a b /2 /about', '/2': 'c', '/about': '' }],
  ['each page has one row', { '/': 'a /2', '/2': 'b' }],
  ['it has one page', { '/': '/2 /about', '/2': 'a b', '/about': '' }],
  ['it has one page and one row', { '/': '/2 /about', '/2': 'a', '/about': '' }],
  ['it has one row, and a listing beside it has more', { '/': '/2 /3 /4', '/2': 'a', '/3': 'b c', '/4': 'd' }],
  ['it has one row, as has another part of the listing above', { '/': 'a b /2 /3', '/2': 'c', '/3': 'd' }],
])("a spider's skip sees a listing grow when %s", async (_, given) => {
  const pages: Record<string, string> = given;
  const callbacks: Spider['callbacks'] = {
    *parse({ text, url }) {
      for (const word of text.split(' ').filter(Boolean))
        yield word.startsWith('/') ? this.request(new URL(word, url).href, 'parse') : Visit({ path: word });
    },
  };
  const { again } = revalidating(pages, { remember: 'skip', callbacks });
  await again();
  expect(await again()).toEqual({ sent: [], stored: [] });
  pages['/2'] += ' new';
  expect((await again()).stored).toContain('new');
});

test("a spider's skip sees a start page of one row grow", async () => {
  const pages = { '/': ['a'] };
  const { again } = revalidating(pages, {
    remember: 'skip',
    callbacks: { parse: ({ text }) => JSON.parse(text).map((path: string) => Visit({ path })) },
  });
  await again();
  pages['/'].push('new');
  expect((await again()).stored).toContain('new');
});

test("a request's own skip holds for a page with several rows", async () => {
  const { again, hits } = revalidating(chain(), {
    startUrls: undefined,
    startRequests: () => [{ url: HOME, callback: 'parse', remember: 'skip' }],
    callbacks: { parse: () => [Visit({ path: 'a' }), Visit({ path: 'b' })] },
  });
  await again();
  await again();
  expect(hits).toEqual([]);
});
