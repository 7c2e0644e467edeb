import { counted } from '../../base/counted.ts';
import type { Report } from '../../model/jobs.ts';
import { moveRows, type Row, type RowState, scanRows } from '../../state/rows.ts';
import { sendJobs } from '../../state/send.ts';
import type { BatchContext } from '../../worker/context.ts';

/** Times that a job is sent again before it is given up. */
const MAX_REPAIRS = 5;
/** Times that its failure is then sent to the pipeline stage, before the row is settled with no record in `requests`. */
const MAX_FAILURE_REPORTS = 3;

/** Sends again every open request, such as those that a pause let go of. Undefined if some are left for the next visit. */
export function resendOpen(batch: BatchContext, token: string): Promise<true | undefined> {
  const { ports, crawl } = batch;
  return scanRows(batch, { name: 'resend', token, totals: true }, async (rows) => {
    const jobs = rows.filter(({ state, job }) => state === 'open' && job.kind === 'page').map(({ job }) => job);
    await sendJobs(ports.queues, crawl.id, jobs);
  });
}

/** Reopens every unsettled row and sends it again, on the view that its message was lost. Undefined if some are left. */
export async function repair(batch: BatchContext, token: string): Promise<true | undefined> {
  const { ports, crawl, context } = batch;
  const { ledger, queues, clock } = ports;
  const report: Report = {
    outcome: 'failed',
    reason: 'lost',
    error: `It was sent again ${MAX_REPAIRS} times and never came through.`,
    at: clock.now(),
  };
  return scanRows(batch, { name: 'repair', token, totals: true }, async (rows) => {
    const inState = (wanted: RowState): Row[] =>
      rows.filter(({ state }) => state === wanted).map(({ job }) => ({ state: 'open', job }));
    // Reopened before the send: parse would skip a message that found its row still `parsed`.
    const open = [...inState('open'), ...(await moveRows(ledger, crawl, ['parsed'], inState('parsed')))];
    if (open.length === 0) return;
    context.log.warning(`Sending ${counted(open.length, 'stalled request')} again.`);
    const jobs = open.map(({ job }) => ({ ...job, repairs: (job.repairs ?? 0) + 1 }));
    const isHopeless = ({ repairs }: { repairs: number }): boolean => repairs > MAX_REPAIRS + MAX_FAILURE_REPORTS;
    await sendJobs(
      queues,
      crawl.id,
      jobs.filter(({ repairs }) => repairs <= MAX_REPAIRS),
    );
    const lost = jobs.filter((job) => job.repairs > MAX_REPAIRS && !isHopeless(job));
    await queues.send(
      'items',
      lost.map((job) => ({ message: { type: 'items', crawl: crawl.id, job, report, items: [] } })),
    );
    // Counted after the send, so that a sweep which fails in between uses up no attempt.
    const tried = jobs.map((job): Row => (isHopeless(job) ? { state: 'failed', job, report } : { state: 'open', job }));
    await moveRows(ledger, crawl, ['open'], tried);
  });
}
