import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { secret } from 'dragline';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { isPublicAddress } from '../../../lib/download/http/addresses.ts';
import { isHostPattern, matchHosts } from '../../../lib/model/web/host-patterns.ts';
import { crawlKey } from '../../../lib/state/crawls.ts';
import { markSeeded } from '../../../lib/state/seeded-hosts.ts';
import { tempFolder } from '../../support/folder.ts';
import { serve } from '../../support/site.ts';
import { answer, client, echo, echoed, named, sharedPorts } from './client.ts';
import http from 'node:http';
import https from 'node:https';

test('only addresses on the public internet are public', () => {
  const closed =
    `0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.255.0.9 169.254.1.1 172.16.0.1 172.31.255.255 192.168.0.1 198.18.0.1
    224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 ::ffff:a00:1 ::ffff:0:0 0:0:0:0:0:FFFF:a9fe:101 64:ff9b::a00:1 64:ff9b::1
    64:ff9b:1::1 2002:a00:1:: 2001::1 fc00::1 fd00::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1 localhost 1.2.3`.split(
      /\s+/,
    );
  const open =
    '1.1.1.1 9.255.255.255 100.128.0.1 172.15.255.255 172.32.0.1 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::101:101'.split(
      ' ',
    );
  expect([...closed, ...open].filter(isPublicAddress)).toEqual(open);
});

test('host patterns name a host, a port, a domain or a range', () => {
  const matches = matchHosts(['Shop.test', 'api.test:443', '*.wiki.test', '127.1.0.0/16', '::1']);
  const yes = [
    'http://shop.test:81',
    'https://api.test',
    'http://wiki.test',
    'http://a.b.wiki.test',
    'http://127.1.2.3',
    'http://[::1]',
  ];
  const no = ['http://a.shop.test', 'http://api.test', 'http://notwiki.test', 'http://127.2.0.1'];
  expect([...yes, ...no].filter((url) => matches(new URL(url)))).toEqual(yes);
  expect(['https://shop.test', 'shop.test/a', '10.0.0.0/33', '', 'a*.test'].filter(isHostPattern)).toEqual([]);
});

describe('private addresses', () => {
  const refused = { reason: 'private address' };

  test('are refused however they are spelt, and nothing is sent', async () => {
    const { origin, hits } = await serve({});
    for (const host of ['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', 'innocent.test']) {
      await expect(client({ privateHosts: [] }).get(named(origin, host))).rejects.toMatchObject(refused);
    }
    expect(hits).toEqual([]);
  });

  test('a seeded host and its www twin are exempt, but not another port that it redirects to', async () => {
    const other = await serve({});
    const { origin } = await serve({
      '/': 'page',
      '/away': answer(302, { location: named(other.origin, 'shop.test') }),
    });
    const { get, ports } = client({ privateHosts: 'seeded' });
    await markSeeded(ports.ledger, 'test', [named(origin, 'shop.test')]);
    expect((await get(named(origin, 'www.shop.test'))).text).toBe('page');
    await expect(get(`${named(origin, 'shop.test')}/away`)).rejects.toThrow(/PRIVATE_HOSTS/);
    expect(other.hits).toEqual([]);
  });

  test('a retry inherits the exemption, and another crawl gets neither it nor the open connection', async () => {
    const { origin } = await serve({ '/': 'page' });
    const ports = sharedPorts();
    await markSeeded(ports.ledger, 'first', [origin]);
    await ports.ledger.put([{ ...crawlKey('again'), tag: 'a', value: { retryOf: ['first'] } }]);
    expect((await client({ ports, privateHosts: 'seeded', crawl: 'again' }).get(origin)).text).toBe('page');
    await expect(client({ ports, privateHosts: 'seeded', crawl: 'other' }).get(origin)).rejects.toMatchObject(refused);
  });

  test("a stack goes by its own list, whatever a crawl's seeds and settings say", async () => {
    const { origin } = await serve({ '/': 'page' });
    const settings = { privateHosts: ['*'] };
    expect((await client({ settings, privateHosts: 'seeded' }).get(origin)).text).toBe('page');
    const deployed = client({ settings, privateHosts: ['listed.test'] });
    await markSeeded(deployed.ports.ledger, 'test', [origin]);
    await expect(deployed.get(origin)).rejects.toMatchObject(refused);
    await expect(deployed.get(named(origin, 'listed.test'), { proxy: origin })).rejects.toMatchObject(refused);
    expect((await deployed.get(named(origin, 'listed.test'))).text).toBe('page');
  });
});

async function listen(server: http.Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

async function secureSite() {
  const cwd = tempFolder();
  const command =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -subj /CN=shop.test';
  execFileSync('openssl', command.split(' '), { cwd, stdio: 'ignore' });
  const files = { key: readFileSync(join(cwd, 'key')), cert: readFileSync(join(cwd, 'cert')) };
  return `https://shop.test:${await listen(https.createServer(files, (request, response) => void echo(request, response)))}`;
}

/** Answers plain requests itself, and tunnels to loopback for user:pass word. */
async function proxyServer() {
  const tunnels: string[] = [];
  const server = http.createServer((request, response) => void echo(request, response));
  server.on('connect', (request, socket) => {
    socket.on('error', () => {});
    if (request.headers['proxy-authorization'] !== `Basic ${btoa('user:pass word')}`)
      return void socket.end('HTTP/1.1 407 No\r\n\r\n');
    tunnels.push(request.url!);
    const onward = connect(Number(request.url!.split(':')[1]), '127.0.0.1').on('error', () => {});
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(onward).pipe(socket);
  });
  return { host: `127.0.0.1:${await listen(server)}`, tunnels };
}

test('a certificate is checked unless its host is listed', async () => {
  const origin = await secureSite();
  const { get, stats } = client({ settings: { tlsUnverifiedHosts: ['other.test'] } });
  await expect(get(origin)).rejects.toMatchObject({
    reason: 'tls error',
    message: expect.stringContaining('TLS_UNVERIFIED_HOSTS'),
  });
  expect(stats()['downloader/request_count']).toBe(1);
  expect((await client({ settings: { tlsUnverifiedHosts: ['shop.test'] } }).get(origin)).status).toBe(200);
});

describe('a proxy', () => {
  test('gets the whole URL and its credentials for http', async () => {
    const { host } = await proxyServer();
    const seen = await echoed(client().get('http://shop.test:1/a?b#c', { proxy: `user:pass%20word@${host}` }));
    expect(seen).toMatchObject({
      url: 'http://shop.test:1/a?b',
      headers: { host: 'shop.test:1', 'proxy-authorization': `Basic ${btoa('user:pass word')}` },
    });
  });

  test('tunnels https, with the certificate still checked and its credentials kept from the site', async () => {
    const [origin, { host, tunnels }] = await Promise.all([secureSite(), proxyServer()]);
    const secrets = { PROXY: `http://user:pass%20word@${host}` };
    const { get } = client({ secrets, settings: { proxies: [secret('PROXY')], tlsUnverifiedHosts: ['shop.test'] } });
    expect((await echoed(get(origin))).headers).not.toHaveProperty('proxy-authorization');
    expect(tunnels).toEqual([new URL(origin).host]);
    await expect(get(origin.replace('shop', 'other'))).rejects.toMatchObject({ reason: 'tls error' });
    await expect(get(origin, { proxy: host })).rejects.toThrow('answered 407 to CONNECT');
    await expect(get(origin, { proxy: 'socks4://user:hidden@127.0.0.1:1' })).rejects.toMatchObject({
      reason: 'bad proxy',
    });
  });

  test('is no way round the rule on private addresses', async () => {
    const proxy = await serve({});
    await expect(
      client({ privateHosts: 'seeded' }).get('http://inside.test:1/', { proxy: proxy.origin }),
    ).rejects.toMatchObject({ reason: 'private address' });
    expect(proxy.hits).toEqual([]);
  });

  test('is taken in turn from the list, or else from the environment', async () => {
    const [a, b, site] = await Promise.all([serve({}), serve({}), serve({})]);
    const { get } = client({ settings: { proxies: [a.origin, b.origin] } });
    for (let i = 0; i < 4; i++) await get(site.origin);
    await get(site.origin, { proxy: false });
    expect([a, b, site].map(({ hits }) => hits.length)).toEqual([2, 2, 1]);

    vi.stubEnv('http_proxy', a.origin).stubEnv('no_proxy', 'x.test, .direct.test');
    onTestFinished(() => void vi.unstubAllEnvs());
    const usual = client({ settings: { httpproxyEnabled: true } });
    for (const host of ['far.test', 'www.direct.test', '127.0.0.1']) await usual.get(named(site.origin, host));
    expect([a, site].map(({ hits }) => hits.length)).toEqual([3, 3]);
  });
});
