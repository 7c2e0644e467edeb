import { setTimeout as sleep } from 'node:timers/promises';
import { defineItem, defineSpider, drop, z } from 'dragline';
import { crawl } from 'dragline/run';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/site.ts';

const Row = defineItem('rows', { n: z.int(), day: z.date() });
const day = new Date(0);
const spider = defineSpider({
  name: 'counting',
  args: { origin: z.string(), last: z.int(), day: z.date(), tags: z.array(z.string()).default([]) },
  startUrls: ({ origin }) => [`${origin}/0`],
  items: [Row],
  settings: { robotstxtObey: false },
  callbacks: {
    *parse(response) {
      const n = Number(response.url.split('/').at(-1));
      yield Row({ n, day: this.args.day });
      yield Row({ n: 0.5, day });
      if (n < this.args.last) yield response.follow(`/${n + 1}`, 'parse');
    },
  },
});
const log = () => {};

test('a program reads the items that are stored, and then the result', async () => {
  const { origin } = await serve(() => '');
  const config = { pipelines: [(item: any) => (item.data.n === 1 ? drop('odd') : item)] };
  const run = crawl(spider, { args: { origin, last: 2, day }, config, log });
  const rows = [];
  for await (const { data } of run) rows.push(data);
  expect(rows).toEqual([0, 2].map((n) => ({ n, day })));
  expect(await run.result()).toMatchObject({ reason: 'finished', problems: [], stats: { items: 2, items_invalid: 3 } });
  await expect(run[Symbol.asyncIterator]().next()).rejects.toThrow('only one loop');
});

test('leaving the loop interrupts the crawl, which can be continued from its folder', async () => {
  const { origin, hits } = await serve(() => (_, response) => void sleep(100).then(() => response.end()));
  const options = { args: { origin, last: 30, day, tags: ['a'] }, folder: tempFolder(), crawl: 'one', log };
  const first = crawl(spider, options);
  for await (const item of first) if (item) break;
  expect([(await first.result()).reason, hits.length < 31]).toEqual(['interrupted', true]);
  expect(await crawl(spider, options).result()).toMatchObject({ reason: 'finished', stats: { items: 31 } });
  const other = crawl(spider, { ...options, args: { ...options.args, tags: ['b'] } });
  await expect(other.result()).rejects.toThrow('was started with other arguments');
});

test('a crawl that cannot start rejects the loop with the cause', async () => {
  const read = async () => {
    for await (const item of crawl(spider, { args: { origin: 'x' } as any, log })) expect.fail(item.table);
  };
  await expect(read()).rejects.toThrow('Bad arguments for spider counting');
});
