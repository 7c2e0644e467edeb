import { Cache } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import { urlLoginsOf } from '../../download/middleware/url-logins.ts';
import type { Job, PageJob, Report } from '../../model/jobs.ts';
import type { Request } from '../../model/request/request.ts';
import { routeOf } from '../../model/web/rendered.ts';
import { updateCrawl } from '../../state/crawls.ts';
import { decide } from '../../state/families.ts';
import { claimRows, readRows, type Row } from '../../state/rows.ts';
import { sendJobs } from '../../state/send.ts';
import type { BatchContext, CrawlContext } from '../../worker/context.ts';
import { knownLinks, sessionIdRemoverOf } from './children.ts';
import { storeChunks } from './chunks.ts';
import { recall } from './incremental.ts';

const REMEMBERED_CLAIMS = 25_000;

/** The owner of each id that this worker has lately seen claimed. A claim is for good, so this cannot go stale. */
function knownOwners(): Cache<string> {
  return new Cache(REMEMBERED_CLAIMS, 'ids');
}

/** Tells, by its URL and before a job is made of it, a link that another page has claimed. Most links are such. */
export function claimedLinksOf(ctx: CrawlContext): (link: Request, parent: string) => boolean {
  const [links, owners] = [ctx.once(knownLinks), ctx.once(knownOwners)];
  // These need the job of every link.
  if (ctx.settings.recordLinks || ctx.settings.dupefilterDebug) return () => false;
  return (link, parent) => {
    const known = links.get(link.url);
    // A page that is parsed again must still send the requests that it has claimed.
    if (!known || ((known.owner ??= owners.get(known.print)) ?? parent) === parent) return false;
    for (const key in link) if (key !== 'url' && key !== 'callback' && key !== 'followRules') return false;
    // In a browser, a fragment may name another page.
    return !routeOf(link.url);
  };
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

const isInDoubt = (job: Job | undefined): boolean => job?.kind === 'page' && job.trail?.patience !== undefined;

/** Whether a row's page may yet be skipped as part of a trap, or has been. */
const mayBeSkipped = ({ job, state }: Row): boolean => isInDoubt(job) && state !== 'done' && state !== 'failed';

/** A link in doubt may have claimed a URL that this job must have. If it is too late to save that, this gets a new id. */
async function rescue(batch: BatchContext, job: Job): Promise<PageJob[]> {
  if (job.kind !== 'page' || (await decide(batch.ports.ledger, batch.crawl, job.id, 'fetch')) === 'fetch') return [];
  return [{ ...job, id: sha1(job.id, 'wanted'), replaces: job.id }];
}

/** A job may reach the next stage as it is, so it must share nothing with the spider's objects or the page's text. */
function ownCopy(job: Job): Job {
  return job.kind === 'page' ? { ...job, request: JSON.parse(JSON.stringify(job.request)) as Request } : job;
}

async function withoutEarlierWork(batch: BatchContext, jobs: readonly Job[]): Promise<readonly Job[]> {
  for (const earlier of batch.crawl.retryOf ?? []) {
    const rows = await readRows(
      batch.ports.ledger,
      earlier,
      jobs.map(({ id }) => id),
    );
    jobs = jobs.filter((job) => job.kind !== 'page' || rows.get(job.id)?.state !== 'done');
  }
  return jobs;
}

function countDuplicates(batch: BatchContext, jobs: readonly Job[], fresh: readonly Job[]): void {
  const withoutSessionId = batch.once(sessionIdRemoverOf);
  const ids = new Set(fresh.map(({ id }) => id));
  let inSession = 0;
  for (const job of jobs) {
    if (job.kind !== 'page' || ids.delete(job.id)) continue;
    const { url } = job.request;
    if (withoutSessionId(url) !== url) inSession++;
    if (batch.settings.dupefilterDebug) batch.context.log.info(`Duplicate: ${url}`, { referrer: job.referrer });
  }
  if (inSession > 0) batch.tally.inc('dropped/session id', inSession);
  batch.tally.inc('dropped/duplicate', Math.max(0, jobs.length - fresh.length - inSession));
}

/** Keeps what a stop cuts off as skipped chunks. It costs no row a link, and a retry can go on from there. */
async function shelve(batch: BatchContext, jobs: readonly Job[], reason: string): Promise<void> {
  const pages = jobs.filter((job) => job.kind === 'page');
  const chunks = [...jobs.filter((job) => job.kind === 'chunk'), ...(await storeChunks(batch, pages))];
  const report: Report = { outcome: 'skipped', reason, at: batch.ports.clock.now() };
  await claimRows(
    batch.ports.ledger,
    batch.crawl,
    chunks.map((job) => ({ state: 'skipped', job, report })),
  );
  for (const { size } of chunks) batch.tally.inc(`dropped/${reason}`, size);
}

/** The frontier may keep requests itself: for a slow host, or in order from a crawl's first priority on. */
async function enqueue(batch: BatchContext, jobs: readonly Job[], areNew: boolean): Promise<void> {
  const { ports, crawl, worker } = batch;
  const isRanked = crawl.isRanked || jobs.some(({ priority }) => priority !== undefined);
  if (isRanked && !crawl.isRanked)
    await updateCrawl(ports, crawl.id, (current) => (current.isRanked ? undefined : { isRanked }));
  if (!worker.frontier.lineUp) return sendJobs(ports.queues, crawl.id, jobs, areNew);
  const isDownload = (job: Job): job is PageJob => job.kind === 'page' && job.skippedAt === undefined;
  const taken = new Set<Job>(await worker.frontier.lineUp(batch, jobs.filter(isDownload), isRanked));
  const left = jobs.filter((job) => !taken.has(job));
  await sendJobs(ports.queues, crawl.id, left, areNew);
}

/** Claims each job in the ledger, and sends those that belong to the owners in hand. Gives those that it sent. */
export async function schedule(batch: BatchContext, jobs: readonly Job[]): Promise<Job[]> {
  if (jobs.length === 0) return [];
  if (jobs.some((job) => job.kind === 'page' && job.login)) await batch.once(urlLoginsOf).keep(jobs);
  const { ledger } = batch.ports;
  const { stopping } = batch.crawl;
  const known = batch.once(knownOwners);
  const owners = new Set(jobs.map(({ owner }) => owner));
  const wanted = new Map<string, Job>();
  for (const job of jobs) {
    const owner = known.get(job.id) ?? (isInDoubt(job) ? known.get(`?${job.id}`) : undefined);
    const isFirst = !wanted.has(job.id) || (isInDoubt(wanted.get(job.id)) && !isInDoubt(job));
    if (isStart(job) || ((owner === undefined || owners.has(owner)) && isFirst)) {
      if (!isStart(wanted.get(job.id))) wanted.set(job.id, job);
    }
  }

  // Read first: a conditional write that fails costs ten reads.
  const rows = await readRows(ledger, batch.crawl.id, wanted.keys());
  const missing = await withoutEarlierWork(
    batch,
    [...wanted.values()].filter(({ id }) => !rows.has(id)),
  );
  const claimed = new Set<Job>();
  if (stopping) {
    await shelve(batch, missing, stopping);
  } else {
    const claims = (await recall(batch, missing)).map((job): Row => ({ state: 'open', job: ownCopy(job) }));
    for (const { job } of claims) claimed.add(job);
    for (const row of await claimRows(ledger, batch.crawl, claims)) rows.set(row.job.id, row);
  }

  // A crash between the claim and the send leaves a row that is open under our owner, so that is sent too.
  const toSend = [...rows.values()]
    .filter(({ state, job }) => state === 'open' && owners.has(job.owner))
    .map(({ job }) => job);
  const doubted = [...rows.values()].filter(mayBeSkipped).map(({ job }) => wanted.get(job.id)!);
  const rescued = (await Promise.all(doubted.filter((job) => !isInDoubt(job)).map((job) => rescue(batch, job)))).flat();
  // A claim that is in doubt answers only for other links in doubt.
  const unsure = new Set([
    ...doubted.filter(isInDoubt).map(({ id }) => id),
    ...rescued.map(({ replaces }) => replaces),
  ]);
  for (const { job } of rows.values()) known.set(unsure.has(job.id) ? `?${job.id}` : job.id, job.owner);
  await enqueue(
    batch,
    toSend,
    toSend.every((job) => claimed.has(job)),
  );

  batch.tally.inc('scheduled', toSend.filter(({ kind }) => kind === 'page').length);
  countDuplicates(batch, jobs, stopping ? [...toSend, ...missing] : toSend);
  const displaced = [...rows.values()]
    .flatMap((row) => (unsure.has(row.job.id) ? [] : displacedStart(wanted.get(row.job.id)!, row)))
    .concat(rescued);
  return displaced.length > 0 ? toSend.concat(await schedule(batch, displaced)) : toSend;
}
