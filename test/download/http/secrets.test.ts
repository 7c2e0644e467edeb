import { gunzipSync } from 'node:zlib';
import { secret } from 'dragline';
import { expect, test } from 'vitest';
import { serve } from '../../support/site.ts';
import { answer, client, echo, echoed, named, sharedPorts } from './client.ts';

const VALUE = 'p@ss "w&rd"';
const secrets = { KEY: VALUE };

async function recorder() {
  const seen: any[] = [];
  const { origin } = await serve(() => async (request, response) => {
    seen.push({ url: request.url, ...request.headers, body: (await request.toArray()).join('') });
    response.end();
  });
  return { origin, seen };
}

test('a secret gets its value wherever a request may hold one', async () => {
  const { origin, seen } = await recorder();
  const { get } = client({ secrets });
  const key = secret('KEY');
  await get(origin, { form: { a: ['1', key] }, headers: { 'x-key': secret('KEY', { prefix: 'Bearer ' }) } });
  await get(origin, { json: { list: [{ key }] }, auth: { username: 'me', password: key }, cookies: { key } });
  const response = await get(origin, { method: 'GET', form: { key } });
  expect(seen).toMatchObject([
    { body: 'a=1&a=p%40ss+%22w%26rd%22', 'x-key': `Bearer ${VALUE}` },
    {
      body: JSON.stringify({ list: [{ key: VALUE }] }),
      authorization: `Basic ${btoa(`me:${VALUE}`)}`,
      cookie: `key=${VALUE}`,
    },
    { url: '/?key=p%40ss+%22w%26rd%22', body: '' },
  ]);
  expect(JSON.stringify([response.url, response.request])).not.toContain('w%26rd');
});

test('scraped text or JSON that looks like a reference stays what it is', async () => {
  const { origin, seen } = await recorder();
  const scraped = JSON.parse(
    JSON.stringify({ a: secret('KEY'), b: '[secret KEY]', secrets: [{ path: ['json', 'b'], name: 'KEY' }] }),
  );
  await client({ secrets }).get(origin, { json: scraped, headers: { 'x-a': scraped.b, 'x-own': secret('KEY') } });
  expect(seen).toMatchObject([{ body: JSON.stringify(scraped), 'x-a': '[secret KEY]', 'x-own': VALUE }]);
  expect(() => client().get(origin, { form: { a: scraped.a } })).toThrow('The form field "a" is an object');
});

test('what a server echoes reaches neither the response nor the cache', async () => {
  const { origin } = await serve({
    '/': echo,
    '/html': answer(200, { 'x-echo': VALUE }, '<input value="p@ss &quot;w&amp;rd&quot;">'),
  });
  const ports = sharedPorts();
  const { get } = client({ secrets, ports, settings: { httpcacheEnabled: true } });
  const options = {
    form: { p: secret('KEY') },
    auth: { username: 'me', password: secret('KEY') },
    cookies: { c: secret('KEY') },
  };
  expect(await echoed(get(origin, options))).toMatchObject({
    body: 'p=[secret KEY]',
    headers: { authorization: 'Basic [secret KEY]', cookie: 'c=[secret KEY]' },
  });
  expect(await get(`${origin}/html`, options)).toMatchObject({
    text: '<input value="[secret KEY]">',
    headers: { 'x-echo': '[secret KEY]' },
  });
  const stored = [...ports.store.files.values()].map((file) => gunzipSync(file).toString());
  expect(stored).toHaveLength(2);
  expect(stored.join() + JSON.stringify(ports.ledger.entries())).not.toMatch(/p(@|%40)ss/);
});

test('a redirect keeps the reference on the same origin, and never takes it to another', async () => {
  const { origin } = await serve((target) =>
    answer(307, { location: target === '/same' ? '/b' : named(origin, 'other.test') }),
  );
  const { step } = client({ secrets });
  const headers = { 'x-key': secret('KEY'), 'x-plain': '1' };
  expect(await step(`${origin}/same`, { headers })).toMatchObject({
    headers: { 'x-key': '[secret KEY]' },
    secrets: [{ name: 'KEY' }],
  });
  expect(await step(origin, { headers })).toEqual({
    url: `${named(origin, 'other.test')}/`,
    headers: {},
  });
  await expect(step(origin, { json: [secret('KEY')] })).rejects.toMatchObject({ reason: 'secret in redirect' });
});

test('errors name a secret and never quote it', async () => {
  const { origin } = await serve(
    () => (request, response) => answer(301, { location: `/new${request.url}` })(request, response),
  );
  const options = { method: 'GET', form: { key: secret('KEY') } };
  await expect(client().get(origin, options)).rejects.toThrow('There is no secret KEY.');
  await expect(client({ secrets }).get(origin, options)).rejects.toThrow(/: \/new\/\?key=\[secret KEY\]$/);
  const downloader = (request: { url: string }) => Promise.reject(new Error(`No page at ${request.url}`));
  const error = await client({ secrets, spider: { downloader } })
    .get(origin, options)
    .catch((thrown) => thrown);
  expect(error.message).toBe(`No page at ${origin}/?key=[secret KEY]`);
  expect(error.stack).not.toContain('p%40ss');
  expect(() => `Bearer ${String(secret('KEY'))}`).toThrow('prefix');
});
