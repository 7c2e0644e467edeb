import { describeError, toError } from '../../base/errors.ts';
import { methodOf } from '../../http/body.ts';
import { Redactor } from '../../http/secrets.ts';
import { within } from '../../ports/within.ts';
import type { Login, LoginFetch } from '../../spider/download-options.ts';
import { IgnoreRequest, RequestError, RetryRequest } from '../../spider/failure.ts';
import type { DownloadContext } from '../../spider/middleware.ts';
import { createRequest, type Request } from '../../spider/request.ts';
import { Response } from '../../spider/response.ts';
import type { Attempt, BuiltIn, Download, DownloadSetup } from './attempt.ts';
import { followThrough } from './follow.ts';
import { refreshTarget } from './meta-refresh.ts';
import { redirectTarget } from './redirect.ts';
import { type Session, Sessions } from './sessions.ts';
import { jarId, type SharedJars } from './shared-jars.ts';
import type { SharedReads } from './shared-reads.ts';

/** Sites lock an account after a few wrong passwords, so this many logins that do not help are followed by a rest. */
const MAX_UNPROVEN = 2;
const REST_MS = 60_000;
/** Times that one request is made again, whoever logged in. */
const MAX_REPLAYS = 10;
/** How many hops of a redirect are followed to see whether it ends at a login page. */
const MAX_PEEKED_HOPS = 5;

const isVerdict = (error: unknown): error is RequestError | IgnoreRequest =>
  error instanceof RequestError || error instanceof IgnoreRequest;

/** Logs in when a response is logged out, and makes the request again. `download` is the chain without this. */
export function login(
  { ports, context: spider }: DownloadSetup,
  options: Login,
  { reads, jars, download }: { reads: SharedReads; jars: SharedJars; download: Download },
): BuiltIn {
  const { clock } = ports;
  const { settings } = spider;
  const sessions = new Sessions(ports, spider.crawlId, reads);
  const isLoggedOut = (response: Response): boolean => options.isLoggedOut.call(spider, response);

  /** Runs the spider's function, and gives the reason if it fails. */
  async function logIn(
    cookiejar: string,
    id: string,
    { gate, patientGate = gate, login }: Attempt,
  ): Promise<string | undefined> {
    await jars.copy(jarId(cookiejar, login), jarId(cookiejar, id));
    const attempt = { gate: patientGate, login: id, redactor: new Redactor() };
    let referrer: string | undefined;
    let interruption: unknown;
    const fetch: LoginFetch = async (target, more) => {
      const given = typeof target === 'string' ? { url: target } : target;
      const request = createRequest(given.url, undefined, { ...given, ...more, cookiejar, dontCache: true });
      const context = { ...spider, depth: 0, referrer, retries: 0, redirects: 0 };
      try {
        const response = await followThrough(download, request, context, attempt, clock);
        referrer = response.url;
        return response;
      } catch (error) {
        if (!isVerdict(error)) interruption = error;
        throw error;
      }
    };
    spider.log.info('Logging in.');
    spider.stats.inc('logins');
    const limit = settings.downloadTimeout + settings.callbackTimeout;
    try {
      await within(
        clock,
        limit * 1000,
        () => new Error(`logIn did not end within ${limit} s.`),
        () => options.logIn.call(spider, fetch),
      );
      return undefined;
    } catch (error) {
      // A paused host or a failed port is not the login's fault.
      if (interruption) throw interruption;
      const redacted = attempt.redactor.error(error);
      return isVerdict(redacted) ? redacted.message : describeError(toError(redacted));
    }
  }

  /**
   * The response to go on with, or undefined if it is logged out. A redirect has to be followed here to tell: once
   * queued, the redirects of many pages to the login page would be duplicates, and those pages would be lost.
   */
  async function judge(
    request: Request,
    response: Response,
    context: DownloadContext,
    attempt: Attempt,
  ): Promise<Response | undefined> {
    if (isLoggedOut(response)) return undefined;
    const target =
      (settings.redirectEnabled && redirectTarget(request, response)) ||
      (settings.metarefreshEnabled && refreshTarget(request, response, settings));
    if (!target) return response;
    const isGet = methodOf(request) === 'GET';
    const redirects = context.redirects + 1;
    const redirectMaxTimes = Math.min(settings.redirectMaxTimes, isGet ? redirects + MAX_PEEKED_HOPS : Infinity);
    const onward = { ...context, redirects, settings: { ...settings, redirectMaxTimes } };
    try {
      const page = await followThrough(
        download,
        target,
        onward,
        { ...attempt, gate: attempt.patientGate ?? attempt.gate },
        clock,
      );
      if (isLoggedOut(page)) return undefined;
      // The target of a GET is queued as usual, so that it is a duplicate if it has been seen. A POST must not be repeated.
      return isGet ? response : page;
    } catch (error) {
      if (isGet && isVerdict(error)) return response;
      throw error;
    }
  }

  function refuseWhileResting({ unproven, endedAt, hasWorked, error }: Session, retries: number): void {
    const delayMs = endedAt + REST_MS - clock.now();
    if (unproven < MAX_UNPROVEN || delayMs <= 0) return;
    if (hasWorked && retries < settings.retryTimes) throw new RetryRequest('logged out', { delayMs });
    throw new RequestError(
      'login failed',
      error ?? 'Pages are still logged out after logIn. Check the credentials, and isLoggedOut.',
    );
  }

  return async (request, next, context, attempt) => {
    const { cookiejar: jar = '' } = request;
    if (jar === false) return next(request);
    let session = await sessions.settled(jar);

    for (let replays = 0, ownLogins = 0; ; replays++) {
      attempt.login = session.login;
      const result = await next(request);
      const accepted = result instanceof Response ? await judge(request, result, context, attempt) : result;
      if (accepted) {
        if (replays > 0)
          await sessions.update(jar, session.id, ({ unproven }) =>
            unproven > 0 ? { unproven: 0, hasWorked: true } : undefined,
          );
        return accepted;
      }
      if (ownLogins === MAX_UNPROVEN || replays === MAX_REPLAYS) {
        throw new RequestError(
          'login failed',
          session.error ?? 'The page is still logged out after logIn. Check the credentials, and isLoggedOut.',
        );
      }
      const current = await sessions.read(jar);
      if (current.id === session.id) {
        refuseWhileResting(current, context.retries);
        const renewal = await sessions.renew(jar, current, (id) => logIn(jar, id, attempt));
        session = renewal.session;
        if (renewal.isOwn) {
          ownLogins++;
          // This replay tells whether the login worked, so it must not be parked.
          attempt.gate = attempt.patientGate ?? attempt.gate;
        }
      } else {
        session = await sessions.settled(jar, current);
      }
      attempt.refreshCache = true;
    }
  };
}
