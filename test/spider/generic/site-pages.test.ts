import { LinkExtractor, Response } from 'dragline';
import { expect, test } from 'vitest';
import { answer } from '../../download/http/client.ts';
import { crawl } from '../../support/crawl.ts';
import { type Handler, page, serve } from '../../support/site.ts';

const titlesOf = async ({ rows }: any) => (await rows('pages')).map(({ title }) => title).sort();

const FRAMES = `<iframe title="a > b" SRC='/inline?a&amp;b'><a href="/fallback"></a></iframe>
  <iframe src="http://other.test/"></iframe><iframe src="about:blank"></iframe><iframe></iframe>`;

test('site follows the frames and iframes of its own site', async () => {
  const { origin, hits } = await serve({
    '/': '<title>set</title><frameset><frame src=menu><frameset><frame src="main"/></frameset></frameset>',
    '/menu': page('menu'),
    '/main': page('main') + FRAMES,
    '/inline?a&b': page('inline'),
  });
  expect(await titlesOf(await crawl(`${origin}/`))).toEqual(['inline', 'main', 'menu', 'set']);
  expect(hits).not.toContain('/fallback');
});

test('a link extractor takes frames and pages named like files, unless it is told what to take', () => {
  const body = FRAMES + page('', '/learn/vue.js', '/wiki/File:Map.png', '/map.png', '/setup.py');
  const response = new Response({ url: 'http://a.test/' }, { body, headers: { 'content-type': 'text/html' } });
  const paths = (options = {}) => new LinkExtractor(options).extractLinks(response).map(({ url }) => url.slice(13));
  expect(paths()).toEqual(['/inline?a&b', '/learn/vue.js', '/wiki/File:Map.png']);
  expect(paths({ tags: 'a', denyExtensions: ['js', 'png'] })).toEqual(['/setup.py']);
});

test('site asks for a page whose name only ends like a file, and for every file if told to', async () => {
  const pages = ['/tags/node.js', '/learn/Vue.JS', '/x/y/blob/main/a.png', '/Datei:Karte.jpg', '/sites/abc.net.au'];
  const { origin } = await serve((target) => (target === '/' ? page('/', ...pages, '/view/a.pdf') : page(target)));
  expect(await titlesOf(await crawl(`${origin}/`))).toEqual(['/', ...pages].sort());
  expect(await titlesOf(await crawl(`${origin}/`, { args: { skipFiles: false } }))).toContain('/view/a.pdf');
});

test.each(['utf8', 'utf16le'] as const)('site counts a shell in %s, and no page that has prose', async (encoding) => {
  const script = '<script src=app.js></script>';
  const texts = {
    '/': `<a href=/prose></a><div id=app></div>${script}`,
    '/prose': `<p>${'Word. '.repeat(50)}${script}`,
  };
  const { origin } = await serve((target) => (_, response) => {
    const body = Buffer.from(`\ufeff${texts[target as '/'] ?? ''}`, encoding);
    response.writeHead(200, { 'content-type': 'text/html' }).end(body);
  });
  expect((await crawl(`${origin}/`)).stats).toMatchObject({ done: 2, shells: 1 });
});

test('site leaves an endless stream after its headers', async () => {
  const endless =
    (head: string): Handler =>
    ({ socket }) => {
      socket.write(`${head}\r\n\r\n`);
      const timer = setInterval(() => socket.write(Buffer.alloc(2000, 1)), 20);
      socket.on('close', () => clearInterval(timer));
    };
  const { origin } = await serve({
    '/': page('home', '/radio', '/old-radio', '/events', '/camera'),
    '/radio': endless('HTTP/1.0 200 OK\r\nContent-Type: audio/mpeg'),
    '/old-radio': endless('ICY 200 OK\r\nicy-name: Jazz'),
    '/events': endless('HTTP/1.1 200 OK\r\nContent-Type: text/event-stream'),
    '/camera': endless('HTTP/1.1 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=a'),
  });
  const { stats } = await crawl(`${origin}/`);
  expect(Object.entries(stats).filter(([name]) => name.includes('unwanted'))).toEqual([['skipped/unwanted body', 4]]);
});

test('site finds HTML whatever comes before it, and XHTML that is served as XML', async () => {
  const comment = `<!-- ${'licence '.repeat(5000)}-->`;
  const xhtml = (title: string) =>
    `<html xmlns="http://www.w3.org/1999/xhtml"><head><title>${title}</title></head><body><a href="/next"/></body></html>`;
  const routes = {
    '/comment': answer(200, {}, comment + page('comment')),
    '/spaces': answer(200, {}, '\n'.repeat(5000) + page('spaces')),
    '/declared': answer(200, {}, `<?xml version="1.0"?>${comment}${xhtml('declared')}`),
    '/xml': answer(200, { 'content-type': 'text/xml' }, `<?xml version="1.0"?>${comment}${xhtml('caf&eacute;')}`),
    '/feed': answer(200, { 'content-type': 'text/xml' }, '<rss><title>feed</title><html></html></rss>'),
    '/refresh': `<script>${'a();'.repeat(100_000)}</script><META HTTP-EQUIV = "Refresh" CONTENT="0;URL=/moved">`,
    '/quoted': `<title>quoted</title>${comment}<script>'<meta http-equiv=refresh content="0;/never">'</script>`,
  };
  const { origin } = await serve({
    ...routes,
    '/': page('', ...Object.keys(routes)),
    '/next': page('next'),
    '/moved': page('moved'),
  });
  expect((await titlesOf(await crawl(`${origin}/`))).join()).toBe(',café,comment,declared,moved,next,quoted,spaces');
});
