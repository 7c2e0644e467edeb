import { logToTerminal } from '../output/log.ts';
import { countsLine, createProgress } from '../output/progress.ts';
import { hasEnded, type Snapshot, summarize } from '../output/summary.ts';
import { note, relay, setLiveLine } from '../output/terminal.ts';
import { shellWord } from '../output/wording.ts';
import { withInterrupts } from './interrupts.ts';
import { superviseCrawl } from './supervisor.ts';
import type { CrawlOrder, ThreadReport } from './thread-messages.ts';

const THREADS_ADVICE =
  'Callbacks were the limit. If they share no variables, -s PARSE_THREADS=1 or more runs them on other cores.';

function howToContinue(latest: Snapshot, { outputs }: CrawlOrder): string {
  const { id, finish } = latest.crawl;
  const flags = (flag: string, paths: readonly string[] = []): string[] =>
    paths.map((path) => `${flag} ${shellWord(path)}`);
  const words = [`--crawl ${id}`, ...flags('-o', outputs?.output), ...flags('-O', outputs?.['overwrite-output'])];
  return `Crawl ${id} is ${finish ? 'stored' : 'unfinished'}: ${countsLine(latest)}.\nContinue with: dragline crawl ${words.join(' ')}`;
}

/**
 * Runs a crawl in this process, tells the user how it goes, and gives the exit code.
 * All that this file imports is light: what the crawl needs is loaded once, in its thread.
 */
export function runLocalCrawl(order: CrawlOrder): Promise<number> {
  const showProgress = createProgress();
  let latest: Snapshot | undefined;
  let tables: readonly string[] | undefined;

  function tellUnfinished(): void {
    setLiveLine('');
    if (latest) note(howToContinue(latest, order), 'yellow');
  }

  function onReport(report: ThreadReport): void {
    if (report.type === 'log') logToTerminal(report.level, report.text);
    if (report.type === 'print') relay(process[report.stream], report.bytes);
    if (report.type === 'started' && !latest) {
      const { id, stopping } = report.crawl;
      if (hasEnded(report.crawl))
        note(`Crawl ${id} has already finished. To crawl again, use another crawl id.`, 'yellow');
      else note(`${report.isNew ? 'Starting' : stopping ? 'Stopping' : 'Continuing'} crawl ${id}.`, 'bold');
    }
    if (!('crawl' in report)) return;
    latest = report;
    if (report.type === 'crawled') {
      tables = report.tables;
      setLiveLine('');
      if (report.wantsThreads) note(THREADS_ADVICE);
    } else showProgress(report);
  }

  return withInterrupts(async ({ signal, exitCode }) => {
    signal.addEventListener('abort', () =>
      note('Saving. Press Ctrl-C again to quit at once; nothing will be lost.', 'yellow'),
    );
    try {
      await superviseCrawl(order, signal, onReport);
    } catch (error) {
      if (latest && error instanceof Error) error.message += `\n${howToContinue(latest, order)}`;
      throw error;
    }
    if (latest && hasEnded(latest.crawl) && tables) return summarize({}, latest, tables);
    tellUnfinished();
    return exitCode();
  }, tellUnfinished);
}
