import * as dragline from '../../lib/index.ts';
import { deploy } from '../../test/aws/support/deploy.ts';
import { startLambda } from '../../test/aws/support/lambda.ts';
import { ROOT, run, scratch } from '../../test/aws/support/processes.ts';
import { type Arrival, rate, urlsOf } from '../../test/frontier/arrivals.ts';
import { watchedHost } from '../../test/frontier/watched-host.ts';

// The simulation imports "dragline" by name, and must get the source that its stages come from.
Object.assign(globalThis, { [Symbol.for('dragline')]: dragline });
const { virtualHosts } = await import('../../test/frontier/virtual.ts');

const WORKERS = 8;
/** How long each case would take at the permitted rate. */
const SECONDS = 40;
/** The emulators handle one call at a time, and cannot carry many more pages a second than this. */
const EMULATED_RATE = 5;

interface Case {
  readonly settings: dragline.Settings;
  readonly latencyMs: number;
  readonly permitted: number;
}

const CASES: Record<string, Case> = {
  '1 s delay': { settings: { downloadDelay: 1 }, latencyMs: 50, permitted: 1 },
  '8 slots, answers in 2 s': { settings: {}, latencyMs: 2000, permitted: 4 },
  '0.2 s delay': { settings: { downloadDelay: 0.2 }, latencyMs: 10, permitted: 5 },
  '0.05 s delay': { settings: { downloadDelay: 0.05 }, latencyMs: 10, permitted: 20 },
  '8 slots, answers in 0.1 s': { settings: {}, latencyMs: 100, permitted: 80 },
};

async function onLoopback({ latencyMs, permitted }: Case, crawls: number, crawl: (url: string) => Promise<unknown>) {
  const { url, log, close } = await watchedHost((SECONDS * permitted) / crawls, () => ({ latencyMs }));
  await Promise.all(Array.from({ length: crawls }, () => crawl(url)));
  close();
  return log;
}

function local(given: Case) {
  const flags = Object.entries(given.settings).flatMap(([name, value]) => ['-s', `${name}=${JSON.stringify(value)}`]);
  return onLoopback(given, 1, (url) =>
    run(process.execPath, [`${ROOT}/dist/lib/cli/bin.js`, 'crawl', url, ...flags], { cwd: scratch('crawl') }),
  );
}

function emulated(given: Case) {
  return onLoopback(given, 2, async (url) => {
    const crawl = crypto.randomUUID();
    await stack.sendSeeds([{ url, crawl, settings: given.settings }]);
    await lambda.finished(crawl);
  });
}

async function simulated({ settings, latencyMs, permitted }: Case) {
  const { start, finish, log } = virtualHosts({ settings, workers: WORKERS, reply: () => ({ latencyMs }) });
  for (const crawl of ['one', 'two']) start(crawl, urlsOf('http://a.test', (SECONDS * permitted) / 2));
  await finish(2);
  return log;
}

/** Until the front page is parsed there is no backlog to draw on. */
function shareUsed(log: readonly Arrival[], { permitted }: Case): string {
  return `${((100 * rate(log.slice(log.findIndex(({ path }) => /\d/.test(path))))) / permitted).toFixed(0)}%`;
}

const stack = await deploy('Politeness', { spiders: [] });
const lambda = await startLambda(stack, { workers: { requests: WORKERS } });
const rows: Record<string, object> = {};
for (const [host, given] of Object.entries(CASES)) {
  rows[host] = {
    'permitted/s': given.permitted,
    local: shareUsed(await local(given), given),
    emulated: given.permitted <= EMULATED_RATE ? shareUsed(await emulated(given), given) : undefined,
    simulated: shareUsed(await simulated(given), given),
  };
}
await lambda.stop();
console.log(`The share of the permitted rate that is used. A stack has ${WORKERS} fetch workers and two crawls.`);
console.table(rows);
