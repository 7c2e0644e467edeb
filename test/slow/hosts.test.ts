import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { dragline, startDragline } from '../support/cli.ts';
import { crawl } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/site.ts';
import { pages, urlsOf } from '../frontier/arrivals.ts';
import { leastPossibleGap, watchedHost } from '../frontier/watched-host.ts';

async function host(...args: Parameters<typeof watchedHost>) {
  const watched = await watchedHost(...args);
  onTestFinished(watched.close);
  return watched;
}

test('throttle changes the rate of a crawl that another process runs', async () => {
  const { url, log } = await host(100);
  const folder = tempFolder();
  const { child, ended } = startDragline(folder, ['crawl', url, '-s', 'DOWNLOAD_DELAY=1.5']);
  onTestFinished(() => void child.kill('SIGKILL'));
  await expect.poll(() => log.length, { timeout: 60_000 }).toBeGreaterThan(1);
  expect((await dragline(folder, ['throttle', new URL(url).host, '--rate', '50'])).code).toBe(0);
  expect((await ended).code).toBe(0);
  expect(pages(log)).toHaveLength(101);
  expect(leastPossibleGap(log)).toBeGreaterThanOrEqual(20);
  expect(leastPossibleGap(log)).toBeLessThan(1500);
});

test('two crawls in one folder share a host’s delay', async () => {
  const { url, log } = await host(15, () => undefined);
  const folder = tempFolder();
  const run = (id: string) => dragline(folder, ['crawl', url, '--crawl', id, '-s', 'DOWNLOAD_DELAY=0.1']);
  expect(await Promise.all([run('one'), run('two')])).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(log).toHaveLength(34);
  expect(leastPossibleGap(log)).toBeGreaterThanOrEqual(100);
});

test('a local crawl waits out an outage, and a retry completes one that it gave up on', async () => {
  let [count, downUntil] = [0, 0];
  const { url, log } = await host(150, () => {
    if (++count === 30) downUntil = performance.now() + 2000;
    return performance.now() < downUntil ? { status: 503 } : undefined;
  });
  const short = await crawl(url);
  expect([short.stats.items, short.problems]).toEqual([151, []]);
  expect(log.filter(({ status }) => status === 503).length).toBeLessThan(30);

  let left = 100;
  const other = await host(150, () => (--left < 0 ? { status: 502 } : undefined));
  const folder = tempFolder();
  const given = await dragline(folder, ['crawl', other.url, '--crawl', 'day', '-s', 'OUTAGE_TIMEOUT=1']);
  expect([given.code, given.stderr]).toEqual([1, expect.stringMatching(/gave up on .*http 502.*"dragline retry day"/)]);
  left = Infinity;
  expect((await dragline(folder, ['retry'])).code).toBe(0);
  expect(new Set(pages(other.log).flatMap(({ path, status }) => (status === 200 ? [path] : []))).size).toBe(151);
});

test('hosts that hang do not keep a fast one from the slots', async () => {
  const hanging = await Promise.all(
    [1, 2, 3].map(() => serve((path) => (path === '/robots.txt' ? undefined : () => {}))),
  );
  const fast = await serve(() => 'A page');
  const urls = [...hanging, fast].flatMap(({ origin }) => urlsOf(origin, 60));
  const folder = tempFolder();
  const spider = `{ name: 'all', items: [], startUrls: ${JSON.stringify(urls)}, callbacks: { *parse() {} } }`;
  writeFileSync(
    join(folder, 'all.ts'),
    `import { defineSpider } from 'dragline'; export default defineSpider(${spider});`,
  );
  const { child } = startDragline(folder, ['crawl', 'all.ts']);
  onTestFinished(() => void child.kill('SIGKILL'));
  await expect.poll(() => fast.hits.length, { timeout: 60_000 }).toBe(61);
});
