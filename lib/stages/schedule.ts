import { Cache } from '../base/collections.ts';
import { sha1 } from '../base/hash.ts';
import type { Job } from '../protocol/jobs.ts';
import { claimRows, readRows, type Row } from '../protocol/rows.ts';
import { sendJobs } from '../protocol/send.ts';
import type { Run } from './run.ts';

const REMEMBERED_CLAIMS = 25_000;

/** The owner of each id that this worker has lately seen claimed. A claim is for good, so this cannot go stale. */
function knownOwners(): Cache<string> {
  return new Cache(REMEMBERED_CLAIMS);
}

function isStart(job: Job): boolean {
  return job.kind === 'page' && job.depth === 0 && job.chain === undefined;
}

/** A start request is always fetched. If a link to another callback took its id first, it gets an id of its own. */
function displacedStart(job: Job, row: Row): Job[] {
  const isDisplaced =
    job.kind === 'page' &&
    row.job.kind === 'page' &&
    isStart(job) &&
    !isStart(row.job) &&
    row.job.request.callback !== job.request.callback;
  return isDisplaced ? [{ ...job, id: sha1(job.id, 'start') }] : [];
}

async function withoutEarlierWork(run: Run, jobs: readonly Job[]): Promise<readonly Job[]> {
  for (const earlier of run.crawl.retryOf ?? []) {
    const rows = await readRows(
      run.ports.ledger,
      earlier,
      jobs.map(({ id }) => id),
    );
    jobs = jobs.filter((job) => job.kind !== 'page' || rows.get(job.id)?.state !== 'done');
  }
  return jobs;
}

function countDuplicates(run: Run, jobs: readonly Job[], sent: readonly Job[]): void {
  run.tally.inc('dropped/duplicate', Math.max(0, jobs.length - sent.length));
  if (!run.settings.dupefilterDebug) return;
  const fresh = new Set(sent.map(({ id }) => id));
  for (const job of jobs) {
    if (job.kind === 'page' && !fresh.delete(job.id))
      run.context.log.info(`Duplicate: ${job.request.url}`, { referrer: job.referrer });
  }
}

/** Claims each job in the ledger, and sends those that belong to the owners in hand. */
export async function schedule(run: Run, jobs: readonly Job[]): Promise<void> {
  if (run.crawl.stopping) return run.tally.inc(`dropped/${run.crawl.stopping}`, jobs.length);
  const { ledger, queues } = run.ports;
  const known = run.once(knownOwners);
  const owners = new Set(jobs.map(({ owner }) => owner));
  const wanted = new Map<string, Job>();
  for (const job of jobs) {
    const owner = known.get(job.id);
    if ((owner === undefined || owners.has(owner) || isStart(job)) && !wanted.has(job.id)) wanted.set(job.id, job);
  }

  // Read first: a conditional write that fails costs ten reads.
  const rows = await readRows(ledger, run.crawl.id, wanted.keys());
  const missing = await withoutEarlierWork(
    run,
    [...wanted.values()].filter(({ id }) => !rows.has(id)),
  );
  for (const row of await claimRows(ledger, run.crawl.id, missing)) rows.set(row.job.id, row);

  // A crash between the claim and the send leaves a row that is open under our owner, so that is sent too.
  const toSend = [...rows.values()]
    .filter(({ state, job }) => state === 'open' && owners.has(job.owner))
    .map(({ job }) => job);
  for (const { job } of rows.values()) known.set(job.id, job.owner);
  await sendJobs(queues, run.crawl.id, toSend);

  run.tally.inc('scheduled', toSend.filter(({ kind }) => kind === 'page').length);
  countDuplicates(run, jobs, toSend);
  const displaced = [...rows.values()].flatMap((row) => displacedStart(wanted.get(row.job.id)!, row));
  if (displaced.length > 0) await schedule(run, displaced);
}
