import { expect, test } from 'vitest';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';

const typed = (type, body) => (_, response) => response.writeHead(200, type ? { 'content-type': type } : {}).end(body);

test('site gives each HTML page once, with the title that a browser shows', async () => {
  const routes = {
    '/spaces': '<title>\n a &amp;\t<b> \xa0</title><title>second</title>',
    '/drawing': '<svg><title>icon</title></svg><template><title>sample</title></template><title>late</title>',
    '/untitled': '<svg><title>icon</title></svg>',
    '/untyped': typed(undefined, '<!DOCTYPE html><title>sniffed</title>'),
    '/shouted': typed('TEXT/HTML', '<title>loud</title>'),
    '/source': typed('text/plain', page('no', '/hidden')),
  };
  const { origin } = await serve({
    ...routes,
    '/': page('home', '', '#top', '/spaces#a', '/missing', ...Object.keys(routes)),
  });
  const rows = await (await crawl(`${origin}/`)).rows('pages');
  expect(rows).toHaveLength(6);
  expect(Object.fromEntries(rows.map(({ url, title }) => [url.slice(origin.length), title]))).toEqual({
    '/': 'home',
    '/spaces': 'a & <b> \xa0',
    '/drawing': 'late',
    '/untitled': '',
    '/untyped': 'sniffed',
    '/shouted': 'loud',
  });
});

test('site counts the links that it drops by reason, and fetches none of them', async () => {
  const other = await serve({});
  const { origin, hits } = await serve({
    '/': page('', `${other.origin}/`, 'a.PDF', 'b.zip', 'mailto:a@a.test', 'http://['),
  });
  expect((await crawl(`${origin}/`)).stats).toMatchObject({
    'dropped/offsite': 1,
    'dropped/file extension': 2,
    'dropped/not http': 1,
    'dropped/invalid url': 1,
  });
  expect([...hits, ...other.hits].filter((hit) => hit !== '/robots.txt')).toEqual(['/']);
});

test('a page nested 100,000 deep gives its title and links, and fails alone where its tree is needed', async () => {
  const { origin } = await serve({
    '/': page('home', '/deep'),
    '/deep': '<div>'.repeat(100_000) + page('deep', '/fine'),
    '/fine': page('fine'),
  });
  const titles = (await (await crawl(`${origin}/`)).rows('pages')).map(({ title }) => title as string);
  expect(titles.sort()).toEqual(['deep', 'fine', 'home']);
  const { rows } = await crawl(`${origin}/`, { settings: { content: true } });
  expect((await rows('requests')).filter(({ outcome }) => outcome === 'failed')).toMatchObject([
    { url: `${origin}/deep`, reason: 'nested too deep' },
  ]);
});
