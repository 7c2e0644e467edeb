import { Worker } from 'node:worker_threads';
import { UsageError } from '../base/errors.ts';
import type { Crawl } from '../protocol/crawls.ts';
import type { Stats } from '../spider/context.ts';

/** What the command line asks of the crawl thread. */
export interface CrawlOrder {
  /** A spider's name, a spider's file or a URL. */
  readonly target: string;
  readonly crawl?: string;
  /** As typed: `name=value`. */
  readonly args: readonly string[];
  readonly settings: readonly string[];
  readonly crashed?: boolean;
}

export type ThreadReport =
  | { readonly type: 'started'; readonly crawl: Crawl; readonly hangMs: number }
  | { readonly type: 'progress'; readonly stats: Stats }
  | { readonly type: 'log'; readonly line: string }
  | { readonly type: 'ended'; readonly crawl: Crawl }
  | { readonly type: 'failed'; readonly message: string; readonly isUsage: boolean };

/** More deaths than one page can cause, with nothing done between them, are not a page's fault. */
const MAX_FRUITLESS_DEATHS = 12;

type Ending = Extract<ThreadReport, { type: 'ended' | 'failed' }> | { readonly type: 'died'; readonly why: string };

function runThread(order: CrawlOrder, signal: AbortSignal, onReport: (report: ThreadReport) => void): Promise<Ending> {
  const thread = new Worker(new URL('./crawl-thread.js', import.meta.url), { workerData: order });
  const interrupt = (): void => thread.postMessage('interrupt');
  signal.addEventListener('abort', interrupt);
  let ending: Ending | undefined;
  let watchdog: NodeJS.Timeout | undefined;
  const end = (how: Ending): void => {
    ending ??= how;
    void thread.terminate();
  };
  thread.on('error', (error: Error) => end({ type: 'died', why: error.message }));
  thread.on('message', (report: ThreadReport) => {
    if (report.type === 'started') watchdog = setTimeout(() => end({ type: 'died', why: 'it hung' }), report.hangMs);
    if (report.type === 'progress') watchdog?.refresh();
    if (report.type === 'ended' || report.type === 'failed') end(report);
    else onReport(report);
  });
  return new Promise((resolve) =>
    thread.on('exit', (code) => {
      clearTimeout(watchdog);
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
): Promise<Crawl> {
  for (let fruitless = 0, lastProgress = ''; ;) {
    let started: Crawl | undefined;
    const ending = await runThread(order, signal, (report) => {
      if (report.type === 'started') started = report.crawl;
      if (report.type === 'progress' && JSON.stringify(report.stats) !== lastProgress)
        [fruitless, lastProgress] = [0, JSON.stringify(report.stats)];
      onReport(report);
    });
    if (ending.type === 'ended') return ending.crawl;
    if (ending.type === 'failed') throw ending.isUsage ? new UsageError(ending.message) : new Error(ending.message);
    if (!started || ++fruitless > MAX_FRUITLESS_DEATHS)
      throw new Error(`The spider keeps ending its worker: ${ending.why}.`);
    if (signal.aborted) return started;
    onReport({ type: 'log', line: `WARNING: The worker died (${ending.why}). Starting it again.` });
    order = { ...order, crawl: started.id, crashed: true };
  }
}
