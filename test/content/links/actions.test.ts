import { expect, test } from 'vitest';
import { isAction } from '../../../lib/content/links/actions.ts';
import { Document } from '../../../lib/content/links/document.ts';
import { isOtherView } from '../../../lib/content/links/views.ts';
import { defineSpider } from '../../../lib/index.ts';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';

const urls = (list: string) => list.split(/\s+/).map((path) => new URL(path, 'http://a.test').href);

test('links that act are known by their URLs', () => {
  const acting = `/logout /users/sign_out /account/log-out/ /logout.php?next=/ /Account/LogOff /account/logout.html
    /wp-login.php?action=logout&_wpnonce=1 /index.php?title=Special:UserLogout&returnto=A /wiki/Spezial:Abmelden
    /doku.php?id=a&do=logout&sectok=1 /?logout=1 /ucp.php?mode=logout /index.php?route=account/logout /abmelden
    /déconnexion /cerrar-sesion /sair /выйти /退出 /ログアウト /로그아웃 /çıkış /logout;jsessionid=1
    /index.php?title=A&action=rollback&from=B&token=1 /post.php?post=1&action=trash&_wpnonce=1
    /index.php?action=markpatrolled&token=1 /posts/1/delete?csrf_token=1 /course.php?delete=3&sesskey=1
    /doku.php?do=admin&fn[delete][ann]=1&sectok=1 /?add-to-cart=1 /cart/add?id=1 /checkout/cart/add/product/1/ /cart.php?action=add&id=1 /add_to_basket/7
    /api.php?action=changecontentmodel&token=1 /api.php?action=setpagelanguage&token=1 /unsubscribe?u=1 /newsletter/unsubscribe/a1b2 /mail?action=unsubscribe
    /support/logout.php?auth=1 /help/users/sign_out /blog/admin/logout/ /buy-now?id=1 /lamp/buy-now
    /logout/0b1c2d3e-abcd-efab-8123-0123456789ab /unsubscribe/our-weekly-news-for-members
    /session/destroy /user_sessions/delete /destroy_session.php /?action=session_destroy`;
  expect(urls(acting).filter((url) => !isAction(url))).toEqual([]);
});

test('pages about them are not', () => {
  const reading = `/help/how-to-delete-an-account /api/logout.html /?action=view /files/a.pdf?token=1 /download?id=1&token=1
    /?action=download&token=1 /archive/a.zip?token=1 /docs/logout /wiki/Logout /search?q=logout /blog/unsubscribe
    /doku.php?id=logout /index.php?title=Help:Logout /cart /login?next=/logout /index.php?action=delete /list?pageToken=1&add=1
    /logout-best-practices /tags/add-to-cart /library/sys.html /salir/de-fiesta
    /salir/los-mejores-bares-de-madrid /salir/2024/05/10-planes-para-hoy /commands/unsubscribe/ /cli/logout /sdk/js/signOut
    /api-reference/auth/logout /user-guide/logout /components/add-to-cart /blob/main/logout.php /buy-now/
    /docs/session/destroy /sessions/12 /manual/en/function.session-destroy.php`;
  expect(urls(reading).filter(isAction)).toEqual([]);
});

const HOME = `${page('', '/a', '/logout', '/posts/1')}<a href="/posts/1" data-method="delete">x</a>
  <a data-method="post" href="/like">x</a><a data-turbo-method="delete" href="/drop">x</a><a data-method="GET" href="/b">x</a>`;
const settings = { robotstxtObey: false };

test.for(['site', 'rules', 'followAll'])('%s leaves them out, unless told not to', async (way) => {
  const { origin, hits } = await serve((target) => (target === '/' ? HOME : page('')));
  const spider = defineSpider({
    name: 'gather',
    startUrls: [`${origin}/`],
    items: [],
    rules: way === 'rules' ? [{}] : undefined,
    callbacks: { parse: (response) => response.followAll(response.css('a'), 'parse') },
  });
  const target = way === 'site' ? `${origin}/` : spider;
  const { stats } = await crawl(target, { settings });
  expect([hits.splice(0).sort(), stats['dropped/action link']]).toEqual([['/', '/a', '/b', '/posts/1'], 3]);
  await crawl(target, { settings: { ...settings, skipActionLinks: false } });
  expect(hits).toHaveLength(7);
});

test('a link that the spider follows by itself is fetched', async () => {
  const { origin, hits } = await serve({ '/': HOME, '/logout': page('') });
  const spider = defineSpider({
    name: 'own',
    startUrls: [`${origin}/`],
    items: [],
    callbacks: { parse: (response) => [response.follow('/logout', 'parse')] },
  });
  await crawl(spider, { settings });
  expect(hits).toEqual(['/', '/logout']);
});

test.for<[string, string, boolean]>([
  ['/a?printable=yes', '', true],
  ['/index.php?title=A&oldid=3', '', true],
  ['/a?rev=3', '<meta name="robots" content="noindex">', true],
  [
    '/wiki/Spezial:Letzte_%C3%84nderungen',
    '<body class="mediawiki ltr ns--1 ns-special mw-special-Recentchanges">',
    true,
  ],
  ['/index.php?title=Special%3AAllPages', '<body class="mediawiki ns-special">', true],
  ['/wiki/Help:Special_pages', '<body class="mediawiki ns-12"><code>class="ns-special "</code>', false],
  ['/book/print.html', '<!-- Book generated using mdBook --><script>window.print()</script>', true],
  ['/a/print/', '<link rel="canonical" href="/a/">', true],
  ['/functions/print.html', '<link rel="canonical" href="/3/functions/print.html">', false],
  ['/doku.php?id=a&do=', '<link rel="canonical" href="/doku.php?id=a">', true],
  ['/item/1?returnUrl=%2Flist', '<link rel="canonical" href="/item/1"><input type="password">', false],
  ['/login?returnUrl=%2Flist', '<input type="password">', true],
  ['/a?return_to=/&print=1', '', true],
  ['/index.php?action=info&id=5', '', false],
  ['/index.php?title=A&action=info', '<meta name="robots" content="noindex">', true],
  ['/a?action=history', '<link rel="canonical" href="/a">', true],
  ['/trails?diff=easy', '', false],
  ['/books/7?format=print', '', false],
  ['/about/history/', '', false],
  ['/manual?version=2', '', false],
  ['/doku.php?id=new', '<meta name="robots" content="noindex">', false],
])('whether %s is another view', ([path, html, expected]) => {
  expect(isOtherView(new Document(`http://a.test${path}`, Buffer.from(html), 'utf-8', 'html'))).toBe(expected);
});

test('a page named like an order acts only in a session', () => {
  const acting = urls(
    '/logout.html /logout.htm /shop/sign-out.shtml /app/logoff.xhtml?a=1 /de/abmelden.html /unsubscribe.html',
  );
  expect(acting.filter((url) => !isAction(url, true) || isAction(url))).toEqual([]);
  expect(urls('/signout.aspx /logout.phtml /logout.faces /Logout.mvc').filter((url) => !isAction(url))).toEqual([]);
  const about = urls('/api/logout.html /docs/logout.html /help/sign-out.htm /how-to-logout.html');
  expect(about.filter((url) => isAction(url, true))).toEqual([]);
});

const from = (more: object) => (url: string) => ({ startRequests: () => [{ url, callback: 'parse', ...more }] });

test.for<[string, (url: string) => object, boolean]>([
  ['only a cookie that the site set', from({}), true],
  ['a login', (url) => ({ startUrls: [url], login: { isLoggedOut: () => false, async logIn() {} } }), false],
  ['a default header', (url) => ({ startUrls: [url], settings: { defaultRequestHeaders: { Cookie: 's=1' } } }), false],
  ['a password in its URL', (url) => ({ startUrls: [url.replace('//', '//ann:password@')] }), false],
  ['cookies', from({ cookies: { s: '1' } }), false],
  ['a header', from({ headers: { 'X-Api-Key': 'key' } }), false],
  ['a form', from({ form: [['user', 'ann']] }), false],
])('whether a crawl with %s follows logout.html', async ([, start, isFollowed]) => {
  const { origin, hits } = await serve({
    '/': (_, response) => response.writeHead(302, { location: '/home', 'set-cookie': 'id=1' }).end(),
    '/home': page('', '/a'),
    '/a': page('', '/logout.html', '/b'),
  });
  const spider = defineSpider({
    name: 'member',
    items: [],
    ...start(`${origin}/`),
    callbacks: { parse: (response) => response.followAll(response.css('a'), 'parse') },
  });
  await crawl(spider, { settings });
  expect([hits.includes('/b'), hits.includes('/logout.html')]).toEqual([true, isFollowed]);
});

test('a retry knows that a page lies behind a form', async () => {
  const routes: Record<string, string> = { '/': page('', '/a') };
  const { origin, hits } = await serve(routes);
  const spider = defineSpider({
    name: 'member',
    items: [],
    ...from({ form: [['user', 'ann']] })(`${origin}/`),
    callbacks: { parse: (response) => response.followAll(response.css('a'), 'parse') },
  });
  const first = await crawl(spider, { settings });
  routes['/a'] = page('', '/logout.html', '/b');
  await crawl(spider, { settings, retry: first.id }, first.ports);
  expect([hits.includes('/b'), hits.includes('/logout.html')]).toEqual([true, false]);
});
