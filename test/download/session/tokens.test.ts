import { defineItem, defineSpider, type Login, z } from 'dragline';
import { runSpider } from 'dragline/testing';
import { expect, test } from 'vitest';
import { Cloud } from '../../simulation/cloud.ts';
import { virtualWeb } from '../../simulation/web.ts';
import { crawl } from '../../support/crawl.ts';
import { serve } from '../../support/site.ts';

const Page = defineItem('pages', { text: z.string() });

function spiderOf(startUrls: string[], logIn?: Login['logIn']) {
  return defineSpider({
    name: 'api',
    startUrls,
    items: [Page],
    login: {
      isLoggedOut: ({ status }) => status === 401,
      logIn:
        logIn ??
        (async (fetch) => ({
          headers: { Authorization: `Bearer ${(await fetch(new URL('/token', startUrls[0]).href)).text}` },
        })),
    },
    callbacks: { parse: ({ text }) => [Page({ text })] },
  });
}
const pagesOf = (origin: string, count: number) => Array.from({ length: count }, (_, n) => `${origin}/${n}`);

test('eight workers share a token that expires every 10 s, with one login an expiry', async () => {
  const issuedAt: number[] = [];
  const downloader = virtualWeb(
    () => cloud,
    ({ pathname }, { headers }) => {
      const now = cloud.clock.now();
      if (pathname === '/robots.txt') return undefined;
      if (pathname === '/token') return String(issuedAt.push(now) - 1);
      const token = Number((headers?.Authorization as string | undefined)?.slice('Bearer '.length));
      return now < issuedAt[token]! + 10_000 ? pathname : { status: 401 };
    },
    () => 1000,
  );
  const cloud: Cloud = new Cloud({
    spiders: [{ ...spiderOf(pagesOf('http://a.test', 300)), downloader }],
    mappings: { requests: { batchSize: 10, concurrency: 8 } },
  });
  cloud.seed({ spider: 'api' });
  expect((await cloud.finish()).stats).toMatchObject({ items: 300, failed: 0 });
  expect(issuedAt.length).toBeGreaterThan(3);
  for (const [n, at] of issuedAt.slice(1).entries()) expect(at - issuedAt[n]!).toBeGreaterThanOrEqual(10_000);
});

test('requests that were waiting for their turn do not go out with the old session', async () => {
  let [token, left, refused] = [0, 0, 0];
  const { origin } = await serve((path) => (request, response) => {
    if (path === '/token') [token, left] = [token + 1, 15];
    const isIn = !/\d/.test(path) || (request.headers.authorization === `Bearer ${token}` && left-- > 0);
    if (!isIn) refused++;
    response.writeHead(isIn ? 200 : 401).end(String(token));
  });
  const { stats } = await crawl(spiderOf(pagesOf(origin, 40)), { settings: { concurrentRequestsPerDomain: 1 } });
  expect([stats.items, token]).toEqual([40, 3]);
  // The one that finds the session ended, and the one that had already been let go.
  expect(refused).toBeLessThanOrEqual(2 * token);
});

test.each([
  [undefined, ['https://a.test']],
  [['*.a.test'], ['https://a.test', 'https://api.a.test']],
])(
  "the headers go only to the login's hosts (%j), and are in no request that a callback sees",
  async (hosts, wanted) => {
    const others = ['https://b.test/', 'https://api.a.test/', 'http://a.test/', 'https://a.test/away'];
    const spider = defineSpider({
      name: 'api',
      startUrls: ['https://a.test/'],
      items: [Page],
      login: {
        isLoggedOut: ({ status }) => status === 401,
        logIn: (fetch) =>
          fetch('https://a.test/token').then(() => ({
            headers: { 'X-Key': 'k3y' },
            hosts: hosts && ['a.test', ...hosts],
          })),
      },
      callbacks: {
        *parse(response) {
          yield Page({ text: JSON.stringify(response.request) });
          yield* response.followAll(others, 'parse');
        },
      },
    });
    const sentTo = new Set<string>();
    const { items } = await runSpider(spider, ({ url, headers }) => {
      if (headers?.['X-Key']) sentTo.add(new URL(url).origin);
      if (url.endsWith('/away')) return { status: 302, headers: { location: 'https://c.test/' } };
      return { status: url === 'https://a.test/' && !headers?.['X-Key'] ? 401 : 200 };
    });
    expect([...sentTo].sort()).toEqual(wanted);
    expect(items()).toHaveLength(5);
    expect(JSON.stringify(items())).not.toContain('k3y');
  },
);

test.each([
  [{ Authorization: 'x' }, 'must return its headers as { headers:'],
  [{ headers: { Authorization: 'x' } }, 'must say where its headers go'],
  [{ headers: { Authorization: 'x\r\nHost: y' }, hosts: ['a.test'] }, 'it holds a line break'],
  [{ headers: { Authorization: undefined }, hosts: ['a.test'] }, 'headers.Authorization'],
])('a login that returns %j fails with the cause', async (result, message) => {
  const { requests } = await runSpider(
    spiderOf(['https://a.test/'], async () => result),
    { '/': { status: 401 } },
  );
  expect(requests).toMatchObject([{ reason: 'login failed', error: expect.stringContaining(message) }]);
});
