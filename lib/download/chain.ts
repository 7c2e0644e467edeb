import { promised } from '../base/concurrency.ts';
import type { Request } from '../model/request/request.ts';
import { sealSecrets } from '../model/request/secret.ts';
import { listFrom } from '../spider/args.ts';
import { arrange } from '../spider/arrange.ts';
import type { DownloaderMiddlewareName } from '../spider/download-options.ts';
import { type DownloaderMiddleware, OURS } from '../spider/middleware.ts';
import { Response } from '../spider/response/response.ts';
import type { CrawlContext } from '../worker/context.ts';
import { httpCache } from './archive/http-cache.ts';
import { fromArchive, replay } from './archive/replay.ts';
import { downloadFile } from './files/download.ts';
import type { Resolver } from './http/addresses.ts';
import type { BuiltIn, Download } from './middleware/attempt.ts';
import { defaultHeaders } from './middleware/default-headers.ts';
import { downloadStats } from './middleware/download-stats.ts';
import { httpAuth, proxy, userAgent } from './middleware/identity.ts';
import { metaRefresh } from './middleware/meta-refresh.ts';
import { offsiteDownloads } from './middleware/offsite.ts';
import { redirect } from './middleware/redirect.ts';
import { referer } from './middleware/referer.ts';
import { limitRetries, retry } from './middleware/retry.ts';
import { network, transportsOf } from './network.ts';
import { createRobots, type Robots } from './robots/robots.ts';
import { cookies } from './session/cookies.ts';
import { login } from './session/login.ts';
import { SharedJars } from './session/shared-jars.ts';
import { SharedReads } from './session/shared-reads.ts';
import { takingLogins } from './middleware/url-logins.ts';
import { admission, guarded } from './user-middleware.ts';

/** The downloader middleware of one crawl, built-in and the spider's, around the network. */
export function createDownload(ctx: CrawlContext, resolve?: Resolver): Download {
  const { spider, context, ports } = ctx;
  const { settings } = context;
  const reads = new SharedReads(ports.ledger);
  const jars = new SharedJars(ports, context.crawlId, reads);
  const innermost = network(ctx, transportsOf(ctx, resolve), (request) => robots.forbids(request));
  // What the user's code or cache had a hand in is no robots.txt for other crawls to go by. An archive has its own.
  const robots: Robots = createRobots(
    ctx,
    () => ctx.worker.frontier.sharesRobots && !isCustomised && !settings.archive,
  );
  // What is added inside `redirect` is not in the request that a redirect queues, so each hop gets its own.
  const builtIn: Record<DownloaderMiddlewareName, BuiltIn | undefined> = {
    offsite: offsiteDownloads(listFrom(spider.allowedDomains, context.args)),
    metaRefresh: settings.metarefreshEnabled ? metaRefresh : undefined,
    redirect: settings.redirectEnabled ? redirect : undefined,
    login: undefined,
    retry: settings.retryEnabled ? retry(ports.clock) : undefined,
    referer: settings.refererEnabled ? referer : undefined,
    robots: settings.robotstxtObey ? robots.middleware : undefined,
    defaultHeaders: defaultHeaders(ctx),
    userAgent: userAgent(settings),
    httpAuth: httpAuth(ctx),
    cookies: settings.cookiesEnabled ? cookies(jars) : undefined,
    proxy: proxy(settings),
    httpCache: settings.httpcacheEnabled ? httpCache(ctx) : undefined,
    stats: downloadStats(ctx.spiderTally),
  };
  const own = new Set<BuiltIn>(
    spider.middleware
      ?.flatMap((one) => (typeof one === 'function' ? one : 'use' in one ? one.use : []))
      .filter((one) => !OURS.has(one)),
  );
  const arranged = (middleware: typeof builtIn): BuiltIn[] =>
    arrange<BuiltIn, DownloaderMiddlewareName>(middleware, spider.middleware, 'metaRefresh');
  const insideRobots = arranged(builtIn).slice(arranged(builtIn).indexOf(robots.middleware));
  const isCustomised = !!spider.downloader || settings.httpcacheEnabled || insideRobots.some((one) => own.has(one));
  const admit = admission((request) => !settings.httpcacheEnabled && !robots.forbids(request));

  function compose(middleware: typeof builtIn, end = innermost): Download {
    const all = arranged(middleware);
    const first = all.findIndex((one) => own.has(one));
    const chain = all
      .flatMap((one, at) =>
        own.has(one) ? [...(at === first ? [admit] : []), guarded(one as DownloaderMiddleware, ports.clock)] : one,
      )
      .reduceRight<Download>(
        (next, outer) => (request, context, attempt) => {
          const inward = (passed: Request): ReturnType<Download> => promised(next, passed, context, attempt);
          return outer(request, inward, context, attempt) as ReturnType<Download>;
        },
        end,
      );
    return takingLogins(ctx, async (request, context, attempt) => {
      reads.expire();
      let result: Awaited<ReturnType<Download>>;
      try {
        result = await chain(request, context, attempt);
      } catch (error) {
        throw limitRetries(error, request, context);
      }
      if (result instanceof Response) return result;
      if (!result) throw new TypeError('Downloader middleware must return a response or a request.');
      return sealSecrets(result);
    });
  }

  const withoutLogin = compose(builtIn);
  const withFiles =
    (next: Download): Download =>
    (request, context, attempt) =>
      request.file ? downloadFile(ctx, next, request, context, attempt) : next(request, context, attempt);
  const live = withFiles(
    spider.login
      ? compose({ ...builtIn, login: login(ctx, spider.login, { reads, jars, download: withoutLogin }) })
      : withoutLogin,
  );
  if (settings.replay === undefined) return live;
  // An archive holds what came of robots.txt, retries and logins, and none of the cookies' values.
  const forTheNetwork = {
    retry: undefined,
    robots: undefined,
    cookies: undefined,
    httpCache: undefined,
    stats: undefined,
  };
  return replay(ctx, withFiles(compose({ ...builtIn, ...forTheNetwork }, fromArchive(ctx))), live);
}
