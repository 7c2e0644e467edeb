import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scanRows } from '../../lib/protocol/rows.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { type Handler, page, serve } from '../support/site.ts';
import { athenaOver } from './support/athena.ts';
import type { LambdaOptions } from './support/lambda.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';

const serveEndless = () =>
  serve((target) => (/^\/\d+$/.test(target) ? page(target, `/${Number(target.slice(1)) + 1}`) : undefined));

/** Runs the built command line against the stack, in a folder that has no project. */
async function start(options?: LambdaOptions) {
  const stack = await sharedStack();
  const lambda = await runFunctions(stack, options);
  const folder = tempFolder();
  const env = { AWS_ENDPOINT_URL_ATHENA: (await athenaOver(stack)).endpoint };
  const attempt = (...args: string[]) => dragline(folder, [...args, '--stack', stack.name], { env });
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await attempt(...args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const json = async (...args: string[]) => JSON.parse(await run(...args));
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  const titlesIn = (name: string) =>
    read(name)
      .trim()
      .split('\n')
      .map((line): string => JSON.parse(line).title)
      .sort();
  return { stack, lambda, attempt, run, json, read, titlesIn };
}

test('crawl, status, crawls, query, report, failures, retry, export and delete work on a stack', async () => {
  const pages: Record<string, string | Handler> = { '/': page('Home', '/a', '/late'), '/a': page('A') };
  const { origin } = await serve(pages);
  const { stack, attempt, run, json, read, titlesIn } = await start();

  await run('crawl', `${origin}/`, '--crawl', 'by-command', '-o', 'pages.jsonl');
  expect(titlesIn('pages.jsonl')).toEqual(['A', 'Home']);
  expect(await run('status', 'by-command')).toMatch(/DynamoDB[^]*Estimated cost: \$0\.0+[1-9]/);
  expect(await json('crawls', '--json')).toContainEqual(
    expect.objectContaining({ crawl: 'by-command', spider: 'site' }),
  );
  const sql = "SELECT title FROM pages WHERE crawl_id = 'by-command' ORDER BY 1";
  expect(await json('query', sql, '--format', 'json')).toEqual([{ title: 'A' }, { title: 'Home' }]);
  await run('report', 'by-command', '-o', 'report.html');
  expect(read('report.html')).toContain('http 404');
  expect(await json('failures', 'by-command', '--json')).toMatchObject([
    { reason: 'http 404', requests: [{ url: `${origin}/late` }] },
  ]);

  pages['/late'] = page('Late', '/a');
  await run('retry', 'by-command', '--crawl', 'retried');
  await run('export', 'retried', '-o', 'retried.jsonl');
  expect(titlesIn('retried.jsonl')).toEqual(['Late']);

  await run('delete', 'by-command');
  expect(await scanRows(stack.ports.ledger, 'by-command').next()).toMatchObject({ done: true });
  expect(await json('query', sql, '--format', 'json')).toHaveLength(2);
  expect(await attempt('retry', 'by-command')).toMatchObject({ code: 2, stderr: expect.stringContaining('deleted') });
});

test('seed, pause, resume and stop steer a crawl that has no end', async () => {
  const { origin, hits } = await serveEndless();
  const { lambda, run } = await start();

  expect(await run('seed', `${origin}/0`, '--crawl', 'endless')).toBe('endless\n');
  await lambda.waitFor('some pages', () => hits.length > 3);
  await run('pause', 'endless');
  await lambda.waitFor('the crawl to come to rest', () => lambda.isIdle());
  const atRest = hits.length;
  expect(await run('status', 'endless')).toContain('paused');
  expect(hits).toHaveLength(atRest);

  await run('resume', 'endless');
  await lambda.waitFor('more pages', () => hits.length > atRest + 3);
  await run('stop', 'endless');
  const last = JSON.parse((await run('status', 'endless', '--follow', '--json')).trim().split('\n').at(-1)!);
  expect(last).toMatchObject({
    reason: 'stopped',
    stats: { items: hits.filter((target) => target !== '/robots.txt').length },
  });
  await lambda.finished('endless');
});

test('forget makes the next crawl on a stack store a page again', async () => {
  const { origin } = await serve({ '/': page('Shop', '/a', '/b'), '/a': page('A'), '/b': page('B') });
  const { stack, lambda, run, titlesIn } = await start();
  const crawlShop = async (crawl: string) => {
    await stack.sendSeeds([{ spider: 'shop', url: `${origin}/`, crawl }]);
    await lambda.finished(crawl);
  };
  await crawlShop('remembered');
  await run('forget', 'shop', `${origin}/b`);
  await crawlShop('forgotten');
  await run('export', 'forgotten', '-o', 'again.jsonl');
  expect(titlesIn('again.jsonl')).toEqual(['B']);
});

test("a crawl that sets no page cap gets the stack's", async () => {
  const { origin } = await serveEndless();
  const { lambda, run } = await start({ config: { maxPages: 5 } });
  await run('crawl', `${origin}/0`, '--crawl', 'capped');
  expect((await lambda.finished('capped')).finish!.reason).toBe('closespider_pagecount');
});

test('an unknown spider or stack is refused by name', async () => {
  const { attempt } = await start();
  expect(await attempt('crawl', 'fragil')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean fragile?'),
  });
  expect(await dragline(tempFolder(), ['crawls', '--stack', 'Missing'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('There is no stack Missing in us-east-1'),
  });
});
