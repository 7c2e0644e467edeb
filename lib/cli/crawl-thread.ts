import { existsSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { toError, UsageError } from '../base/errors.ts';
import { crawlLocally } from '../local/crawl.ts';
import { openLocalPorts } from '../local/ports.ts';
import { createSetup } from '../stages/run.ts';
import { snapshot, STATE_FOLDER } from './backend.ts';
import { explain } from './explain.ts';
import { planCrawl } from './local-plan.ts';
import { logText } from './log.ts';
import { writeOutputs } from './outputs.ts';
import { rememberSpiderFile } from './spider-files.ts';
import type { CrawlOrder, ThreadReport } from './thread-messages.ts';

const PROGRESS_MS = 250;
/** Lets the stage's own timeout come first, as that needs no restart. */
const HANG_MARGIN_MS = 2000;

const report = (message: ThreadReport): void => parentPort!.postMessage(message);

// A thread's own streams hold each write until the last is acknowledged, and lose what they hold when the thread ends.
for (const stream of ['stdout', 'stderr'] as const) {
  process[stream]._writev = (writes, done): void => {
    // Copied, or the whole pool that a small buffer is cut from would be sent.
    for (const { chunk, encoding } of writes)
      report({ type: 'print', stream, bytes: new Uint8Array(Buffer.from(chunk as string, encoding)) });
    done();
  };
}

/**
 * Node 20 optimises hundreds of functions that a crawl of a few thousand pages is too short to repay, which is a fifth
 * of its CPU time. This comes after loading, as a changed flag voids the compiled code that Node's own modules come with.
 */
function optimiseLater(): void {
  if (process.versions.v8.startsWith('11.')) setFlagsFromString('--interrupt-budget=800000');
}

async function crawl(order: CrawlOrder): Promise<void> {
  // The folder is made only once the order is known to be good.
  const opened = existsSync(STATE_FOLDER) ? openLocalPorts(STATE_FOLDER) : undefined;
  const { project, spider, file, seed, outputs, isNew } = await planCrawl(order, opened?.ledger);
  const ports = opened ?? openLocalPorts(STATE_FOLDER);
  const interruption = new AbortController();
  parentPort!.once('message', () => interruption.abort());
  let heartbeat: NodeJS.Timeout | undefined;
  await crawlLocally(ports, {
    project,
    seed,
    crashed: order.crashed,
    signal: interruption.signal,
    log: (level, message, fields) => report({ type: 'log', level, text: logText(message, fields) }),
    async onStart(worker, started) {
      optimiseLater();
      await rememberSpiderFile(ports.ledger, started.id, file);
      const hangMs = createSetup(worker, started).settings.callbackTimeout * 1000 + HANG_MARGIN_MS;
      report({ type: 'started', isNew, hangMs, ...(await snapshot(ports.ledger, started.id)) });
      const beat = async (): Promise<void> =>
        report({ type: 'progress', ...(await snapshot(ports.ledger, started.id)) });
      // A port that fails here fails the crawl too, which reports it.
      heartbeat = setInterval(() => void beat().catch(() => {}), PROGRESS_MS);
    },
  }).finally(() => clearInterval(heartbeat));
  ports.disk.commit();
  const last = await snapshot(ports.ledger, seed.crawl);
  report({ type: 'crawled', tables: spider.items.map(({ table }) => table), ...last });
  await writeOutputs({ ports }, last.crawl, outputs);
}

crawl(workerData as CrawlOrder).then(
  () => report({ type: 'ended' }),
  (thrown: unknown) => {
    const error = toError(thrown);
    report({ type: 'failed', message: explain(error), isUsage: error instanceof UsageError });
  },
);
