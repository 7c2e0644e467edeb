import { toError } from '../base/errors.ts';
import { urlProblem } from '../http/url.ts';
import type { ChunkJob, Job, PageJob, Report, SeedJob, SeedUrl } from '../protocol/jobs.ts';
import { scanRows } from '../protocol/rows.ts';
import { markSeeded } from '../protocol/seeded-hosts.ts';
import { RequestError } from '../spider/failure.ts';
import { routingError, startRequest, startRequests } from '../spider/invoke.ts';
import { assertRequest, type Request } from '../spider/request.ts';
import { childMaker } from './children.ts';
import { CHUNK_SIZE, loadList, storeChunk } from './chunks.ts';
import { reportOf } from './failures.ts';
import type { Run } from './run.ts';
import { schedule } from './schedule.ts';

export interface Expansion {
  /** What is left to schedule. */
  readonly children: readonly Job[];
  readonly report: Report;
}

/** An error of the spider's is yielded, so that one of a port is the only kind thrown. A bad URL spares the rest. */
async function* startJobs(
  run: Run,
  seed: SeedJob,
  urls: readonly SeedUrl[] | undefined,
): AsyncGenerator<PageJob | Error> {
  const toJob = childMaker(run, seed);
  try {
    if (run.fault) throw run.fault;
    const requests: Iterable<Request> | AsyncIterable<Request> =
      urls?.map(({ url, meta }) => ({ ...startRequest(run.spider, url), meta })) ??
      startRequests(run.spider, run.context);
    for await (const request of requests) {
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

async function* failedJobs(run: Run, seed: SeedJob, earlier: string): AsyncGenerator<PageJob> {
  for await (const rows of scanRows(run.ports.ledger, earlier)) {
    for (const { state, job } of rows) {
      if (state === 'failed' && job.kind === 'page')
        yield { ...job, owner: seed.id, retries: undefined, repairs: undefined };
    }
  }
}

/** Start requests may be many and slow, so each full chunk is scheduled as soon as it is there. */
async function expandSeed(run: Run, seed: SeedJob): Promise<Expansion> {
  const { ledger, clock } = run.ports;
  const urls = typeof seed.urls === 'string' ? await loadList<SeedUrl>(run, seed.urls) : seed.urls;
  const earlier = urls ? undefined : run.crawl.retryOf?.[0];
  const trust = async (jobs: readonly PageJob[]): Promise<void> => {
    if (run.worker.privateHosts !== 'seeded' || earlier !== undefined) return;
    await markSeeded(
      ledger,
      run.crawl.id,
      jobs.map(({ request }) => request.url),
    );
  };
  let children: PageJob[] = [];
  let failure: Error | undefined;
  for await (const next of earlier === undefined ? startJobs(run, seed, urls) : failedJobs(run, seed, earlier)) {
    if (next instanceof Error) failure ??= next;
    else if (children.push(next) === CHUNK_SIZE) {
      await trust(children);
      await schedule(run, [await storeChunk(run, seed, children)]);
      children = [];
    }
  }
  await trust(children);
  return {
    children,
    report: { ...(failure ? reportOf(failure, 'start requests error') : { outcome: 'done' }), at: clock.now() },
  };
}

/** The children of a job that has no page. */
export async function expand(run: Run, job: SeedJob | ChunkJob): Promise<Expansion> {
  if (job.kind === 'seed') return expandSeed(run, job);
  const children = (await loadList<PageJob>(run, job.key)).map((child) => ({ ...child, owner: job.id }));
  return { children, report: { outcome: 'done', at: run.ports.clock.now() } };
}
