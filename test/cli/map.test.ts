import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { type MapOptions, mapSite } from '../../lib/cli/pages/site-map.ts';
import { withVisit } from '../../lib/cli/pages/visit.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { type Handler, page, serve } from '../support/site.ts';

const file =
  (body: string | Buffer, type = 'application/xml'): Handler =>
  (_, response) =>
    response.writeHead(200, { 'content-type': type }).end(body);
const urlset = (...paths: string[]) =>
  `<urlset>${paths.map((path) => `<url><loc>${path}</loc></url>`).join('')}</urlset>`;
const index = (...paths: string[]) =>
  file(`<sitemapindex>${paths.map((path) => `<sitemap><loc>${path}</loc></sitemap>`).join('')}</sitemapindex>`);

function map(url: string, options: MapOptions = {}) {
  return withVisit({}, async ({ ctx }) => {
    const [paths, warnings]: [string[], string[]] = [[], []];
    for await (const found of mapSite(ctx, url, { ...options, warn: (message) => warnings.push(message) }))
      paths.push(found.url.replace(new URL(url).origin, ''));
    return { paths, warnings };
  });
}

const listed = () =>
  serve({
    '/': page('Home', '/about#us', '/docs/a', 'http://elsewhere.test/'),
    '/docs/': page('Docs'),
    '/robots.txt': 'Sitemap: /index.xml',
    '/index.xml': index('/index.xml', '/one.xml', '/two.xml.gz'),
    '/one.xml': file('<urlset><url><loc>/docs/a</loc><lastmod>2024-05-01</lastmod></url></urlset>'),
    '/two.xml.gz': file(gzipSync(urlset('/docs/a', '/docs/old/b', 'http://elsewhere.test/c')), 'application/gzip'),
    '/llms.txt': file('# Shop\n- [Guide](/guide_(new).md): how\n- [A](/docs/a)', 'text/plain'),
  });

test('it joins sitemaps, llms.txt and links, and fetches no page but the first', async () => {
  const { origin, hits } = await listed();
  expect(await map(origin)).toEqual({
    paths: ['/', '/docs/a', '/docs/old/b', '/guide_(new).md', '/about'],
    warnings: [],
  });
  expect(hits.filter((hit) => !/\.(?:txt|xml|gz)$/.test(hit))).toEqual(['/']);
  expect(hits).toEqual([...new Set(hits)]);
  expect((await map(`${origin}/docs/`, { under: true, exclude: ['/old/'] })).paths).toEqual(['/docs/', '/docs/a']);
  expect((await map(origin, { include: ['old'] })).paths).toEqual(['/docs/old/b']);
  expect((await map(`${origin}/one.xml`)).paths).toEqual(['/docs/a']);
});

test('with no sitemap it follows links up to the limit, though every path gives a page', async () => {
  const { origin, hits } = await serve((target) => page('Page', `/${Number(target.slice(1)) + 1 || 1}`));
  expect(await map(origin, { limit: 4 })).toEqual({ paths: ['/', '/1', '/2', '/3'], warnings: [] });
  expect(hits.filter((hit) => !hit.includes('.'))).toEqual(['/', '/1', '/2']);
});

test('a sitemap on a private host that was not named is reported, and not fetched', async () => {
  const other = await serve(() => file(urlset('/secret')));
  const { origin } = await serve({ '/': page('Home'), '/robots.txt': `Sitemap: ${other.origin}/sitemap.xml` });
  expect(await map(origin)).toEqual({ paths: ['/'], warnings: [expect.stringContaining('(private address)')] });
  expect(other.hits).toEqual([]);
});

test('the command prints lines or JSON, and fails if a sitemap is lost', async () => {
  const { origin } = await listed();
  const broken = await serve({ '/': page('Home'), '/sitemap.xml': index('/bad.xml'), '/bad.xml': page('Sorry') });
  const folder = tempFolder({});
  const [json, lost] = await Promise.all([
    dragline(folder, ['map', origin, '--json', '--limit', '2']),
    dragline(folder, ['map', broken.origin]),
  ]);
  expect(JSON.parse(json.stdout)).toEqual([
    { url: `${origin}/`, source: 'start' },
    { url: `${origin}/docs/a`, source: 'sitemap', lastmod: '2024-05-01T00:00:00.000Z' },
  ]);
  expect(json.code).toBe(0);
  expect(lost).toEqual({
    code: 1,
    stdout: `${broken.origin}/\n`,
    stderr: expect.stringContaining('bad.xml was not read'),
  });
});
