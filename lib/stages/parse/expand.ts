import { readReplaySeeds } from '../../download/archive/seeds.ts';
import type { ChunkJob, Job, PageJob, Report, SeedJob } from '../../model/jobs.ts';
import { readCrawl } from '../../state/crawls.ts';
import { listPages } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';
import { type Row, scanRows } from '../../state/rows.ts';
import type { BatchContext } from '../../worker/context.ts';
import { loadList, storeChunks } from './chunks.ts';
import { schedule } from './schedule.ts';
import { adopt, type Ending, start } from './start.ts';

export interface Expansion {
  /** What is left to schedule. */
  readonly children: readonly Job[];
  readonly report: Report;
}

/** Rows that a retry takes between two looks at the time. Each may be a chunk to copy. */
const RETRY_STEP = 50;

/**
 * A seed with no URLs starts a reparse as the crawl that it replays was started. In a crawl of others' WARC files, which
 * replays its own archive, it stands for every page in them if the spider has no start of its own.
 */
async function startOrReplay(batch: BatchContext, job: SeedJob): Promise<Ending | undefined> {
  const { settings, spider, crawl, ports } = batch;
  const hasStart = spider.startRequests !== undefined || Boolean(spider.startUrls ?? spider.sitemapUrls);
  const isOwnStart = job.urls || job.list || !settings.replay || (settings.replay === crawl.id && hasStart);
  const seeds = isOwnStart ? [] : await readReplaySeeds(ports.store, settings.replay);
  let ending: Ending = { outcome: 'done' };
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
  let needsTime = false;
  const totals = { ending: { outcome: 'done' } as Ending };
  const scanned = await scanRows(
    batch,
    { of, name: `retry ${parent.id} ${of}`, totals, step: RETRY_STEP },
    async (rows, totals) => {
      const jobs = rows.filter(isUnfinished).map(({ job }) => job);
      await adopt(batch, parent, jobs.filter((job) => job.kind === 'page').map(afresh));
      for (const job of jobs) {
        if (job.kind === 'chunk') {
          // Copied, so that other workers make its claims.
          const pages = (await loadList<PageJob>(batch, job.key)).map((page) => ({
            ...afresh(page),
            owner: parent.id,
          }));
          await schedule(batch, await storeChunks(batch, pages));
        }
        if (job.kind !== 'seed') continue;
        const next = await (!job.urls && !job.list && before.length > 0
          ? retry(batch, parent, before)
          : start(batch, parent, job));
        if (!next) return (needsTime = true);
        if (totals.ending.outcome === 'done') totals.ending = next;
      }
      return false;
    },
  );
  return needsTime ? undefined : scanned?.ending;
}

/** The children of a job that has no page. Undefined if it has to go on in another invocation. */
export async function expand(batch: BatchContext, job: SeedJob | ChunkJob): Promise<Expansion | undefined> {
  const { clock } = batch.ports;
  if (job.kind === 'chunk') {
    const children = (await loadList<PageJob>(batch, job.key)).map((child) => ({ ...child, owner: job.id }));
    return { children, report: { outcome: 'done', at: clock.now() } };
  }
  const { retryOf } = batch.crawl;
  const ending = await (retryOf && !job.urls && !job.list ? retry(batch, job, retryOf) : startOrReplay(batch, job));
  return ending && { children: [], report: { ...ending, at: clock.now() } };
}
