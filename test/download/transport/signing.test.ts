import { execFileSync } from 'node:child_process';
import { createPublicKey, generateKeyPairSync, verify } from 'node:crypto';
import { join } from 'node:path';
import { secret } from 'dragline';
import { expect, test } from 'vitest';
import { verify as verifyAsCloudflare } from 'web-bot-auth';
import { verifierFromJWK } from 'web-bot-auth/crypto';
import { SigningKey } from '../../../lib/download/transport/signing.ts';
import { tempFolder } from '../../support/folder.ts';
import { serve } from '../../support/site.ts';
import { answer, client, named } from '../http/client.ts';

const { privateKey } = generateKeyPairSync('ed25519');
const PEM = privateKey.export({ format: 'pem', type: 'pkcs8' }).toString();
const settings = { webBotAuthKey: secret('KEY'), webBotAuthAgent: 'https://bot.example/' };

function keys(...args: string[]) {
  const bin = join(import.meta.dirname, '../../../dist/lib/cli/bin.js');
  const given = ['-s', 'WEB_BOT_AUTH_KEY={"secret":"KEY"}', '-s', 'WEB_BOT_AUTH_AGENT=https://bot.example'];
  const options = { cwd: tempFolder(), env: { KEY: PEM }, stdio: 'pipe' } as const;
  return execFileSync(process.execPath, [bin, 'keys', ...given, ...args], options).toString();
}

/** Verifies as a site would, from the headers and the published directory alone. */
function verifies(headers: Record<string, any>, directory: { keys: any[] }): boolean {
  const input = headers['signature-input'].replace('sig1=', '');
  const components: string[] = /\((.*?)\)/.exec(input)![1]!.split(' ');
  const lines = components.map((id) => `${id}: ${id.includes('@authority') ? headers.host : headers[JSON.parse(id)]}`);
  const key = directory.keys.find(({ kid }) => input.includes(`keyid="${kid}"`));
  const base = Buffer.from([...lines, `"@signature-params": ${input}`].join('\n'));
  return verify(
    null,
    base,
    createPublicKey({ key, format: 'jwk' }),
    Buffer.from(headers.signature.slice(6, -1), 'base64'),
  );
}

test('robots.txt and each hop are signed for their own host, by the key that the command prints', async () => {
  const seen: any[] = [];
  const { origin } = await serve((target) => (request, response) => {
    seen.push(request.headers);
    answer(target === '/' ? 302 : 200, { location: `${named(origin, 'other.test')}/next` })(request, response);
  });
  await client({ secrets: { KEY: PEM }, settings: { ...settings, robotstxtObey: true } }).get(origin);
  const directory = JSON.parse(keys());
  expect(Object.keys(directory.keys[0]).sort()).toEqual(['crv', 'kid', 'kty', 'x']);
  expect(seen.map((headers) => verifies(headers, directory))).toEqual([true, true, true, true]);
  expect(verifies({ ...seen[0], host: seen[3].host }, directory)).toBe(false);
  const verifier = await verifierFromJWK(directory.keys[0]);
  const check = (headers: any, host: string) =>
    verifyAsCloudflare(new Request(`http://${host}/`, { headers }), verifier);
  for (const headers of seen) await check(headers, headers.host);
  await expect(check(seen[0], seen[3].host)).rejects.toThrow('invalid signature');
  expect(seen[0]['signature-agent']).toBe('"https://bot.example"');
  expect(seen[0]['signature-input']).toMatch(/^sig1=\("@authority" "signature-agent"\);created=.*;tag="web-bot-auth"$/);

  const fields = Array.from(keys('--headers').matchAll(/^(.+?): (.*)/gm), ([, name, value]) => [
    name!.toLowerCase(),
    value,
  ]);
  expect(verifies({ ...Object.fromEntries(fields), host: 'bot.example' }, directory)).toBe(true);
});

test("a key is read in each usual form, and its id is RFC 8037's thumbprint", () => {
  const forms = [PEM.replaceAll('\n', '\\n'), PEM.replaceAll('\n', ' '), PEM.split('\n')[1]!];
  for (const form of [...forms, JSON.stringify(privateKey.export({ format: 'jwk' }))])
    expect(SigningKey.from(form)!.jwk.x).toBe(privateKey.export({ format: 'jwk' }).x);
  const example = {
    d: 'nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A',
    x: '11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo',
  };
  expect(SigningKey.from(JSON.stringify({ kty: 'OKP', crv: 'Ed25519', ...example }))!.id).toBe(
    'kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k',
  );
});

test('with a missing or wrong key nothing is sent', async () => {
  const { origin, hits } = await serve({});
  await expect(client({ settings }).get(origin)).rejects.toMatchObject({ reason: 'missing secret' });
  await expect(client({ settings, secrets: { KEY: '{hidden' } }).get(origin)).rejects.toThrow(/^(?!.*hidden).*Ed25519/);
  expect(hits).toEqual([]);
});
