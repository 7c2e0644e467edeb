import { defineItem, defineSpider, defineState, drop, z } from 'dragline';
import { isolate, runCallback, runSpider } from 'dragline/testing';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Cloud } from '../simulation/cloud.ts';
import { virtualWeb } from '../simulation/web.ts';
import { crawl, tempPorts } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/site.ts';

const Note = defineItem('notes', { text: z.string() });
const Table = defineState('table', z.record(z.string(), z.string()));
const Seen = defineState('seen', z.set(z.string()));
const Since = defineState('since', z.date());
const TABLE = Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`id${n}`, `Region ${n}`]));

function inCallback(act: (spider: any) => Promise<unknown>) {
  let result: unknown;
  const spider = defineSpider({
    name: 'state',
    items: [],
    callbacks: {
      async parse() {
        result = await act(this);
      },
    },
  });
  return runCallback(spider, 'parse', '').then(() => result);
}

test('values and sets', async () => {
  const result = await inCallback(async ({ state }) => {
    const before = await state.get(Since);
    void state.set(Since, new Date(1));
    void state.add(Seen, 'b');
    return [
      before,
      await state.setIfAbsent(Since, new Date(2)),
      await state.setIfAbsent(Since.at('shop'), new Date(3)),
      await Promise.all([state.add(Seen, 'a'), state.add(Seen, 'a'), state.add(Seen.at(1), 'a')]),
      [await state.has(Seen, 'b'), await state.has(Seen, 'c')],
      await state.get(Seen),
    ];
  });
  expect(result).toEqual([
    undefined,
    new Date(1),
    new Date(3),
    [true, false, true],
    [true, false],
    new Set(['a', 'b']),
  ]);
});

test.each<[string, (state: any) => unknown]>([
  [
    'The state table cannot take this. a: Invalid input: expected string, received number (got 1)',
    (state) => state.set(Table, { a: 1 }),
  ],
  ['the limit is 4,194,304', (state) => state.set(Table, { a: 'x'.repeat(5e6) })],
  ['the limit is 2,048', (state) => state.add(Seen, 'x'.repeat(3000))],
  ['is a set, which is only added to', (state) => state.set(Seen, new Set())],
  ['is no set', (state) => state.add(Table, 'a')],
  ['takes what defineState gives', (state) => state.get('table')],
  ['not extensible', async (state) => ((await state.setIfAbsent(Table, {})).a = 'b')],
])('a mistake is refused: %s', async (message, act) => {
  await expect(inCallback(async ({ state }) => act(state))).rejects.toThrow(message);
});

function lookUp(pages: number, origin = 'http://a.test') {
  return defineSpider({
    name: 'lookup',
    startUrls: [`${origin}/`],
    items: [Note],
    callbacks: {
      *parse(response) {
        void this.state.set(Table, TABLE);
        for (let n = 0; n < pages; n++) yield response.follow(`/id${n}`, 'page');
      },
      async *page({ url }) {
        this.stats.max('longest', url.length);
        this.stats.min('shortest', url.length);
        yield Note({ text: (await this.state.get(Table))![url.split('/').at(-1)!]! });
      },
    },
  });
}

test('a table of 5,000 entries is read once by a worker, and then costs a small read a batch', async () => {
  const downloader = virtualWeb(
    () => cloud,
    () => '',
  );
  const cloud: Cloud = new Cloud({ spiders: [{ ...lookUp(200), downloader }] });
  const reads: string[] = [];
  cloud.onCall = (name, _, keys) => {
    if (name === 'ledger.get')
      reads.push(...keys.filter((key) => key.partition.endsWith('#state')).map(({ sort }) => sort));
  };
  cloud.seed({ spider: 'lookup' });
  const { stats } = await cloud.finish();
  expect(new Set((await cloud.rows('notes')).map(({ text }) => text))).toEqual(
    new Set(Object.values(TABLE).slice(0, 200)),
  );
  expect(reads.filter((sort) => sort.startsWith('part')).length).toBeLessThanOrEqual(2);
  expect(reads.length).toBeLessThan(80);
  expect(stats).toMatchObject({ longest: 'http://a.test/id199'.length, shortest: 'http://a.test/id0'.length });
});

test('a retry has the state of the crawl that it retries', async () => {
  let isUp = false;
  const { origin } = await serve((path) => (path === '/' || isUp ? '' : undefined));
  const [spider, ports] = [lookUp(1, origin), tempPorts()];
  const { id } = await crawl(spider, {}, ports);
  isUp = true;
  expect(await (await crawl(spider, { retry: id }, ports)).rows('notes')).toMatchObject([{ text: 'Region 0' }]);
});

test('start requests, middleware, pipelines and closed share the state', async () => {
  let members: unknown;
  const spider = defineSpider({
    name: 'everywhere',
    items: [Note],
    *startRequests() {
      void this.state.add(Seen, 'start');
      yield this.request('http://a.test/', 'parse');
    },
    middleware: [(request, next, { state }) => (void state.add(Seen, 'fetch'), next(request))],
    callbacks: { parse: () => ['start', 'new', 'new'].map((text) => Note({ text })) },
    pipelines: [async (item, { state }) => ((await state.add(Seen, item.data.text)) ? item : drop('seen'))],
    async closed() {
      members = await this.state.get(Seen);
    },
  });
  expect((await runSpider(spider, { '/': '' })).items()).toEqual([{ text: 'new' }]);
  expect(members).toEqual(new Set(['start', 'fetch', 'new']));
});

test('with its modules isolated, a spider cannot lean on a variable, and can on state', async () => {
  const folder = tempFolder({
    'memory.ts': 'export const memory = new Map();',
    'spider.ts': `import { defineItem, defineSpider, defineState, z } from 'dragline';
      import { memory } from './memory.ts';
      const Note = defineItem('notes', { variable: z.boolean(), state: z.boolean() });
      const Flag = defineState('flag', z.boolean());
      export default defineSpider({ name: 'leaning', startUrls: ['http://a.test/'], items: [Note], callbacks: {
        *parse(response) { memory.set('flag', true); this.state.set(Flag, true); yield response.follow('/next', 'next'); },
        async *next() { yield Note({ variable: memory.has('flag'), state: await this.state.get(Flag) }); },
      } });`,
  });
  const { items } = await runSpider(isolate(join(folder, 'spider.ts')), () => '');
  expect(items()).toEqual([{ variable: false, state: true }]);
});
