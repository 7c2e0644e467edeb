import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { withLocal } from '../../lib/cli/backend/backend.ts';
import { crawl } from '../support/crawl.ts';
import { page, serve } from '../support/site.ts';
import { visibleRows } from '../support/stored.ts';
import { enterFolder, run } from './run.ts';

/** Leaves the finished crawl `shop`, with four missing pages and one that is forbidden. */
async function crawled() {
  const { origin } = await serve({
    '/': page('Home', '/1', '/2', '/3', '/4', '/secret'),
    '/secret': (_, response) => response.writeHead(403).end(),
  });
  enterFolder();
  await withLocal(({ ports }) => crawl(`${origin}/`, { crawl: 'shop' }, ports), { create: true });
  return origin;
}

test.each(['status', 'pause', 'resume', 'stop', 'failures', 'retry', 'delete x'])(
  '%s makes no folder where nothing was crawled',
  async (words) => {
    const folder = enterFolder();
    expect(await run(...words.split(' '))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Nothing has been crawled'),
    });
    expect(readdirSync(folder)).toEqual([]);
  },
);

test('crawls lists nothing, and makes no folder, where nothing was crawled', async () => {
  const folder = enterFolder();
  expect(await run('crawls', '--json')).toMatchObject({ code: 0, stdout: '[]\n' });
  expect(readdirSync(folder)).toEqual([]);
});

test('crawls and status show a finished crawl, and one that no process is running', async () => {
  const origin = await crawled();
  await run('seed', `${origin}/`, '--crawl', 'later');
  expect((await run('crawls')).stdout).toMatch(/^CRAWL .*\nlater +site +idle .*\nshop +site +succeeded .* 1 +5 +1\n$/);
  expect((await run('status', 'shop')).stdout).toMatch(/Counts +1 done, 5 failed, 1 item\n[^]*Failed +4 +http 404/);
  expect(JSON.parse((await run('status', 'shop', '--json')).stdout)).toMatchObject({
    crawl: 'shop',
    status: 'succeeded',
    reason: 'finished',
    stats: { done: 1, failed: 5, items: 1 },
  });
  expect((await run('status', 'shp')).stderr).toBe('There is no crawl shp. Did you mean shop?\n');
  expect(await run('status', '--follow')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('dragline crawl --crawl later'),
  });
});

test('failures are grouped by cause, the commonest first', async () => {
  const origin = await crawled();
  const { stdout } = await run('failures');
  expect(stdout).toMatch(/^http 404: 4 requests\n[^]*and 1 more[^]*http 403: 1 request\n/);
  expect(stdout).toContain(`${origin}/secret  (from ${origin}/)`);
  const [missing] = JSON.parse((await run('failures', '--all', '--json')).stdout);
  expect(missing.requests.map(({ url }: any) => url).sort()).toEqual([1, 2, 3, 4].map((n) => `${origin}/${n}`));
});

test('steering refuses a finished crawl, and does not guess among open ones', async () => {
  const origin = await crawled();
  expect((await run('pause', 'shop')).stderr).toContain('has finished');
  expect((await run('resume', 'shop')).stderr).toContain('dragline retry shop');
  for (const id of ['one', 'two']) await run('seed', `${origin}/`, '--crawl', id);
  expect(await run('stop')).toMatchObject({ code: 2, stderr: '2 crawls are open. Name one, such as one, two.\n' });
  expect((await run('retry', 'one')).stderr).toContain('has not finished');
  expect((await run('retry', 'shop', '--crawl', 'one')).stderr).toContain('There is already a crawl one.');
});

test('delete keeps the results, and touches nothing if one of its crawls is open', async () => {
  const origin = await crawled();
  await run('seed', `${origin}/`, '--crawl', 'open');
  expect((await run('delete', 'shop', 'open')).stderr).toContain('dragline stop open');
  expect((await run('failures', 'shop')).code).toBe(0);
  expect((await run('delete', 'shop')).code).toBe(0);
  expect((await run('failures', 'shop')).stderr).toContain('was deleted');
  expect((await run('retry', 'shop')).stderr).toContain('was deleted');
  expect(await withLocal(({ ports }) => visibleRows(ports.store, 'pages'))).toHaveLength(1);
});
