import { allFinished, Semaphore } from '../base/concurrency.ts';
import { urlProblem } from '../http/url.ts';
import type { Download, Gate } from '../middleware/downloader/attempt.ts';
import { createDownload } from '../middleware/downloader/chain.ts';
import type { Outgoing } from '../ports/queues.ts';
import type { PageJob, Report } from '../protocol/jobs.ts';
import type { RequestMessage, ResponseMessage } from '../protocol/messages.ts';
import { RequestError, RetryRequest } from '../spider/failure.ts';
import { routingError } from '../spider/invoke.ts';
import { assertRequest } from '../spider/request.ts';
import { Response } from '../spider/response.ts';
import type { Stage } from './deliver.ts';
import { reportOf } from './failures.ts';
import { inState } from './in-state.ts';
import { account } from './limits.ts';
import type { Run, Setup } from './run.ts';

function downloadOf({ spider, context, ports, worker }: Setup): Download {
  return createDownload({ spider, context, ports, privateHosts: worker.privateHosts });
}

function gateOf({ settings }: Setup): Gate {
  const worker = new Semaphore(settings.concurrentRequests);
  const hosts = new Map<string, Semaphore>();
  return (request, next) => {
    const { host } = new URL(request.url);
    if (!hosts.has(host)) hosts.set(host, new Semaphore(settings.concurrentRequestsPerDomain));
    return hosts.get(host)!.run(() => worker.run(() => next(request)));
  };
}

function outcome(
  run: Run,
  job: PageJob,
  report: Report,
  rest?: Pick<ResponseMessage, 'page' | 'replacement'>,
): Outgoing {
  return { message: { type: 'response', crawl: run.crawl.id, job, report, ...rest } };
}

/** Gives a message for the parse stage, or the request again if it is to be retried. */
async function fetchOne(run: Run, job: PageJob): Promise<Outgoing> {
  const { clock } = run.ports;
  const { depth, referrer, retries = 0 } = job;
  const redirects = job.chain?.length ?? 0;
  const at = clock.now();
  if (run.crawl.stopping)
    return outcome(run, job, { outcome: 'skipped', reason: run.crawl.stopping, attempts: retries, at });
  const effort = (): Omit<Report, 'outcome'> => ({ attempts: retries + 1, durationMs: clock.now() - at, at });
  try {
    const unroutable = run.fault ?? routingError(run.spider, job.request);
    if (unroutable) throw unroutable;
    const result = await run.once(downloadOf)(
      job.request,
      { ...run.context, depth, referrer, retries, redirects },
      { gate: run.once(gateOf) },
    );
    if (result instanceof Response) {
      const { url, status, headers, body } = result;
      return outcome(
        run,
        job,
        { outcome: 'done', status, bytes: body.length, ...effort() },
        { page: { url, headers, body } },
      );
    }
    assertRequest(result);
    const problem = urlProblem(result.url);
    if (problem) throw new RequestError('bad redirect', problem);
    if (redirects >= run.settings.redirectMaxTimes) {
      throw new RequestError('too many redirects', `It passed REDIRECT_MAX_TIMES (${run.settings.redirectMaxTimes}).`);
    }
    return outcome(
      run,
      job,
      { outcome: 'done', reason: 'redirect', location: result.url, ...effort() },
      { replacement: result },
    );
  } catch (error) {
    if (!(error instanceof RetryRequest))
      return outcome(run, job, { ...reportOf(error, 'middleware error'), ...effort() });
    run.tally.inc('retries');
    return {
      message: { type: 'request', crawl: run.crawl.id, job: { ...job, retries: retries + 1 } },
      delayMs: error.delayMs,
    };
  }
}

/** Downloads requests. Every outcome but a retry goes on to the parse stage, so that there is one way out. */
export const fetchStage: Stage<RequestMessage> = {
  queue: 'requests',

  async handle(run, messages) {
    // Their rows stay open, and a resume sends them again.
    if (run.crawl.paused) return;
    const results = await allFinished((await inState(run, ['open'], messages)).map(({ job }) => fetchOne(run, job)));
    await run.ports.queues.send(
      'responses',
      results.filter(({ message }) => message.type === 'response'),
    );
    await run.ports.queues.send(
      'requests',
      results.filter(({ message }) => message.type === 'request'),
    );
    await account(run, 'fetch');
  },

  abandon: (run, { job }, report) => run.ports.queues.send('responses', [outcome(run, job, report)]),
};
