import { describeError, toError } from '../base/errors.ts';
import { activeKey, type Finish, updateCrawl } from '../protocol/crawls.ts';
import { FORMAT } from '../protocol/messages.ts';
import { isSettled, scanRows } from '../protocol/rows.ts';
import type { Stats } from '../spider/context.ts';
import { withCallbackTimeout } from './failures.ts';
import type { Run } from './run.ts';

/** What a pass over a crawl's rows found, when every one was settled. */
export interface Census {
  readonly rows: number;
  /** Exact, unlike the counters of the same names. */
  readonly stats: Stats;
  /** Requests that reached their callback and ended well. */
  readonly pages: number;
  readonly startErrors: readonly string[];
}

/** Gives undefined as soon as it meets a row that is not settled. */
export async function takeCensus({ ports, crawl }: Run): Promise<Census | undefined> {
  const stats = { scheduled: 0, done: 0, failed: 0, skipped: 0, items: 0 };
  const startErrors = new Set<string>();
  let [rows, pages] = [0, 0];
  for await (const page of scanRows(ports.ledger, crawl.id)) {
    if (!page.every(isSettled)) return undefined;
    rows += page.length;
    for (const { job, report, items = 0 } of page) {
      const { outcome, reason, error } = report!;
      if (job.kind !== 'page') {
        if (outcome === 'failed') startErrors.add(`Not all requests could be made. ${error}`);
        continue;
      }
      stats.scheduled++;
      stats[outcome]++;
      stats.items += items;
      if (outcome === 'done' && reason !== 'redirect') pages++;
    }
  }
  return { rows, stats, pages, startErrors: [...startErrors].slice(0, 5) };
}

export function finishOf(run: Run, census: Census, counters: Stats): Finish {
  const reason = run.crawl.stopping ?? 'finished';
  const problems = [...census.startErrors];
  if (census.pages === 0) problems.push('No page was fetched and parsed.');
  if (reason === 'closespider_errorcount') problems.push('It reached CLOSESPIDER_ERRORCOUNT.');
  return { reason, problems, stats: { ...counters, ...census.stats }, at: run.ports.clock.now() };
}

/** Announces a finish. A crash before `notified` is set announces it again, which is better than never. */
export async function notify(run: Run, { reason, problems, stats, at }: Finish): Promise<void> {
  const { crawl, ports, spider, context } = run;
  if (!crawl.notified) {
    const closed = async (): Promise<void> => spider.closed?.call(context, reason, stats);
    await withCallbackTimeout(run, closed()).catch((error: unknown) => {
      context.log.error(`The spider's closed() failed: ${describeError(toError(error))}`);
    });
    await ports.publish({
      format: FORMAT,
      crawl: crawl.id,
      spider: crawl.spider,
      status: problems.length > 0 ? 'failed' : 'succeeded',
      reason,
      problems,
      stats,
      startedAt: new Date(crawl.startedAt).toISOString(),
      finishedAt: new Date(at).toISOString(),
    });
    await updateCrawl(ports, crawl.id, () => ({ notified: true }));
  }
  await ports.ledger.delete([activeKey(crawl.id)]);
}
