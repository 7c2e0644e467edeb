import { describeError, toError } from '../../base/errors.ts';
import type { PageJob, Report } from '../../model/jobs.ts';
import { CloseSpider, IgnoreRequest, RequestError, type RetryRequest } from '../../model/request/errors.ts';
import type { Outgoing } from '../../ports/queues.ts';
import type { BatchContext } from '../../worker/context.ts';

/** What to report of something thrown. `otherwise` is the reason for an error that gives none of its own. */
export function reportOf(thrown: unknown, otherwise: string): Pick<Report, 'outcome' | 'reason' | 'error'> {
  const error = toError(thrown);
  if (error instanceof CloseSpider) return { outcome: 'skipped', reason: error.reason };
  if (error instanceof IgnoreRequest)
    return {
      outcome: 'skipped',
      reason: error.reason,
      error: error.message === error.reason ? undefined : error.message,
    };
  if (error instanceof RequestError)
    return { outcome: 'failed', reason: error.reason, error: error.message.slice(0, 600) };
  return { outcome: 'failed', reason: otherwise, error: describeError(error) };
}

/** Counts a retry, and gives its message. The row stays open, so a crash at worst downloads the page once more. */
export function retried({ crawl, tally }: BatchContext, job: PageJob, { delayMs }: RetryRequest): Outgoing {
  tally.inc('retries');
  return { message: { type: 'request', crawl: crawl.id, job: { ...job, retries: (job.retries ?? 0) + 1 } }, delayMs };
}

/** Whether a report counts as an error. A broken link does not: it is the site's fault, and most sites have some. */
export function isError({ outcome, reason }: Report): boolean {
  return outcome === 'failed' && !reason?.startsWith('http 4');
}
