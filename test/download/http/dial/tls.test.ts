import { execFile, execFileSync, spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import tls from 'node:tls';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../../../support/folder.ts';
import { serve } from '../../../support/site.ts';
import { answer, client, named } from '../client.ts';
import { type Certificate, certificate, listen } from '../servers.ts';

const der = ({ cert }: Certificate) => new X509Certificate(cert).raw;

async function secureSite(leaf: Certificate, name = 'shop.test') {
  const server = createServer(leaf, (_, response) => response.setHeader('connection', 'close').end('page'));
  const { port, sockets } = await listen(server);
  return { origin: `https://${name}:${port}`, sockets };
}

/** A root that this process trusts, and a server for the files that certificates point to. */
async function authority() {
  const root = certificate('Root', { isCa: true });
  const before = (tls as any).getCACertificates;
  Object.assign(tls, { getCACertificates: () => [root.cert.toString()] });
  onTestFinished(() => void Object.assign(tls, { getCACertificates: before }));
  const files: Record<string, any> = {};
  const { origin, hits } = await serve(files);
  const issue = (name: string, issuer: Certificate, file: Buffer, isCa = false) => {
    files[`/${name}`] = answer(200, {}, file);
    return certificate(name, { issuer, isCa, aia: `${named(origin, 'ca.test')}/${name}` });
  };
  return { root, middle: certificate('Middle', { issuer: root, isCa: true }), issue, files, hits };
}

test.for<[string, (middle: Certificate) => Buffer]>([
  ['DER', der],
  ['PEM', ({ cert }) => cert],
  [
    'PKCS #7',
    ({ folder }) => execFileSync('openssl', 'crl2pkcs7 -nocrl -certfile cert -outform DER'.split(' '), { cwd: folder }),
  ],
])('a missing intermediate is fetched as %s, once', async ([, encode]) => {
  const { middle, issue, hits } = await authority();
  const { origin, sockets } = await secureSite(issue('shop.test', middle, encode(middle)));
  const { get } = client({ settings: { retryTimes: 0 } });
  for (let i = 0; i < 3; i++) expect((await get(origin)).text).toBe('page');
  expect([hits.length, sockets.length]).toEqual([1, 4]);
});

test('two missing intermediates are fetched, through a redirect', async () => {
  const { middle, issue, files } = await authority();
  const lower = issue('Lower', middle, der(middle), true);
  const { origin } = await secureSite(issue('shop.test', lower, der(lower)));
  Object.assign(files, { '/moved': files['/Lower'], '/Lower': answer(301, { location: '/moved' }) });
  expect((await client().get(origin)).text).toBe('page');
});

test('what is fetched is never trusted for itself, and the name is still checked', async () => {
  const { middle, issue } = await authority();
  const stranger = certificate('Stranger', { isCa: true });
  const orphan = certificate('Orphan', { issuer: stranger, isCa: true });
  const cases: [Certificate, string][] = [
    [issue('a.test', stranger, der(stranger)), 'not a trusted authority'],
    [issue('b.test', orphan, Buffer.concat([orphan.cert, stranger.cert])), 'not a trusted authority'],
    [issue('c.test', stranger, der(middle)), 'does not hold it'],
    [issue('d.test', middle, Buffer.alloc(100_000)), 'larger than'],
    [issue('other.test', middle, der(middle)), 'for another host name'],
    [certificate('f.test'), 'self-signed'],
  ];
  for (const [at, [leaf, cause]] of cases.entries()) {
    const { origin } = await secureSite(leaf, `${'abcdef'[at]}.test`);
    await expect(client().get(origin)).rejects.toThrow(new RegExp(`${cause}.*TLS_UNVERIFIED_HOSTS`));
  }
});

test("an issuer's address is checked like any other, and so is its redirect", async () => {
  const { middle, issue, files, hits } = await authority();
  const inside = await serve({});
  const { origin } = await secureSite(issue('shop.test', middle, der(middle)));
  await expect(client({ privateHosts: ['shop.test'] }).get(origin)).rejects.toThrow('not a public address');
  expect(hits).toEqual([]);
  files['/shop.test'] = answer(302, { location: inside.origin });
  await expect(client({ privateHosts: ['shop.test', 'ca.test'] }).get(origin)).rejects.toThrow('not a public address');
  expect(inside.hits).toEqual([]);
});

test('a root from NODE_EXTRA_CA_CERTS completes a fetched chain', async () => {
  const root = certificate('Root', { isCa: true });
  const middle = certificate('Middle', { issuer: root, isCa: true });
  const files = await serve({ '/ca': answer(200, {}, der(middle)) });
  const { origin } = await secureSite(
    certificate('localhost', { issuer: middle, aia: `${files.origin}/ca` }),
    'localhost',
  );
  const bin = join(import.meta.dirname, '../../../../dist/lib/cli/bin.js');
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [bin, 'fetch', origin, '-s', 'PRIVATE_HOSTS=127.0.0.1'],
    {
      cwd: root.folder,
      env: { NODE_EXTRA_CA_CERTS: join(root.folder, 'cert') },
    },
  );
  expect(stdout).toContain('page');
});

test('a server without secure renegotiation gets past its hello', async () => {
  // No current library can be such a server, so this one is its first message alone, which has no extensions.
  const hello = Buffer.from(`160303002a020000260303${'ab'.repeat(32)}00c02f00`, 'hex');
  const { port } = await listen(createTcpServer((socket) => socket.once('data', () => socket.end(hello))));
  const usual = await new Promise((failed) => tls.connect(port, '127.0.0.1').on('error', failed));
  expect(usual).toMatchObject({ code: 'ERR_SSL_UNSAFE_LEGACY_RENEGOTIATION_DISABLED' });
  await expect(client().get(`https://shop.test:${port}`)).rejects.toMatchObject({ cause: { code: 'ECONNRESET' } });
});

test('a server that prefers Diffie-Hellman, with a small key, is not offered that exchange', async () => {
  const cwd = tempFolder();
  for (const command of [
    'dhparam -dsaparam -out dh 1024',
    'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=a',
  ])
    execFileSync('openssl', command.split(' '), { cwd, stdio: 'pipe' });
  const ciphers = 'DHE-RSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:@SECLEVEL=0';
  const command = `s_server -accept 127.0.0.1:0 -www -tls1_2 -key key -cert cert -dhparam dh -serverpref -cipher ${ciphers}`;
  const server = spawn('openssl', command.split(' '), { cwd });
  onTestFinished(() => void server.kill());
  const port = await new Promise<number>((found) =>
    server.stdout.on('data', (text) => /ACCEPT .*:\d+/.test(text) && found(Number(/ACCEPT .*:(\d+)/.exec(text)![1]))),
  );
  const { get } = client({ settings: { retryTimes: 0, tlsUnverifiedHosts: ['shop.test'] } });
  expect((await get(`https://shop.test:${port}`)).text).toContain('Cipher is ECDHE');
});

test('connections over TLS are used again', async () => {
  const server = createServer(certificate('shop.test'), (_, response) => response.end('page'));
  const { port, sockets } = await listen(server);
  const { get } = client({ settings: { tlsUnverifiedHosts: ['shop.test'] } });
  for (let i = 0; i < 20; i++) await Promise.all([get(`https://shop.test:${port}`), get(`https://shop.test:${port}`)]);
  expect(sockets.length).toBeLessThanOrEqual(2);
});
