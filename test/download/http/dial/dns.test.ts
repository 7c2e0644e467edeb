import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { dnsResolver } from '../../../../lib/download/http/dial/dns.ts';
import { tempFolder } from '../../../support/folder.ts';

/** A name server on loopback. A name's first word says how it answers. */
async function resolver(timeoutMs: number, hostsFile?: string) {
  const asked: string[] = [];
  const server = createSocket('udp4').on('message', (query, { port, address }) => {
    const end = query.indexOf(0, 12) + 5;
    const word = query.toString('latin1', 13, 13 + query[12]!).toLowerCase();
    const isV4 = query.readUInt16BE(end - 4) === 1;
    if (isV4) asked.push(word);
    if (word.startsWith('silent') || word === (isV4 ? 'only6' : 'only4')) return;
    const record = isV4 ? 'c00c000100010000003c00047f000002' : `c00c001c00010000003c0010${'1'.padStart(32, '0')}`;
    const [counts, records] = word === 'unknown' ? ['818300010000', ''] : ['818000010001', record];
    const parts = [query.toString('hex', 0, 2), counts, '00000000', query.toString('hex', 12, end), records];
    server.send(Buffer.from(parts.join(''), 'hex'), port, address);
  });
  await once(server.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { asked, resolve: dnsResolver({ timeoutMs, hostsFile, servers: [`127.0.0.1:${server.address().port}`] }) };
}

test('names whose server never answers hold up no other look-up, and end at the timeout', async () => {
  const { resolve } = await resolver(2000);
  let failures = 0;
  const silent = Array.from({ length: 20 }, (_, n) =>
    resolve(`silent${n}.test`).catch(({ message }) => (failures++, message)),
  );
  expect(await resolve('quick.test')).toContain('127.0.0.2');
  await lookup('localhost');
  expect(failures).toBe(0);
  expect(new Set(await Promise.all(silent))).toEqual(new Set(['no answer within 2 s, the DNS_TIMEOUT']));
});

test('an answer is cached and a failure is not, and one family is enough', async () => {
  const { resolve, asked } = await resolver(700);
  await Promise.all([resolve('known.test'), resolve('known.test')]);
  await resolve('known.test');
  for (let i = 0; i < 2; i++) await expect(resolve('unknown.test')).rejects.toThrow('ENOTFOUND');
  expect(asked).toEqual(['known', 'unknown', 'unknown']);
  expect([await resolve('only4.test'), await resolve('only6.test')]).toEqual([['127.0.0.2'], ['::1']]);
});

test('the hosts file and localhost need no name server', async () => {
  const file = join(tempFolder(), 'hosts');
  writeFileSync(file, '# 127.0.0.9 shop.test\r\n127.0.0.3\tShop.test  alias # old\r\n::1 shop.test\n');
  const { resolve, asked } = await resolver(1000, file);
  expect(await resolve('shop.test.')).toEqual(['127.0.0.3', '::1']);
  expect(await resolve('alias')).toEqual(['127.0.0.3']);
  expect(await resolve('app.localhost')).toContain('127.0.0.1');
  expect(asked).toEqual([]);
});
