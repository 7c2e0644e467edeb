import { Response } from 'dragline';
import { describe, expect, test } from 'vitest';
import { refererFor } from '../../../lib/download/middleware/referer.ts';
import { RetryRequest } from '../../../lib/model/request/errors.ts';
import { systemClock } from '../../../lib/ports/clock.ts';
import { serve } from '../../support/site.ts';
import { answer, client, echo, echoed, named, sharedPorts } from '../http/client.ts';

describe('headers', () => {
  test("the defaults are honest, and a request's own win in any letter case", async () => {
    const { origin } = await serve(() => echo);
    const { get } = client({ settings: { botName: 'prices' } });
    expect(await echoed(get(`${origin}/a?`, {}, 'http://me:pw@from.test/a?b#c'))).toMatchObject({
      url: '/a?',
      headers: {
        'user-agent': 'prices (web crawler; dragline)',
        'accept-language': 'en',
        referer: 'http://from.test/',
      },
    });
    const { headers } = await echoed(
      get(origin, { headers: { 'USER-AGENT': 'mine', 'accept-language': '', 'Content-Length': '9' } }),
    );
    expect(headers['user-agent']).toBe('mine');
    expect(Object.keys(headers)).not.toContain('accept-language');
  });

  test('user agents are taken in turn, but a named jar keeps to one', async () => {
    const { origin } = await serve(() => echo);
    const { get } = client({ settings: { userAgents: ['a', 'b'] } });
    const agent = async (cookiejar?: string) => (await echoed(get(origin, { cookiejar }))).headers['user-agent'];
    expect([await agent(), await agent(), await agent()]).toEqual(['a', 'b', 'a']);
    expect(await agent('jar')).toBe(await agent('jar'));
  });

  test('text cannot add a header or a cookie', async () => {
    const { origin, hits } = await serve({});
    for (const options of [{ headers: { a: '1\r\nb: 2' } }, { cookies: { a: '1; admin=1' } }]) {
      await expect(client().get(origin, options)).rejects.toMatchObject({ reason: 'bad request' });
    }
    expect(hits).toEqual([]);
  });

  test('basic authentication goes only to its host, or comes from the URL', async () => {
    const { origin } = await serve((target) => (target === '/away' ? answer(302, { location: origin }) : echo));
    const { get } = client({ settings: { httpAuth: { 'shop.test': { username: 'me', password: 'pw' } } } });
    const sent = async (url: string) => (await echoed(get(url))).headers.authorization;
    expect(await sent(named(origin, 'shop.test'))).toBe(`Basic ${btoa('me:pw')}`);
    expect(await sent(`${named(origin, 'shop.test')}/away`)).toBeUndefined();
    // Only an echo of the right value is replaced.
    expect(await sent(named(origin, 'you:a%40b@127.0.0.1'))).toBe('Basic [secret password]');
  });

  test.for([
    ['no-referrer-when-downgrade', 'full', 'full', undefined],
    ['no-referrer', undefined, undefined, undefined],
    ['same-origin', 'full', undefined, undefined],
    ['origin', 'origin', 'origin', 'origin'],
    ['strict-origin', 'origin', 'origin', undefined],
    ['origin-when-cross-origin', 'full', 'origin', 'origin'],
    ['strict-origin-when-cross-origin', 'full', 'origin', undefined],
    ['unsafe-url', 'full', 'full', 'full'],
  ] as const)('the referrer policy %s', ([policy, ...expected]) => {
    const values = { full: 'https://a.test/page', origin: 'https://a.test/' };
    const targets = ['https://a.test/b', 'https://b.test/', 'http://a.test/'];
    expect(targets.map((url) => refererFor(values.full, url, policy))).toEqual(
      expected.map((kind) => kind && values[kind]),
    );
  });
});

describe('bodies', () => {
  test('a form keeps its order and takes its encoding', async () => {
    const { origin } = await serve(() => echo);
    const form = [
      ['q', 'чай 中'],
      ['n', 1],
      ['q', 'a\nb&='],
    ] as const;
    expect(await echoed(client().get(origin, { form, formEncoding: 'cp1251' }))).toMatchObject({
      method: 'POST',
      headers: { 'content-type': 'application/x-www-form-urlencoded' },
      body: 'q=%F7%E0%E9+%26%2320013%3B&n=1&q=a%0D%0Ab%26%3D',
    });
    expect(
      await echoed(client().get(`${origin}/?old`, { method: 'get', form: { a: [1, 2], b: undefined } })),
    ).toMatchObject({ url: '/?a=1&a=2', body: '' });
  });

  test('a form with a file is multipart that a standard parser reads back', async () => {
    const { origin } = await serve(() => echo);
    const content = Uint8Array.of(0, 255, 13, 10, 10);
    const { headers, body } = await echoed(
      client().get(origin, { form: { 'a"b': 'é +%', file: { filename: 'é.bin', content } } }),
    );
    const parsed = await new globalThis.Response(Buffer.from(body, 'latin1'), { headers }).formData();
    const file = parsed.get('file') as File;
    expect([parsed.get('a"b'), file.name, new Uint8Array(await file.arrayBuffer())]).toEqual([
      'é +%',
      'é.bin',
      content,
    ]);
  });

  test('JSON and bytes are sent as they are', async () => {
    const { origin } = await serve(() => echo);
    expect(await echoed(client().get(origin, { json: null }))).toMatchObject({
      body: 'null',
      headers: { 'content-type': 'application/json' },
    });
    expect(await echoed(client().get(origin, { method: 'PUT', body: Uint8Array.of(0, 255) }))).toMatchObject({
      method: 'PUT',
      body: '\0\xff',
    });
  });
});

describe('redirects', () => {
  test.for([
    [301, 'POST', 'GET'],
    [302, 'POST', 'GET'],
    [302, 'PUT', 'PUT'],
    [303, 'PUT', 'GET'],
    [307, 'POST', 'POST'],
    [308, 'POST', 'POST'],
  ] as const)('a %i turns %s into %s', async ([status, method, then]) => {
    const { origin } = await serve({ '/': answer(status, { location: '/b' }), '/b': echo });
    const seen = await echoed(client().get(origin, { method, body: 'x', headers: { 'Content-Type': 'text/x' } }));
    expect([seen.method, seen.body, seen.headers['content-type']]).toEqual(
      then === 'GET' ? ['GET', '', undefined] : [then, 'x', 'text/x'],
    );
  });

  test('credentials stay with their origin', async () => {
    const other = await serve(() => echo);
    const { origin } = await serve({
      '/same': answer(302, { location: '/b' }),
      '/b': echo,
      '/': answer(307, { location: other.origin }),
    });
    const options = {
      headers: { Authorization: 'Bearer t', COOKIE: 'a=1' },
      cookies: { b: '2' },
      cookiejar: false,
    } as const;
    expect((await echoed(client().get(`${origin}/same`, options))).headers).toMatchObject({
      authorization: 'Bearer t',
      cookie: 'a=1; b=2',
    });
    const { headers } = await echoed(client().get(origin, { ...options, auth: { username: 'a', password: 'b' } }));
    expect([headers.authorization, headers.cookie]).toEqual([undefined, undefined]);
  });

  test.for([
    ['/caf\xe9?q=\xf7\xe0\xe9', '/caf%E9?q=%F7%E0%E9'],
    ['?q=\xc3\xa9', '/a/b?q=%C3%A9'],
    ['c d%20e', '/a/c%20d%20e'],
    ['\\c', '/c'],
    [['/first', '/second'], '/first'],
  ])('the Location %j leads to %s', async ([location, path]) => {
    const { origin } = await serve(() => answer(302, { location }));
    expect((await client().step(`${origin}/a/b`)).url).toBe(origin + path);
  });

  test('one that is not to be followed is delivered', async () => {
    const { origin } = await serve({ '/': answer(302, { location: '/b' }), '/none': answer(302) });
    const responses = await Promise.all([
      client().get(origin, { dontRedirect: true }),
      client().get(origin, { handleHttpstatusList: [302] }),
      client({ settings: { redirectEnabled: false } }).get(origin),
      client().get(`${origin}/none`),
    ]);
    expect(responses.map(({ status }) => status)).toEqual([302, 302, 302, 302]);
  });

  const meta = (content: string) => `<meta content="${content}" HTTP-EQUIV=Refresh>`;
  test.for([
    [meta('0;url=/b'), '/b'],
    [meta(" 2.5 , URL = '/b?x=1&amp;y=2' "), '/b?x=1&y=2'],
    [meta('0; b'), '/b'],
    [`<base href="/dir/">${meta('0;url=b')}`, '/dir/b'],
    [`<meta charset=cp1251>${meta('0;url=/b?\xf7')}`, '/b?%F7'],
    [meta('100;url=/b'), undefined],
    [meta('30'), undefined],
    [meta('5;url=/'), undefined],
    [meta('0;url=javascript:go()'), undefined],
    [`<noscript>${meta('0;url=/b')}</noscript>`, undefined],
    [`<!-- ${meta('0;url=/b')} --><script>'${meta('0;url=/b')}'</script>`, undefined],
  ])('the refresh in %s leads to %s', async ([html, path]) => {
    const { origin } = await serve({ '/': answer(200, { 'content-type': 'text/html' }, Buffer.from(html!, 'latin1')) });
    const result = await client().step(origin);
    expect(result instanceof Response ? undefined : result.url.slice(origin.length)).toBe(path);
  });

  test('a Refresh header is followed with a GET', async () => {
    const { origin } = await serve({ '/': answer(200, { refresh: '0; url=/b' }), '/b': echo });
    expect(await echoed(client().get(origin, { json: 1 }))).toMatchObject({ method: 'GET', url: '/b' });
  });
});

describe('retries', () => {
  test('a passing fault is tried twice more, and its last answer is delivered', async () => {
    const { origin, hits } = await serve((target) => answer(Number(target.slice(1))));
    const { get, stats } = client();
    expect((await get(`${origin}/503`)).status).toBe(503);
    await get(`${origin}/404`);
    await get(`${origin}/500`, { maxRetryTimes: 0 });
    expect(hits).toEqual(['/503', '/503', '/503', '/404', '/500']);
    expect(stats()).toMatchObject({ 'downloader/request_count': 5, 'downloader/response_status_count/503': 3 });
  });

  test('the wait doubles', async () => {
    const { origin } = await serve({ '/': (request) => request.socket.destroy() });
    const waits: number[] = [];
    const after = (ms: number, act: () => void) => systemClock.after(ms < 10_000 ? waits.push(ms) : ms, act);
    const { get } = client({
      settings: { retryDelay: 1, retryTimes: 3 },
      ports: { clock: { ...systemClock, random: () => 0, after } },
    });
    await expect(get(origin)).rejects.toMatchObject({ reason: 'connection error' });
    expect(waits).toEqual([1000, 2000, 4000]);
  });
});

describe('the HTTP cache', () => {
  const settings = { httpcacheEnabled: true };

  test('lets a later crawl run without the site, redirects to the same URL and cookies included', async () => {
    const { origin, hits } = await serve({
      '/': (request, response) =>
        (request.headers.cookie ? echo : answer(302, { location: '/', 'set-cookie': 'a=1' }))(request, response),
      '/new': echo,
    });
    const ports = sharedPorts();
    const first = await client({ settings, ports }).get(origin);
    const later = client({ settings, ports, crawl: 'later' });
    expect((await later.get(origin)).text).toBe(first.text);
    expect(hits).toHaveLength(2);
    expect((await echoed(later.get(`${origin}/new`))).headers.cookie).toBe('a=1');
  });

  test('misses for another body, an error, an old or damaged entry, and when told to', async () => {
    const { origin, hits } = await serve({ '/': 'page', '/error': answer(500) });
    const ports = sharedPorts();
    let now = 0;
    const { get } = client({
      settings: { ...settings, httpcacheExpirationSecs: 10, retryTimes: 0 },
      ports: { ...ports, clock: { ...systemClock, now: () => now } },
    });
    const reaches = async (...args: Parameters<typeof get>) => {
      const before = hits.length;
      await get(...args);
      return hits.length > before;
    };
    expect([await reaches(origin), await reaches(origin), await reaches(origin, { json: 1 })]).toEqual([
      true,
      false,
      true,
    ]);
    expect([
      await reaches(`${origin}/error`),
      await reaches(`${origin}/error`),
      await reaches(origin, { dontCache: true }),
    ]).toEqual([true, true, true]);
    now = 10_000;
    expect([await reaches(origin), await reaches(origin)]).toEqual([true, false]);
    for (const key of ports.store.files.keys()) ports.store.files.set(key, Buffer.from('damaged'));
    expect(await reaches(origin)).toBe(true);
    await expect(client({ settings: { ...settings, httpcacheIgnoreMissing: true } }).get(origin)).rejects.toMatchObject(
      { reason: 'not in cache' },
    );
  });
});

test("a spider's downloader gets the finished request, may hand it back, and is held to the limits", async () => {
  const { origin } = await serve({ '/': 'from the site' });
  const { get } = client({
    spider: {
      downloader(request, _spider, http) {
        if (request.meta?.hang) return new Promise(() => {});
        return request.meta?.render
          ? new Response(request, { body: request.headers!['User-Agent'] as string })
          : http(request);
      },
    },
  });
  expect((await get(origin)).text).toBe('from the site');
  expect((await get(origin, { meta: { render: true } })).text).toBe('dragline (web crawler)');
  await expect(get(origin, { meta: { render: true }, downloadMaxsize: 3 })).rejects.toMatchObject({
    reason: 'too large',
  });
  await expect(get(origin, { meta: { hang: true }, downloadTimeout: 0.01 })).rejects.toMatchObject({
    reason: 'timeout',
  });
});

test("a user's RetryRequest ends with its reason when the request has no retry left", async () => {
  let attempts = 0;
  const busy = () => Promise.reject(new RetryRequest('busy', { delayMs: ++attempts }));
  const { get } = client({ spider: { middleware: [busy] } });
  await expect(get('http://a.test/')).rejects.toMatchObject({ name: 'RequestError', reason: 'busy' });
  expect(attempts).toBe(3);
  await expect(get('http://a.test/', { maxRetryTimes: 4 })).rejects.toThrow('attempt 5');
});
