import { describeError, toError } from '../../base/errors.ts';
import type { Closing, Crawl, Finish } from '../../model/crawl.ts';
import { FORMATS } from '../../model/formats.ts';
import { PortError } from '../../model/request/errors.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { saveCrawlRow } from '../../results/tables/crawls.ts';
import { readCounters } from '../../state/counters.ts';
import { acceptedKey, activeKey, askForSweep, updateCrawl } from '../../state/crawls.ts';
import { scheduleExpiry } from '../../state/retention.ts';
import { type BatchContext, withCallbackTimeout } from '../../worker/context.ts';
import { isAnyoneSettling } from '../shared/settling.ts';
import { alertOfFinish, deliverCrawl, NEXT_TURN_MS } from './delivery.ts';
import { conclude } from './publishing.ts';
import { problemsOf } from './quality.ts';
import type { RowTotals } from './totals.ts';

/**
 * Begins a closing, or goes on with the one that stands. Undefined if a worker that may not have seen it is still at work.
 * From then on no row settles without calling it off, so one pass that finds every row settled proves that none was open.
 */
export async function beginClosing(batch: BatchContext): Promise<Closing | undefined> {
  const { ports, crawl } = batch;
  const { closing, finish } = await updateCrawl(ports, crawl.id, ({ closing, epoch, finish }) =>
    finish || closing?.epoch === epoch
      ? undefined
      : { closing: { token: uniqueToken(ports.clock), epoch, at: ports.clock.now() } },
  );
  return finish || (await isAnyoneSettling(batch)) ? undefined : closing;
}

/** Records the finish and announces it, unless a worker has called off the closing or a seed has raised the epoch. */
export async function close(batch: BatchContext, closing: Closing, totals: RowTotals): Promise<void> {
  const { ports, worker, crawl } = batch;
  const counters = await readCounters(ports.ledger, crawl.id);
  const at = ports.clock.now();
  const [{ found, start }, problems] = [totals, [] as string[]];
  const stats = { ...counters, ...totals.stats };
  const finish: Finish = { reason: crawl.stopping ?? 'finished', problems, stats, found, start, at };
  for await (const problem of problemsOf({ ...batch, crawl: { ...crawl, finish } }, totals)) problems.push(problem);
  // Whoever closes the crawl takes the lease afresh to announce it, as a long pass may have outlasted the first.
  const lease = { ...crawl.sweeping!, since: at, until: at + worker.graceMs };
  const closed = await updateCrawl(ports, crawl.id, (current) =>
    current.finish ||
    current.closing?.token !== closing.token ||
    current.epoch !== closing.epoch ||
    current.stopping !== crawl.stopping
      ? undefined
      : { finish, closing: undefined, sweeping: lease },
  );
  if (closed.finish === finish) await notify({ ...batch, crawl: closed }, finish);
}

/**
 * Runs the spider's `closed()`, and gives the crawl with its failure among the problems. What is published stays so.
 * That it has run is noted before the announcement, so that a repeat of that tells the same.
 */
async function runClosed(batch: BatchContext, crawl: Crawl): Promise<Crawl> {
  const { ports, spider, context } = batch;
  // It has run for a crawl that was held and is now accepted.
  if (!spider.closed || crawl.hasRunClosed || crawl.accepted) return crawl;
  const finish = crawl.finish!;
  const { reason, stats, problems } = finish;
  const outcome = { failed: problems.length > 0, problems: [...problems], changes: crawl.changes ?? undefined };
  const own = await withCallbackTimeout(batch, (call) =>
    spider.closed!.call(Object.assign(call, { secret: batch.secret }), reason, stats, outcome),
  ).then(
    () => [],
    (error: unknown) => {
      if (error instanceof PortError) throw error;
      const problem = `The spider's closed() failed: ${describeError(toError(error))}`;
      context.log.error(problem);
      return [crawl.changes ? `${problem} The crawl had been published, and stays so.` : problem];
    },
  );
  return updateCrawl(ports, crawl.id, ({ hasRunClosed }) =>
    hasRunClosed ? undefined : { hasRunClosed: true, finish: { ...finish, problems: [...own, ...problems] } },
  );
}

/** Announces a finish. A crash before `notified` is set announces it again, which is better than never. */
export async function notify(batch: BatchContext, { reason, stats, at }: Finish): Promise<void> {
  const { crawl, ports } = batch;
  if (!crawl.notified) {
    const concluded = await conclude(batch);
    if (!concluded) return askForSweep(ports, crawl);
    const delivered = await deliverCrawl(batch, concluded);
    if (!delivered) return askForSweep(ports, crawl, NEXT_TURN_MS);
    const ended = await runClosed(batch, delivered);
    const { problems } = ended.finish!;
    await saveCrawlRow(ports.store, ended);
    await alertOfFinish(batch, ended);
    await ports.publish({
      format: FORMATS.event,
      crawl: crawl.id,
      spider: crawl.spider,
      status: problems.length > 0 ? 'failed' : 'succeeded',
      reason,
      problems,
      stats,
      changes: concluded.changes ?? undefined,
      startedAt: new Date(crawl.startedAt).toISOString(),
      finishedAt: new Date(at).toISOString(),
    });
    // If this write is repeated, the crawl may have been accepted since, and has to be announced again.
    await updateCrawl(ports, crawl.id, ({ accepted }) =>
      accepted === crawl.accepted ? { notified: true } : undefined,
    );
  }
  await scheduleExpiry(ports, crawl);
  await ports.ledger.delete([activeKey(crawl.id), ...(crawl.accepted ? [acceptedKey(crawl.id)] : [])]);
}
