import { readCrawl } from '../protocol/crawls.ts';
import type { PageJob, SeedJob } from '../protocol/jobs.ts';
import { type Row, scanRows } from '../protocol/rows.ts';
import { CHUNK_SIZE, loadList } from './chunks.ts';
import type { Run } from './run.ts';

const GROUP_SIZE = 16 * CHUNK_SIZE;

/** The job without what its attempts and its spider's memory added to it. */
function afresh({ kind, id, owner, request, depth, referrer, chain }: PageJob): PageJob {
  return { kind, id, owner, request, depth, referrer, chain };
}

/** What failed in a finished crawl, and what its stop cut off: groups of requests, and seeds to expand again. */
export async function* undoneWork(run: Run, id: string): AsyncGenerator<PageJob[] | SeedJob> {
  const stopping = (await readCrawl(run.ports.ledger, id))?.stopping;
  const isUndone = ({ state, report }: Row): boolean =>
    state === 'failed' || (state === 'skipped' && stopping !== undefined && report?.reason === stopping);
  let group: PageJob[] = [];
  for await (const rows of scanRows(run.ports.ledger, id)) {
    for (const { job } of rows.filter(isUndone)) {
      if (job.kind === 'seed') yield job;
      else group.push(...(job.kind === 'page' ? [job] : await loadList<PageJob>(run, job.key)).map(afresh));
      if (group.length < GROUP_SIZE) continue;
      yield group;
      group = [];
    }
  }
  yield group;
}
