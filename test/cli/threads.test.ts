import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';

const SIZE = 80;

async function crawlWith(...settings: string[]) {
  const { origin } = await serve((target) => {
    const n = Number(target.slice(1));
    return n < SIZE ? page(`Page ${n}`, '/0', `/${2 * n + 1}`, `/${2 * n + 2}`) : undefined;
  });
  const folder = tempFolder({
    'spider.ts': `import { threadId } from 'node:worker_threads';
      import { defineItem, defineSpider, z } from 'dragline';
      const Page = defineItem('titles', { title: z.string(), day: z.date(), isBuffer: z.boolean() });
      export default defineSpider({
        name: 'titles',
        startUrls: ['${origin}/0'],
        items: [Page],
        cbKwargs: { parse: z.object({ day: z.date().default(new Date(0)) }) },
        callbacks: {
          *parse(response, { day }) {
            this.stats.inc('seen');
            this.stats.max('thread', threadId);
            yield Page({ title: response.css('title::text').get(''), day, isBuffer: Buffer.isBuffer(response.body) });
            yield* response.followAll(response.css('a'), 'parse', { cbKwargs: { day: new Date(1e12) } });
          },
        },
      });`,
  });
  expect((await dragline(folder, ['crawl', 'spider.ts', '-o', 'out.jsonl', ...settings])).code).toBe(0);
  const status = (await dragline(folder, ['status', '--json'])).stdout;
  const [seen, thread] = ['seen', 'thread'].map((name) => Number(new RegExp(`"${name}": ?(\\d+)`).exec(status)![1]));
  return { rows: readFileSync(join(folder, 'out.jsonl'), 'utf8').trimEnd().split('\n').sort(), seen, thread };
}

test('a small crawl starts no thread, and threads give its rows and counts', async () => {
  const [alone, threaded] = await Promise.all([crawlWith(), crawlWith('-s', 'PARSE_THREADS=2')]);
  expect(alone).toMatchObject({ rows: { length: SIZE }, seen: SIZE, thread: 1 });
  expect(threaded).toMatchObject({ rows: alone.rows, seen: SIZE });
  expect(threaded.thread).toBeGreaterThan(1);
});

test('a heavy spider stays on one thread, so that its counter gives no id twice, and is told of threads', async () => {
  const { origin } = await serve((target) =>
    page('Page', ...Array.from({ length: 20 }, (_, at) => `/${20 * Number(target.slice(1)) + at + 1}`)),
  );
  const folder = tempFolder({
    'spider.ts': `import { defineItem, defineSpider, z } from 'dragline';
      const Row = defineItem('rows', { id: z.number() });
      const counter = (last = 0) => () => ++last;
      const nextId = counter();
      export default defineSpider({ name: 'rows', startUrls: ['${origin}/0'], items: [Row], callbacks: {
        *parse(response) {
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
          yield Row({ id: nextId() });
          yield* response.followAll(response.css('a'), 'parse');
        },
      } });`,
  });
  const { stderr } = await dragline(folder, [
    'crawl',
    'spider.ts',
    '-o',
    'out.jsonl',
    '-s',
    'CLOSESPIDER_ITEMCOUNT=450',
  ]);
  const rows = readFileSync(join(folder, 'out.jsonl'), 'utf8').trimEnd().split('\n');
  expect(rows.length).toBeGreaterThanOrEqual(450);
  expect(new Set(rows).size).toBe(rows.length);
  expect(stderr.includes('PARSE_THREADS')).toBe(availableParallelism() > 1);
});

async function chain(spider: string) {
  const { origin } = await serve((target) => {
    const n = Number(target.slice(1));
    return n < 5 ? page(`Page ${n}`, `/${n + 1}`) : undefined;
  });
  const folder = tempFolder({
    'spider.ts': `import { existsSync, writeFileSync } from 'node:fs';
      import { defineItem, defineSpider, defineState, z } from 'dragline';
      const Row = defineItem('rows', { text: z.string() });
      const Token = defineState('token', z.string());
      export default defineSpider({ name: 'rows', startUrls: ['${origin}/0'], items: [Row], ${spider} });`,
  });
  const { code, stderr } = await dragline(folder, ['crawl', 'spider.ts', '-o', 'out.csv', '-s', 'PARSE_THREADS=1']);
  expect(code, stderr).toBe(0);
  return readFileSync(join(folder, 'out.csv'), 'utf8').trim().split(/\r?\n/).slice(1).sort();
}

test('a page that was in hand when a thread died keeps its body', async () => {
  const rows = await chain(`callbacks: {
    *parse(response) {
      if (response.url.endsWith('/2') && !existsSync('died')) writeFileSync('died', ''), process.exit(3);
      yield Row({ text: response.css('title::text').get('') });
      yield* response.followAll(response.css('a'), 'parse');
    },
  }`);
  expect(rows).toEqual([0, 1, 2, 3, 4].map((n) => `Page ${n}`));
});

test('middleware sees the state that a callback set on another thread', async () => {
  const rows = await chain(`
    middleware: [async (request, next, { state }) => next({ ...request, meta: { sent: (await state.get(Token)) ?? 'none' } })],
    callbacks: {
      async *parse(response) {
        yield Row({ text: response.meta.sent });
        await this.state.set(Token, response.css('title::text').get(''));
        yield* response.followAll(response.css('a'), 'parse');
      },
    }`);
  expect(rows).toEqual([...[0, 1, 2, 3].map((n) => `Page ${n}`), 'none']);
});
