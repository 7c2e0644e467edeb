import { expect, test } from 'vitest';
import { defineSpider } from '../../../lib/index.ts';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';

test('a URL that ends the session twice is left alone, and no page is lost', async () => {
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
  expect(hits.filter((hit) => hit.startsWith('/bye'))).toEqual(['/bye?token=1', '/bye?token=1']);
  expect([stats['skipped/logs out'], stats.failed ?? 0]).toEqual([2, 0]);
});
