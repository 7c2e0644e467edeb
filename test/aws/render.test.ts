import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listKeys } from '../../lib/results/files/reading.ts';
import { estimateCost } from '../../lib/results/tables/cost.ts';
import { readCounters } from '../../lib/state/counters.ts';
import { appTitles, memoryOf, readOrEmpty, send, serveReactApp } from '../support/apps.ts';
import { dragline } from '../support/cli.ts';
import { crawl } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/site.ts';
import { visibleRows } from '../support/stored.ts';
import { athenaOver } from './support/athena.ts';
import { codeFolder, deploy } from './support/deploy.ts';
import { runFunctions } from './support/shared-stack.ts';

/** Set RENDER_PAGES to measure on more. */
const SIZE = Number(process.env.RENDER_PAGES ?? 8);

const megabytesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' }).reduce(
    (sum, file) => sum + statSync(join(folder, file)).size,
    0,
  ) /
  2 ** 20;

test("the render function's own Chromium gives the rows of a local crawl", async () => {
  const { origin } = await serveReactApp(SIZE);
  const stack = await deploy('Rendering', { spiders: 'test/aws/spiders/render', render: true });
  const [id] = Object.entries(stack.assembly.resources).find(
    ([, { Properties }]) => Properties?.Architectures?.[0] === 'x86_64',
  )!;
  const size = megabytesIn(codeFolder(stack.assembly, id));
  expect(size).toBeLessThan(250);

  const invocationsMs: number[] = [];
  let peak = 0;
  const lambda = await runFunctions(stack, {
    workers: { renders: 1 },
    async around({ queue, sandbox }, invoke) {
      if (queue !== 'renders') return invoke();
      const startedAt = Date.now();
      const family = () =>
        readOrEmpty(`/proc/${sandbox.pid}/task/${sandbox.pid}/children`).split(' ').filter(Boolean).map(Number);
      const watch = setInterval(() => (peak = Math.max(peak, memoryOf([sandbox.pid!, ...family()]))), 250);
      const outcome = await invoke().finally(() => clearInterval(watch));
      invocationsMs.push(Date.now() - startedAt);
      expect(family()).toEqual([]);
      return outcome;
    },
  });
  // A first deploy, in an account whose concurrency is 10.
  const env = { AWS_ENDPOINT_URL_ATHENA: (await athenaOver(stack, ['dragline_smoke'])).endpoint };
  const doctor = await dragline(tempFolder(), ['doctor', '--smoke', '--stack', stack.name], { env });
  expect(doctor).toMatchObject({ code: 0, stdout: expect.stringMatching(/up to 10 workers[^]*ok +Smoke, render/) });
  const smoked = /smoke-[\w-]+/.exec(doctor.stdout)![0];
  await lambda.waitFor('its count', async () => (await readCounters(stack.ports.ledger, smoked))['smoke/render']);
  for (const folder of ['results/', 'definitions/']) expect(await listKeys(stack.ports.store, folder)).toEqual([]);

  const rowsOf = (rows: any[]) => rows.map(({ url, status, title }) => `${title} ${status} ${url}`).sort();
  const deployed = async (name: string, settings: Record<string, string | number | boolean>) => {
    await stack.sendSeeds([{ url: `${origin}/page/0`, crawl: name, settings }]);
    const { stats } = (await lambda.finished(name)).finish!;
    const rows = (await visibleRows(stack.ports.store, 'pages')).filter((row) => row.crawl_id === name);
    return { stats, rows };
  };
  const { rows, stats } = await deployed('all', { render: true });
  expect(rows.map(({ title }): string => title).sort()).toEqual(appTitles(SIZE));
  expect(rowsOf(rows)).toEqual(
    rowsOf(await (await crawl(`${origin}/page/0`, { settings: { render: true } })).rows('pages')),
  );
  expect(stats['usage/render_gb_seconds']).toBeGreaterThan(0);
  console.log({
    bundleMb: Math.round(size),
    invocationsMs: invocationsMs.join(' '),
    peakMb: peak,
    gbSecondsAPage: stats['usage/render_gb_seconds']! / SIZE,
    dollarsForAThousand: (estimateCost(stats)!.dollars / SIZE) * 1000,
  });

  // With a delay, pages are parked and woken in the render stage's own lane.
  const capped = await deployed('auto', { render: 'auto', downloadDelay: 2.5, depthLimit: 1 });
  expect(capped.stats['rendered/shell']).toBe(5);
  expect(capped.rows).toHaveLength(5);

  // The fetch function hands on a login that needs the browser, and a rendered page in the middle of a chain.
  const club = await serve((target) => (request, response) => {
    const n = Number(target.slice(1));
    const link = n < 9 ? `<a class=${n === 6 ? 'app' : 'plain'} href=/${n + 1}>Next</a>` : '';
    const title = n === 7 ? `<script>document.title = 'Page 7'</script>` : `<title>Page ${n}</title>`;
    if (target === '/login')
      send('text/html', `<button onclick="document.cookie = 'in=1'">In</button>`)(request, response);
    else send('text/html', title + link, {}, request.headers.cookie === 'in=1' ? 200 : 401)(request, response);
  });
  await stack.sendSeeds([{ url: `${club.origin}/0`, spider: 'club', crawl: 'club', args: { origin: club.origin } }]);
  await lambda.finished('club');
  const notices = await visibleRows(stack.ports.store, 'notices');
  expect(notices.map(({ title }): string => title).sort()).toEqual(appTitles(10));
  expect(await stack.ports.store.get(notices.find(({ title }) => title === 'Page 7').screenshot)).toBeDefined();
  expect(club.hits.filter((hit) => /login|7/.test(hit))).toEqual(['/login', '/7']);
  // Only the scheduled sweep compacts, and here it comes through the seeds queue.
  await lambda.waitFor('Parquet', async () => (await listKeys(stack.ports.store, 'results/notices.parquet/')).length);
  expect(await lambda.deadLetters()).toBe(0);
});
