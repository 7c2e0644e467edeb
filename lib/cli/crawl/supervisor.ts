import { Worker } from 'node:worker_threads';
import { describeError, toError, UsageError } from '../../base/errors.ts';
import { Failed } from '../output/explain.ts';
import { type CrawlOrder, resourceLimits, type ThreadReport } from './thread-messages.ts';

/** More deaths than one page can cause, with nothing done between them, are not a page's fault. */
const MAX_FRUITLESS_DEATHS = 12;
const WATCH_MS = 500;

type Ending = Extract<ThreadReport, { type: 'ended' | 'failed' }> | { readonly type: 'died'; readonly why: string };

function runThread(order: CrawlOrder, signal: AbortSignal, onReport: (report: ThreadReport) => void): Promise<Ending> {
  // The build makes this, which runs crawl-thread.ts from the packed code.
  const thread = new Worker(new URL('./crawl-thread.cjs', import.meta.url), { workerData: order, resourceLimits });
  const interrupt = (): void => thread.postMessage('interrupt');
  signal.addEventListener('abort', interrupt);
  let ending: Ending | undefined;
  const end = (how: Ending): void => {
    ending ??= how;
    void thread.terminate();
  };
  // Silence is counted in ticks, not read from a clock, so that time spent under Ctrl-Z is not taken for a hang.
  let [silentMs, hangMs] = [0, Infinity];
  const watchdog = setInterval(() => {
    if ((silentMs += WATCH_MS) > hangMs) end({ type: 'died', why: 'it hung' });
  }, WATCH_MS);
  thread.on('error', (error) => end({ type: 'died', why: describeError(toError(error)) }));
  thread.on('message', (report: ThreadReport) => {
    if (report.type === 'started') hangMs = report.hangMs;
    if (report.type === 'crawled') hangMs = Infinity;
    if (report.type === 'started' || report.type === 'progress') silentMs = 0;
    if (report.type === 'ended' || report.type === 'failed') ending ??= report;
    else onReport(report);
  });
  return new Promise((resolve) =>
    thread.on('exit', (code) => {
      clearInterval(watchdog);
      signal.removeEventListener('abort', interrupt);
      resolve(ending ?? { type: 'died', why: `it exited with code ${code}` });
    }),
  );
}

/**
 * Runs a local crawl in a thread, and starts it again when a page ends or hangs it, as Lambda would.
 * A thread, unlike a child process, cannot outlive a SIGKILL.
 */
export async function superviseCrawl(
  order: CrawlOrder,
  signal: AbortSignal,
  onReport: (report: ThreadReport) => void,
): Promise<void> {
  for (let fruitless = 0, lastStats = ''; ;) {
    let id: string | undefined;
    const ending = await runThread(order, signal, (report) => {
      if (report.type === 'started') {
        id = report.crawl.id;
        const stats = JSON.stringify(report.stats);
        if (stats !== lastStats) [fruitless, lastStats] = [0, stats];
      }
      onReport(report);
    });
    if (ending.type === 'ended') return;
    if (ending.type === 'failed') throw new (ending.isUsage ? UsageError : Failed)(ending.message);
    if (id === undefined) throw new Failed(`The spider ended its worker while it was being loaded: ${ending.why}.`);
    if (++fruitless > MAX_FRUITLESS_DEATHS)
      throw new Failed(`The spider keeps ending its worker: ${ending.why}. Look at its hooks and timers.`);
    if (signal.aborted) return;
    onReport({ type: 'log', level: 'WARNING', text: `The worker died (${ending.why}). Starting it again.` });
    order = { ...order, crawl: id, crashed: true };
  }
}
