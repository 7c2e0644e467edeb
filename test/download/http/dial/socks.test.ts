import { createServer } from 'node:https';
import { expect, test } from 'vitest';
import { serve } from '../../../support/site.ts';
import { client, echo, echoed, named } from '../client.ts';
import { certificate, listen, rawServer, socksProxy } from '../servers.ts';

test('socks5 is given the checked address and socks5h the name, for http and https', async () => {
  const [plain, proxy] = await Promise.all([serve({ '/a': echo }), socksProxy('ann:pass wörd')]);
  const { port } = await listen(createServer(certificate('shop.test'), (_, response) => response.end('secure')));
  const through = (scheme: string) => ({ proxy: `${scheme}://ann:pass%20wörd@${proxy.host}` });
  const { get } = client({ settings: { tlsUnverifiedHosts: ['*'] }, privateHosts: ['127.0.0.0/8', '::1'] });
  const seen = await echoed(get(`${named(plain.origin, 'shop.test')}/a`, through('socks5')));
  expect([seen.url, seen.headers['proxy-authorization']]).toEqual(['/a', undefined]);
  expect((await get(`https://shop.test:${port}`, through('socks5h'))).text).toBe('secure');
  await get(`${named(plain.origin, '[::1]')}/a`, through('socks5h'));
  expect(proxy.targets).toEqual(['127.0.0.1', 'shop.test', '1'.padStart(32, '0')]);
});

test("a proxy's refusal is named, without its password", async () => {
  const [{ host }, http] = await Promise.all([socksProxy('ann:right'), rawServer((_, socket) => socket.end('HTTP/'))]);
  const failure = (proxy: string) =>
    client()
      .get('http://shop.test:1', { proxy })
      .catch(({ reason, message }) => `${reason}: ${message}`);
  expect(await failure(`socks5://${host}`)).toMatch(/^proxy error: .*wants a login/);
  expect(await failure(`socks5://ann:hidden@${host}`)).toMatch(/^proxy error: (?!.*hidden).*refused the user name/);
  expect(await failure(`socks5://ann:right@${host}`)).toMatch(/the connection was refused/);
  expect(await failure(http.origin.replace('http', 'socks5'))).toMatch(/does not speak SOCKS5/);
});

test.for(['socks5', 'socks5h'])('%s is no way round the address check, for the site or the proxy', async (scheme) => {
  const [site, { host, targets }] = await Promise.all([serve({}), socksProxy()]);
  const options = { proxy: `${scheme}://${host}` };
  const url = named(site.origin, 'inside.test');
  for (const privateHosts of [[host], ['inside.test']])
    await expect(client({ privateHosts }).get(url, options)).rejects.toMatchObject({ reason: 'private address' });
  expect([...targets, ...site.hits]).toEqual([]);
});
