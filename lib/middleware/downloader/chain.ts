import { listFrom } from '../../spider/args.ts';
import type { DownloaderMiddlewareName } from '../../spider/download-options.ts';
import { Response } from '../../spider/response.ts';
import { sealSecrets } from '../../spider/secret.ts';
import { arrange } from '../arrange.ts';
import { offsiteDownloads } from '../offsite.ts';
import type { BuiltIn, Download, DownloadSetup } from './attempt.ts';
import { cookies } from './cookies.ts';
import { httpCache } from './http-cache.ts';
import { defaultHeaders, httpAuth, proxy, userAgent } from './identity.ts';
import { login } from './login.ts';
import { metaRefresh } from './meta-refresh.ts';
import { network } from './network.ts';
import { redirect } from './redirect.ts';
import { referer } from './referer.ts';
import { limitRetries, retry } from './retry.ts';
import { SharedJars } from './shared-jars.ts';
import { SharedReads } from './shared-reads.ts';
import { stats } from './stats.ts';

/** The downloader middleware of one crawl, built-in and the spider's, around the network. */
export function createDownload(setup: DownloadSetup): Download {
  const { spider, context, ports } = setup;
  const { settings } = context;
  const reads = new SharedReads(ports.ledger);
  const jars = new SharedJars(ports, context.crawlId, reads);
  const innermost = network(setup);
  // What is added inside `redirect` is not in the request that a redirect queues, so each hop gets its own.
  const builtIn: Record<DownloaderMiddlewareName, BuiltIn | undefined> = {
    offsite: offsiteDownloads(listFrom(spider.allowedDomains, context.args)),
    metaRefresh: settings.metarefreshEnabled ? metaRefresh : undefined,
    redirect: settings.redirectEnabled ? redirect : undefined,
    login: undefined,
    retry: settings.retryEnabled ? retry(ports.clock) : undefined,
    referer: settings.refererEnabled ? referer : undefined,
    robots: setup.robots,
    defaultHeaders: defaultHeaders(settings),
    userAgent: userAgent(settings),
    httpAuth: httpAuth(settings),
    cookies: settings.cookiesEnabled ? cookies(jars) : undefined,
    proxy: proxy(settings),
    httpCache: settings.httpcacheEnabled ? httpCache(setup) : undefined,
    stats,
  };

  function compose(middleware: typeof builtIn): Download {
    const chain = arrange<BuiltIn, DownloaderMiddlewareName>(
      middleware,
      spider.middleware,
      'metaRefresh',
    ).reduceRight<Download>(
      (next, outer) => async (request, context, attempt) =>
        outer(request, (passed) => next(passed, context, attempt), context, attempt),
      innermost,
    );
    return async (request, context, attempt) => {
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
    };
  }

  const withoutLogin = compose(builtIn);
  return spider.login
    ? compose({ ...builtIn, login: login(setup, spider.login, { reads, jars, download: withoutLogin }) })
    : withoutLogin;
}
