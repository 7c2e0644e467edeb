import { toError } from '../../base/errors.ts';
import type { Stats } from '../../model/crawl.ts';
import { type CloseSpider, throughPort } from '../../model/request/errors.ts';
import { addCounters, spiderCounters } from '../../state/counters.ts';
import { stopCrawl } from '../../state/crawls.ts';
import type { BatchContext } from '../../worker/context.ts';

/** Requests that get no response do not count as pages, yet errbacks can make them for ever. This many end that too. */
function unansweredLimit(pageCap: number): number {
  return pageCap > 0 ? 10 * pageCap + 1000 : 0;
}

function limitReached({ settings, crawl, ports }: BatchContext, totals: Stats): string | undefined {
  const limits: [reason: string, limit: number, used: number | undefined][] = [
    ['closespider_errorcount', settings.closespiderErrorcount, totals.errors],
    ['closespider_pagecount', settings.closespiderPagecount, totals.responses],
    ['closespider_pagecount', unansweredLimit(settings.closespiderPagecount), totals.unanswered],
    ['closespider_itemcount', settings.closespiderItemcount, totals.items],
    ['closespider_timeout', settings.closespiderTimeout, (ports.clock.now() - crawl.startedAt) / 1000],
  ];
  return limits.find(([, limit, used]) => limit > 0 && (used ?? 0) >= limit)?.[0];
}

/** Stops the crawl if these totals, or the time, have reached one of its limits. */
export async function enforceLimits(batch: BatchContext, totals: Stats): Promise<void> {
  const reason = batch.crawl.stopping ? undefined : limitReached(batch, totals);
  if (reason) await stopCrawl(batch.ports, batch.crawl.id, reason);
}

const closedIn = new WeakSet<BatchContext>();

/** Whether the spider stopped its crawl during this batch, which the batch's copy of the crawl does not show. */
export function hasClosed(batch: BatchContext): boolean {
  return closedIn.has(batch);
}

/** Stops the crawl at its spider's word. It comes before the job is handed on, so a crash cannot lose the stop. */
export async function closeSpider(batch: BatchContext, { reason }: CloseSpider): Promise<void> {
  closedIn.add(batch);
  await throughPort(stopCrawl(batch.ports, batch.crawl.id, reason));
}

/** Ends a batch: adds its counts to the crawl's, then applies the limits. Each limit's counter belongs to one stage, whose totals it gives. */
export async function account(batch: BatchContext, stage: string): Promise<Stats> {
  const { ledger } = batch.ports;
  if (batch.tally.isEmpty && batch.spiderTally.isEmpty && !batch.extremes.hasNews && !batch.settings.closespiderTimeout)
    return {};
  const own = batch.tally.take();
  const spiders = batch.spiderTally.take();
  const totals = Object.keys(own).length > 0 ? await addCounters(ledger, batch.crawl.id, stage, own) : {};
  await enforceLimits(batch, totals);
  const warn = (error: unknown): void =>
    batch.context.log.warning(`Some stats were not counted: ${toError(error).message}`);
  if (batch.extremes.hasNews) await batch.extremes.save(batch.ports, batch.crawl.id).catch(warn);
  if (Object.keys(spiders).length > 0)
    await addCounters(ledger, batch.crawl.id, spiderCounters(stage), spiders).catch(warn);
  return totals;
}
