import type { Job } from '../protocol/jobs.ts';
import { readRows, type RowState } from '../protocol/rows.ts';
import type { Run } from './run.ts';

/**
 * One message for each job whose row is in one of these states. The rest are repeats of work that is already further on.
 * A row that a stale read misses is new, and so open.
 */
export async function inState<M extends { readonly job: Job }>(
  run: Run,
  states: readonly RowState[],
  messages: readonly M[],
): Promise<M[]> {
  const rows = await readRows(
    run.ports.ledger,
    run.crawl.id,
    messages.map(({ job }) => job.id),
  );
  const wanted = new Map<string, M>();
  for (const message of messages) {
    const { job } = message;
    const row = rows.get(job.id);
    if (wanted.has(job.id) || !states.includes(row?.state ?? 'open')) continue;
    // Rows are written whole from the job, and a late message must not wind back the count of repairs.
    const repairs = row?.job.repairs ?? 0;
    wanted.set(job.id, repairs > (job.repairs ?? 0) ? { ...message, job: { ...job, repairs } } : message);
  }
  return [...wanted.values()];
}
