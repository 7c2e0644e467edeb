import type { IncomingHttpHeaders } from 'node:http';
import { defineItem, defineSpider, type Request, type Spider, z } from 'dragline';
import { describe, expect, test } from 'vitest';
import { fingerprint } from '../../../lib/model/request/fingerprint.ts';
import { maskLogins } from '../../../lib/model/web/url.ts';
import { stack } from '../../simulation/stack.ts';
import { crawl } from '../../support/crawl.ts';
import { type Handler, page, serve } from '../../support/site.ts';

const Seen = defineItem('seen', { url: z.string(), text: z.string() });
const ANN = `Basic ${btoa('ann:hunter2!')}`;

const walker = (more: Partial<Spider>): Spider => ({
  ...defineSpider({
    name: 'walker',
    items: [Seen],
    callbacks: {
      *parse(response) {
        yield Seen({ url: response.url, text: response.text });
        yield* response.followAll(response.css('a'), 'parse');
      },
    },
  }),
  ...more,
});

/** A site that notes the headers of each request. */
async function listen(routes: Record<string, string | Handler> = {}) {
  const got: Record<string, IncomingHttpHeaders> = {};
  const { origin } = await serve((target) => (request, response) => {
    got[target] = request.headers;
    const route = routes[target] ?? '';
    if (typeof route === 'function') route(request, response);
    else response.writeHead(200, { 'content-type': 'text/html' }).end(route);
  });
  return { origin, got, routes, as: (login: string) => origin.replace('//', `//${login}@`) };
}

const sends =
  (status: number, headers: Record<string, string>, body = ''): Handler =>
  (_, response) =>
    response.writeHead(status, { 'content-type': 'text/html', ...headers }).end(body);
const settings = { privateHosts: ['127.0.0.1'] };

describe("a request's headers", () => {
  const headers = { 'X-Api-Key': 'key', 'X-Tenant': 'acme', 'Accept-Language': 'de', Referer: 'http://a.test/?t=1' };
  const ways: Record<string, (to: string) => Handler | string> = {
    'a 302': (location) => sends(302, { location }),
    'a 307': (location) => sends(307, { location }),
    'a Refresh header': (to) => sends(200, { refresh: `0; url=${to}` }),
    'a meta refresh': (to) => `<meta http-equiv="refresh" content="0; url=${to}">`,
  };

  test.each(Object.keys(ways))('follow %s to another origin only if they are harmless', async (way) => {
    const other = await listen();
    const home = await listen({ '/': ways[way]!('/on'), '/on': ways[way]!(`${other.origin}/`) });
    const { stats } = await crawl(walker({ startRequests: () => [{ url: home.origin, callback: 'parse', headers }] }), {
      settings,
    });
    expect(home.got['/on']).toMatchObject({ 'x-api-key': 'key', 'x-tenant': 'acme' });
    expect(other.got['/']).toMatchObject({ 'accept-language': 'de', referer: 'http://a.test/' });
    expect(JSON.stringify(other.got)).not.toMatch(/x-api-key|x-tenant/);
    expect(stats['withheld/headers in a redirect']).toBe(1);
  });

  test('follow a redirect to one of CREDENTIAL_HOSTS', async () => {
    const other = await listen();
    const home = await listen({ '/': sends(302, { location: other.origin }) });
    await crawl(walker({ startRequests: () => [{ url: home.origin, callback: 'parse', headers }] }), {
      settings: { ...settings, credentialHosts: [new URL(other.origin).host] },
    });
    expect(other.got['/']!['x-api-key']).toBe('key');
  });
});

/** Crawls on a stack from pages that have these links, and gives one header of each request by its URL. */
async function onStack(header: string, links: Record<string, string[]>, seed: object, spider?: Partial<Spider>) {
  const got: Record<string, unknown> = {};
  const site = (_: string, { url, headers = {} }: Request) => {
    got[url] = Object.entries(headers).find(([name]) => name.toLowerCase() === header)?.[1];
    return links[url] ?? [];
  };
  const { crawl, cloud } = stack({ site, spider });
  await crawl({ spider: 'walk', ...seed });
  return { got, cloud };
}

describe('default credentials', () => {
  const settings = { defaultRequestHeaders: { 'X-Api-Key': 'key' } };

  test("go, on a stack, to the seeds' hosts with or without www, up to https and never down", async () => {
    const own = ['http://www.a.test/', 'https://a.test/', 'https://b.test/'];
    const others = ['http://www.b.test/', 'http://cdn.a.test/', 'http://a.test:81/', 'http://c.test/'];
    const urls = ['http://a.test/', 'https://www.b.test/'];
    const { got } = await onStack('x-api-key', { 'http://a.test/': [...own, ...others] }, { urls, settings });
    expect(got).toStrictEqual(
      Object.fromEntries([...[...urls, ...own].map((url) => [url, 'key']), ...others.map((url) => [url, undefined])]),
    );
  });

  test('go to allowedDomains', async () => {
    const links = { 'http://site.test/': ['http://api.b.test/'] };
    const { got } = await onStack('x-api-key', links, { settings }, { allowedDomains: ['b.test'] });
    expect(got).toEqual({ 'http://site.test/': 'key', 'http://api.b.test/': 'key' });
  });
});

describe('a password in a URL', () => {
  test('serves its origin on a stack, whichever page leads there, and is in no row', async () => {
    const links = {
      'http://a.test/': ['/1', 'https://a.test/', 'http://b.test/', 'http://bob:other@c.test/'],
      'http://b.test/': ['http://a.test/2'],
      'http://c.test/': ['/3', 'http://eve:planted@a.test/4'],
      'http://a.test/4': ['/5'],
    };
    const { got, cloud } = await onStack('authorization', links, { url: 'http://ann:hunter2%21@a.test/' });
    const bob = `Basic ${btoa('bob:other')}`;
    expect(got).toStrictEqual({
      ...Object.fromEntries(['/', '/1', '/2', '/5'].map((path) => [`http://a.test${path}`, ANN])),
      'https://a.test/': ANN,
      'http://a.test/4': `Basic ${btoa('eve:planted')}`,
      'http://b.test/': undefined,
      'http://c.test/': bob,
      'http://c.test/3': bob,
    });
    const rows = await cloud.rows('requests');
    expect(rows).toHaveLength(9);
    expect(rows.map(({ url, referrer }) => `${url} ${referrer}`).join()).not.toContain('@');
  });

  test('may come in startUrls or a redirect, opens robots.txt and sitemaps, and serves a retry', async () => {
    const [home, other] = [await listen(), await listen({ '/': page('', '/deep') })];
    Object.assign(home.routes, {
      '/robots.txt': `Sitemap: ${home.origin}/map.xml`,
      '/map.xml': `<urlset><url><loc>${home.origin}/a</loc></url><url><loc>${home.origin}/b</loc></url></urlset>`,
      '/a': sends(302, { location: other.as('bob:other') }),
      '/b': sends(500, {}),
    });
    const spider = walker({ startUrls: [`${home.as('ann:hunter2!')}/start`], sitemapUrls: [home.origin] });
    const first = await crawl(spider, { settings: { ...settings, retryTimes: 0, outageTimeout: 0 } });
    expect(JSON.stringify([await first.rows('requests'), await first.rows('seen'), first.logs])).not.toContain('@1');
    expect(other.got['/deep']!.authorization).toBe(`Basic ${btoa('bob:other')}`);
    home.routes['/b'] = page('', '/c');
    await crawl(spider, { retry: first.id }, first.ports);
    expect(Object.keys(home.got).sort()).toEqual(['/a', '/b', '/c', '/map.xml', '/robots.txt', '/start']);
    expect(new Set(Object.values(home.got).map(({ authorization }) => authorization))).toEqual(new Set([ANN]));
  });

  test.each([
    ['http://ann:pa/ss@host/ is bad', 'http://REDACTED@host/ is bad'],
    ['ann:pw@host/', 'REDACTED@host/'],
    ['"ftp://ann:p@w@host"', '"ftp://REDACTED@host"'],
    ['http://host:81/@ann http://host/a:b@c', 'http://host:81/@ann http://host/a:b@c'],
  ])('is masked in %s', (text, shown) => expect(maskLogins(text)).toBe(shown));
});

describe('Referer', () => {
  const link = '<a href="OTHER/">x</a>';
  test.each([
    [link, {}, undefined, '/'],
    [link, { 'referrer-policy': 'origin, no-referrer, unknown' }, undefined, undefined],
    [`<META NAME=REFERRER content=never>${link}`, {}, undefined, undefined],
    [`<meta content="unsafe-url" name="referrer">${link}`, { 'referrer-policy': 'origin' }, undefined, '/?t=1'],
    [`<meta name="referrer" content="unsafe-url">${link}`, {}, 'same-origin', undefined],
    ['<a rel="noopener noreferrer" href="OTHER/#top">x</a>', {}, undefined, undefined],
    ['<a href="OTHER/" referrerpolicy="same-origin">x</a>', {}, 'unsafe-url', undefined],
    [`<p>no-referrer</p><a rel=noreferrer href=/b>b</a>${link}`, {}, undefined, '/'],
  ])('from %s with %j and the setting %s is %s', async (html, headers, referrerPolicy, path) => {
    const other = await listen({ '/': sends(302, { location: '/on' }) });
    const home = await listen({ '/?t=1': sends(200, headers, html.replace('OTHER', other.origin)) });
    const seed = { settings: { ...settings, ...(referrerPolicy && { referrerPolicy }) } };
    await crawl(walker({ startUrls: [`${home.origin}/?t=1`] }), seed);
    expect([other.got['/']!.referer, other.got['/on']!.referer]).toEqual(Array(2).fill(path && home.origin + path));
  });
});

test('one URL is fetched once in each cookie jar, and keeps its id in the default one', async () => {
  const { origin } = await listen({ '/': (request, response) => response.end(request.headers.cookie ?? 'none') });
  const url = `${origin}/`;
  const inJar = (currency: string) => ({ url, callback: 'parse', cookiejar: currency, cookies: { currency } });
  const { rows } = await crawl(
    walker({ startRequests: () => [inJar('EUR'), inJar('USD'), inJar('USD'), { url, callback: 'parse' }] }),
  );
  const seen = await rows('seen');
  expect(seen.map(({ text }): string => text).sort()).toEqual(['currency=EUR', 'currency=USD', 'none']);
  expect(seen.find(({ text }) => text === 'none')!.request_id).toBe(fingerprint({ url }));
});
