import { withInterrupts } from './interrupts.ts';
import { logToTerminal } from './log.ts';
import { countsLine, createProgress } from './progress.ts';
import { summarize } from './summary.ts';
import { superviseCrawl } from './supervisor.ts';
import { note, relay, setLiveLine } from './terminal.ts';
import type { CrawlOrder, Snapshot, ThreadReport } from './thread-messages.ts';
import { shellWord } from './wording.ts';

/**
 * Runs a crawl in this process, tells the user how it goes, and gives the exit code.
 * All that this file imports is light: what the crawl needs is loaded once, in its thread.
 */
export function runLocalCrawl(order: CrawlOrder): Promise<number> {
  const showProgress = createProgress();
  let latest: Snapshot | undefined;
  let tables: readonly string[] | undefined;

  const continuation = ({ crawl }: Snapshot): string => {
    const { output = [], 'overwrite-output': overwritten = [] } = order.outputs ?? {};
    const outputs = [
      ...output.map((path) => ` -o ${shellWord(path)}`),
      ...overwritten.map((path) => ` -O ${shellWord(path)}`),
    ];
    return `dragline crawl --crawl ${crawl.id}${outputs.join('')}`;
  };
  const tellUnfinished = (): void => {
    setLiveLine('');
    if (!latest) return;
    note(
      `Crawl ${latest.crawl.id} ${latest.crawl.finish ? 'is stored' : 'is unfinished'}: ${countsLine(latest)}.`,
      'yellow',
    );
    note(`Continue with: ${continuation(latest)}`);
  };

  function onReport(report: ThreadReport): void {
    if (report.type === 'log') logToTerminal(report.level, report.text);
    if (report.type === 'print') relay(process[report.stream], report.bytes);
    if (report.type === 'started' && !latest) {
      const { id, finish } = report.crawl;
      if (finish) note(`Crawl ${id} has already finished. To crawl again, use another crawl id.`, 'yellow');
      else note(`${report.isNew ? 'Starting' : 'Continuing'} crawl ${id}.`, 'bold');
    }
    if (!('crawl' in report)) return;
    latest = report;
    if (report.type === 'crawled') {
      tables = report.tables;
      setLiveLine('');
    } else showProgress(report);
  }

  return withInterrupts(async ({ signal, exitCode }) => {
    signal.addEventListener('abort', () =>
      note('Saving. Press Ctrl-C again to quit at once; nothing will be lost.', 'yellow'),
    );
    try {
      await superviseCrawl(order, signal, onReport);
    } catch (error) {
      tellUnfinished();
      throw error;
    }
    if (latest?.crawl.finish && tables) return summarize({}, latest, tables);
    tellUnfinished();
    return exitCode();
  }, tellUnfinished);
}
