import { gunzipSync } from 'node:zlib';
import { defineItem, defineSpider, type Request, type Response, secret, z } from 'dragline';
import { beforeAll, describe, expect, test } from 'vitest';
import { SharedJars } from '../../../lib/download/session/shared-jars.ts';
import { SharedReads } from '../../../lib/download/session/shared-reads.ts';
import { systemClock } from '../../../lib/ports/clock.ts';
import { Cloud, type CloudOptions } from '../../simulation/cloud.ts';
import { type Answer, virtualWeb } from '../../simulation/web.ts';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';
import { client, sharedPorts } from '../http/client.ts';

const PASSWORD = 'correct-horse';
const PRODUCTS = 60;

/**
 * A shop whose first session ends after `expiresAfter` pages. Like PHP's, it gives a new anonymous session to whoever
 * comes without a known one, and its login form carries a token of that session.
 */
function shop(turnAway: Answer, expiresAfter = PRODUCTS / 3) {
  const sessions = new Map<string, boolean>();
  const counts = { logins: 0, attempts: 0, pages: 0, sessions: 0 };
  const loggedIn: string[] = [];
  function respond(path: string, cookie = '', body = ''): Answer {
    let id = /sid=(\w+)/.exec(cookie)?.[1] ?? '';
    const headers: Record<string, string> = {};
    if (!sessions.has(id)) {
      id = `s${counts.sessions++}`;
      sessions.set(id, false);
      headers['set-cookie'] = `sid=${id}; Path=/`;
    }
    if (path === '/robots.txt') return { status: 404 };
    if (path === '/login')
      return {
        headers,
        body: `<form id=login method=post action=/session><input name=token value=${id}><input name=password></form>`,
      };
    if (path === '/session') {
      counts.attempts++;
      if (body !== `token=${id}&password=${PASSWORD}`) return { status: 403, headers, body: `Wrong: ${body}` };
      counts.logins++;
      loggedIn.push(id);
      sessions.set(id, true);
      return { status: 303, headers: { location: '/welcome' } };
    }
    if (!sessions.get(id) || path === '/forbidden')
      return { ...turnAway, headers: { ...headers, ...turnAway.headers } };
    if (path === '/moved') return { status: 301, headers: { location: '/p0' } };
    if (++counts.pages === expiresAfter) sessions.clear();
    return {
      body: page(path, ...(path === '/' ? ['/moved', ...Array.from({ length: PRODUCTS }, (_, i) => `/p${i}`)] : [])),
    };
  }
  return { counts, loggedIn, respond };
}

const Product = defineItem('products', { title: z.string() });
const ALL = ['/', ...Array.from({ length: PRODUCTS }, (_, i) => `/p${i}`)].sort();
const titles = (rows: any[]) => rows.map(({ title }) => title as string).sort();
const REDIRECT = { status: 302, headers: { location: '/login' } };

function shopSpider(origin: string) {
  return defineSpider({
    name: 'shop',
    startUrls: [`${origin}/`],
    items: [Product],
    login: {
      isLoggedOut: (response) => response.status === 401 || response.css('form#login').length > 0,
      async logIn(fetch) {
        const form = await fetch(`${origin}/login`);
        const answer = await fetch(form.submitForm({ form: { password: secret('SHOP_PASSWORD') } }));
        if (answer.status === 403) throw new Error(answer.text);
      },
    },
    callbacks: {
      *parse(response) {
        yield Product({ title: response.css('title::text').get('') });
        yield* response.followAll(response.css('a'), 'parse');
      },
    },
  });
}

/**
 * Four fetch workers over one ledger. Each makes two downloads at once, so it takes them all to use the host's eight.
 * `seen` is all that was queued, written or logged. `fetchers` has the workers that sent each session's cookie.
 */
async function crawlOnStack(
  { respond }: ReturnType<typeof shop>,
  options: Partial<CloudOptions> = {},
  password = PASSWORD,
) {
  const fetchers = new Map<unknown, Set<unknown>>();
  const downloader = virtualWeb(
    () => cloud,
    (url, { headers, form }: Request) => {
      fetchers.set(headers?.Cookie, new Set(fetchers.get(headers?.Cookie)).add(cloud.current));
      return respond(url.pathname, headers?.Cookie as string, new URLSearchParams(form as any).toString());
    },
    () => 20 + cloud.clock.random() * 400,
  );
  const cloud: Cloud = new Cloud({
    spiders: [{ ...shopSpider('https://shop.test'), downloader }],
    ...options,
    settings: { concurrentRequests: 2, ...options.settings },
  });
  const seen: string[] = [];
  cloud.onCall = (_name, lambda, batch) => {
    lambda.worker.ports.secret = async () => password;
    for (const sent of batch) seen.push(JSON.stringify(sent), Buffer.from(sent?.message?.page?.body ?? '').toString());
  };
  cloud.seed({ spider: 'shop' });
  const event = await cloud.finish();
  const files = [...cloud.store.files].map(([key, file]) =>
    (key.endsWith('.gz') ? gunzipSync(file) : Buffer.from(file)).toString(),
  );
  return { cloud, fetchers, seen: [...seen, ...files, ...cloud.logs, JSON.stringify(event)].join('\n') };
}

// Virtual time would run on while the cookie library loads.
beforeAll(() =>
  new SharedJars({ ...sharedPorts(), clock: systemClock } as any, 'warm', new SharedReads(sharedPorts().ledger)).store(
    'jar',
    'http://shop.test/',
    [],
  ),
);

describe('a session that expires among several workers', () => {
  test.for<[string, Answer, CloudOptions['settings']]>([
    ['a 401', { status: 401 }, {}],
    ['a redirect to the login page', REDIRECT, {}],
    ['a refresh to the login page', { body: '<meta http-equiv=refresh content="0;url=/login">' }, {}],
    ['a redirect, with the cache on', REDIRECT, { httpcacheEnabled: true }],
    ['a redirect, with a long delay', REDIRECT, { downloadDelay: 5 }],
  ])('told by %s, causes one new login, loses no item and leaves no password', async ([, turnAway, settings]) => {
    for (const seed of [1, 2]) {
      const site = shop(turnAway);
      const { cloud, fetchers, seen } = await crawlOnStack(site, { seed, settings });
      expect(titles(await cloud.rows('products'))).toEqual(ALL);
      expect(site.counts).toMatchObject({ logins: 2, attempts: 2 });
      // A host with a delay is worked by one worker at a time.
      const least = settings?.downloadDelay ? 1 : 3;
      for (const id of site.loggedIn) expect(fetchers.get(`sid=${id}`)!.size).toBeGreaterThanOrEqual(least);
      for (const part of ['"key":"sid"', '<title>/p1', 'Logging in']) expect(seen.includes(part)).toBe(true);
      expect(seen.includes(PASSWORD)).toBe(false);
    }
  });

  test('loses no item when workers die and calls fail', async () => {
    for (let seed = 1; seed <= 6; seed++) {
      const faults = { crash: 0.01, throttle: 0.01, falseFailure: 0.01, clientRetry: 0.02, repeat: 0.05 };
      const { cloud } = await crawlOnStack(shop(REDIRECT), { seed, faults });
      expect(titles(await cloud.rows('products'))).toEqual(ALL);
    }
  });
});

test('a wrong password is tried twice, named as the cause and never shown', async () => {
  const site = shop(REDIRECT);
  const { cloud, seen } = await crawlOnStack(site, {}, 'wrong-horse');
  expect(await cloud.rows('requests')).toMatchObject([
    { reason: 'login failed', error: expect.stringContaining('&password=[secret SHOP_PASSWORD]') },
  ]);
  expect(site.counts.attempts).toBe(2);
  expect(seen.includes('wrong-horse')).toBe(false);
});

function serveShop({ respond }: ReturnType<typeof shop>) {
  return serve((target) => async (request, response) => {
    const { status = 200, headers, body } = respond(target, request.headers.cookie, (await request.toArray()).join(''));
    response.writeHead(status, { 'content-type': 'text/html', ...headers }).end(body);
  });
}

test('workers that are turned away at once share one login, and a wrong one is not repeated for each request', async () => {
  for (const [password, attempts] of [
    [PASSWORD, 1],
    ['wrong-horse', 2],
  ] as const) {
    const site = shop(REDIRECT, Infinity);
    const { origin } = await serveShop(site);
    const options = { ports: sharedPorts(), spider: shopSpider(origin), secrets: { SHOP_PASSWORD: password } };
    const workers = Array.from({ length: 4 }, () => client(options));
    const results = await Promise.all(
      Array.from({ length: 20 }, (_, i) =>
        workers[i % 4]!.get(`${origin}/p${i}`).then(
          ({ status }: Response) => status,
          ({ reason }) => reason,
        ),
      ),
    );
    expect(new Set(results)).toEqual(new Set([password === PASSWORD ? 200 : 'login failed']));
    expect(site.counts.attempts).toBe(attempts);
  }
});

test('a page that no login opens fails alone', async () => {
  const { origin } = await serveShop(shop({ status: 401 }, Infinity));
  const { get } = client({ spider: shopSpider(origin), secrets: { SHOP_PASSWORD: PASSWORD } });
  await expect(get(`${origin}/forbidden`)).rejects.toMatchObject({ reason: 'login failed' });
  expect((await get(`${origin}/p1`)).status).toBe(200);
});

test('a local crawl says which secret it lacks', async () => {
  const { origin } = await serveShop(shop(REDIRECT));
  const { rows } = await crawl(shopSpider(origin));
  expect(await rows('requests')).toMatchObject([
    { reason: 'login failed', error: expect.stringContaining('no secret SHOP_PASSWORD') },
  ]);
});
