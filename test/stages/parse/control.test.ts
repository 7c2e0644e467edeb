import { gzipSync } from 'node:zlib';
import { CloseSpider, csvFeed, defineItem, defineSpider, RetryRequest, z } from 'dragline';
import { runSpider } from 'dragline/testing';
import { expect, test } from 'vitest';
import { crawl } from '../../support/crawl.ts';
import { serve } from '../../support/site.ts';

const Note = defineItem('notes', { text: z.string().max(100) });
const spiderOf = (callbacks: any, more: object = {}) =>
  defineSpider({ name: 'steering', startUrls: ['http://a.test/'], items: [Note], callbacks, ...more });

test('RetryRequest downloads the page again, past the cache, and keeps only what the last attempt gave', async () => {
  const asked: unknown[] = [];
  const spider = spiderOf({
    *parse({ text }: any) {
      yield Note({ text });
      if (text !== 'try 3') throw new RetryRequest();
    },
  });
  const site = { '/': ({ headers }: any) => `try ${asked.push(headers['Cache-Control'])}` };
  const { items, requests, stats } = await runSpider(spider, site, { settings: { httpcacheEnabled: true } });
  expect(items()).toEqual([{ text: 'try 3' }]);
  expect(asked).toEqual([undefined, 'no-cache', 'no-cache']);
  expect([requests, stats.retries]).toMatchObject([[{ outcome: 'done', attempts: 3 }], 2]);
});

test('past the limit the request fails with the reason given, and its errback runs', async () => {
  const spider = spiderOf(
    {
      parse() {
        throw new RetryRequest('empty list');
      },
    },
    {
      requestFromUrl: (url: string) => ({ url, callback: 'parse', errback: 'failed', maxRetryTimes: 1 }),
      errbacks: { failed: ({ reason, response }: any) => [Note({ text: `${reason} ${response.status}` })] },
    },
  );
  const { items, requests } = await runSpider(spider, { '/': '' });
  expect(requests).toMatchObject([{ outcome: 'failed', reason: 'empty list', attempts: 2 }]);
  expect(items()).toEqual([{ text: 'empty list 200' }]);
});

test('an errback can ask for the page again', async () => {
  let hits = 0;
  const again = () => {
    throw new RetryRequest('blocked');
  };
  const spider = spiderOf(
    { parse: () => [Note({ text: 'in' })] },
    { requestFromUrl: (url: string) => ({ url, callback: 'parse', errback: 'again' }), errbacks: { again } },
  );
  expect((await runSpider(spider, { '/': () => ({ status: hits++ ? 200 : 403 }) })).items()).toEqual([{ text: 'in' }]);
});

test('CloseSpider stops the crawl with its reason, and keeps what was yielded', async () => {
  const spider = spiderOf({
    *parse(response: any) {
      yield Note({ text: response.url });
      yield response.follow(`${response.url}a`, 'parse');
      if (response.depth === 1) throw new CloseSpider('caught up');
    },
  });
  const { items, requests, reason, problems } = await runSpider(spider, () => '');
  expect([reason, problems, items().length]).toEqual(['caught up', [], 2]);
  expect(requests.map(({ outcome }) => outcome)).toEqual(['done', 'done', 'skipped']);
});

const close = () => {
  throw new CloseSpider('quota');
};

test.each([
  ['startRequests', { startRequests: close }],
  ['downloader middleware', { middleware: [close] }],
  ['a pipeline', { pipelines: [close] }],
  ['a row of a feed', { callbacks: { parse: csvFeed({ parseRow: close }) } }],
])('CloseSpider works in %s', async (_, more) => {
  const { reason, stats } = await runSpider(spiderOf({ parse: () => [Note({ text: '' })] }, more), { '/': 'a,b\n1,2' });
  expect([reason, stats.errors, stats.items_invalid]).toEqual(['quota', 0, 0]);
});

test('dates and big integers in cbKwargs reach callbacks and errbacks, across a redirect', async () => {
  const cbKwargs = { day: new Date(86_400_000), ids: [2n ** 64n], odd: { $date: '2020-01-01' } };
  const seen: unknown[] = [];
  const spider = defineSpider({
    name: 'dates',
    items: [],
    cbKwargs: { day: z.object({ day: z.date(), ids: z.array(z.bigint()), odd: z.record(z.string(), z.string()) }) },
    *startRequests() {
      yield this.request('http://a.test/old', 'day', { cbKwargs });
      yield this.request('http://a.test/missing', 'day', { cbKwargs, errback: 'failed' });
    },
    callbacks: { day: (_, given) => void seen.push(given) },
    errbacks: { failed: ({ request }) => void seen.push(request.cbKwargs) },
  });
  await runSpider(spider, { '/old': { status: 302, headers: { location: '/new' } }, '/new': '' });
  expect(seen).toEqual([cbKwargs, cbKwargs]);
});

test("an invalid item's reason shows the value, cut short", async () => {
  const spider = spiderOf({ parse: () => [Note({ text: 12 as any }), Note({ text: 'x'.repeat(5000) })] });
  const [number, long] = (await runSpider(spider, { '/': '' })).invalidItems.map(({ reason }) => reason);
  expect(number).toBe('text: Invalid input: expected string, received number (got 12)');
  expect(long).toMatch(/\(got 'x{80}'\.\.\. 4920 more characters\)$/);
});

test('a request can accept a body that was cut short', async () => {
  const zipped = gzipSync('start '.repeat(5));
  const cut = (headers: object, bytes: string | Buffer) => (_: unknown, response: any) =>
    response.writeHead(200, headers).write(bytes, () => response.socket.end());
  const { origin } = await serve({
    '/length': cut({ 'content-length': 100 }, 'start'),
    '/chunked': cut({}, 'start'),
    '/gzip': cut({ 'content-encoding': 'gzip', 'content-length': zipped.length }, zipped.subarray(0, -10)),
    '/whole': 'start',
    '/refused': cut({ 'content-length': 100 }, 'start'),
  });
  const spider = defineSpider({
    name: 'cut',
    items: [Note],
    *startRequests() {
      for (const path of ['/length', '/chunked', '/gzip', '/whole'])
        yield this.request(origin + path, 'parse', { downloadFailOnDataloss: false });
      yield this.request(`${origin}/refused`, 'parse', { maxRetryTimes: 0 });
    },
    callbacks: {
      parse: ({ url, text, isTruncated }) => [
        Note({ text: `${url.slice(origin.length)} ${text.slice(0, 5)} ${isTruncated}` }),
      ],
    },
  });
  const { rows, stats } = await crawl(spider);
  const notes = (await rows('notes')).map(({ text }): string => text).sort();
  expect(notes).toEqual(['/chunked start true', '/gzip start true', '/length start true', '/whole start false']);
  expect(stats['failed/truncated']).toBe(1);
});

test('a request asks for JSON if it sends JSON or says so, unless it has its own Accept', async () => {
  const spider = defineSpider({
    name: 'json',
    items: [Note],
    *startRequests() {
      const all = [{ json: {} }, { accept: 'json' as const }, { json: [], headers: { accept: 'own' } }, {}];
      for (const [n, options] of all.entries()) yield this.request(`http://a.test/${n}`, 'parse', options);
    },
    callbacks: { parse: ({ text }) => [Note({ text })] },
  });
  const { items } = await runSpider(
    spider,
    ({ url, headers }: any) => `${url.at(-1)} ${(headers.Accept ?? headers.accept).split(',')[0]}`,
  );
  const texts = items(Note).map(({ text }) => text);
  expect(texts.sort()).toEqual(['0 application/json', '1 application/json', '2 own', '3 text/html']);
});
