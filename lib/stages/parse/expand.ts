import { readReplaySeeds } from '../../download/archive/seeds.ts';
import type { ChunkJob, Job, PageJob, SeedJob } from '../../model/jobs.ts';
import { readCrawl } from '../../state/crawls.ts';
import { listPages } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';
import { type Row, scanRows } from '../../state/rows.ts';
import type { BatchContext } from '../../worker/context.ts';
import { loadList, storeChunks } from './chunks.ts';
import { schedule } from './schedule.ts';
import { adopt, type Ending, start } from './start.ts';

/** Rows that a retry takes between two looks at the time. Each may be a chunk to copy. */
const RETRY_STEP = 50;
const DONE: Ending = { outcome: 'done' };

const isOwnStart = ({ urls, list }: SeedJob): boolean => !urls && !list;

async function loadChunk(batch: BatchContext, key: string, { id: owner }: Job): Promise<PageJob[]> {
  return (await loadList<PageJob>(batch, key)).map((page) => ({ ...page, owner }));
}

/**
 * A seed with no URLs starts a reparse as the crawl that it replays was started. In a crawl of others' WARC files, which
 * replays its own archive, it stands for every page in them if the spider has no start of its own.
 */
async function startOrReplay(batch: BatchContext, job: SeedJob): Promise<Ending | undefined> {
  const { settings, spider, crawl, ports } = batch;
  const hasStart = spider.startRequests !== undefined || Boolean(spider.startUrls ?? spider.sitemapUrls);
  const isReplay = isOwnStart(job) && settings.replay && !(settings.replay === crawl.id && hasStart);
  const seeds = isReplay ? await readReplaySeeds(ports.store, settings.replay!) : [];
  let ending = DONE;
  for (const seed of seeds.length > 0 ? seeds : [job]) {
    const next = await start(batch, job, { ...job, ...seed });
    if (!next) return undefined;
    if (ending.outcome === 'done') ending = next;
  }
  return ending;
}

/** The job without what its attempts and earlier crawls added to it. */
function afresh(job: PageJob): PageJob {
  const { kind, id, owner, request, depth, referrer, referrerPolicy, login, chain, priority, isSignedIn, listed } = job;
  return { kind, id, owner, request, depth, referrer, referrerPolicy, login, chain, priority, isSignedIn, listed };
}

/**
 * Schedules what failed in the first of these crawls, and what its stop cut off. The rest are the crawls that it retried
 * in its turn. Undefined if there was no time for all of it.
 */
async function retry(
  batch: BatchContext,
  parent: SeedJob,
  [of, ...before]: readonly string[],
): Promise<Ending | undefined> {
  const { ledger } = batch.ports;
  // The hosts that the user seeded are still trusted, and those that pages led to are still not.
  for await (const hosts of listPages(ledger, crawlPartition(of!, 'hosts'))) {
    await ledger.put(hosts.map((entry) => ({ ...entry, partition: crawlPartition(batch.crawl.id, 'hosts') })));
  }
  const stopping = (await readCrawl(ledger, of!))?.stopping;
  const isUnfinished = ({ state, report }: Row): boolean =>
    state === 'failed' || (state === 'skipped' && stopping !== undefined && report?.reason === stopping);
  const scan = { of, name: `retry ${parent.id} ${of}`, totals: { ending: DONE }, step: RETRY_STEP };
  let needsTime = false;
  const scanned = await scanRows(batch, scan, async (rows, totals) => {
    const jobs = rows.filter(isUnfinished).map(({ job }) => job);
    await adopt(batch, parent, jobs.filter((job) => job.kind === 'page').map(afresh));
    // Copied, so that other workers make their claims.
    for (const { key } of jobs.filter((job) => job.kind === 'chunk'))
      await schedule(batch, await storeChunks(batch, (await loadChunk(batch, key, parent)).map(afresh)));
    for (const seed of jobs.filter((job) => job.kind === 'seed')) {
      const isRetry = isOwnStart(seed) && before.length > 0;
      const next = await (isRetry ? retry(batch, parent, before) : start(batch, parent, seed));
      if (!next) return (needsTime = true);
      if (totals.ending.outcome === 'done') totals.ending = next;
    }
    return false;
  });
  return needsTime ? undefined : scanned?.ending;
}

/** Schedules the children of a job that has no page. Undefined if it has to go on in another invocation. */
export async function expand(batch: BatchContext, job: SeedJob | ChunkJob): Promise<Ending | undefined> {
  if (job.kind === 'chunk') return schedule(batch, await loadChunk(batch, job.key, job)).then(() => DONE);
  const { retryOf } = batch.crawl;
  return retryOf && isOwnStart(job) ? retry(batch, job, retryOf) : startOrReplay(batch, job);
}
