import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';
import { answer } from './client.ts';

const cases: any[] = JSON.parse(readFileSync(new URL('../../fixtures/web-cases.json', import.meta.url), 'utf8'));
const settings = { retryDelay: 0 };

test.for(cases.map((webCase) => [webCase.id, webCase]))('%s', async ([, webCase]) => {
  const { origin, hits } = await serve((target) => (request, response) => {
    const route = webCase.routes[target];
    if (!route) return response.writeHead(404).end();
    if (route.raw) return request.socket.end(route.raw, 'latin1');
    if (route.requireCookie && !request.headers.cookie?.split('; ').includes(route.requireCookie))
      return response.writeHead(403).end();
    const body = route.bodyBase64
      ? Buffer.from(route.bodyBase64, 'base64')
      : Buffer.from(route.body.replaceAll('{{origin}}', origin));
    return response.writeHead(route.status, route.headers).end(body);
  });
  const { rows } = await crawl(origin + webCase.start, {
    settings,
    args: webCase.kind === 'sitemap' ? { sitemap: true } : {},
  });

  expect(hits).toEqual(expect.arrayContaining(webCase.expectFetched));
  expect(hits.filter((hit) => webCase.expectNotFetched.includes(hit))).toEqual([]);
  const titles = Object.fromEntries((await rows('pages')).map(({ url, title }) => [url.slice(origin.length), title]));
  expect(titles).toMatchObject(webCase.expectTitles);
});

const titlesOf = async (url: string, seed = {}) =>
  (await (await crawl(url, { settings, ...seed })).rows('pages')).map(({ title }) => title as string).sort();

test.for([
  ['as a file', { 'content-type': 'application/gzip' }, 1],
  ['in transit', { 'content-encoding': 'gzip' }, 1],
  ['both as a file and in transit', { 'content-encoding': 'gzip' }, 2],
] as const)('a sitemap that is gzipped %s is read', async ([, headers, times]) => {
  const { origin } = await serve({
    '/sitemap.xml.gz': (request, response) => {
      const once = gzipSync(
        `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>${origin}/a</loc></url></urlset>`,
      );
      answer(200, headers, times === 1 ? once : gzipSync(once))(request, response);
    },
    '/a': page('A'),
  });
  expect(await titlesOf(`${origin}/sitemap.xml.gz`, { args: { sitemap: true } })).toEqual(['A']);
});

test('a redirect to the identical URL, after setting a cookie, is followed', async () => {
  const { origin } = await serve({
    '/': (request, response) =>
      request.headers.cookie === 'seen=1'
        ? answer(200, { 'content-type': 'text/html' }, page('In'))(request, response)
        : answer(302, { location: '/', 'set-cookie': 'seen=1' })(request, response),
  });
  expect(await titlesOf(origin)).toEqual(['In']);
});

test('each hostile page fails alone, with its own reason', async () => {
  const bomb = gzipSync(Buffer.alloc(5_000_000));
  const { origin } = await serve((target) => {
    if (target.startsWith('/loop')) return answer(302, { location: `/loop${Number(target.slice(5)) + 1}` });
    return {
      '/': page('Home', '/drip', '/bomb', '/loop0', '/deep', '/cut', '/file', '/fine'),
      '/drip': (_request: any, response: any) => {
        const timer = setInterval(() => response.write(' '), 20);
        response.on('close', () => clearInterval(timer));
      },
      '/bomb': answer(200, { 'content-encoding': 'gzip' }, bomb),
      '/deep': '<div>'.repeat(100_000),
      '/cut': (_request: any, response: any) =>
        response
          .writeHead(200, { 'content-type': 'text/html', 'content-length': 999 })
          .write(page('Cut'), () => response.destroy()),
      '/file': answer(302, { location: 'file:///nowhere' }),
      '/fine': page('Fine'),
    }[target];
  });
  const { rows } = await crawl(origin, {
    settings: { retryTimes: 0, downloadStallTimeout: 5, downloadMaxsize: 1_000_000, content: true },
  });
  const failed = (await rows('requests')).filter(({ outcome }) => outcome === 'failed');
  expect(Object.fromEntries(failed.map(({ url, reason }) => [url.slice(origin.length), reason]))).toEqual({
    '/drip': 'timeout',
    '/bomb': 'too large',
    '/loop20': 'too many redirects',
    '/deep': 'nested too deep',
    '/cut': 'truncated',
    '/file': 'bad redirect',
  });
  // The deep page has no content, but its row needs no tree.
  expect((await rows('pages')).map(({ title }) => title as string).sort()).toEqual(['', 'Fine', 'Home']);
});
