import { join } from 'node:path';
import { defineItem, defineSpider, drop, IgnoreRequest, Response, type SpiderMiddleware, z } from 'dragline';
import { loadPage, runCallback, runSpider } from 'dragline/testing';
import { expect, test } from 'vitest';
import { site } from '../../lib/spider/generic/site.ts';
import { savePage } from '../../lib/testing/saved-page.ts';
import { tempFolder } from '../support/folder.ts';
import { page } from '../support/site.ts';

const Title = defineItem('titles', { title: z.string().min(1) });
const titles = (extra = {}) =>
  defineSpider({
    name: 'titles',
    startUrls: ['https://a.example/'],
    allowedDomains: ['a.example'],
    items: [Title],
    callbacks: {
      *parse(response) {
        yield Title({ title: response.css('title::text').get('') });
        yield* response.followAll(response.css('a'), 'parse', { errback: 'failed' });
        if (response.url.endsWith('/throws')) throw new Error('Late');
      },
    },
    errbacks: {
      *failed({ reason }) {
        yield Title({ title: `!${reason}` });
      },
    },
    ...extra,
  });
const found = ({ items }: any) =>
  items(Title)
    .map(({ title }: any) => title)
    .sort();

test('a saved page goes through a callback, and off-site links are dropped', async () => {
  const file = join(tempFolder(), 'home.page');
  const body = Buffer.from(page('Caf\xe9', 'b', 'https://other.example/'), 'latin1');
  savePage(
    file,
    new Response(
      { url: 'https://www.a.example/dir/' },
      { body, headers: { 'content-type': 'text/html; charset=latin1' } },
    ),
  );
  const { items, requests } = await runCallback(titles(), 'parse', loadPage(file));
  expect(items(Title)).toEqual([{ title: 'Café' }]);
  expect(requests.map(({ url }) => url)).toEqual(['https://www.a.example/dir/b']);
});

test('an invalid item fails a callback under test', async () => {
  await expect(runCallback(titles(), 'parse', '<p>No title')).rejects.toThrow('An item of titles is invalid');
});

test('a whole spider runs on a site in memory, with its pipelines and limits', async () => {
  const spider = titles({ pipelines: [(item: any) => (item.data.title === 'B' ? drop('dull') : item)] });
  const pages = {
    '/': page('Home', '/a', '/b', '/gone', `/${'x'.repeat(3000)}`),
    '/a': page('A', '/deep'),
    '/b': page('B'),
    '/deep': page('Deep'),
  };
  const result = await runSpider(spider, pages, { settings: { depthLimit: 1 } });
  expect(found(result)).toEqual(['!http 404', 'A', 'Home']);
  expect(result.stats).toMatchObject({ 'items_dropped/dull': 1, 'dropped/too deep': 1, 'dropped/url too long': 1 });
});

test('downloader middleware can answer, replace, ignore, change a response and handle an error', async () => {
  const middleware = async (request: any, next: any) => {
    if (request.url.endsWith('/answered')) return new Response(request, { body: page('Answered') });
    if (request.url.endsWith('/replaced')) return { ...request, url: 'https://a.example/other' };
    if (request.url.endsWith('/ignored')) throw new IgnoreRequest('dull');
    const response = await next(request).catch(() => new Response(request, { body: page('Handled') }));
    return request.url.endsWith('/changed') ? response.replace({ body: page('Changed') }) : response;
  };
  const pages = {
    '/': page('Home', '/answered', '/replaced', '/ignored', '/changed', '/broken'),
    '/other': page('Other'),
    '/changed': page('Original'),
    '/broken': () => Promise.reject(new Error('Down')),
  };
  const result = await runSpider(titles({ middleware: [middleware] }), pages, { settings: { retryEnabled: false } });
  expect(found(result)).toEqual(['!dull', 'Answered', 'Changed', 'Handled', 'Home', 'Other']);
});

test('spider middleware sees input, output and errors, in the place that it asks for', async () => {
  const seen: Record<string, number[]> = { outer: [], inner: [] };
  const watch =
    (name: string): SpiderMiddleware =>
    (response, next) => (seen[name]!.push(response.status), next(response));
  const forgive: SpiderMiddleware = async (response, next) =>
    (await next(response)).map((value) => (value instanceof Error ? Title({ title: value.message }) : value));
  const spiderMiddleware = [
    { before: 'httpError', use: watch('outer') },
    watch('inner'),
    forgive,
    { disable: 'urlLength' },
  ];
  const long = `/${'x'.repeat(3000)}`;
  const result = await runSpider(titles({ spiderMiddleware }), {
    '/': page('Home', '/throws', long),
    '/throws': page('T'),
  });
  expect(found(result)).toEqual(['!http 404', 'Home', 'Late', 'T']);
  expect([seen.outer!.toSorted((a, b) => a - b), seen.inner]).toEqual([
    [200, 200, 404],
    [200, 200],
  ]);
});

test("from a sitemap, the site spider fetches what it lists on that site, and follows no page's links", async () => {
  const pages = {
    '/map.xml':
      '<urlset><url><loc>https://www.a.example/a</loc></url><url><loc>https://other.example/b</loc></url></urlset>',
    '/a': page('A', '/b'),
    '/b': page('B'),
  };
  const { items } = await runSpider(site, pages, { urls: ['https://a.example/map.xml'], args: { sitemap: true } });
  expect(items()).toEqual([{ url: 'https://www.a.example/a', status: 200, title: 'A' }]);
});
