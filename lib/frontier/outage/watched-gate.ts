import type { PageJob } from '../../model/jobs.ts';
import { isSafeToRepeat } from '../../model/request/encode-body.ts';
import { PortError, RequestError } from '../../model/request/errors.ts';
import type { Response } from '../../spider/response/response.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type HostGate, type Passage, Wait } from '../../worker/frontier.ts';
import type { GoodUrl } from './entries.ts';
import { type Health, healthOf } from './health.ts';
import { goodUrlOf, probeRequest, probeTimeout, troubleInError, troubleInStatus } from './probe.ts';

/** So many failures in a row, and the host is tested. */
const SUSPICIOUS = 3;
/** Outages that may begin under one request at no cost to it. It may be what brings the host down. */
const FREE_OUTAGES = 5;
/** The other probes are requests that wait, as the good URL may itself have broken. */
const GOOD_URL_EVERY = 3;
/** How long a test of the host may wait for its turn at the gate. */
const CHECK_PATIENCE_MS = 10_000;
/** What a function must have left, beyond a probe's timeout, for the probe's failure to mean anything. */
const SPARE_MS = 10_000;

/** One use of the gate. */
interface Try {
  readonly sentAt: number;
  readonly endedAt: number;
  readonly status?: number;
  /** Set if it failed as it would in an outage. */
  readonly cause?: string;
  readonly response?: Response;
  readonly error?: unknown;
}

/** Whether an outage may send it again. The others wait it out unsent, and only their own retries repeat them. */
function mayRepeat({ request, isForLogin = false }: Passage): boolean {
  return request.maxRetryTimes !== 0 && (isForLogin || isSafeToRepeat(request));
}

/**
 * The gate as one job sees it, with its hosts watched for outages.
 *
 * Failures alone cannot tell a host that is down from a few broken pages, so a URL that has answered is asked for again:
 * after several failures in a row, and after each of a request's last two. If that fails too, requests wait and one
 * probe goes at a time.
 */
export class WatchedGate implements HostGate {
  readonly #batch: BatchContext;
  readonly #gate: HostGate;
  readonly #job: PageJob;

  constructor(batch: BatchContext, gate: HostGate, job: PageJob) {
    this.#batch = batch;
    this.#gate = gate;
    this.#job = job;
  }

  async admit(host: string, origin: string): Promise<() => void> {
    const health = this.#batch.once(healthOf)(origin);
    if (this.#needsNews(health)) await health.refresh();
    const obstacle = health.obstacle(host);
    if (obstacle instanceof Wait) throw obstacle;
    // A failure is left to `pass`, where the user's middleware can see it.
    return obstacle ? () => {} : this.#gate.admit(host, origin);
  }

  async pass(host: string, passage: Passage): Promise<Response> {
    const health = this.#batch.once(healthOf)(passage.origin);
    if (this.#needsNews(health)) await health.refresh();
    let tried: Try | undefined;
    if (health.outage && !health.obstacle(host))
      await health.probe(async () => void (tried = await this.#probe(health, host, passage)));
    if (!tried && health.outage) throw health.obstacle(host) ?? new Wait(host);
    tried ??= await this.#try(health, host, passage, (onSent) => {
      // It may have stood in line since before the host was in doubt.
      if (health.outage || (health.probing && health.failures >= SUSPICIOUS))
        throw health.obstacle(host) ?? new Wait(host);
      return passage.send(onSent);
    });
    const { status, sentAt, endedAt } = tried;
    if (tried.cause !== undefined) await this.#holdIfDown(health, host, passage, tried);
    // Its robots.txt says little of whether a site works.
    else if (status !== undefined && !passage.isForRobots) {
      const noting = health.noteGood(goodUrlOf(passage.request, health.origin, status, endedAt - sentAt));
      if (noting) await noting;
    }
    if (!tried.response) throw tried.error;
    return tried.response;
  }

  #needsNews(health: Health): boolean {
    return (this.#batch.crawl.hasOutages === true || health.outage !== undefined) && health.isStale;
  }

  #try(health: Health, host: string, passage: Passage, send: Passage['send']): Promise<Try> {
    const { clock } = this.#batch.ports;
    let sentAt = 0;
    const end = (response?: Response, error?: unknown): Try => {
      if (error instanceof PortError) throw error;
      const status = error instanceof Wait ? error.refusal?.status : response?.status;
      const cause = status === undefined ? troubleInError(error) : troubleInStatus(status);
      const endedAt = clock.now();
      if (cause !== undefined) {
        // A rate limit refuses all that is under way at once. Only if it does so twice running is that suspicious.
        if (status !== 429) health.failures++;
        else if (sentAt >= health.failedAt) health.failures += SUSPICIOUS / 2;
        health.failedAt = endedAt;
      } else if (status !== undefined) {
        health.failures = 0;
        health.answeredAt = Math.max(health.answeredAt, sentAt);
      }
      return { sentAt, endedAt, status, cause, response, error };
    };
    return this.#gate
      .pass(host, { ...passage, send: (onSent) => ((sentAt = clock.now()), send(onSent)) })
      .then(end, (error: unknown) => end(undefined, error));
  }

  /**
   * Whether the request ends on this failure or the next, unless it is held. A test after the last alone could come just
   * as an outage ended, and blame the page for all of it.
   */
  #isNearItsEnd({ request, isForRobots }: Passage, { status, error }: Try): boolean {
    const { retryTimes, retryHttpCodes } = this.#batch.settings;
    if (error instanceof Wait) return false;
    if (isForRobots || (status !== undefined && !retryHttpCodes.includes(status))) return true;
    return (this.#job.retries ?? 0) + 1 >= (request.maxRetryTimes ?? retryTimes);
  }

  /** Throws `Wait` if the failure was the host's and not the page's. */
  async #holdIfDown(health: Health, host: string, passage: Passage, failed: Try): Promise<void> {
    const isInDoubt = health.failures >= SUSPICIOUS || this.#isNearItsEnd(passage, failed);
    if (!health.outage && isInDoubt) {
      // A test that began before this failure may have been answered before the outage did.
      await health.probing?.ended.catch(() => {});
      if (!health.outage && health.answeredAt < failed.endedAt)
        await health.probe(() => this.#check(health, host, passage, failed));
    }
    const { outage } = health;
    if (!outage || outage.isGivenUp || !mayRepeat(passage)) return;
    const { outages = 0 } = this.#job;
    // Where a host cannot be tested at once, each failure would raise a suspicion, so only the first holds the request.
    const isSure = outage.probes > 0;
    if (isSure ? outages >= FREE_OUTAGES : outages > 0 || passage.isForRobots || failed.error instanceof Wait) return;
    throw new Wait(host, outage.probeAt, { outage: isSure ? 'begun' : 'suspected' });
  }

  /** Asks for the good URL, and begins an outage if that fails or cannot be done now. */
  async #check(health: Health, host: string, passage: Passage, failed: Try): Promise<void> {
    const { ports, settings } = this.#batch;
    const good = await health.goodUrl();
    if (!good) return;
    await health.refresh();
    if (health.outage) return;
    const timeout = probeTimeout(passage.request, settings, good);
    const patienceMs = Math.min(CHECK_PATIENCE_MS, ports.remainingMs() - timeout * 1000 - SPARE_MS);
    if (patienceMs < 0) return health.suspect(failed.sentAt, failed.cause!);
    const patient = { ...passage, refusals: 0, patientUntil: ports.clock.now() + patienceMs };
    const { cause, error } = await this.#ask(health, host, patient, good);
    if (cause === undefined && !(error instanceof Wait)) return;
    await health.suspect(failed.sentAt, cause ?? failed.cause!);
    if (cause !== undefined) await health.probeFailed(cause, true);
  }

  /** Finds out whether an outage has ended. Gives the request's own answer if it got one, as a URL may answer only once. */
  async #probe(health: Health, host: string, passage: Passage): Promise<Try | undefined> {
    const outage = health.outage!;
    const good = (await health.goodUrl())!;
    const isDecisive = !outage.isGivenUp && this.#batch.ports.clock.now() >= health.deadlineOf(outage);
    const isSpared = passage.isForRobots || passage.isForLogin || !mayRepeat(passage);
    const asksGood = isDecisive || isSpared || outage.probes % GOOD_URL_EVERY === 0;
    const tried = await (asksGood ? this.#ask(health, host, passage, good) : this.#hurry(health, host, passage, good));
    if (tried.cause !== undefined) return health.probeFailed(tried.cause, asksGood).then(() => undefined);
    // One that was not sent, or was broken off, proves nothing.
    if (tried.error instanceof Wait) throw tried.error;
    await health.probeAnswered();
    return asksGood ? undefined : tried;
  }

  /** Sends the request itself, with no more time than a probe has. */
  #hurry(health: Health, host: string, passage: Passage, good: GoodUrl): Promise<Try> {
    const { ports, settings, spiderTally } = this.#batch;
    const end = (): void => passage.cancel(new RequestError('timeout', 'A probe had no answer.', { retryable: true }));
    return this.#try(health, host, passage, (onSent) => {
      spiderTally.inc('host_probes');
      const stopTimer = ports.clock.after(probeTimeout(passage.request, settings, good) * 1000, end);
      return passage.send(onSent).finally(stopTimer);
    });
  }

  #ask(health: Health, host: string, passage: Passage, good: GoodUrl): Promise<Try> {
    const { settings, spiderTally } = this.#batch;
    return this.#try(health, host, passage, (onSent) => {
      spiderTally.inc('host_probes');
      return passage.send(onSent, probeRequest(good, passage.request, settings));
    });
  }
}
