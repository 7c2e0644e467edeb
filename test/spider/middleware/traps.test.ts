import { expect, test } from 'vitest';
import { repeatsFolder } from '../../../lib/content/links/traps.ts';
import { sessionIdRemover } from '../../../lib/model/web/session-ids.ts';
import { resolveSettings } from '../../../lib/model/settings/settings.ts';
import { answer } from '../../download/http/client.ts';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';

const settings = { robotstxtObey: false, closespiderPagecount: 600 };

test.for<[string, (path: string, id: number) => string]>([
  ['after the path', (path, id) => `${path};jsessionid=A${id}`],
  ['in capitals, before a query', (path, id) => `${path};JSESSIONID=${id}.node1?lang=en`],
  ['in a first folder', (path, id) => `/(S(lit3py55t21z5v${id}))${path}`],
  ['in the query', (path, id) => `${path}?PHPSESSID=${id}&lang=en`],
])('a new session id %s on every link makes no page new, and is still sent', async ([, withId]) => {
  let id = 0;
  const links = () => ['/a', '/b', '/c', '/d'].map((path) => withId(path, id++));
  const { origin, hits } = await serve(() => page('', ...links()));
  const { stats } = await crawl(`${origin}/`, { settings });
  expect(hits.sort()).toEqual(['/', ...['/a', '/b', '/c', '/d'].map(withId)].sort());
  expect(stats['dropped/session id']).toBe(16);
});

test('other parameters count, and the list of names is a setting', () => {
  const usual = sessionIdRemover(resolveSettings().dupefilterSessionParams);
  for (const path of ['/a;page=2', '/a?sid=7', '/a?session=2019-spring', '/a;session=3', '/wiki/(A(b))c', '/?xcfid=1'])
    expect(usual(`http://a.test${path}`)).toBe(`http://a.test${path}`);
  expect(usual('http://a.test/a;sid=0123456789/b;v=1')).toBe('http://a.test/a/b;v=1');
  expect(usual('http://a.test/a%3Bjsessionid=1?b=1;jsessionid=0123456789&page=2')).toBe('http://a.test/a?b=1&page=2');
  expect(sessionIdRemover(['s.id'])('http://a.test/?s.id=1&said=2')).toBe('http://a.test/?&said=2');
  expect(sessionIdRemover([])('http://a.test/a;jsessionid=12345678')).toContain('jsessionid');
});

test.for([
  [['about/'], 5],
  [['../about/team/', '/about/team/'], 20],
  [['about/', 'news/'], 20],
  [['a/', 'b/', 'c/'], 40],
  [['2023/', '2024/', 'about/'], 50],
  [['1/', '2/'], 50],
  [['a/b/c/d/e/', 'f/g/h/i/j/'], 20],
  [['en/about/', 'en/news/index.html', './shop/'], 60],
  [['about/', 'news/', 'shop/', 'help/', 'jobs/', 'blog/', 'team/', 'press/'], 200],
] as const)('a site that answers every path with the links %j ends', async ([links, most]) => {
  const { origin, hits } = await serve((target) => page(target, ...links));
  const { stats } = await crawl(`${origin}/`, { settings });
  expect(hits.length).toBeLessThanOrEqual(most);
  expect(hits).toEqual(expect.arrayContaining(links.map((link) => new URL(link, origin).pathname)));
  expect(stats['skipped/trap']).toBeGreaterThan(0);
});

test('so does one that adds the last slash by a redirect', async () => {
  const { origin, hits } = await serve((target) =>
    target.endsWith('/') ? page('', 'about', 'news', 'shop') : answer(301, { location: `${target}/` }),
  );
  await crawl(`${origin}/`, { settings });
  expect(hits.length).toBeLessThan(80);
});

test('PATH_REPEAT_LIMIT moves the limit, or lifts it', async () => {
  const { origin } = await serve((target) => page('', ...(target.length < 20 ? ['x/'] : [])));
  const pages = async (pathRepeatLimit: number) =>
    (await (await crawl(`${origin}/`, { settings: { ...settings, pathRepeatLimit } })).rows('pages')).length;
  expect([await pages(5), await pages(0)]).toEqual([6, 11]);
});

test('real paths that repeat are no trap', () => {
  for (const path of ['/requests/requests/tree/main/requests/a.py', '/1/1/1/1/1/1/', '/a?b=/x/x/x/x/x/'])
    expect(repeatsFolder(`http://a.test${path}`, 3)).toBe(false);
});
