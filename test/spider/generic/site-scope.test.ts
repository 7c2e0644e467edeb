import { expect, test } from 'vitest';
import { crawl } from '../../support/crawl.ts';
import { MANUAL } from '../../support/manual.ts';
import { page, serve } from '../../support/site.ts';

const ROUTES = {
  '/docs': page('', '/docs/a', '/docs-old/b', '/'),
  '/docs/index.html': page('', '/docs/a', '/'),
  '/docs/a': page('', '/docs/api/c', '/docs/away', '/blog/d'),
  '/docs/api/c': page(''),
  '/docs/away': (_, response) => response.writeHead(302, { location: '/blog/d' }).end(),
  '/manual': (_, response) => response.writeHead(302, { location: '/docs/index.html' }).end(),
  '/docs/sitemap.xml': (request, response) =>
    response.end(
      `<urlset>${['/docs/a', '/blog/d'].map((path) => `<url><loc>http://${request.headers.host}${path}</loc></url>`).join('')}</urlset>`,
    ),
  '/docs-old/b': page(''),
  '/blog/d': page(''),
  '/': page(''),
};

test.each<[string, object, string[]]>([
  ['/docs', { under: true }, ['/docs', '/docs/a', '/docs/api/c']],
  ['/docs/index.html', { under: true, exclude: ['/api/'] }, ['/docs/a', '/docs/index.html']],
  ['/manual', { under: true }, ['/docs/a', '/docs/api/c', '/docs/index.html']],
  ['/docs/sitemap.xml', { under: true, sitemap: true }, ['/docs/a']],
  ['/docs', { include: ['^/docs/a$', 'blog'] }, ['/blog/d', '/docs', '/docs/a']],
])('from %s with %j, only a part of the site is crawled', async (path, args, paths) => {
  const { origin, hits } = await serve(ROUTES);
  const { rows, stats } = await crawl(origin + path, { args } as any);
  expect((await rows('pages')).map(({ url }) => String(url).slice(origin.length)).sort()).toEqual(paths);
  expect(hits).not.toContain('/');
  expect(stats['dropped/out of scope']).toBeGreaterThan(0);
});

test('with CONTENT, a long page is stored whole, pages is as it was, and a scan fails alone with its reason', async () => {
  const long = `<p>${'Silk is strong. '.repeat(20_000)}`;
  const { origin } = await serve({ ...MANUAL, '/blog/': long });
  const { rows } = await crawl(`${origin}/docs/`, { settings: { CONTENT: true } });
  expect((await rows('dragline_documents')).find(({ url }) => url.endsWith('/blog/')).text).toBe(long.slice(3, -1));
  expect(await rows('pages')).toHaveLength(5);
  expect((await rows('requests')).filter(({ outcome }) => outcome === 'failed')).toMatchObject([
    { url: `${origin}/docs/scan.pdf`, reason: 'pdf has no text' },
  ]);
});
