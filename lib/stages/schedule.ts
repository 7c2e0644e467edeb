import { Cache } from '../base/collections.ts';
import { sha1 } from '../base/hash.ts';
import type { Job, Report } from '../protocol/jobs.ts';
import { claimRows, readRows, type Row } from '../protocol/rows.ts';
import { sendJobs } from '../protocol/send.ts';
import { storeChunks } from './chunks.ts';
import { recall } from './incremental.ts';
import type { Run } from './run.ts';

const REMEMBERED_CLAIMS = 25_000;

/** The owner of each id that this worker has lately seen claimed. A claim is for good, so this cannot go stale. */
function knownOwners(): Cache<string> {
  return new Cache(REMEMBERED_CLAIMS);
}

function isStart(job: Job | undefined): boolean {
  return job?.kind === 'page' && job.depth === 0 && job.chain === undefined;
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

function countDuplicates(run: Run, jobs: readonly Job[], fresh: readonly Job[]): void {
  run.tally.inc('dropped/duplicate', Math.max(0, jobs.length - fresh.length));
  if (!run.settings.dupefilterDebug) return;
  const ids = new Set(fresh.map(({ id }) => id));
  for (const job of jobs) {
    if (job.kind === 'page' && !ids.delete(job.id))
      run.context.log.info(`Duplicate: ${job.request.url}`, { referrer: job.referrer });
  }
}

/** Keeps what a stop cuts off as skipped chunks. It costs no row a link, and a retry can go on from there. */
async function shelve(run: Run, jobs: readonly Job[], reason: string): Promise<void> {
  const pages = jobs.filter((job) => job.kind === 'page');
  const chunks = [...jobs.filter((job) => job.kind === 'chunk'), ...(await storeChunks(run, pages))];
  const report: Report = { outcome: 'skipped', reason, at: run.ports.clock.now() };
  await claimRows(
    run.ports.ledger,
    run.crawl,
    chunks.map((job) => ({ state: 'skipped', job, report })),
  );
  for (const { size } of chunks) run.tally.inc(`dropped/${reason}`, size);
}

/** Claims each job in the ledger, and sends those that belong to the owners in hand. */
export async function schedule(run: Run, jobs: readonly Job[]): Promise<void> {
  const { ledger, queues } = run.ports;
  const { stopping } = run.crawl;
  const known = run.once(knownOwners);
  const owners = new Set(jobs.map(({ owner }) => owner));
  const wanted = new Map<string, Job>();
  for (const job of jobs) {
    const owner = known.get(job.id);
    if (isStart(job) || ((owner === undefined || owners.has(owner)) && !wanted.has(job.id))) {
      if (!isStart(wanted.get(job.id))) wanted.set(job.id, job);
    }
  }

  // Read first: a conditional write that fails costs ten reads.
  const rows = await readRows(ledger, run.crawl.id, wanted.keys());
  const missing = await withoutEarlierWork(
    run,
    [...wanted.values()].filter(({ id }) => !rows.has(id)),
  );
  if (stopping) {
    await shelve(run, missing, stopping);
  } else {
    const claims = (await recall(run, missing)).map((job): Row => ({ state: 'open', job }));
    for (const row of await claimRows(ledger, run.crawl, claims)) rows.set(row.job.id, row);
  }

  // A crash between the claim and the send leaves a row that is open under our owner, so that is sent too.
  const toSend = [...rows.values()]
    .filter(({ state, job }) => state === 'open' && owners.has(job.owner))
    .map(({ job }) => job);
  for (const { job } of rows.values()) known.set(job.id, job.owner);
  await sendJobs(queues, run.crawl.id, toSend);

  run.tally.inc('scheduled', toSend.filter(({ kind }) => kind === 'page').length);
  countDuplicates(run, jobs, stopping ? [...toSend, ...missing] : toSend);
  const displaced = [...rows.values()].flatMap((row) => displacedStart(wanted.get(row.job.id)!, row));
  if (displaced.length > 0) await schedule(run, displaced);
}
