import type { Job, Report } from '../protocol/jobs.ts';
import { moveRows, type Row, UNSETTLED, visitRows } from '../protocol/rows.ts';
import { sendJobs } from '../protocol/send.ts';
import type { Run } from './run.ts';

/** Times that a job is sent again before it is given up. */
const MAX_REPAIRS = 3;
/** Times that its failure is then sent to the pipeline stage, before the row is settled with no record in `requests`. */
const MAX_OBITUARIES = 3;

/** Sends again the requests that a pause let go of. */
export async function resendOpen({ ports, crawl }: Run): Promise<void> {
  await visitRows(ports.ledger, crawl.id, async (rows) => {
    const jobs = rows.filter(({ state, job }) => state === 'open' && job.kind === 'page').map(({ job }) => job);
    await sendJobs(ports.queues, crawl.id, jobs);
  });
}

/** Reopens every unsettled row and sends it again, on the view that its message was lost. */
export async function repair({ ports, crawl, context }: Run): Promise<void> {
  const { ledger, queues, clock } = ports;
  const report: Report = {
    outcome: 'failed',
    reason: 'lost',
    error: `It was sent again ${MAX_REPAIRS} times and never came through.`,
    at: clock.now(),
  };
  const repairsOf = (job: Job): number => job.repairs ?? 0;
  await visitRows(ledger, crawl.id, async (rows) => {
    const next = rows
      .filter(({ state }) => UNSETTLED.includes(state))
      .map(({ job }): Row => {
        const counted = { ...job, repairs: repairsOf(job) + 1 };
        return counted.repairs > MAX_REPAIRS + MAX_OBITUARIES
          ? { state: 'failed', job: counted, report }
          : { state: 'open', job: counted };
      });
    // Reopened before the send: parse would skip a message that found its row still `parsed`.
    const jobs = (await moveRows(ledger, crawl, UNSETTLED, next))
      .filter(({ state }) => state === 'open')
      .map(({ job }) => job);
    if (jobs.length === 0) return;
    context.log.warning(`Sending ${jobs.length} stalled requests again.`);
    await sendJobs(
      queues,
      crawl.id,
      jobs.filter((job) => repairsOf(job) <= MAX_REPAIRS),
    );
    const lost = jobs.filter((job) => repairsOf(job) > MAX_REPAIRS);
    await queues.send(
      'items',
      lost.map((job) => ({ message: { type: 'items', crawl: crawl.id, job, report, items: [] } })),
    );
  });
}
