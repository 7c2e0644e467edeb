import { download } from '../../http/downloader.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import { listFrom } from '../../spider/args.ts';
import type { SpiderContext } from '../../spider/context.ts';
import type { DownloaderMiddlewareName } from '../../spider/download-options.ts';
import type { DownloadContext, DownloaderMiddleware } from '../../spider/middleware.ts';
import type { Request } from '../../spider/request.ts';
import type { Response } from '../../spider/response.ts';
import type { Spider } from '../../spider/spider.ts';
import { arrange } from '../arrange.ts';
import { offsiteDownloads } from '../offsite.ts';
import { redirect } from './redirect.ts';
import { retry } from './retry.ts';

/** What the built-in middleware of one crawl is made from. */
export interface DownloadSetup {
  readonly spider: Spider;
  readonly context: SpiderContext;
  readonly ports: WorkerPorts;
  /** The hosts that may have private addresses: a list, or whichever the user seeded. */
  readonly privateHosts: readonly string[] | 'seeded';
}

/** Takes a request through the downloader middleware. `gate` is the innermost, and decides when the network is used. */
export type Download = (
  request: Request,
  context: DownloadContext,
  gate: DownloaderMiddleware,
) => Promise<Response | Request>;

export function createDownload({ spider, context }: DownloadSetup): Download {
  const builtIn: Record<DownloaderMiddlewareName, DownloaderMiddleware | undefined> = {
    offsite: offsiteDownloads(listFrom(spider.allowedDomains, context.args)),
    referer: undefined,
    retry,
    redirect,
  };
  return arrange(builtIn, spider.middleware, 'retry').reduceRight<Download>(
    (next, middleware) => async (request, context, gate) =>
      middleware(request, (passed) => next(passed, context, gate), context),
    async (request, context, gate) =>
      gate(
        request,
        async (passed) =>
          spider.downloader?.(passed, context, (sent) => download(sent, context)) ?? download(passed, context),
        context,
      ),
  );
}
