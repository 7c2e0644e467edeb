import { UsageError } from '../../base/errors.ts';
import { installedBrowser } from '../../download/browser/chromium/installed.ts';
import { pageDownloader } from '../../download/single-page.ts';
import { withoutLogin } from '../../model/request/credentials.ts';
import type { Request } from '../../model/request/request.ts';
import { localWorker } from '../../runtime/in-process/worker.ts';
import { withTemporaryPorts } from '../../runtime/local/ports.ts';
import type { Response } from '../../spider/response/response.ts';
import { reportOf } from '../../stages/shared/failures.ts';
import { markSeeded } from '../../state/seeded-hosts.ts';
import { assertCanRender } from '../../worker/browser.ts';
import { type CrawlContext, createCrawlContext } from '../../worker/context.ts';
import { type ArchivedVisit, withArchivedVisit } from '../archive/archived-visit.ts';
import { checkUrl, parsePairs, parseSettings, resolveTarget } from '../input/target.ts';
import { Failed } from '../output/explain.ts';
import { logToTerminal } from '../output/log.ts';

/** As typed on the command line. */
export interface VisitOptions {
  /** A spider's name or file, whose settings and middleware apply. Defaults to `site`. */
  readonly spider?: string;
  readonly arg?: readonly string[];
  readonly set?: readonly string[];
  /** The crawl whose archive stands in for the network, and the stack that has it. */
  readonly archive?: string;
  readonly stack?: string;
}

/** Single pages, downloaded as a crawl would download them, with cookies kept from one to the next. */
export interface Visit {
  readonly ctx: CrawlContext;
  /** Follows redirects and retries. Gives a response of any status, and throws if there is none. */
  download(this: void, request: Request): Promise<Response>;
  /** With an archive: the request that its crawl made for a URL, if that is still known. */
  requestFor?(this: void, url: string): Promise<Request | undefined>;
}

const FORBIDDEN = "The site forbids it. If you have its owner's leave, add -s ROBOTSTXT_OBEY=false.";

function visitWith(ctx: CrawlContext): Visit {
  const { context, ports } = ctx;
  const download = pageDownloader(ctx);
  return {
    ctx,
    async download(request) {
      await markSeeded(ports.ledger, context.crawlId, [checkUrl(request.url)]);
      try {
        return await download(request);
      } catch (cause) {
        const { reason, error } = reportOf(cause, 'middleware error');
        const detail = reason === 'robots.txt' ? FORBIDDEN : error;
        throw new Failed(`${withoutLogin(request.url)} was not downloaded (${reason}).${detail ? ` ${detail}` : ''}`);
      }
    },
  };
}

/** The middleware keeps its state in a temporary folder, so that looking at a page leaves nothing in the project. */
export async function withVisit<T>(
  { spider, arg = [], set = [], archive, stack }: VisitOptions,
  act: (visit: Visit) => Promise<T>,
): Promise<T> {
  if (stack !== undefined && archive === undefined)
    throw new UsageError('--stack only says where the crawl of --archive is. Add --archive ID.');
  const [args, settings] = [parsePairs('-a', arg), parseSettings(set)];
  const visit = ({
    ports,
    target,
    crawl,
    requestFor,
  }: Pick<ArchivedVisit, 'ports' | 'target'> & Partial<ArchivedVisit>): Promise<T> => {
    const input = { args: { ...crawl?.args, ...args }, settings: { ...crawl?.settings, ...settings } };
    const browser = installedBrowser();
    const worker = localWorker(ports, target.project, logToTerminal, { browser });
    const ctx = createCrawlContext(worker, { id: 'visit', spider: target.spider.name, ...input });
    assertCanRender(ctx);
    return act({ ...visitWith(ctx), requestFor }).finally(() => browser.close());
  };
  return withTemporaryPorts(async (ports) =>
    archive === undefined
      ? visit({ ports, target: await resolveTarget(spider ?? 'site') })
      : withArchivedVisit(ports, { archive, stack, spider: spider === 'site' ? undefined : spider }, visit),
  );
}

/** Downloads one URL through the downloader middleware. */
export function downloadPage(url: string, options: VisitOptions = {}): Promise<Response> {
  return withVisit(options, ({ download }) => download({ url }));
}
