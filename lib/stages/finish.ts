import { describeError, toError } from '../base/errors.ts';
import { activeKey, type Finish, updateCrawl } from '../protocol/crawls.ts';
import { FORMAT } from '../protocol/messages.ts';
import { scheduleExpiry } from '../protocol/retention.ts';
import type { Stats } from '../spider/context.ts';
import type { Census } from './census.ts';
import { withCallbackTimeout } from './failures.ts';
import { problemsOf } from './quality.ts';
import type { Run } from './run.ts';

/**
 * One pass proves nothing: it does not read all rows at one moment, and a worker with a repeated message may still claim
 * a child. Two equal passes, further apart than any worker lives, do. A seed in between shows in the epoch.
 */
export async function closeIfQuiet(run: Run, begunAt: number, census: Census, counters: Stats): Promise<void> {
  const { ports, worker, crawl } = run;
  const { epoch, quiet, sweeping } = crawl;
  const at = ports.clock.now();
  const isConfirmed = quiet?.rows === census.rows && quiet.epoch === epoch && begunAt - quiet.at > worker.graceMs;
  if (!isConfirmed && worker.graceMs > 0) {
    await updateCrawl(ports, crawl.id, ({ finish }) =>
      finish ? undefined : { quiet: { rows: census.rows, epoch, at } },
    );
    return;
  }
  const finish: Finish = {
    reason: crawl.stopping ?? 'finished',
    problems: problemsOf(run, census, counters),
    stats: { ...counters, ...census.stats },
    at,
  };
  // Whoever closes the crawl takes the lease afresh to announce it, as a long pass may have outlasted the first.
  const lease = { token: sweeping!.token, until: at + worker.graceMs };
  const closed = await updateCrawl(ports, crawl.id, (current) =>
    current.finish || current.epoch !== epoch ? undefined : { finish, sweeping: lease },
  );
  if (closed.finish === finish) await notify({ ...run, crawl: closed }, finish);
}

/** Announces a finish. A crash before `notified` is set announces it again, which is better than never. */
export async function notify(run: Run, { reason, problems, stats, at }: Finish): Promise<void> {
  const { crawl, ports, spider, context } = run;
  if (!crawl.notified) {
    const closed = async (): Promise<void> => spider.closed?.call(context, reason, stats);
    await withCallbackTimeout(run, closed).catch((error: unknown) => {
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
  await scheduleExpiry(ports, crawl);
  await ports.ledger.delete([activeKey(crawl.id)]);
}
