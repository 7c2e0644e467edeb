import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createSocket } from 'node:dgram';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { defineItem, defineSpider, type Render, type Response, secret, z } from '../../lib/index.ts';
import { send } from '../support/apps.ts';
import { crawl } from '../support/crawl.ts';
import { type Handler, serve } from '../support/site.ts';

const Seen = defineItem('seen', { path: z.string(), status: z.int(), text: z.string(), more: z.string() });

const shell = (script: string) => `<!doctype html><meta charset=utf-8><div id=app></div><script>${script}</script>`;

/** Crawls these paths, each rendered its own way, and gives the text of each page's `#app` and each failure's reason. */
async function render(
  origin: string,
  pages: Record<string, Render>,
  spider: object = {},
  more?: (response: Response) => string,
) {
  const { rows, stats, ports } = await crawl(
    defineSpider({
      name: 'pages',
      items: [Seen],
      startRequests() {
        return Object.entries(pages).map(([path, render]) => this.request(origin + path, 'parse', { render }));
      },
      callbacks: {
        *parse(response) {
          const [path, text] = [response.url.slice(origin.length), response.css('#app ::text').getAll().join('')];
          yield Seen({ path, status: response.status, text, more: more?.(response) ?? '' });
        },
      },
      ...spider,
    }),
  );
  const seen = await rows('seen');
  const unseen = (await rows('requests')).filter(({ outcome }) => outcome !== 'done');
  return {
    stats,
    rows,
    ports,
    seen: Object.fromEntries(seen.map((row) => [row.path, row])),
    texts: Object.fromEntries(seen.map(({ path, text }) => [path, text])),
    reasons: Object.fromEntries(unseen.map(({ url, reason }) => [url.slice(origin.length), reason])),
    errors: unseen.map(({ error }) => error).join('\n'),
  };
}

test('a request waits, scrolls, presses, acts and captures, and gets the document with its DOM', async () => {
  const add = `let n = 0; const add = async () => { if (n < 3) app.insertAdjacentHTML('beforeend', '<p style="height:2000px">' + await (await fetch('/api?n=' + n++)).text()); }; add();`;
  const { origin, hits } = await serve((target) => {
    if (target.startsWith('/api')) return send('application/json', target.at(-1)!);
    return {
      '/lib.js': send('text/javascript; charset=utf-8', `app.textContent = 'Zoë'`),
      '/quiet': send(
        'text/html; charset=iso-8859-1',
        '<div id=app></div><img src=/picture.png><script src=/lib.js></script>',
        { 'x-kept': 'yes' },
        203,
      ),
      '/polls': `<div id=app></div><script src=/lib.js></script><script>setInterval(() => fetch('/api?n=9'), 100)</script>`,
      '/late': shell(`app.textContent = 'a'; setTimeout(() => app.innerHTML = '<b>late</b>', 1200)`),
      '/scroll': shell(
        `${add} onscroll = () => n === app.children.length && scrollY + innerHeight >= document.body.scrollHeight && add()`,
      ),
      '/more': `<button onclick="add()">More</button>${shell(add)}`,
      '/act': `<input oninput="app.textContent = this.value"><div id=app>-</div>`,
      '/leaves': shell(`location.replace('/arrived')`),
      '/arrived': shell(`alert('hello'); app.textContent = 'arrived'`),
      '/sneaks': shell(`location.href = '/forbidden'`),
      '/robots.txt': send('text/plain', 'User-agent: *\nDisallow: /forbidden'),
    }[target];
  });
  const { texts, seen, reasons, rows, ports } = await render(
    origin,
    {
      '/quiet': true,
      '/polls': true,
      '/late': { waitFor: '#app b' },
      '/scroll': { scroll: true, capture: /\/api\?n=[12]/ },
      '/more': { loadMore: 'button', maxRounds: 1 },
      '/act': { action: 'type', screenshot: true },
      '/leaves': true,
      '/sneaks': true,
    },
    { actions: { type: (page: any) => page.fill('input', 'typed') } },
    (response) =>
      response.headers['x-kept'] ?? response.screenshot ?? JSON.stringify(response.captured.map((one) => one.json())),
  );
  expect(reasons).toEqual({ '/forbidden': 'robots.txt' });
  expect(texts).toEqual({
    '/quiet': 'Zoë',
    '/polls': 'Zoë',
    '/late': 'late',
    '/scroll': '012',
    '/more': '01',
    '/act': 'typed',
    '/arrived': 'arrived',
  });
  expect(seen['/quiet']).toMatchObject({ status: 203, more: 'yes' });
  expect(seen['/scroll'].more).toBe('[1,2]');
  expect(await rows('dragline_files')).toMatchObject([
    { path: seen['/act'].more, content_type: 'image/png', width: 1280 },
  ]);
  expect(await ports.store.get(seen['/act'].more)).toBeDefined();
  expect(hits.filter((hit) => /lib|picture|quiet|forbidden/.test(hit)).sort()).toEqual(['/lib.js', '/quiet']);
});

test('a page reaches no unlisted server by any kind of connection, and no file', async () => {
  let contacts = 0;
  const tcp = createServer((socket) => (contacts++, socket.destroy())).listen(0, '127.0.0.1');
  await once(tcp, 'listening');
  const { port } = tcp.address() as { port: number };
  const udp = createSocket('udp4', () => contacts++).bind(port, '127.0.0.1');
  onTestFinished(() => void (tcp.close(), udp.close()));
  const tries = (host: string) => `
    for (const attempt of [
      () => fetch('http://${host}/fetch', { mode: 'no-cors' }),
      () => fetch('https://${host}/secure', { mode: 'no-cors' }),
      () => new WebSocket('ws://${host}/socket'),
      () => new EventSource('http://${host}/events'),
      () => navigator.sendBeacon('http://${host}/beacon'),
      () => new WebTransport('https://${host}/').ready,
      () => open('http://${host}/popup'),
      () => {
        const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:${host}' }] });
        peer.createDataChannel('data');
        return peer.setLocalDescription();
      },
    ]) (async () => attempt())().catch(() => {});`;
  const markup = (host: string) => `
    <link rel=preconnect href="http://${host}"><link rel=prefetch href="http://${host}/prefetch">
    <link rel=stylesheet href="http://${host}/style"><img src="http://${host}/image"><video src="http://${host}/video"></video>
    <iframe src="http://${host}/frame"></iframe><iframe src=/bounce></iframe><script src=/bounce></script>
    <script type=speculationrules>{"prefetch":[{"urls":["http://${host}/guess"]}]}</script>
    <script>${tries(host)}; new Worker('/worker.js'); new SharedWorker('/worker.js'); navigator.serviceWorker.register('/worker.js')</script>`;
  const unlisted = `127.0.0.1:${port}`;
  const routes = {
    '/bounce': send('text/html', '', { location: `http://${unlisted}/redirected` }, 302),
    '/worker.js': send('text/javascript', `${tries(unlisted)}; fetch('/from-worker')`),
  };
  // Another site's frame runs in a process of its own, and only the proxy sees what it does.
  const other = await serve({
    ...routes,
    '/': `<script>new EventSource('/stream'); new WebSocket('/socket')</script>${markup(unlisted)}`,
    '/secret': 'not for other origins',
  });
  const otherOrigin = other.origin.replace('127.0.0.1', 'localhost');
  const { origin, hits } = await serve({
    ...routes,
    '/': `${markup(unlisted)}<iframe src="${otherOrigin}/"></iframe>${shell(`
      Promise.allSettled([fetch('${otherOrigin}/secret'), fetch('${import.meta.url}')])
        .then((results) => app.textContent = results.map(({ status }) => status))`)}`,
    '/leaves': shell(`location.href = 'http://${unlisted}/page'`),
    '/plain': '<div id=app>plain</div>',
  });
  const { texts, reasons } = await render(
    origin,
    { '/': { resources: ['image', 'media'], action: 'popUp' }, '/leaves': true, '/plain': { action: 'file' } },
    {
      settings: { privateHosts: [new URL(otherOrigin).host], robotstxtObey: false },
      actions: {
        popUp: (page: any) => page.evaluate(`void open('http://${unlisted}/popup')`),
        file: (page: any) => page.goto(import.meta.url),
      },
    },
  );
  expect(contacts).toBe(0);
  expect(texts).toEqual({ '/': 'rejected,rejected' });
  expect(new Set(Object.values(reasons))).toEqual(new Set(['action error', 'private address']));
  // The same kinds of connection do reach servers that are allowed.
  expect(hits).toEqual(expect.arrayContaining(['/bounce', '/from-worker']));
  expect(other.hits).toEqual(expect.arrayContaining(['/stream', '/socket', '/from-worker', '/secret']));
});

test('a page finds nothing of the one before it in its tab', async () => {
  const page = shell(`
    const found = [name, sessionStorage.length, localStorage.length, history.length > 2, document.visibilityState];
    const store = () => (name = sessionStorage.mark = localStorage.mark = 'left');
    store();
    onpagehide = store;
    onbeforeunload = (event) => event.preventDefault();
    history.pushState(null, '');
    setInterval(store, 1);
    requestAnimationFrame(() => (app.innerHTML = '<b>' + found));`);
  const { origin } = await serve(() => page);
  const ready = { waitFor: 'b' };
  const settings = { renderConcurrency: 1, robotstxtObey: false };
  const { texts } = await render(origin, { '/1': ready, '/2': ready, '/3': ready }, { settings });
  expect(Object.values(texts)).toEqual(Array(3).fill(',0,0,false,visible'));
});

test('a blank page is not taken as it is while its data is slow to come', async () => {
  const { origin } = await serve({
    '/slow': shell(`fetch('/data').then(async (data) => (app.textContent = await data.text()))`),
    // Later than the wait for a page that shows something would end.
    '/data': (_, response) => void setTimeout(() => response.end('at last'), 11_000),
  });
  expect((await render(origin, { '/slow': true })).texts).toEqual({ '/slow': 'at last' });
});

test('a page that runs out of time is tried once more', async () => {
  const { origin, hits } = await serve({ '/never': shell('') });
  const { reasons } = await render(origin, { '/never': { waitFor: 'h1', timeout: 1 } });
  expect(reasons).toEqual({ '/never': 'render timeout' });
  // A window that is slow to open earns a third.
  expect(hits.filter((hit) => hit === '/never').length).toBeGreaterThan(1);
});

test('a page that spins, crashes, or asks for too much fails alone', async () => {
  const { origin } = await serve({
    '/spins': shell('for (;;);'),
    '/crashes': '<p>Soon',
    '/floods': shell(`for (let n = 0; n < 50; n++) fetch('/good?' + n)`),
    '/heavy': shell(`fetch('/megabyte')`),
    '/megabyte': 'x'.repeat(1e6),
    '/downloads': `<a download href=/megabyte></a>${shell(`document.links[0].click(); app.textContent = 'still here'`)}`,
    '/broken': '<div id=app></div><script src=/down.js></script>',
    '/down.js': send('text/plain', '', {}, 503),
    '/good': shell(`app.textContent = 'good'`),
  });
  const crash = async (page: any) => (await page.context().newCDPSession(page)).send('Page.crash');
  const pages = { '/floods': true, '/heavy': true, '/downloads': true, '/broken': true, '/good': true };
  const { texts, reasons } = await render(
    origin,
    { '/spins': { timeout: 4 }, '/crashes': { action: 'crash' }, ...pages },
    { settings: { renderMaxRequests: 20, renderMaxsize: 500_000, retryTimes: 0 }, actions: { crash } },
  );
  expect(reasons).toEqual({
    '/spins': 'render timeout',
    '/crashes': 'page crashed',
    '/floods': 'too many subrequests',
    '/heavy': 'too large',
    '/broken': 'render incomplete',
  });
  expect(texts).toEqual({ '/downloads': 'still here', '/good': 'good' });
});

test("a login in the browser serves plain requests, and the browser gets the crawl's cookies and user agent", async () => {
  process.env.RENDER_TEST_PASSWORD = 'open sesame';
  const members =
    (body: (cookie: string, agent: string) => string): Handler =>
    (request, response) => {
      const { cookie = '', 'user-agent': agent = '' } = request.headers;
      send('text/html', body(cookie, agent), {}, cookie.includes('session=1') ? 200 : 401)(request, response);
    };
  const { origin } = await serve({
    '/login': `<form method=post action=/session><input name=password></form><script>document.cookie = 'script=1'</script>`,
    '/session': async (request, response) => {
      const isRight = String((await once(request, 'data'))[0]) === 'password=open+sesame';
      response.writeHead(303, { location: '/welcome', 'set-cookie': `session=${Number(isRight)}; HttpOnly` }).end();
    },
    '/welcome': '<h1>Welcome</h1>',
    '/plain': members((cookie) => `<div id=app>${cookie.split('; ').sort().join()}</div>`),
    '/who': members((_, agent) => agent),
    '/app': members(() =>
      shell(
        `fetch('/who').then(async (who) => app.textContent = [who.status, await who.text(), navigator.userAgent, document.cookie])`,
      ),
    ),
  });
  const { texts, errors } = await render(
    origin,
    { '/plain': false, '/app': true },
    {
      settings: { userAgent: 'tester' },
      login: {
        isLoggedOut: ({ status }: Response) => status === 401,
        logIn: (fetch: any) => fetch(`${origin}/login`, { render: { action: 'signIn', waitFor: 'h1' } }),
      },
      actions: {
        async signIn(page: any, { reveal }: any) {
          await page.fill('input', await reveal(secret('RENDER_TEST_PASSWORD')));
          await page.press('input', 'Enter');
        },
      },
    },
  );
  expect(errors).toBe('');
  expect(texts).toEqual({ '/plain': 'script=1,session=1', '/app': '200,tester,tester,script=1' });
});

test("a rendered page's scripts send its credentials to its own origin alone, and its referrer policy holds", async () => {
  const got: Record<string, unknown[]> = {};
  const noting =
    (body: string): Handler =>
    ({ url, headers }, response) => {
      got[url!] = [headers.authorization, headers['x-api-key'], headers.referer];
      response.writeHead(200, { 'content-type': 'text/html', 'referrer-policy': 'no-referrer' }).end(body);
    };
  const other = await serve({ '/script': noting(''), '/moved': noting('') });
  const home = await serve({
    '/?t=1': noting(
      shell(`Promise.allSettled([fetch('/data'), fetch('${other.origin}/script')])
        .then(() => (app.innerHTML = '<a href="${other.origin}/moved">on</a>'))`),
    ),
    '/data': noting(''),
  });
  const settings = { privateHosts: ['127.0.0.1'], defaultRequestHeaders: { 'X-Api-Key': 'key' } };
  const callbacks = { parse: (response: Response) => response.followAll(response.css('a'), 'parse') };
  await render(home.origin.replace('//', '//ann:pw@'), { '/?t=1': { waitFor: 'a' } }, { settings, callbacks });
  const [own, none] = [[`Basic ${btoa('ann:pw')}`, 'key', undefined], Array(3).fill(undefined)];
  expect(got).toEqual({ '/?t=1': own, '/data': own, '/script': none, '/moved': none });
});

test('scrape() renders, and its process then ends by itself', async () => {
  const { origin } = await serve((path) => shell(`app.textContent = 'Made for ${path}'`));
  const script = `import { scrape } from 'dragline/run';
    const pages = await Promise.all([['/a', true], ['/b', 'auto'], ['/c', false]].map(([path, render]) => scrape('${origin}' + path, { render })));
    console.log(JSON.stringify(pages.map((page) => [page.rendered, page.css('#app::text').get('')])));`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script]);
  expect(JSON.parse(stdout)).toEqual([
    [true, 'Made for /a'],
    [true, 'Made for /b'],
    [false, ''],
  ]);
});

test('a screenshot does not show a secret that its action typed', async () => {
  const { origin } = await serve({
    '/': `<p id=app style="width:600px">&nbsp;</p><input oninput="app.textContent = this.value"><textarea></textarea>`,
  });
  const picture = async (value: string) => {
    process.env.RENDER_TEST_CODE = value;
    const type = async (page: any, { reveal }: any) => {
      for (const field of ['input', 'textarea']) await page.fill(field, await reveal(secret('RENDER_TEST_CODE')));
    };
    const { rows } = await render(origin, { '/': { action: 'type', screenshot: true } }, { actions: { type } });
    return (await rows('dragline_files'))[0].sha256 as string;
  };
  const first = await picture('open sesame');
  expect([first, await picture('swordfish 42')]).toEqual([expect.any(String), first]);
});
