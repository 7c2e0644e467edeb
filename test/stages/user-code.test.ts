import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { promiseHooks } from 'node:v8';
import { defineItem, defineSpider, Response, type Spider, z } from 'dragline';
import { describe, expect, test } from 'vitest';
import { crawl } from '../support/crawl.ts';
import { page, serve } from '../support/site.ts';

const Row = defineItem('rows', { text: z.string().optional() });
const PATHS = Array.from({ length: 12 }, (_, n) => `/${n}`);

const spiderOf = (startUrls: string[], more: Partial<Spider> = {}): any =>
  defineSpider({
    name: 'border',
    startUrls,
    items: [Row],
    callbacks: { parse: (response: Response) => [Row({ text: response.text })] },
    ...more,
  } as any);

describe('a middleware that catches every error', () => {
  const fallBack: Partial<Spider> = {
    middleware: [(request, next) => next(request).catch(() => new Response(request, { body: 'fallback' }))],
  };

  test('loses no page that has to wait for its host', async () => {
    const { origin, hits } = await serve((path) => (path === '/robots.txt' ? undefined : 'real'));
    const { rows } = await crawl(
      spiderOf(
        PATHS.map((path) => origin + path),
        fallBack,
      ),
      { settings: { downloadDelay: 0.25 } },
    );
    expect(hits).toHaveLength(13);
    expect((await rows('rows')).map(({ text }) => text)).toEqual(PATHS.map(() => 'real'));
  });

  test.each([429, 503])('loses no page that is first answered with %i', async (status) => {
    let asked = 0;
    const { origin } = await serve({ '/': (_, response) => response.writeHead(asked++ ? 200 : status).end('real') });
    const { rows } = await crawl(spiderOf([origin], fallBack), { settings: { retryDelay: 0 } });
    expect([asked, await rows('rows')]).toMatchObject([2, [{ text: 'real' }]]);
  });

  test('still handles a real failure', async () => {
    const { origin } = await serve({ '/': (request) => request.socket.destroy() });
    const { rows } = await crawl(spiderOf([origin], fallBack), { settings: { retryDelay: 0 } });
    expect(await rows('rows')).toMatchObject([{ text: 'fallback' }]);
  });
});

test("robots.txt is not read through a spider's downloader", async () => {
  const { origin } = await serve({ '/robots.txt': 'User-agent: *\nDisallow: /private' });
  const asked: string[] = [];
  const downloader: Spider['downloader'] = (request) => {
    asked.push(request.url);
    return new Response(request, { body: page('rendered') });
  };
  const { stats } = await crawl(spiderOf([`${origin}/public`, `${origin}/private`], { downloader }));
  expect(asked).toEqual([`${origin}/public`]);
  expect(stats).toMatchObject({ items: 1, skipped: 1 });
});

test('the items of a page do not all stand in line for an async pipeline at once', async () => {
  const { origin } = await serve({ '/': 'page' });
  const ITEMS = 10_000;
  let [unsettled, most] = [0, 0];
  const stop = promiseHooks.createHook({ init: () => unsettled++, settled: () => unsettled-- });
  const parse = () => Array.from({ length: ITEMS }, () => Row({ text: 'a' }));

  const pipelines: Spider['pipelines'] = [
    (item) => {
      most = Math.max(most, unsettled);
      return setImmediate(item);
    },
  ];
  const { stats } = await crawl(spiderOf([origin], { callbacks: { parse }, pipelines })).finally(stop as () => void);
  expect(stats.items).toBe(ITEMS);
  expect(most).toBeLessThan(ITEMS);
});

test.each(['filled/rows.text', 'items/rows', 'items', 'errors', 'downloader/request_count'])(
  "a spider's counter named %s is kept apart from ours",
  async (name) => {
    const { origin } = await serve({ '/': 'page' });
    const callbacks: Spider['callbacks'] = {
      parse() {
        this.stats.inc(name, 7);
        return [Row({})];
      },
    };
    const { stats, problems } = await crawl(
      spiderOf([origin], { callbacks, checks: { minCoverage: { 'rows.text': 1 } } }),
    );
    expect(problems).toEqual([expect.stringContaining('rows.text')]);
    expect(stats[`spider/${name}`]).toBe(7);
    expect(stats[name] ?? 0).toBeLessThan(7);
  },
);

describe('after CALLBACK_TIMEOUT', () => {
  const settings = { callbackTimeout: 0.05 };

  test('a callback is asked for no more, and its signal aborts', async () => {
    const { origin } = await serve({ '/': 'page' });
    let [signal, ended]: [AbortSignal | undefined, (why: string) => void] = [undefined, () => {}];
    const end = new Promise((resolve) => (ended = resolve));
    const callbacks: Spider['callbacks'] = {
      async *parse() {
        ({ signal } = this);
        try {
          for (let n = 0; n < 100; n++) yield await sleep(10, Row({}));
          ended('ran out');
        } finally {
          ended('closed');
        }
      },
    };
    const { rows } = await crawl(spiderOf([origin], { callbacks, settings }));
    expect(await rows('requests')).toMatchObject([{ reason: 'callback timeout' }]);
    expect([await end, signal?.aborted]).toEqual(['closed', true]);
  });

  test.each(['middleware', 'spiderMiddleware', 'pipelines'])('the signal of one of the %s aborts', async (list) => {
    const { origin } = await serve({ '/': 'page' });
    const signals: AbortSignal[] = [];
    const hang = (...args: any[]) => sleep(2000, undefined, { signal: signals[signals.push(args.at(-1).signal) - 1] });
    const { stats } = await crawl(spiderOf([origin], { [list]: [hang], settings }));
    expect([stats.items, signals.map((signal) => signal?.aborted)]).toEqual([0, [true]]);
  });
});

test.each(['middleware', 'spiderMiddleware'])(
  'a request that one of the %s gives a response reaches the callback',
  async (list) => {
    const { origin } = await serve({ '/': 'page' });
    const tagged = (response: any) => response.replace({ request: { ...response.request, meta: { tag: 'new' } } });
    const use =
      list === 'middleware'
        ? async (request: any, next: any) => tagged(await next(request))
        : (response: any, next: any) => next(tagged(response));
    const parse = (response: Response) => [Row({ text: response.meta.tag as string })];
    const { rows } = await crawl(spiderOf([origin], { [list]: [use], callbacks: { parse } }));
    expect(await rows('rows')).toMatchObject([{ text: 'new' }]);
  },
);

test.each(['callbacks', 'pipelines', 'middleware', 'spiderMiddleware'])(
  'one of the %s that blocks for longer than CALLBACK_TIMEOUT fails none beside it',
  async (kind) => {
    let [arrived, release] = [0, () => {}];
    const released = new Promise<void>((resolve) => (release = resolve));
    const work = async <T>(result: () => T) => {
      if (++arrived === 8) {
        await setImmediate();
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 650);
        release();
      }
      await released;
      await sleep(5);
      return result();
    };
    const around = (given: unknown, next: (given: unknown) => unknown) => work(() => next(given));
    const code = {
      callbacks: { parse: () => work(() => [Row({})]) },
      pipelines: [(item: unknown) => work(() => item)],
      middleware: [around],
      spiderMiddleware: [around],
    }[kind];
    const { origin } = await serve((path) => (path === '/robots.txt' ? undefined : 'page'));
    const urls = PATHS.slice(0, 8).map((path) => origin + path);
    const settings = { callbackTimeout: 0.5, concurrentRequestsPerDomain: 8 };
    const { stats } = await crawl(spiderOf(urls, { [kind]: code, settings }));
    expect(stats).toMatchObject({ items: 8, failed: 0, items_invalid: 0 });
  },
);
