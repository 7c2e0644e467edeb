import { Wait } from '../gate/wait.ts';
import { localWorker } from '../local/crawl.ts';
import { withTemporaryPorts } from '../local/temporary-ports.ts';
import type { Download } from '../middleware/downloader/attempt.ts';
import { followThrough } from '../middleware/downloader/follow.ts';
import { sleep } from '../ports/clock.ts';
import { markSeeded } from '../protocol/seeded-hosts.ts';
import type { Request } from '../spider/request.ts';
import type { Response } from '../spider/response.ts';
import { reportOf } from '../stages/failures.ts';
import { downloadOf } from '../stages/fetch-one.ts';
import { createSetup, type Setup } from '../stages/run.ts';
import { Failed } from './explain.ts';
import { logToTerminal } from './log.ts';
import { checkUrl, parsePairs, parseSettings, resolveTarget } from './target.ts';

/** As typed on the command line. */
export interface VisitOptions {
  /** A spider's name or file, whose settings and middleware apply. Defaults to `site`. */
  readonly spider?: string;
  readonly arg?: readonly string[];
  readonly set?: readonly string[];
}

/** Single pages, downloaded as a crawl would download them, with cookies kept from one to the next. */
export interface Visit {
  readonly setup: Setup;
  /** Follows redirects and retries. Gives a response of any status, and throws if there is none. */
  download(this: void, request: Request): Promise<Response>;
}

const FORBIDDEN = "The site forbids it. If you have its owner's leave, add -s ROBOTSTXT_OBEY=false.";

function visitWith(setup: Setup): Visit {
  const { context, ports } = setup;
  const chain = downloadOf(setup);
  // Between two tries for robots.txt a crawl would park the request.
  const send: Download = async (...args) => {
    for (;;) {
      try {
        return await chain(...args);
      } catch (error) {
        if (!(error instanceof Wait)) throw error;
        await sleep(ports.clock, error.notBefore - ports.clock.now());
      }
    }
  };
  const start = { ...context, depth: 0, referrer: undefined, retries: 0, redirects: 0 };
  return {
    setup,
    async download(request) {
      await markSeeded(ports.ledger, context.crawlId, [checkUrl(request.url)]);
      try {
        return await followThrough(send, request, start, { gate: (passed, next) => next(passed) }, ports.clock);
      } catch (cause) {
        const { reason, error } = reportOf(cause, 'middleware error');
        const detail = reason === 'robots.txt' ? FORBIDDEN : error;
        throw new Failed(`${request.url} was not downloaded (${reason}).${detail ? ` ${detail}` : ''}`);
      }
    },
  };
}

/** The middleware keeps its state in a temporary folder, so that looking at a page leaves nothing in the project. */
export async function withVisit<T>(
  { spider: target = 'site', arg = [], set = [] }: VisitOptions,
  act: (visit: Visit) => Promise<T>,
): Promise<T> {
  const { project, spider } = resolveTarget(target);
  const crawl = { id: 'visit', spider: spider.name, args: parsePairs('-a', arg), settings: parseSettings(set) };
  return withTemporaryPorts((ports) => act(visitWith(createSetup(localWorker(ports, project, logToTerminal), crawl))));
}

/** Downloads one URL through the downloader middleware. */
export function downloadPage(url: string, options: VisitOptions = {}): Promise<Response> {
  return withVisit(options, ({ download }) => download({ url }));
}
