import type { Job, Report } from '../model/jobs.ts';
import type { Outgoing, Queues } from '../ports/queues.ts';

/** Sends each job to the stage where it begins. */
export async function sendJobs(queues: Queues, crawl: string, jobs: readonly Job[], isNew?: boolean): Promise<void> {
  const toFetch: Outgoing[] = [];
  const toParse: Outgoing[] = [];
  for (const job of jobs) {
    if (job.kind !== 'page') toParse.push({ message: { type: 'expand', crawl, job } });
    else if (job.skippedAt === undefined) toFetch.push({ message: { type: 'request', crawl, job }, isNew });
    else {
      const report: Report = {
        outcome: 'skipped',
        reason: 'remembered',
        unchanged: job.known?.tables,
        at: job.skippedAt,
      };
      toParse.push({ message: { type: 'response', crawl, job, report } });
    }
  }
  if (toFetch.length > 0) await queues.send('requests', toFetch);
  if (toParse.length > 0) await queues.send('responses', toParse);
}
