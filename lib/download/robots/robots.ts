import { Cache } from '../../base/collections.ts';
import { hostLimits } from '../../frontier/limits.ts';
import { beginWaiting } from '../../frontier/waiting.ts';
import { IgnoreRequest, RequestError } from '../../model/request/errors.ts';
import { urlOf } from '../../model/request/parsed-url.ts';
import type { Request } from '../../model/request/request.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { within } from '../../ports/clock.ts';
import type { DownloaderMiddleware } from '../../spider/middleware.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { PATIENCE_MS, recheckAt, Wait } from '../../worker/frontier.ts';
import type { BuiltIn } from '../middleware/attempt.ts';
import { RobotsFile } from './robots-file.ts';
import { parseRobots, type RobotsRules } from './robots-rules.ts';

type Next = Parameters<DownloaderMiddleware>[1];

interface Known {
  readonly until: number;
  readonly verdict: RobotsRules | RequestError;
}

const CACHED_ORIGINS = 2000;
/** Only the file's start is read, but a `DOWNLOAD_MAXSIZE` that is meant for pages must not make it unreadable. */
const MAX_DOWNLOAD_BYTES = 32 * 1024 * 1024;

/** The file goes through the page's proxy, and takes nothing else from it. */
function robotsRequest(url: string, { proxy, secrets }: Request): Request {
  const own = secrets?.filter(({ path }) => path[0] === 'proxy');
  return {
    url,
    cookiejar: false,
    downloadMaxsize: MAX_DOWNLOAD_BYTES,
    ...(proxy !== undefined && { proxy }),
    ...(own?.length && { secrets: own }),
  };
}

/** As in Scrapy, a site can address the crawler by the user agent that it sees. */
function agentsOf({ robotstxtUserAgent, userAgent, botName }: CrawlContext['settings']): string[] {
  return robotstxtUserAgent ? [robotstxtUserAgent] : [userAgent ?? botName, botName];
}

/** What one crawl knows of each origin's robots.txt. */
export interface Robots {
  /** Refuses what the file forbids, and tells the gate its Crawl-delay. */
  readonly middleware: BuiltIn;
  /** Whether it is already known that the request will not be downloaded. */
  forbids(request: Request): boolean;
}

/** `isShared` says whether other crawls may use the files that this one downloads, and it theirs. */
export function createRobots(ctx: CrawlContext, isShared: () => boolean): Robots {
  const { settings, context, ports } = ctx;
  const { clock } = ports;
  const known = new Cache<Known>(CACHED_ORIGINS);
  const pending = new Map<string, { since: number; answer: Promise<Known> }>();

  async function learn(url: URL, request: Request, next: Next): Promise<Known> {
    const finding = await new RobotsFile(ctx, url, isShared()).find((target) => next(robotsRequest(target, request)));
    const verdict =
      'text' in finding
        ? parseRobots(finding.text, agentsOf(settings))
        : new RequestError(finding.failure.reason, finding.failure.message);
    if ('crawlDelayMs' in verdict && verdict.crawlDelayMs > 0) {
      context.log.info(`${url.origin}/robots.txt asks for ${verdict.crawlDelayMs / 1000} s between requests.`);
    }
    known.set(url.origin, { until: finding.until, verdict });
    return { until: finding.until, verdict };
  }

  /** One request gets the file. The others wait a little for it, and are then parked. */
  async function lookUp(url: URL, request: Request, next: Next): Promise<Known> {
    const { since, answer } = pending.get(url.origin) ?? {};
    if (since === undefined || !answer) {
      const own = learn(url, request, next).finally(() => pending.delete(url.origin));
      pending.set(url.origin, { since: clock.now(), answer: own });
      return own;
    }
    const tooLate = (): Wait => new Wait(hostOf(url), recheckAt(since, clock.now()));
    const leftMs = since + PATIENCE_MS - clock.now();
    if (leftMs <= 0) throw tooLate();
    return within(clock, leftMs, tooLate, () => answer).finally(beginWaiting(ctx));
  }

  const middleware: BuiltIn = (request, next, _context, attempt) => {
    if (request.dontObeyRobotstxt) return next(request);
    const url = urlOf(request.url);
    const found = known.get(url.origin);
    if (found && found.until > clock.now()) return obey(found, url, request, next);
    attempt.isForRobots = true;
    return lookUp(url, request, next)
      .finally(() => (attempt.isForRobots = false))
      .then((learnt) => obey(learnt, url, request, next));
  };

  function obey({ verdict }: Known, url: URL, request: Request, next: Next): ReturnType<Next> {
    if (verdict instanceof RequestError) throw verdict;
    if (!verdict.allows(url)) throw new IgnoreRequest('robots.txt');
    if (verdict.crawlDelayMs > 0) ctx.once(hostLimits)(hostOf(url)).crawlDelayMs = verdict.crawlDelayMs;
    return next(request);
  }

  const forbids = (request: Request): boolean => {
    const url = urlOf(request.url);
    const verdict = request.dontObeyRobotstxt ? undefined : known.get(url.origin)?.verdict;
    return verdict instanceof RequestError || verdict?.allows(url) === false;
  };
  return { middleware, forbids };
}
