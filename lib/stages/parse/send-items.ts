import type { Stats } from '../../model/crawl.ts';
import type { ItemsMessage } from '../../model/messages.ts';
import { readCounters } from '../../state/counters.ts';
import type { BatchContext } from '../../worker/context.ts';

/** Past this, a batch's files and ledger calls are a small part of what its pages cost. */
const ENOUGH_PAGES = 100;
/** Each divides the one before, so workers that choose differently still meet. */
const PERIODS_MS = [128_000, 64_000, 32_000, 16_000];

/** The parse stage's counts as this worker last saw them, and the pages that it has sent, which may not be among them. */
export const progressOf = (): { totals: Stats; at: number; sent: number } => ({ totals: {}, at: 0, sent: 0 });

/**
 * How long a slow crawl's items stay hidden, so that a period's arrive together and share their files. They are not held
 * past the crawl's likely end, nor for longer than it has run, in case it speeds up.
 */
function holdMs(batch: BatchContext): number | undefined {
  const { ports, crawl, settings } = batch;
  const { totals, at } = batch.once(progressOf);
  const { scheduled = 0, done = 0, failed = 0, skipped = 0 } = totals;
  const pages = done + failed + skipped;
  // A cap on items counts those that are stored.
  if (pages === 0 || crawl.stopping || crawl.paused || settings.closespiderItemcount > 0) return undefined;
  const [ageMs, pageMs] = [ports.clock.now() - crawl.startedAt, (at - crawl.startedAt) / pages];
  // A worker that has long been idle knows only how the crawl began.
  if (at - crawl.startedAt < ageMs / 2) return undefined;
  const lastsMs = Math.min(
    pageMs * Math.min(scheduled, settings.closespiderPagecount || Infinity),
    settings.closespiderTimeout * 1000 || Infinity,
  );
  const leftOf = (periodMs: number): number => periodMs - (ageMs % periodMs);
  const period = PERIODS_MS.find((ms) => ms <= Math.min(ageMs, ENOUGH_PAGES * pageMs) && ageMs + leftOf(ms) <= lastsMs);
  return period && leftOf(period);
}

/** Sends pages' items to the pipeline stage. Where its batches are paid for, it chooses how soon they arrive. */
export async function sendItems(batch: BatchContext, messages: readonly ItemsMessage[]): Promise<void> {
  const { queues, ledger } = batch.ports;
  const { tinyCrawl } = queues;
  const outgoing = messages.map((message) => ({ message }));
  if (tinyCrawl === undefined || messages.length === 0) return queues.send('items', outgoing);
  const progress = batch.once(progressOf);
  // The wait for a batch to fill would be most of a tiny crawl's time, and a file a page costs it nothing to speak of.
  if ((progress.sent += messages.length) <= tinyCrawl) {
    const { scheduled = 0 } = await readCounters(ledger, batch.crawl.id);
    if (scheduled <= tinyCrawl) return queues.send('items-solo', outgoing);
    progress.sent = Infinity;
  }
  const delayMs = holdMs(batch);
  return queues.send(
    'items',
    messages.map((message) => ({ message, delayMs })),
  );
}
