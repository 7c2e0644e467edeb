import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createProgress } from '../../lib/cli/output/progress.ts';
import { summarize } from '../../lib/cli/output/summary.ts';
import { formatTable } from '../../lib/cli/output/table.ts';
import { note, print, printable, setLiveLine } from '../../lib/cli/output/terminal.ts';
import type { Crawl } from '../../lib/model/crawl.ts';
import { captured } from './run.ts';

const crawl: Crawl = { format: 1, id: 'c', spider: 'books', args: {}, settings: {}, startedAt: 0, epoch: 1 };

function inTerminal(env: Record<string, string> = {}) {
  for (const stream of [process.stdout, process.stderr]) {
    const { isTTY, columns } = stream;
    Object.assign(stream, { isTTY: true, columns: 30 });
    onTestFinished(() => void Object.assign(stream, { isTTY, columns }));
  }
  for (const [name, value] of Object.entries({ TERM: 'xterm', NO_COLOR: '', ...env })) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

function summary(stats: Record<string, number>, problems: string[] = [], spider = 'books') {
  const finish = { reason: 'finished', problems, stats, at: 61_000 };
  return captured(() => summarize({ stack: 'Prod' }, { crawl: { ...crawl, spider, finish }, stats }, ['books']));
}

test('printable text has no control characters, and JSON means the same after it', () => {
  const unit = fc.constantFrom('\x1b', '\x9b', '\x07', '\r', '\n', '\x7f', '\u202e', '[', '\\', 'é', '😀');
  const property = fc.property(fc.string({ unit }), (text) => {
    expect(printable(text).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(JSON.parse(printable(JSON.stringify(text)))).toBe(text);
  });
  fc.assert(property, { seed: 1 });
});

test('a pipe gets data exactly, and a terminal gets no escapes', async () => {
  expect((await captured(() => print('a\x1b[2J'))).stdout).toBe('a\x1b[2J\n');
  inTerminal();
  expect((await captured(() => print('a\x1b[2J'))).stdout).toBe('a\\u001b[2J\n');
});

test.each([
  [{}, '\x1b[31mbad\x1b[0m\n'],
  [{ NO_COLOR: '1' }, 'bad\n'],
  [{ TERM: 'dumb' }, 'bad\n'],
])('colour in a terminal with %j', async (env, expected) => {
  inTerminal(env);
  expect((await captured(() => note('bad', 'red'))).stderr).toBe(expected);
});

test('the live line fits the terminal, and is erased before other output', async () => {
  inTerminal({ NO_COLOR: '1' });
  const { stderr } = await captured(() => [setLiveLine('x'.repeat(50)), note('one'), note('two')]);
  expect(stderr).toBe(`\r\x1b[K${'x'.repeat(29)}\r\x1b[Kone\ntwo\n`);
});

test('piped progress is a plain line every ten seconds, with the recent rate', async () => {
  let now = 0;
  const show = createProgress(() => now);
  const { stderr } = await captured(() => {
    for (let done = 0; now <= 20_000; done += now < 10_000 ? 200 : 2, now += 1000)
      show({ crawl, stats: { scheduled: 2010, done, failed: 1, items: 1 } });
  });
  expect(stderr.split('\n')).toEqual([
    '2,000 done, 9 queued, 1 failed, 1 item, 200 pages/s, 10.0 s',
    '2,020 done, 0 queued, 1 failed, 1 item, 2.0 pages/s, 20.0 s',
    '',
  ]);
});

test('a table keeps each row on a line and aligns numbers', () => {
  expect(
    formatTable([
      ['a\nb', 1200, 'x'],
      ['c', 3, ''],
    ]),
  ).toBe('a b  1,200  x\nc        3');
});

test('the summary gives reasons and the next commands', async () => {
  const stats = {
    done: 9,
    failed: 2,
    items: 7,
    'failed/http 404': 2,
    'dropped/offsite': 40,
    'items_dropped/no\x1b price': 1,
  };
  expect(await summary(stats)).toMatchObject({
    code: 0,
    stdout: '',
    stderr: `Crawl c finished after 1 min 1 s: 9 done, 2 failed, 7 items.
  Failed          2  http 404
  Links dropped  40  offsite
  Items dropped   1  no\\u001b price
Next: dragline failures c --stack Prod
      dragline query "SELECT * FROM books WHERE crawl_id = 'c' LIMIT 10" --stack Prod
`,
  });
});

test('the summary names the filter that took everything', async () => {
  const robots = await summary({ skipped: 1, 'skipped/robots.txt': 1 }, ['No page was fetched and parsed.']);
  expect(robots).toMatchObject({ code: 1, stderr: expect.stringContaining('ROBOTSTXT_OBEY=false') });
  const offsite = { done: 1, items: 1, 'dropped/offsite': 12 };
  expect((await summary(offsite)).stderr).toContain('allowedDomains');
  expect((await summary(offsite, [], 'site')).stderr).not.toContain('allowedDomains');
});

test('the summary says when the spider had nowhere to start', async () => {
  expect((await summary({}, ['No page was fetched and parsed.'])).stderr).toContain('made no request');
  expect((await summary({ failed: 1 }, ['No page was fetched and parsed.'])).stderr).not.toContain('made no request');
});
