import { toError } from '../base/errors.ts';
import { addCounters, spiderCounters } from '../protocol/counters.ts';
import { stopCrawl } from '../protocol/steering.ts';
import type { Stats } from '../spider/context.ts';
import type { Run } from './run.ts';

/** Requests that get no response do not count as pages, yet errbacks can make them for ever. This many end that too. */
function unansweredLimit(pageCap: number): number {
  return pageCap > 0 ? 10 * pageCap + 1000 : 0;
}

function limitReached({ settings, crawl, ports }: Run, totals: Stats): string | undefined {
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
export async function enforceLimits(run: Run, totals: Stats): Promise<void> {
  const reason = run.crawl.stopping ? undefined : limitReached(run, totals);
  if (reason) await stopCrawl(run.ports, run.crawl.id, reason);
}

/** Ends a batch: adds its counts to the crawl's, then applies the limits. Each limit's counter belongs to one stage. */
export async function account(run: Run, stage: string): Promise<void> {
  const { ledger } = run.ports;
  const own = run.tally.take();
  const spiders = run.spiderTally.take();
  await enforceLimits(run, Object.keys(own).length > 0 ? await addCounters(ledger, run.crawl.id, stage, own) : {});
  if (Object.keys(spiders).length === 0) return;
  await addCounters(ledger, run.crawl.id, spiderCounters(stage), spiders).catch((error: unknown) => {
    run.context.log.warning(`Some stats were not counted: ${toError(error).message}`);
  });
}
