import { extended } from '../base/extended.ts';
import { hostOf } from '../http/host-name.ts';
import type { Passage } from '../gate/pacer.ts';
import { robots } from '../gate/robots.ts';
import { Wait } from '../gate/wait.ts';
import { urlProblem } from '../http/url.ts';
import { conditionalRequest } from '../memory/validators.ts';
import type { Attempt, Download, Gate } from '../middleware/downloader/attempt.ts';
import { createDownload } from '../middleware/downloader/chain.ts';
import type { Outgoing } from '../ports/queues.ts';
import type { PageJob, Report } from '../protocol/jobs.ts';
import type { ResponseMessage } from '../protocol/messages.ts';
import { PortError, RequestError, RetryRequest } from '../spider/failure.ts';
import { routingError } from '../spider/invoke.ts';
import { assertRequest } from '../spider/request.ts';
import { Response } from '../spider/response.ts';
import { reportOf } from './failures.ts';
import type { Run, Setup } from './run.ts';

/** Decides when a host is asked. */
export interface HostGate {
  pass(host: string, passage: Passage): Promise<Response>;
}

/** The part of a function's remaining time that a request which should not be parked may spend waiting. */
const PATIENT_SHARE = 1 / 3;

export function downloadOf(setup: Setup): Download {
  const { spider, context, ports, worker } = setup;
  return createDownload({ spider, context, ports, privateHosts: worker.privateHosts, robots: robots(setup) });
}

/** An attempt's ways through the gate. `onSend` is told each time that the network is about to be used. */
function attemptAt(
  { ports }: Setup,
  hosts: HostGate,
  refusals: number,
  onSend?: () => void,
): Required<Pick<Attempt, 'gate' | 'patientGate'>> {
  const gate =
    (isPatient: boolean): Gate =>
    (request, send) =>
      hosts.pass(hostOf(new URL(request.url)), {
        refusals,
        patientUntil: isPatient ? ports.clock.now() + ports.remainingMs() * PATIENT_SHARE : undefined,
        send(onSent) {
          onSend?.();
          return send(request, onSent);
        },
      });
  return { gate: gate(false), patientGate: gate(true) };
}

export function outcome(
  run: Run,
  job: PageJob,
  report: Report,
  rest?: Pick<ResponseMessage, 'page' | 'replacement'>,
): Outgoing {
  return { message: { type: 'response', crawl: run.crawl.id, job, report, ...rest } };
}

/** Gives a message for the parse stage, the request again if it is to be retried, or why it has to wait. */
export async function fetchOne(run: Run, hosts: HostGate, job: PageJob, isPatient = false): Promise<Outgoing | Wait> {
  const { clock } = run.ports;
  const { depth, referrer, retries = 0, refusals = 0 } = job;
  const redirects = job.chain?.length ?? 0;
  let at = clock.now();
  const earlier = retries + refusals;
  if (run.crawl.stopping)
    return outcome(run, job, { outcome: 'skipped', reason: run.crawl.stopping, attempts: earlier, at });
  const effort = (): Omit<Report, 'outcome'> => ({ attempts: earlier + 1, durationMs: clock.now() - at, at });
  // Time spent at the gate is not the page's.
  const { gate, patientGate } = attemptAt(run, hosts, refusals, () => (at = clock.now()));
  const attempt: Attempt = { gate: isPatient ? patientGate : gate, patientGate };
  try {
    const unroutable = run.fault ?? routingError(run.spider, job.request);
    if (unroutable) throw unroutable;
    const context = extended(run.context, { depth, referrer, retries, redirects });
    const result = await run.once(downloadOf)(conditionalRequest(job), context, attempt);
    if (result instanceof Response) {
      const { url, status, headers, body } = result;
      const report: Report = { outcome: 'done', status, bytes: body.length, ...effort() };
      return outcome(run, job, report, { page: { url, headers, body } });
    }
    assertRequest(result);
    const problem = urlProblem(result.url);
    if (problem) throw new RequestError('bad redirect', problem);
    if (redirects >= run.settings.redirectMaxTimes) {
      throw new RequestError('too many redirects', `It passed REDIRECT_MAX_TIMES (${run.settings.redirectMaxTimes}).`);
    }
    const { status } = attempt;
    const report: Report = { outcome: 'done', reason: 'redirect', status, location: result.url, ...effort() };
    return outcome(run, job, report, { replacement: result });
  } catch (error) {
    if (error instanceof Wait) return error;
    if (error instanceof PortError) throw error;
    if (!(error instanceof RetryRequest))
      return outcome(run, job, { ...reportOf(error, 'middleware error'), ...effort() });
    run.tally.inc('retries');
    return {
      message: { type: 'request', crawl: run.crawl.id, job: { ...job, retries: retries + 1 } },
      delayMs: error.delayMs,
    };
  }
}
