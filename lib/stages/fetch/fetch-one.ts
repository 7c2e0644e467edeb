import { createDownload } from '../../download/chain.ts';
import { saveFiles } from '../../download/files/save.ts';
import type { Attempt } from '../../download/middleware/attempt.ts';
import { urlLoginsOf } from '../../download/middleware/url-logins.ts';
import { WatchedGate } from '../../frontier/outage/watched-gate.ts';
import { conditionalRequest } from '../../model/conditional.ts';
import { type PageJob, type Report, TRAP } from '../../model/jobs.ts';
import type { ResponseMessage } from '../../model/messages.ts';
import { withoutLogin } from '../../model/request/credentials.ts';
import { CloseSpider, PortError, RequestError, RetryRequest } from '../../model/request/errors.ts';
import { withDefaultHeader, withoutHeaders } from '../../model/request/headers.ts';
import { assertRequest, type Request, withRouteOf } from '../../model/request/request.ts';
import { sealSecrets } from '../../model/request/secret.ts';
import { urlProblem } from '../../model/web/url.ts';
import type { Outgoing } from '../../ports/queues.ts';
import { newCall } from '../../spider/call.ts';
import { routingError } from '../../spider/invoke.ts';
import { filesOf, Response } from '../../spider/response/response.ts';
import { isGivenUp } from '../../state/families.ts';
import { NeedsBrowser } from '../../worker/browser.ts';
import { CallState } from '../../worker/call-state.ts';
import { type BatchContext, callState } from '../../worker/context.ts';
import { type HostGate, Wait } from '../../worker/frontier.ts';
import { TRANSFER, Transfer } from '../../worker/transfer.ts';
import { reportOf, retried } from '../shared/failures.ts';
import { closeSpider } from '../shared/limits.ts';

/** Headers that the built-in middleware adds, and that must not be stored. */
const PRIVATE_HEADERS = /^(?:cookie|(?:proxy-)?authorization)$/i;

/** The request that the callback is to see, if middleware made it another than the job's. */
function changedRequest({ request }: PageJob, response: Response, attempt: Attempt): Request | undefined {
  const { auth, proxy, cookies } = request;
  const changed = attempt.isRequestReplaced
    ? sealSecrets(withoutHeaders({ ...response.request, auth, proxy, cookies }, (name) => PRIVATE_HEADERS.test(name)))
    : withRouteOf(response.request, request);
  if (changed === request) return undefined;
  assertRequest(changed);
  return changed;
}

export function outcome(
  batch: BatchContext,
  job: PageJob,
  report: Report,
  rest?: Pick<ResponseMessage, 'page' | 'replacement' | 'request' | 'files'>,
): Outgoing {
  return { message: { type: 'response', crawl: batch.crawl.id, job, report, ...rest } };
}

async function download(
  batch: BatchContext,
  job: PageJob,
  gate: HostGate,
  isPatient: boolean,
  attempt: Attempt,
  transfer: Transfer,
): Promise<Outgoing | Wait> {
  const { clock } = batch.ports;
  const { depth, referrer, retries = 0, refusals = 0 } = job;
  const redirects = job.chain?.length ?? 0;
  const startedAt = clock.now();
  const earlier = retries + refusals;
  const skipped =
    batch.crawl.stopping ?? (job.trail && (await isGivenUp(batch.ports.ledger, batch.crawl, job)) && TRAP);
  if (skipped) return outcome(batch, job, { outcome: 'skipped', reason: skipped, attempts: earlier, at: startedAt });
  if (batch.settings.retryEnabled && batch.settings.outageTimeout > 0) gate = new WatchedGate(batch, gate, job);
  Object.assign(attempt, { gate, refusals, isPatient, jobId: job.id, referrerPolicy: job.referrerPolicy });
  if (job.login) attempt.urlLogin = { ...job.login, origin: new URL(job.request.url).origin };
  batch.once(urlLoginsOf).follow(batch.crawl);
  const effort = (): Omit<Report, 'outcome'> => {
    // Time spent at the gate is not the page's.
    const at = attempt.sentAt ?? startedAt;
    const { replayed } = attempt;
    return { attempts: earlier + 1, durationMs: clock.now() - at, at: replayed?.at ?? at, record: replayed?.record };
  };
  try {
    const unroutable = batch.fault ?? routingError(batch.spider, job.request);
    if (unroutable) throw unroutable;
    const state = callState(batch, `fetch ${job.id}`);
    const context = newCall(batch.context, { depth, referrer, retries, redirects, state, [TRANSFER]: transfer });
    let asked = conditionalRequest(job);
    if (job.isRefreshed) {
      attempt.refreshCache = true;
      asked = withDefaultHeader(asked, 'Cache-Control', 'no-cache');
    }
    const result = await CallState.settled(state, batch.once(createDownload)(asked, context, attempt));
    if (result instanceof Response) {
      const { url, status, headers, body } = result;
      const { file, unsaved } = filesOf(result);
      const { reason } = attempt;
      const report: Report = { outcome: 'done', reason, status, bytes: file?.bytes ?? body.length, ...effort() };
      return outcome(batch, job, report, {
        page: { url, headers, body, file },
        files: unsaved.length > 0 ? await saveFiles(batch, job.id, unsaved) : undefined,
        request: changedRequest(job, result, attempt),
      });
    }
    assertRequest(result);
    const problem = urlProblem(result.url);
    if (problem) throw new RequestError('bad redirect', problem);
    const { redirectMaxTimes: most } = batch.settings;
    if (redirects >= most) throw new RequestError('too many redirects', `It passed REDIRECT_MAX_TIMES (${most}).`);
    const moved = { reason: 'redirect', status: attempt.status, location: withoutLogin(result.url) };
    return outcome(batch, job, { outcome: 'done', ...moved, ...effort() }, { replacement: result });
  } catch (error) {
    if (error instanceof NeedsBrowser)
      return { message: { type: 'request', crawl: batch.crawl.id, job, needsBrowser: true } };
    if (error instanceof Wait) return error;
    if (error instanceof PortError) throw error;
    if (error instanceof CloseSpider) await closeSpider(batch, error);
    if (!(error instanceof RetryRequest))
      return outcome(batch, job, { ...reportOf(error, 'middleware error'), ...effort() });
    return retried(batch, job, error);
  }
}

/** Gives a message for the parse stage, the request again if it is to be retried, or why it has to wait. */
export async function fetchOne(
  batch: BatchContext,
  job: PageJob,
  gate: HostGate,
  isPatient = false,
  attempt: Attempt = {},
): Promise<Outgoing | Wait> {
  const transfer = new Transfer(batch.worker.bodies, batch.ports.clock);
  let isHandedOn = false;
  try {
    const result = await download(batch, job, gate, isPatient, attempt, transfer);
    if (result instanceof Wait || !transfer.isLarge) return result;
    isHandedOn = true;
    return { ...result, release: () => transfer.release() };
  } finally {
    if (!isHandedOn) transfer.release();
  }
}
