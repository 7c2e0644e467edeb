import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openLocalPorts } from '../../lib/runtime/local/ports.ts';
import { BIN, dragline, startDragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';
import { visibleRows } from '../support/stored.ts';

/** A tree of `size` pages, each of which also links home. `onHit` hears of each page served. */
function tree(size: number, onHit = () => {}) {
  return serve((target) => {
    const n = Number(target.slice(1));
    if (!(n < size)) return undefined;
    onHit();
    return page(
      `Page ${n}`,
      '/0',
      ...[1, 2, 3, 4]
        .map((k) => 4 * n + k)
        .filter((child) => child < size)
        .map((child) => `/${child}`),
    );
  });
}
const titles = (size: number) => Array.from({ length: size }, (_, n) => `Page ${n}`).sort();
const titlesOf = (rows: { title: string }[]) => rows.map(({ title }) => title).sort();
const exported = (folder: string) =>
  readFileSync(join(folder, 'out.jsonl'), 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

async function stored(folder: string, table: string) {
  const ports = openLocalPorts(join(folder, '.dragline'));
  onTestFinished(() => ports.disk.close());
  return visibleRows(ports.store, table);
}

test.each([
  { threads: 0, kills: 20 },
  { threads: 2, kills: 10 },
])(
  'a crawl that is killed again and again ends with the rows of an undisturbed one, and refetches little: %j',
  async ({ threads, kills }) => {
    const size = 3000;
    let onHit = () => {};
    const { origin, hits } = await tree(size, () => onHit());
    const folder = tempFolder();
    const args = ['crawl', `${origin}/0`, '--crawl', 'c', '-o', 'out.jsonl', '-s', `PARSE_THREADS=${threads}`];
    let random = 7;
    const upTo = (most: number) => (random = (random * 48271) % 2147483647) % most;
    for (let kill = 0; kill < kills; kill++) {
      const { child, ended } = startDragline(folder, args);
      let left = 1 + upTo(size / kills);
      onHit = () => {
        if (--left === 0) setTimeout(() => child.kill('SIGKILL'), upTo(5));
      };
      expect((await ended).code).toBeNull();
    }
    onHit = () => {};
    expect((await dragline(folder, args)).code).toBe(0);
    expect(titlesOf(exported(folder))).toEqual(titles(size));
    expect((await stored(folder, 'requests')).map(({ outcome }) => outcome)).toEqual(Array(size).fill('done'));
    // Twice CONCURRENT_REQUESTS are in hand, and as many again may be parsed but not yet committed. Threads have more.
    expect(hits.length - size).toBeLessThanOrEqual(kills * (threads > 0 ? 320 : 64));
  },
  300_000,
);

test('a second process is refused while the first runs, and can continue after Ctrl-C', async () => {
  let hold!: (release: () => void) => void;
  const held = new Promise<() => void>((resolve) => (hold = resolve));
  let isFirst = true;
  const { origin } = await serve({
    '/': page('Home', '/slow'),
    '/slow': (_, response) => {
      const answer = () => response.writeHead(200, { 'content-type': 'text/html' }).end(page('Slow'));
      if (isFirst) hold(answer);
      else answer();
      isFirst = false;
    },
  });
  const folder = tempFolder();
  const args = ['crawl', `${origin}/`, '--crawl', 'c', '-o', 'out.jsonl'];
  const first = startDragline(folder, args);
  await held;
  expect(await dragline(folder, args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`already running in process ${first.child.pid}`),
  });
  first.child.kill('SIGINT');
  expect((await first.ended).code).toBe(130);
  expect((await dragline(folder, args)).code).toBe(0);
  expect(titlesOf(exported(folder))).toEqual(['Home', 'Slow']);
});

test.skipIf(process.platform === 'win32')(
  'a crawl that runs out of room stops with the cause, and goes on when there is room',
  async () => {
    const { origin } = await tree(1000);
    const folder = tempFolder();
    const args = ['crawl', `${origin}/0`, '--crawl', 'c', '-o', 'out.jsonl'];
    // A limit on file size fails writes as a full disk does, and needs no mount.
    const limited = await new Promise<{ code: unknown; stderr: string }>((resolve) =>
      execFile(
        'sh',
        ['-c', 'ulimit -f 800; exec "$@"', 'sh', process.execPath, BIN, ...args],
        { cwd: folder },
        (error, _, stderr) => resolve({ code: error?.code, stderr }),
      ),
    );
    expect(limited).toEqual({ code: 1, stderr: expect.stringMatching(/disk|space|too large/i) });
    expect((await dragline(folder, args)).code).toBe(0);
    expect(titlesOf(exported(folder))).toEqual(titles(1000));
  },
);

function poisoned(origin: string, { callback = '', pipeline = '', middleware = '', threads = 0 }) {
  return tempFolder({
    'spider.ts': `import { defineItem, defineSpider, z } from 'dragline';
      const Page = defineItem('titles', { title: z.string() });
      export default defineSpider({
        name: 'poisoned',
        startUrls: ['${origin}/0'],
        settings: { callbackTimeout: ${callback.includes('for') ? 3 : 60}, parseThreads: ${threads} },
        items: [Page],
        middleware: [(request, next) => { if (request.url.endsWith('/17')) { ${middleware} } return next(request); }],
        pipelines: [(item) => { if (item.data.title === 'Page 17') { ${pipeline} } return item; }],
        callbacks: {
          *parse(response) {
            if (response.url.endsWith('/17')) { ${callback} }
            yield Page({ title: response.css('title::text').get('') });
            yield* response.followAll(response.css('a'), 'parse');
          },
        },
      });`,
  });
}

async function expectOnlyOneFailure(folder: string, origin: string) {
  expect(titlesOf(await stored(folder, 'titles'))).toEqual(titles(60).filter((title) => title !== 'Page 17'));
  const failed = (await stored(folder, 'requests')).filter(({ outcome }) => outcome !== 'done');
  expect(failed).toMatchObject([{ url: `${origin}/17`, outcome: 'failed', reason: 'killed its worker' }]);
}

test.each([
  { callback: 'process.exit(3)' },
  { callback: 'for (;;);' },
  { pipeline: 'process.exit(3)' },
  { middleware: 'process.exit(3)' },
  { callback: 'process.exit(0)', threads: 2 },
  { callback: 'for (;;);', threads: 2 },
  { callback: `queueMicrotask(() => { throw new Error('stray'); })`, threads: 1 },
])('a page fails alone when it ends or hangs the worker: %j', async (poison) => {
  const { origin } = await tree(60);
  const folder = poisoned(origin, poison);
  const { code, stderr } = await dragline(folder, ['crawl', 'spider.ts']);
  expect(code, stderr).toBe(0);
  await expectOnlyOneFailure(folder, origin);
});

test('a page that kills the whole process fails alone after a few resumes', async () => {
  const { origin } = await tree(60);
  const folder = poisoned(origin, { callback: `process.kill(process.pid, 'SIGKILL')` });
  const codes: (number | null)[] = [];
  while (codes.length < 8 && codes.at(-1) !== 0)
    codes.push((await dragline(folder, ['crawl', 'spider.ts', '--crawl', 'c'])).code);
  expect(codes.at(-1)).toBe(0);
  await expectOnlyOneFailure(folder, origin);
});
