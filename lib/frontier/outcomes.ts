import type { PageJob } from '../model/jobs.ts';
import type { QueueName } from '../model/messages.ts';
import type { Outgoing } from '../ports/queues.ts';
import type { CrawlContext } from '../worker/context.ts';
import type { Wait } from '../worker/frontier.ts';
import { queueOf } from './roles.ts';

/** A job as it is to be tried again. */
export function afterWait(job: PageJob, { refusal, outage, isSlow }: Wait): PageJob {
  const { retries = 0, refusals = 0, outages = 0 } = job;
  if (isSlow) return { ...job, isSlow };
  if (!outage) return refusal ? { ...job, refusals: refusals + 1 } : job;
  // It may have spent its retries on the outage before that was known.
  const refunded = outage === 'suspected' ? 0 : retries;
  return { ...job, retries: retries - refunded, refusals: refusals + refunded + 1, outages: outages + 1 };
}

/** Where the message that follows a job goes. */
export function queueFor(ctx: CrawlContext, { message }: Outgoing): QueueName {
  if (message.type === 'response') return 'responses';
  return 'needsBrowser' in message ? 'renders' : queueOf(ctx);
}

export function sendOn(ctx: CrawlContext, outgoing: Outgoing): Promise<void> {
  const sent = ctx.ports.queues.send(queueFor(ctx, outgoing), [outgoing]);
  return outgoing.release ? sent.finally(outgoing.release) : sent;
}
