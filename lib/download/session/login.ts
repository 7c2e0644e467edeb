import { describeError, toError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import { LOGS_OUT } from '../../model/jobs.ts';
import { methodOf } from '../../model/request/encode-body.ts';
import { IgnoreRequest, RequestError } from '../../model/request/errors.ts';
import { createRequest, type Request } from '../../model/request/request.ts';
import { newCall, withDeadline } from '../../spider/call.ts';
import type { Login, LoginFetch } from '../../spider/download-options.ts';
import type { DownloadContext } from '../../spider/middleware.ts';
import { filesOf, Response } from '../../spider/response/response.ts';
import type { CrawlContext } from '../../worker/context.ts';
import type { Attempt, BuiltIn, Download } from '../middleware/attempt.ts';
import { followThrough } from '../middleware/follow.ts';
import { refreshTarget } from '../middleware/meta-refresh.ts';
import { redirectTarget } from '../middleware/redirect.ts';
import { BuiltInRetry } from '../middleware/retry.ts';
import { Redactor } from '../transport/secrets.ts';
import { loginHeadersOf, withLoginHeaders } from './login-headers.ts';
import { type LoginOutcome, type Session, Sessions } from './sessions.ts';
import { jarId, type SharedJars } from './shared-jars.ts';
import type { SharedReads } from './shared-reads.ts';

/** Sites lock an account after a few wrong passwords, so this many logins that do not help are followed by a rest. */
const MAX_UNPROVEN = 2;
const REST_MS = 60_000;
/** Times that one request is made again, whoever logged in. */
const MAX_REPLAYS = 10;
/** How many hops of a redirect are followed to see whether it ends at a login page. */
const MAX_PEEKED_HOPS = 5;

/** How long a request goes by the session that it read, unless this worker has seen one turned away since. */
const TRUSTED_MS = 100;

/** A session's entry has to stay small. */
const MAX_EXITS = 100;

/** A link that logs out is the same link whatever its token, and wherever it leads back to. */
const exitOf = (url: string): string =>
  sha1(url.replace(/(?<=[?&])(?:[\w-]*(?:token|nonce|csrf|return|redirect)[\w-]*|next)=[^&]*/gi, '')).slice(0, 12);

/** Sends a request back through the middleware inside this one, for the new session's cookies. */
class SessionEnded extends BuiltInRetry {}

const isVerdict = (error: unknown): error is RequestError | IgnoreRequest =>
  error instanceof RequestError || error instanceof IgnoreRequest;

/** Logs in when a response is logged out, and makes the request again. `download` is the chain without this. */
export function login(
  { ports, context: spider, spiderTally }: CrawlContext,
  options: Login,
  { reads, jars, download }: { reads: SharedReads; jars: SharedJars; download: Download },
): BuiltIn {
  const { clock } = ports;
  const { settings } = spider;
  const sessions = new Sessions(ports, spider.crawlId, reads);
  let turnedAwayAt = -Infinity;
  const isLoggedOut = (response: Response): boolean =>
    !filesOf(response).file && options.isLoggedOut.call(spider, response);

  /** Runs the spider's function. */
  async function logIn(
    cookiejar: string,
    id: string,
    { gate, refusals, login, onExchange }: Attempt,
  ): Promise<LoginOutcome> {
    await jars.copy(jarId(cookiejar, login), jarId(cookiejar, id));
    const attempt = { gate, refusals, onExchange, isPatient: true, login: id, redactor: new Redactor() };
    let referrer: string | undefined;
    let interruption: unknown;
    const origins = new Set<string>();
    const fetch: LoginFetch = async (target, more) => {
      const given = typeof target === 'string' ? { url: target } : target;
      const request = createRequest(given.url, undefined, { ...given, ...more, cookiejar, dontCache: true });
      const context = newCall(spider, { depth: 0, referrer, retries: 0, redirects: 0 });
      try {
        const response = await followThrough(download, request, context, attempt, clock);
        referrer = response.url;
        // Not where a redirect led, which is the site's choice and not the spider's.
        origins.add(new URL(request.url).origin);
        return response;
      } catch (error) {
        if (!isVerdict(error)) interruption = error;
        throw error;
      }
    };
    spider.log.info('Logging in.');
    spiderTally.inc('logins');
    const limit = settings.downloadTimeout + settings.callbackTimeout;
    try {
      const tooLate = (): Error => new Error(`logIn did not end within ${limit} s.`);
      const result = await withDeadline(
        clock,
        newCall(spider),
        (call) => options.logIn.call(call, fetch),
        limit * 1000,
        tooLate,
      );
      if (interruption) throw interruption;
      return { headers: loginHeadersOf(result, [...origins]) };
    } catch (error) {
      // A paused host or a failed port is not the login's fault, even if it caught the error.
      if (interruption) throw interruption;
      const redacted = attempt.redactor.error(error);
      return { error: isVerdict(redacted) ? redacted.message : describeError(toError(redacted)) };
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
      (settings.redirectEnabled && redirectTarget(request, response, context)) ||
      (settings.metarefreshEnabled && refreshTarget(request, response, context));
    if (!target) return response;
    const isGet = methodOf(request) === 'GET';
    const redirects = context.redirects + 1;
    const redirectMaxTimes = Math.min(settings.redirectMaxTimes, isGet ? redirects + MAX_PEEKED_HOPS : Infinity);
    const onward = newCall(context, { redirects, settings: { ...settings, redirectMaxTimes } });
    try {
      const page = await followThrough(download, target, onward, { ...attempt, isPatient: true }, clock);
      if (isLoggedOut(page)) return undefined;
      // The target of a GET is queued as usual, so that it is a duplicate if it has been seen. A POST must not be repeated.
      return isGet ? response : page;
    } catch (error) {
      if (isGet && isVerdict(error)) return response;
      throw error;
    }
  }

  function refuseWhileResting({ unproven, endedAt, hasWorked, hasFailed, error }: Session, retries: number): void {
    const delayMs = endedAt + REST_MS - clock.now();
    if (unproven < MAX_UNPROVEN || delayMs <= 0) return;
    // A replay that met a 503, or whose worker died, has shown nothing against the password.
    const mayWork = hasWorked || !(hasFailed || error);
    if (mayWork && retries < settings.retryTimes) throw new BuiltInRetry('logged out', { delayMs });
    throw new RequestError(
      'login failed',
      error ?? 'Pages are still logged out after logIn. Check the credentials, and isLoggedOut.',
    );
  }

  /** A request may wait seconds at the gate with its cookies chosen, so its session is looked at again as it leaves. */
  function sender(jar: string, session: Session): NonNullable<Attempt['atSend']> {
    const chosenAt = clock.now();
    return async (request, { isPatient }) => {
      const isInDoubt = !isPatient && (clock.now() - chosenAt > TRUSTED_MS || turnedAwayAt >= chosenAt);
      if (isInDoubt && (await sessions.isOutdated(jar, session))) throw new SessionEnded('login');
      return withLoginHeaders(request, session.headers);
    };
  }

  /** Whether a page that got in before gets in with this session. Undefined if there is no telling. */
  async function isAlive(jar: string, session: Session, context: DownloadContext, { gate, refusals }: Attempt) {
    const request = createRequest(session.witness!, undefined, { cookiejar: jar, dontCache: true });
    const attempt = { gate, refusals, isPatient: true, login: session.login, atSend: sender(jar, session) };
    try {
      return !isLoggedOut(await followThrough(download, request, context, attempt, clock));
    } catch (error) {
      if (isVerdict(error)) return undefined;
      throw error;
    }
  }

  return async (request, next, context, attempt) => {
    const { cookiejar: jar = '' } = request;
    if (jar === false) return next(request);
    // The request that logs in is made again before any other on any worker, so that only it can have ended the new session.
    let endTrial: (() => Promise<unknown>) | undefined;
    const settled = async (known?: Session): Promise<Session> => {
      await endTrial?.();
      endTrial = undefined;
      return sessions.settled(jar, known);
    };
    try {
      let session = await sessions.settled(jar);

      for (let replays = 0, ownLogins = 0; ; replays++) {
        let result: Awaited<ReturnType<typeof next>> | undefined;
        while (!result) {
          if (session.exits?.includes(exitOf(request.url)) && context.depth > 0) throw new IgnoreRequest(LOGS_OUT);
          attempt.login = session.login;
          attempt.atSend = sender(jar, session);
          try {
            result = await next(request);
          } catch (error) {
            if (!(error instanceof SessionEnded)) throw error;
            session = await settled();
          }
        }
        const accepted = result instanceof Response ? await judge(request, result, context, attempt) : result;
        if (accepted) {
          if (replays > 0 || (session.unproven > 0 && session.cause === sha1(request.url)))
            await sessions.update(jar, session.id, ({ unproven, witness }) =>
              unproven > 0
                ? {
                    unproven: 0,
                    hasWorked: true,
                    witness: witness ?? (methodOf(request) === 'GET' && !request.file ? request.url : undefined),
                  }
                : undefined,
            );
          return accepted;
        }
        turnedAwayAt = clock.now();
        const current = { ...(await sessions.read(jar)), ...(replays > 0 && { hasFailed: true }) };
        const isCurrent = current.id === session.id;
        // A login that failed gave it no session to end.
        const hadSession = endTrial && current.error === undefined;
        const isSuspect = settings.skipActionLinks && hadSession && current.witness !== undefined && context.depth > 0;
        // A page that this user may not see is turned away too, but leaves the session alive.
        const hasEnded = isCurrent && isSuspect && (await isAlive(jar, current, context, attempt)) === false;
        // One more login is worth it if the last was seen to work.
        if (ownLogins >= MAX_UNPROVEN + (hasEnded && current.unproven === 0 ? 1 : 0) || replays === MAX_REPLAYS) {
          throw new RequestError(
            'login failed',
            session.error ?? 'The page is still logged out after logIn. Check the credentials, and isLoggedOut.',
          );
        }
        attempt.refreshCache = true;
        if (!isCurrent) {
          session = await settled(current);
          continue;
        }
        refuseWhileResting(current, context.retries);
        const endLastTrial = endTrial;
        ({ session, release: endTrial } = await sessions.renew(jar, current, sha1(request.url), (id) =>
          logIn(jar, id, attempt),
        ));
        await endLastTrial?.();
        if (endTrial) {
          ownLogins++;
          // This replay tells whether the login worked, so it must not be parked.
          attempt.isPatient = true;
        }
        // If the new session is no good either, the fault is the login's.
        if (hasEnded && (await isAlive(jar, session, context, attempt))) {
          // The first session that it seemed to end was never seen alive, and its login may have failed without a word.
          const isExit = ownLogins > MAX_UNPROVEN;
          await sessions.update(jar, session.id, ({ exits = [] }) => ({
            unproven: 0,
            exits: isExit ? [...exits, exitOf(request.url)].slice(-MAX_EXITS) : exits,
          }));
          if (isExit) throw new IgnoreRequest(LOGS_OUT);
        }
      }
    } finally {
      await endTrial?.();
    }
  };
}
