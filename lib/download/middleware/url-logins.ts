import { Cache } from '../../base/collections.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { Job, PageJob } from '../../model/jobs.ts';
import { splitLogin, type UrlLogin } from '../../model/request/credentials.ts';
import { throughPort } from '../../model/request/errors.ts';
import { basicAuth, headerOf } from '../../model/request/headers.ts';
import { urlOf } from '../../model/request/parsed-url.ts';
import type { Request } from '../../model/request/request.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Write } from '../../ports/ledger.ts';
import { Response } from '../../spider/response/response.ts';
import { updateCrawl } from '../../state/crawls.ts';
import { crawlPartition } from '../../state/partitions.ts';
import type { CrawlContext } from '../../worker/context.ts';
import type { BuiltIn, Download } from './attempt.ts';
import { Redactor } from '../transport/secrets.ts';

const CACHED_ORIGINS = 2000;

/** The passwords that came in a crawl's URLs, by origin. They are in its ledger, and in no URL that it keeps or shows. */
class UrlLogins {
  readonly #ctx: CrawlContext;
  /** For origins that the ledger has none for: those that this worker has met in a URL. */
  readonly #met = new Cache<UrlLogin>(CACHED_ORIGINS);
  #read = new Cache<UrlLogin | null>(CACHED_ORIGINS);
  #crawls: readonly string[] = [];
  #version: string | undefined;
  /** Until it is set, no request costs a look at the ledger. */
  isInUse = false;

  constructor(ctx: CrawlContext) {
    this.#ctx = ctx;
  }

  /** Catches up with what other workers have kept. A retry, or a replay that downloads, has the earlier crawls' too. */
  follow({ id, logins, retryOf = [] }: Pick<Crawl, 'id' | 'logins' | 'retryOf'>): void {
    if (logins === this.#version && this.#crawls.length > 0) return;
    const { replay, replayDownloadMissing } = this.#ctx.settings;
    this.#crawls = [...new Set([id, ...retryOf, ...(replay && replayDownloadMissing ? [replay] : [])])];
    this.#version = logins;
    this.#read = new Cache(CACHED_ORIGINS);
    this.isInUse ||= logins !== undefined || this.#crawls.length > 1;
  }

  meet(url: string, login: UrlLogin): void {
    this.isInUse = true;
    if (login.password) this.#met.set(urlOf(url).origin, login);
  }

  /** Comes before the jobs are sent. What the user gave replaces what is kept, and what a site gave never does. */
  async keep(jobs: readonly Job[]): Promise<void> {
    const { ports, context } = this.#ctx;
    const partition = crawlPartition(context.crawlId, 'logins');
    const writes = new Map<string, Write>();
    for (const job of jobs) {
      if (job.kind !== 'page' || !job.login) continue;
      const isUsers = job.depth === 0 && !job.chain;
      // A link to `http://ann@host/` is mostly a mistyped address.
      if (!isUsers && !job.login.password) continue;
      const sort = urlOf(job.request.url).origin;
      if (isUsers || !writes.has(sort))
        writes.set(sort, { partition, sort, tag: 'login', value: job.login, if: isUsers ? undefined : 'absent' });
    }
    if (writes.size === 0) return;
    const results = await ports.ledger.put([...writes.values()]);
    // The second case is a crash between the two writes.
    if (results.some(({ written }) => written) || this.#version === undefined)
      this.follow(await updateCrawl(ports, context.crawlId, () => ({ logins: uniqueToken(ports.clock) })));
  }

  /** A password that was given for http also serves once the site has moved to https, but not the other way round. */
  async find({ origin }: Readonly<URL>): Promise<UrlLogin | undefined> {
    const origins = [...new Set([origin, origin.replace(/^https:/, 'http:')])];
    const read = this.#read;
    let kept = read.get(origin);
    if (kept === undefined) {
      const keys = origins.flatMap((sort) =>
        this.#crawls.map((id) => ({ partition: crawlPartition(id, 'logins'), sort })),
      );
      const found = await throughPort(this.#ctx.ports.ledger.get<UrlLogin>(keys, { consistent: true }));
      read.set(origin, (kept = found.find(Boolean)?.value ?? null));
    }
    return kept ?? origins.map((one) => this.#met.get(one)).find(Boolean);
  }
}

export const urlLoginsOf = (ctx: CrawlContext): UrlLogins => new UrlLogins(ctx);

/** The request with no password in its URL, and that password, as a job holds them. */
export function requestAndLogin(request: Request): Pick<PageJob, 'request' | 'login'> {
  const { url, login } = splitLogin(request.url);
  return login ? { request: { ...request, url }, login } : { request };
}

/** The door for a request that is no job, such as a step of a login or the page of `dragline fetch`. */
export function takingLogins(ctx: CrawlContext, next: Download): Download {
  const logins = ctx.once(urlLoginsOf);
  return (given, context, attempt) => {
    const { request, login } = requestAndLogin(given);
    if (login) attempt.urlLogin = { ...login, origin: urlOf(request.url).origin };
    if (attempt.urlLogin) logins.meet(attempt.urlLogin.origin, attempt.urlLogin);
    return next(request, context, attempt);
  };
}

/** Sends an origin its password, unless the request has other credentials. */
export function sendingLogins(ctx: CrawlContext): BuiltIn {
  const logins = ctx.once(urlLoginsOf);
  const send: BuiltIn = async (request, next, _context, { urlLogin }) => {
    const url = urlOf(request.url);
    const login = urlLogin?.origin === url.origin ? urlLogin : await logins.find(url);
    if (!login) return next(request);
    const { username, password } = login;
    const result = await next({ ...request, auth: { username, password } });
    if (!(result instanceof Response)) return result;
    // Only as it was sent: the password itself may be a word of the site's, as in `staging:staging@staging.example`.
    const redactor = new Redactor();
    redactor.add('password', basicAuth(username, password).slice('Basic '.length));
    const body = redactor.bytes(result.body);
    return body === result.body ? result : result.replace({ body });
  };
  return (request, next, ...rest) =>
    logins.isInUse && !request.auth && headerOf(request, 'authorization') === undefined
      ? send(request, next, ...rest)
      : next(request);
}
