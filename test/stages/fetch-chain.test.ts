import { gunzipSync } from 'node:zlib';
import { CloseSpider } from 'dragline';
import { expect, test } from 'vitest';
import { bill, SHAPES } from '../simulation/bill.ts';
import { stack, Visit } from '../simulation/stack.ts';

const chain = (length: number) => (path: string) => {
  const next = Number(path.slice(1)) + 1;
  return next < length ? ['/', `/${next}`] : [];
};
const chainDepth = 5;

test('a chain of links costs under $8 a million pages', async () => {
  expect((await bill(SHAPES.chain(300))).dollars).toBeLessThan(8);
});

test("a chain's pages share files of the archive, and each row names the record of its page as it came", async () => {
  const { cloud, crawl } = stack({
    site: chain(60),
    chainDepth,
    settings: { archive: true },
    spider: {
      callbacks: {
        *parse({ url, text, body }) {
          for (const link of JSON.parse(text)) yield { url: new URL(link, url).href, callback: 'parse' };
          if (url.endsWith('/30')) body.fill(0);
        },
      },
    },
  });
  await crawl();
  const rows = await cloud.rows('requests');
  expect(rows).toHaveLength(60);
  expect(new Set(rows.map((row) => row.warc_filename)).size).toBeLessThan(10);
  for (const { url, warc_filename: key, warc_record_offset: offset, warc_record_length: length } of rows) {
    const record = gunzipSync((await cloud.store.get(key, { offset, length }))!).toString();
    expect(record).toContain(`WARC-Target-URI: ${url}\r\n`);
    expect(record).toContain(JSON.stringify(chain(60)(new URL(url).pathname)));
  }
});

test('a worker that dies within a chain loses none of it', async () => {
  const { cloud, crawl, paths, hits } = stack({ site: chain(60), chainDepth });
  let isKilled = false;
  cloud.onCall = (_, lambda) => hits.length === 30 && !isKilled && (isKilled = true) && lambda.kill();
  expect((await crawl()).stats).toMatchObject({ done: 60, failed: 0 });
  expect(new Set(await paths()).size).toBe(60);
  expect(hits.length).toBeGreaterThan(70);
});

test('a page of a chain whose callback kills its worker fails alone', async () => {
  const { cloud, crawl } = stack({
    site: chain(60),
    chainDepth,
    spider: {
      callbacks: {
        async *parse({ url, text }) {
          if (url.endsWith('/20')) await cloud.exit();
          yield Visit({ path: url });
          for (const link of JSON.parse(text)) yield { url: new URL(link, url).href, callback: 'parse' };
        },
      },
    },
  });
  expect((await crawl()).stats).toMatchObject({ done: 20, failed: 1 });
});

test('a chain stops where its spider closes the crawl', async () => {
  const { crawl, hits } = stack({
    site: chain(60),
    chainDepth,
    spider: {
      callbacks: {
        *parse({ url, text }) {
          for (const link of JSON.parse(text)) yield { url: new URL(link, url).href, callback: 'parse' };
          if (url.endsWith('/20')) throw new CloseSpider('old news');
        },
      },
    },
  });
  expect([(await crawl()).reason, hits.length]).toEqual(['old news', 21]);
});

test("a chain stops at the crawl's cap", async () => {
  const { crawl, hits } = stack({ site: chain(1000), chainDepth, settings: { closespiderPagecount: 40 } });
  expect((await crawl()).reason).toBe('closespider_pagecount');
  expect(hits.length).toBeLessThanOrEqual(42);
});

test.for([5, 10, 28])(
  'a worker that dies having handed on page %i of a chain leaves nothing to repair',
  async (page) => {
    let isKilled = false;
    const { cloud, crawl } = stack({
      site: chain(30),
      chainDepth,
      sabotage: (ports) => ({
        ...ports,
        queues: {
          ...ports.queues,
          async send(queue, outgoing) {
            const last = outgoing.find(
              ({ message }: any) => message.items && message.job.request.url.endsWith(`/${page}`),
            );
            if (isKilled || !last) return ports.queues.send(queue, outgoing);
            isKilled = true;
            await ports.queues.send(queue, [last]);
            await cloud.exit();
          },
        },
      }),
    });
    expect((await crawl()).stats).toMatchObject({ done: 30, failed: 0 });
    expect(isKilled).toBe(true);
  },
);
