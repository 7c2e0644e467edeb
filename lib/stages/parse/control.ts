import { limitRetries } from '../../download/middleware/retry.ts';
import type { ResponseMessage } from '../../model/messages.ts';
import { CloseSpider, RetryRequest } from '../../model/request/errors.ts';
import type { Output } from '../../spider/middleware.ts';
import type { BatchContext } from '../../worker/context.ts';
import { closeSpider } from '../shared/limits.ts';

/**
 * Acts on what a callback or errback threw to steer the crawl, and gives the rest of its output. A `RetryRequest` with a
 * retry left is thrown on, and one without becomes the request's failure.
 */
export async function obey(batch: BatchContext, { job }: ResponseMessage, output: Output[]): Promise<Output[]> {
  const thrown = output.find((value) => value instanceof CloseSpider || value instanceof RetryRequest);
  if (!thrown) return output;
  if (thrown instanceof CloseSpider) {
    await closeSpider(batch, thrown);
    return output.filter((value) => value !== thrown);
  }
  const failure = limitRetries(thrown, job.request, { retries: job.retries ?? 0, settings: batch.settings });
  if (failure === thrown) throw thrown;
  return [failure as Error];
}

/** The row stays open, so after a crash before or after this send the page is at worst downloaded once more. */
export async function downloadAgain(
  batch: BatchContext,
  { job }: ResponseMessage,
  { delayMs }: RetryRequest,
): Promise<void> {
  const again = { ...job, retries: (job.retries ?? 0) + 1, isRefreshed: true };
  await batch.ports.queues.send('requests', [
    { message: { type: 'request', crawl: batch.crawl.id, job: again }, delayMs },
  ]);
  batch.tally.inc('retries');
}
