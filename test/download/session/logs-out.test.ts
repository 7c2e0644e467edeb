import { expect, test } from 'vitest';
import { defineSpider } from '../../../lib/index.ts';
import { HOME, stack } from '../../simulation/stack.ts';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';

test('a URL that keeps ending the session is left alone, and no page is lost', async () => {
  let [session, logins] = ['none', 0];
  const got = new Set<string>();
  const paths = Array.from({ length: 20 }, (_, n) => `/p${n}`);
  const { origin, hits } = await serve((target) => (request, response) => {
    if (target === '/enter') return response.writeHead(200, { 'set-cookie': (session = `s=${++logins}`) }).end();
    if (target.startsWith('/bye')) session = 'none';
    if (request.headers.cookie !== session) return response.writeHead(401).end();
    got.add(target);
    const links = target === '/' ? ['/bye?token=1', ...paths] : target === '/p19' ? ['/last'] : ['/bye?token=1'];
    const later = target === '/last' ? ['/bye?token=2'] : [];
    return response.writeHead(200, { 'content-type': 'text/html' }).end(page('', ...links, ...later));
  });
  const spider = defineSpider({
    name: 'member',
    startUrls: [`${origin}/`],
    items: [],
    login: {
      isLoggedOut: ({ status }) => status === 401,
      async logIn(fetch) {
        await fetch(`${origin}/enter`);
      },
    },
    callbacks: { parse: (response) => response.followAll(response.css('a'), 'parse') },
  });
  const { stats } = await crawl(spider, { settings: { robotstxtObey: false } });
  expect(got).toEqual(new Set(['/', '/last', ...paths]));
  expect(hits.filter((hit) => hit.startsWith('/bye'))).toEqual(Array(3).fill('/bye?token=1'));
  expect([stats['skipped/logs out'], stats.failed ?? 0]).toEqual([2, 0]);
});

/** A site whose first sessions are good for so many requests each. `/bye` ends any, and `hops` has its redirects. */
async function member(seed: number, lives: number[], links: string[], hops: Record<string, string> = {}) {
  let [logins, left] = [0, 0];
  const { crawl, paths, hits } = stack({
    seed,
    site(path, { headers }) {
      if (path === '/enter') {
        left = lives[logins++] ?? Infinity;
        return { headers: { 'set-cookie': `s=${logins}; Domain=site.test` } };
      }
      const isIn = headers?.Cookie === `s=${logins}` && left-- > 0;
      if (path === '/bye') left = 0;
      if (hops[path] && (isIn || path === '/out')) return { status: 302, headers: { location: hops[path] } };
      return isIn ? (path === '/' ? links : []) : { status: 401 };
    },
    spider: {
      settings: { downloadDelay: 1 },
      login: { isLoggedOut: ({ status }) => status === 401, logIn: (fetch) => fetch(`${HOME}enter`).then(() => {}) },
    },
  });
  const { stats } = await crawl();
  return { paths: await paths(), hits, exits: stats['skipped/logs out'] ?? 0, failed: stats.failed ?? 0 };
}

test('a page is not blamed for a short session that other workers used up', async () => {
  const paths = Array.from({ length: 30 }, (_, n) => `/p${n}`);
  const links = paths.map((path, n) => (n % 2 ? path : `http://h${n}.site.test${path}`));
  for (let seed = 1; seed <= 6; seed++)
    expect(await member(seed, [1, 2, 2, 2, 2, 2], links)).toMatchObject({ exits: 0, paths: ['/', ...paths].sort() });
});

test('nor for one that its own redirects used up', async () => {
  const hops = { '/a': '/b', '/b': '/c' };
  expect(await member(1, [1, 2], ['/a'], hops)).toMatchObject({ exits: 0, paths: ['/', '/c'] });
});

test.for<Record<string, string>>([{ '/bye': '/form' }, { '/bye': '/out', '/out': '/form' }])(
  'a link that logs out and redirects is still found out',
  async (hops) => {
    const { hits, ...rest } = await member(1, [], ['/bye'], hops);
    expect(rest).toEqual({ exits: 1, failed: 0, paths: ['/'] });
    expect(hits.filter((hit) => hit === '/bye')).toHaveLength(3);
  },
);

test.each(['throws', 'is silent'])(
  'a page is not blamed when the login before its replay fails and %s',
  async (how) => {
    let [calls, logins, left] = [0, 0, 0];
    const { crawl, paths } = stack({
      site(path, { headers }) {
        if (path === '/enter') {
          left = logins++ === 0 ? 1 : Infinity;
          return { headers: { 'set-cookie': `s=${logins}` } };
        }
        return headers?.Cookie === `s=${logins}` && left-- > 0 ? (path === '/' ? ['/a'] : []) : { status: 401 };
      },
      spider: {
        login: {
          isLoggedOut: ({ status }) => status === 401,
          async logIn(fetch) {
            if (++calls !== 2) await fetch(`${HOME}enter`);
            else if (how === 'throws') throw new Error('The form did not come.');
          },
        },
      },
    });
    await crawl();
    expect(await paths()).toEqual(['/', '/a']);
  },
);
