import type { Settings } from '../../lib/index.ts';
import { deploy } from '../../test/aws/support/deploy.ts';
import { startLambda } from '../../test/aws/support/lambda.ts';
import { ROOT, run, scratch } from '../../test/aws/support/processes.ts';
import { leastGap, mostActive, rate } from '../../test/gate/arrivals.ts';
import { watchedHost } from '../../test/gate/watched-host.ts';

const WORKERS = 8;
/** How long each case would take at the permitted rate. */
const SECONDS = 60;
const CASES: [name: string, settings: Settings, latencyMs: number, permitted: number][] = [
  ['1 s delay', { downloadDelay: 1 }, 50, 1],
  ['0.05 s delay', { downloadDelay: 0.05 }, 10, 20],
  ['8 slots, answers in 2 s', {}, 2000, 4],
  ['8 slots, answers in 0.4 s', {}, 400, 20],
];

const stack = await deploy('Politeness', { spiders: [] });
const lambda = await startLambda(stack, { workers: { requests: WORKERS } });

const RUNNERS = [
  {
    where: 'local',
    crawls: 1,
    crawl: async (url: string, settings: Settings) => {
      const flags = Object.entries(settings).flatMap(([name, value]) => ['-s', `${name}=${JSON.stringify(value)}`]);
      await run(process.execPath, [`${ROOT}/dist/lib/cli/bin.js`, 'crawl', url, ...flags], { cwd: scratch('crawl') });
    },
  },
  {
    where: `${WORKERS} workers, 2 crawls`,
    crawls: 2,
    crawl: async (url: string, settings: Settings) => {
      const crawl = crypto.randomUUID();
      await stack.sendSeeds([{ url, crawl, settings }]);
      await lambda.finished(crawl);
    },
  },
];

const rows = [];
for (const { where, crawls, crawl } of RUNNERS) {
  for (const [host, settings, latencyMs, permitted] of CASES) {
    const { url, log, close } = await watchedHost((SECONDS * permitted) / crawls, () => ({ latencyMs }));
    await Promise.all(Array.from({ length: crawls }, () => crawl(url, settings)));
    close();
    // Until the front page is parsed there is no backlog to draw on.
    const backlog = log.slice(log.findIndex(({ path }) => /\d/.test(path)));
    rows.push({
      where,
      host,
      'permitted/s': permitted,
      used: `${((100 * rate(backlog)) / permitted).toFixed(1)}%`,
      'least gap, ms': Number(leastGap(log).toFixed(1)),
      'most at once': mostActive(log),
    });
  }
}
await lambda.stop();
console.table(rows);
