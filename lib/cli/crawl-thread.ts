import { parentPort, workerData } from 'node:worker_threads';
import { toError, UsageError } from '../base/errors.ts';
import { crawlLocally } from '../local/crawl.ts';
import { openLocalPorts } from '../local/ports.ts';
import { readCounters } from '../protocol/counters.ts';
import { newCrawlId } from '../protocol/seeding.ts';
import { createSetup } from '../stages/run.ts';
import type { CrawlOrder, ThreadReport } from './supervisor.ts';
import { parsePairs, parseSettings, resolveTarget } from './target.ts';

const PROGRESS_MS = 250;
/** Lets the stage's own timeout come first, as that needs no restart. */
const HANG_MARGIN_MS = 2000;

const report = (message: ThreadReport): void => parentPort!.postMessage(message);

async function crawl(order: CrawlOrder): Promise<ThreadReport> {
  const { project, spider, url } = await resolveTarget(order.target);
  const given = { spider, url, args: parsePairs('-a', order.args), settings: parseSettings(order.settings) };
  const ports = openLocalPorts('.dragline');
  const interruption = new AbortController();
  parentPort!.once('message', () => interruption.abort());
  let heartbeat: NodeJS.Timeout | undefined;
  const ended = await crawlLocally(ports, {
    project,
    seed: { ...given, crawl: order.crawl ?? newCrawlId(ports.clock, spider) },
    crashed: order.crashed,
    signal: interruption.signal,
    log: (level, message) => report({ type: 'log', line: `${level}: ${message}` }),
    async onStart(worker, started) {
      const hangMs = createSetup(worker, started).settings.callbackTimeout * 1000 + HANG_MARGIN_MS;
      const beat = async (): Promise<void> =>
        report({ type: 'progress', stats: await readCounters(ports.ledger, started.id) });
      report({ type: 'started', crawl: started, hangMs });
      await beat();
      // A port that fails here fails the crawl too, which reports it.
      heartbeat = setInterval(() => void beat().catch(() => {}), PROGRESS_MS);
    },
  }).finally(() => clearInterval(heartbeat));
  ports.disk.commit();
  return { type: 'ended', crawl: ended };
}

report(
  await crawl(workerData as CrawlOrder).catch((error: unknown): ThreadReport => ({
    type: 'failed',
    message: toError(error).message,
    isUsage: error instanceof UsageError,
  })),
);
