import { Cache } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import { hasCredentials, hasDefaultCredentials } from '../../download/middleware/default-headers.ts';
import { requestAndLogin } from '../../download/middleware/url-logins.ts';
import type { Job, PageJob } from '../../model/jobs.ts';
import { hasBody } from '../../model/request/encode-body.ts';
import { fingerprint, inJar } from '../../model/request/fingerprint.ts';
import { urlOf } from '../../model/request/parsed-url.ts';
import { priorityAt } from '../../model/request/priority.ts';
import type { Request } from '../../model/request/request.ts';
import type { ReferrerPolicy } from '../../model/web/referrer.ts';
import { routeOf } from '../../model/web/rendered.ts';
import { sessionIdRemover } from '../../model/web/session-ids.ts';
import { renderPlanOf } from '../../worker/render-plan.ts';
import type { BatchContext, CrawlContext } from '../../worker/context.ts';

const CACHED_FINGERPRINTS = 10_000;
/** Enough of a fingerprint to tell the hops of one chain apart, while twenty of them leave a row small. */
const CHAIN_DIGITS = 12;

export function sessionIdRemoverOf({ settings }: CrawlContext): (url: string) => string {
  return sessionIdRemover(settings.dupefilterSessionParams);
}

/** By URL, the fingerprints of plain GETs, and who has claimed them. The last few pages had most of a page's links too. */
export const knownLinks = (): Cache<{ readonly print: string; owner?: string }> => new Cache(CACHED_FINGERPRINTS);

function pageFingerprinterOf(ctx: CrawlContext): (request: Request) => string {
  const { spider, settings } = ctx;
  const custom = spider.fingerprint;
  if (custom) return (request) => sha1(custom(request));
  const withoutSessionId = sessionIdRemoverOf(ctx);
  const byUrl = ctx.once(knownLinks);
  return (request) => {
    const isPlain = request.method === undefined && !hasBody(request);
    let print = isPlain ? byUrl.get(request.url)?.print : undefined;
    if (print === undefined) {
      const url = withoutSessionId(request.url);
      print = fingerprint(url === request.url ? request : { ...request, url }, settings.dupefilterIgnoreParams);
      // A link with a session's id is counted apart when it is dropped.
      if (isPlain && url === request.url) byUrl.set(request.url, { print, owner: undefined });
    }
    print = inJar(print, request);
    // In a browser, a fragment may name another page.
    const route = renderPlanOf(request, spider, settings) && routeOf(request.url);
    return route ? sha1(print, route) : print;
  };
}

/** A file is no duplicate of the page at its URL. Each call of a callback is a job, and they share one download. */
function fingerprinterOf(ctx: CrawlContext): (request: Request) => string {
  const ofPage = pageFingerprinterOf(ctx);
  return (request) => {
    if (!request.file) return ofPage(request);
    const { path, callback, cbKwargs, meta } = request;
    return sha1(ofPage(request), JSON.stringify(callback === undefined ? [path] : [path, callback, cbKwargs, meta]));
  };
}

export function fingerprintOf(batch: BatchContext, request: Request): string {
  return batch.once(fingerprinterOf)(request);
}

/** A form that was posted may be a login. A cookie that a site sets unasked is no sign, as most sites do that. */
function signsIn({ isSignedIn: was, login, request }: PageJob): true | undefined {
  const { auth, cookies, headers } = request;
  return (was ?? login ?? auth ?? cookies) || (headers && hasCredentials(headers)) || hasBody(request)
    ? true
    : undefined;
}

const isAlwaysSignedIn = ({ spider, settings }: CrawlContext): boolean =>
  spider.login !== undefined || hasDefaultCredentials(settings);

/** Whether a page may be seen as a user who is logged in. */
export const hasSession = (batch: BatchContext, job: PageJob): boolean => signsIn(job) ?? batch.once(isAlwaysSignedIn);

/**
 * Turns one job's requests into jobs. An id is the request's fingerprint, or with `dontFilter` a hash of the parent,
 * the fingerprint and its occurrence, so that parsing the page again gives the same ids.
 */
export function childMaker(
  batch: BatchContext,
  parent: Job,
  referrer?: string,
  policyFor?: (url: string) => ReferrerPolicy | undefined,
): (request: Request) => PageJob {
  const printOf = batch.once(fingerprinterOf);
  const depth = parent.kind === 'page' ? parent.depth + 1 : 0;
  const isSignedIn = parent.kind === 'page' ? signsIn(parent) : undefined;
  const occurrences = new Map<string, number>();
  return (given) => {
    const { request, login } = requestAndLogin(given);
    let id = printOf(request);
    if (request.dontFilter) {
      occurrences.set(id, (occurrences.get(id) ?? 0) + 1);
      id = sha1(parent.id, id, occurrences.get(id)!);
    }
    const priority = priorityAt(depth, batch.settings.depthPriority, request.priority);
    const referrerPolicy = policyFor?.(request.url);
    return {
      kind: 'page',
      id,
      owner: parent.id,
      request,
      depth,
      referrer,
      priority,
      referrerPolicy,
      login,
      isSignedIn,
    };
  };
}

/** The job for a redirect's target. One that is already in its own chain is fetched again: a cookie may have been set. */
export function redirectChild(batch: BatchContext, parent: PageJob, target: Request): PageJob {
  const job = childMaker(batch, parent)(target);
  const { request } = job;
  const { depth, referrer, referrerPolicy, trail, listed } = parent;
  const isSameOrigin = parent.login && urlOf(request.url).origin === urlOf(parent.request.url).origin;
  const login = job.login ?? (isSameOrigin ? parent.login : undefined);
  const chain = [...(parent.chain ?? []), fingerprintOf(batch, parent.request).slice(0, CHAIN_DIGITS)];
  const id = chain.includes(job.id.slice(0, CHAIN_DIGITS)) ? sha1(parent.id, job.id, 1) : job.id;
  const priority = priorityAt(depth, batch.settings.depthPriority, request.priority);
  return { ...job, id, depth, referrer, referrerPolicy, chain, priority, login, listed, trail };
}
