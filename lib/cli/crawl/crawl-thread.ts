import { existsSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { toError, UsageError } from '../../base/errors.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import { compilations } from '../../project/load-module.ts';
import { crawlLocally } from '../../runtime/local/crawl.ts';
import { openFolder } from '../../runtime/local/ports.ts';
import type { ParseThreads } from '../../runtime/local/threads/pool.ts';
import { createCrawlContext } from '../../worker/context.ts';
import { snapshot, STATE_FOLDER } from '../backend/backend.ts';
import { localLogWriter } from '../backend/local-logs.ts';
import { writeOutputs } from '../backend/outputs.ts';
import { rememberSpiderFile } from '../backend/spider-files.ts';
import { explain } from '../output/explain.ts';
import { logText } from '../output/log.ts';
import { spareMemory, tuneEngine } from './engine.ts';
import { planCrawl } from './local-plan.ts';
import { type ParseOrder, runParseThread, threadSource } from './parse-threads.ts';
import type { CrawlOrder, ThreadReport } from './thread-messages.ts';

const PROGRESS_MS = 250;
/** Lets the stage's own timeout come first, as that needs no restart. */
const HANG_MARGIN_MS = 2000;

const report = (message: ThreadReport): void => parentPort!.postMessage(message);

function logOf(crawlId: string): WorkerPorts['log'] {
  const keep = localLogWriter(crawlId);
  return (level, message, fields) => {
    keep(level, message, fields);
    report({ type: 'log', level, text: logText(message, fields) });
  };
}

// A thread's own streams hold each write until the last is acknowledged, and lose what they hold when the thread ends.
for (const stream of ['stdout', 'stderr'] as const) {
  process[stream]._writev = (writes, done): void => {
    // Copied, or the whole pool that a small buffer is cut from would be sent.
    for (const { chunk, encoding } of writes)
      report({ type: 'print', stream, bytes: new Uint8Array(Buffer.from(chunk as string, encoding)) });
    done();
  };
}

async function crawl(order: CrawlOrder): Promise<void> {
  compilations.kept = new Map();
  // The folder is made only once the order is known to be good.
  const opened = existsSync(STATE_FOLDER) ? await openFolder(STATE_FOLDER) : undefined;
  const { project, spider, file, typed, seed, outputs, isNew } = await planCrawl(order, opened?.ledger);
  const ports = opened ?? (await openFolder(STATE_FOLDER));
  if (order.replay && isNew) {
    const { importFiles } = await import('../archive/import-files.ts');
    await importFiles(ports, seed.crawl, order.replay, (level, text) => report({ type: 'log', level, text }));
  }
  const interruption = new AbortController();
  parentPort!.once('message', () => interruption.abort());
  let heartbeat: NodeJS.Timeout | undefined;
  let pool: ParseThreads | undefined;
  await crawlLocally(ports, {
    project,
    seed,
    crashed: order.crashed,
    signal: interruption.signal,
    log: logOf(seed.crawl),
    threads: threadSource(typed, seed.crawl, report),
    async onStart(worker, started, threads) {
      tuneEngine(ports.queues);
      pool = threads;
      await rememberSpiderFile(ports.ledger, started.id, file);
      const hangMs = createCrawlContext(worker, started).settings.callbackTimeout * 1000 + HANG_MARGIN_MS;
      report({ type: 'started', isNew, hangMs, ...(await snapshot(ports.ledger, started.id)) });
      const beat = async (): Promise<void> => {
        // A parse thread that hangs silences this one, which the supervisor then ends.
        await threads?.ping();
        const now = await snapshot(ports.ledger, started.id);
        spareMemory(now);
        report({ type: 'progress', ...now });
      };
      // A port that fails here fails the crawl too, which reports it.
      heartbeat = setInterval(() => void beat().catch(() => {}), PROGRESS_MS);
    },
  }).finally(() => clearInterval(heartbeat));
  ports.disk.commit();
  const last = await snapshot(ports.ledger, seed.crawl);
  report({ type: 'crawled', tables: spider.items.map(({ table }) => table), wantsThreads: pool?.wouldHelp, ...last });
  await writeOutputs({ ports }, last.crawl, outputs);
}

/** The spider may have left a timer or a socket open. */
function end(ending: ThreadReport): never {
  report(ending);
  process.exit(ending.type === 'ended' ? 0 : 1);
}

const order = workerData as CrawlOrder | ParseOrder;
if ('parse' in order) void runParseThread(order, logOf(order.crawl));
else
  crawl(order).then(
    () => end({ type: 'ended' }),
    (thrown: unknown) => {
      const error = toError(thrown);
      end({ type: 'failed', message: explain(error), isUsage: error instanceof UsageError });
    },
  );
