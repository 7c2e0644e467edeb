import { expect, test, vi } from 'vitest';
import { cookiesFor, withSetCookies } from '../../../lib/download/session/cookie-jar.ts';
import { serve } from '../../support/site.ts';
import { answer, client, echo, echoed, named, sharedPorts } from '../http/client.ts';

/** `/set?LINE` sets a cookie, and any other page echoes. */
const cookieSite = () =>
  serve((target) =>
    target.startsWith('/set?') ? answer(200, { 'set-cookie': decodeURIComponent(target.slice(5)) }) : echo,
  );
const sent = async (response: Promise<{ text: string }>) => (await echoed(response)).headers.cookie;

test.for([
  ['a=1', 'http://www.shop.test/x/y', 'http://www.shop.test/x/z', 'a=1'],
  ['a=1', 'http://www.shop.test/x/y', 'http://www.shop.test/xz', ''],
  ['a=1', 'http://shop.test/%D1%87/y', 'http://shop.test/%D1%87/z', 'a=1'],
  ['a=1', 'http://shop.test/', 'http://www.shop.test/', ''],
  ['a=1; Domain=.shop.test', 'http://www.shop.test/', 'http://img.shop.test:81/', 'a=1'],
  ['a=1; Domain=other.test', 'http://shop.test/', 'http://other.test/', ''],
  ['a=1; Domain=co.uk', 'http://shop.co.uk/', 'http://shop.co.uk/', ''],
  ['a=1; Domain=127.0.0.1', 'http://127.0.0.1/', 'http://127.0.0.1/', 'a=1'],
  ['a=1; Domain=localhost', 'http://localhost/', 'http://localhost/', 'a=1'],
  ['a=1', 'http://[::1]/', 'http://[::1]/', 'a=1'],
  ['a=1; Secure', 'https://shop.test/', 'http://shop.test/', ''],
  ['a=1; Secure; SameSite=Strict', 'https://shop.test/', 'https://shop.test/', 'a=1'],
  ['__Host-a=1; Path=/x', 'https://shop.test/', 'https://shop.test/x', ''],
  ['a="x, y" z; Expires=soon', 'http://shop.test/', 'http://shop.test/', 'a="x, y" z'],
  ['a=voil\xc3\xa0', 'http://shop.test/', 'http://shop.test/', 'a=voil\xc3\xa0'],
  ['a=1; Max-Age=5', 'http://shop.test/', 'http://shop.test/', ''],
  ['a=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT', 'http://shop.test/', 'http://shop.test/', 'a=1'],
  ['a=1\nb=2\na=; Max-Age=0', 'http://shop.test/', 'http://shop.test/', 'b=2'],
  ['a=1\nb=2\nb=x; Expires=Thu, 01-Jan-1970 00:00:01 GMT', 'http://shop.test/', 'http://shop.test/', 'a=1'],
  ['a=1\nb=2; Path=/x\nc=3\na=4', 'http://shop.test/', 'http://shop.test/x', 'b=2; a=4; c=3'],
])('%j from %s, ten seconds later at %s, gives %j', ([lines, from, to, expected]) => {
  const now = 1e12;
  const jar = withSetCookies([], lines.split('\n'), new URL(from), now);
  expect(
    cookiesFor(jar, new URL(to), now + 10_000)
      .map(({ key, value }) => `${key}=${value}`)
      .join('; '),
  ).toBe(expected);
});

test("a site's cookies always fit a ledger entry, and the newest stay", () => {
  const lines = Array.from({ length: 300 }, (_, i) => `c${i}=${'\xe9'.repeat(4000)}`);
  const jar = withSetCookies([], lines, new URL('http://shop.test/'), 0);
  expect(Buffer.byteLength(JSON.stringify(jar))).toBeLessThan(350_000);
  expect(jar.at(-1)!.key).toBe('c299');
});

test('a worker that has met no cookies sees one as soon as another worker has', async () => {
  const { origin } = await cookieSite();
  const ports = sharedPorts();
  const [a, b] = [client({ ports }), client({ ports })];
  expect(await sent(b.get(origin))).toBeUndefined();
  for (const cookie of ['id=1', 'id=2']) {
    await a.get(`${origin}/set?${cookie}`);
    expect(await sent(b.get(origin))).toBe(cookie);
  }
});

test('cookies that many workers get at once are all kept', async () => {
  const { origin } = await cookieSite();
  const ports = sharedPorts();
  const put = ports.ledger.put.bind(ports.ledger);
  ports.ledger.put = async (writes) => new Promise((done) => setTimeout(done, 2)).then(() => put(writes));
  const workers = Array.from({ length: 4 }, () => client({ ports }));
  await Promise.all(Array.from({ length: 40 }, (_, i) => workers[i % 4]!.get(`${origin}/set?c${i}=1`)));
  expect((await sent(client({ ports }).get(origin))).split('; ')).toHaveLength(40);
});

test('jars, sites and crawls are apart, and cookies can be switched off', async () => {
  const { origin } = await cookieSite();
  const ports = sharedPorts();
  const { get } = client({ ports });
  await get(`${origin}/set?who=ann`, { cookiejar: 'ann' });
  await get(`${origin}/set?who=all`);
  await get(`${origin}/set?who=nobody`, { cookiejar: false });
  const responses = [
    get(origin, { cookiejar: 'ann' }),
    get(origin),
    get(origin, { cookiejar: false }),
    get(named(origin, 'other.test')),
    client({ ports, crawl: 'other' }).get(origin),
    client({ ports, settings: { cookiesEnabled: false } }).get(origin),
  ];
  expect(await Promise.all(responses.map(sent))).toEqual([
    'who=ann',
    'who=all',
    undefined,
    undefined,
    undefined,
    undefined,
  ]);
});

test("a request's cookies join the jar, and a redirect may replace them", async () => {
  const { origin } = await serve({ '/a/b': answer(302, { location: '/', 'set-cookie': 'id=new; Path=/' }), '/': echo });
  const { get } = client();
  expect(await sent(get(`${origin}/a/b`, { cookies: { id: 'old', lang: 'fr' } }))).toBe('id=new; lang=fr');
  expect(await sent(get(origin, { headers: { cookie: 'lang=de' } }))).toBe('lang=de; id=new');
});

test('without cookies a batch costs one read, and a repeated cookie costs no write', async () => {
  const { origin } = await cookieSite();
  const { get, ports } = client();
  const [reads, writes] = [vi.spyOn(ports.ledger, 'get'), vi.spyOn(ports.ledger, 'put')];
  await Promise.all(Array.from({ length: 20 }, (_, i) => get(named(origin, `site${i}.test`))));
  expect([reads.mock.calls.length, writes.mock.calls.length]).toEqual([1, 0]);
  await get(`${origin}/set?a=1;Max-Age=3600`);
  writes.mockClear();
  await get(`${origin}/set?a=1;Max-Age=3600`);
  expect(writes).not.toHaveBeenCalled();
});

test("a ledger's failure is not taken for the request's", async () => {
  const { get, ports } = client();
  vi.spyOn(ports.ledger, 'get').mockRejectedValue(new Error('throttled'));
  await expect(get((await cookieSite()).origin)).rejects.toMatchObject({ name: 'PortError' });
});
