import { toError } from '../base/errors.ts';
import { urlProblem } from '../http/url.ts';
import { within } from '../ports/within.ts';
import { readCrawl } from '../protocol/crawls.ts';
import { listPages } from '../protocol/entries.ts';
import type { ChunkJob, Job, PageJob, Report, SeedJob, SeedUrl } from '../protocol/jobs.ts';
import { crawlPartition } from '../protocol/partitions.ts';
import { markSeeded } from '../protocol/seeded-hosts.ts';
import { RequestError } from '../spider/failure.ts';
import { routingError, startRequest, startRequests } from '../spider/invoke.ts';
import { assertRequest, type Request } from '../spider/request.ts';
import { childMaker } from './children.ts';
import { CHUNK_SIZE, chunked, loadList } from './chunks.ts';
import { reportOf } from './failures.ts';
import type { Run } from './run.ts';
import { schedule } from './schedule.ts';
import { undoneWork } from './undone.ts';

export interface Expansion {
  /** What is left to schedule. */
  readonly children: readonly Job[];
  readonly report: Report;
}

type Ending = Pick<Report, 'outcome' | 'reason' | 'error'>;

/** The first start requests are scheduled at once, and later ones in rounds that grow to this. */
const MAX_ROUND = 16 * CHUNK_SIZE;
/** The part of an invocation's remaining time that start requests may take. */
const SHARE_OF_INVOCATION = 0.8;

function* seededRequests({ spider, context }: Run, urls: readonly SeedUrl[]): Generator<Request> {
  for (const { url, meta } of urls) {
    const request = startRequest(spider, url, context);
    yield meta ? { ...request, meta: { ...request.meta, ...meta } } : request;
  }
}

/** It never throws: an error of the spider's is yielded. A bad URL spares the rest. */
async function* startJobs(
  run: Run,
  seed: SeedJob,
  urls: readonly SeedUrl[] | undefined,
): AsyncGenerator<PageJob | Error, undefined> {
  const toJob = childMaker(run, seed);
  try {
    if (run.fault) throw run.fault;
    for await (const request of urls ? seededRequests(run, urls) : startRequests(run.spider, run.context)) {
      assertRequest(request);
      const problem = urlProblem(request.url);
      yield problem
        ? new RequestError('bad start URL', problem)
        : (routingError(run.spider, request) ?? toJob(request));
    }
  } catch (error) {
    yield toError(error);
  }
}

async function adopt(run: Run, parent: SeedJob, jobs: readonly PageJob[]): Promise<void> {
  const children = jobs.map((job) => ({ ...job, owner: parent.id }));
  await schedule(run, await chunked(run, children));
}

/**
 * Schedules the requests of `seed` as children of `parent`. A generator cannot be continued in another invocation, so
 * the spider's own must end in time. What it yielded before an error, the time limit or a stop is kept.
 */
async function start(run: Run, parent: SeedJob, seed: SeedJob): Promise<Ending> {
  const { ports, settings, crawl } = run;
  const urls = typeof seed.urls === 'string' ? await loadList<SeedUrl>(run, seed.urls) : seed.urls;
  const limitMs = Math.min(settings.callbackTimeout * 1000, ports.remainingMs() * SHARE_OF_INVOCATION);
  const deadline = ports.clock.now() + limitMs;
  const tooLong = (): Error =>
    new RequestError(
      'start requests timeout',
      `The start requests did not end within ${Math.round(limitMs / 1000)} s. Raise CALLBACK_TIMEOUT, or send the URLs as seeds.`,
    );
  const source = startJobs(run, seed, urls);
  let failure: unknown;
  let isOver = false;
  const fill = async (round: PageJob[], size: number): Promise<void> => {
    for (let taken = 0; taken < size && !isOver; taken++) {
      const { value, done } = await source.next();
      if (done) isOver = true;
      else if (value instanceof Error) failure ??= value;
      else round.push(value);
    }
  };
  try {
    for (let size = CHUNK_SIZE; !isOver; size = Math.min(2 * size, MAX_ROUND)) {
      const round: PageJob[] = [];
      const leftMs = deadline - ports.clock.now();
      if (!urls && leftMs <= 0) return reportOf(tooLong(), 'start requests error');
      const filled = urls ? fill(round, size) : within(ports.clock, leftMs, tooLong, () => fill(round, size));
      await filled.catch((error: unknown) => ([failure, isOver] = [error, true]));
      const jobs = [...round];
      if (run.worker.privateHosts === 'seeded') {
        await markSeeded(
          ports.ledger,
          crawl.id,
          jobs.map(({ request }) => request.url),
        );
      }
      await adopt(run, parent, jobs);
      const stopping = urls || isOver ? undefined : (await readCrawl(ports.ledger, crawl.id))?.stopping;
      if (stopping) return { outcome: 'skipped', reason: stopping };
    }
  } finally {
    // Not awaited: a generator that hangs would never answer.
    void source.return(undefined);
  }
  return failure ? reportOf(failure, 'start requests error') : { outcome: 'done' };
}

/** Schedules what the first of these crawls left undone. The rest are the crawls that it retried in its turn. */
async function retry(run: Run, parent: SeedJob, [earlier, ...before]: readonly string[]): Promise<Ending> {
  const { ledger } = run.ports;
  // The hosts that the user seeded are still trusted, and those that pages led to are still not.
  for await (const hosts of listPages(ledger, crawlPartition(earlier!, 'hosts'))) {
    await ledger.put(hosts.map((entry) => ({ ...entry, partition: crawlPartition(run.crawl.id, 'hosts') })));
  }
  let ending: Ending = { outcome: 'done' };
  for await (const work of undoneWork(run, earlier!)) {
    if (Array.isArray(work)) {
      await adopt(run, parent, work);
    } else {
      const next = await (!work.urls && before.length > 0 ? retry(run, parent, before) : start(run, parent, work));
      if (ending.outcome === 'done') ending = next;
    }
  }
  return ending;
}

/** The children of a job that has no page. */
export async function expand(run: Run, job: SeedJob | ChunkJob): Promise<Expansion> {
  const { clock } = run.ports;
  if (job.kind === 'chunk') {
    const children = (await loadList<PageJob>(run, job.key)).map((child) => ({ ...child, owner: job.id }));
    return { children, report: { outcome: 'done', at: clock.now() } };
  }
  const { retryOf } = run.crawl;
  const ending = await (retryOf && !job.urls ? retry(run, job, retryOf) : start(run, job, job));
  return { children: [], report: { ...ending, at: clock.now() } };
}
