import type { Request } from '../model/request/request.ts';
import { sleep } from '../ports/clock.ts';
import { newCall } from '../spider/call.ts';
import { Response } from '../spider/response/response.ts';
import type { CrawlContext } from '../worker/context.ts';
import { Wait } from '../worker/frontier.ts';
import { createDownload } from './chain.ts';
import type { Attempt, Download } from './middleware/attempt.ts';
import { followThrough } from './middleware/follow.ts';

/** Follows redirects and retries, and gives a response of any status. `asked` is told of the request that got it. */
export type PageDownloader = (
  request: Request,
  attempt?: Attempt,
  asked?: (last: Request) => void,
) => Promise<Response>;

/** Downloads pages that are no jobs of a crawl. Where a crawl would park a request, this waits. */
export function pageDownloader(ctx: CrawlContext): PageDownloader {
  const { clock } = ctx.ports;
  const chain = ctx.once(createDownload);
  const start = newCall(ctx.context, { depth: 0, referrer: undefined, retries: 0, redirects: 0 });
  return (first, shared = {}, asked) => {
    let refusals = 0;
    const send: Download = async (request, context, attempt) => {
      for (;;) {
        try {
          const result = await chain(request, context, { ...attempt, refusals });
          if (result instanceof Response) asked?.(request);
          return result;
        } catch (error) {
          if (!(error instanceof Wait)) throw error;
          if (error.refusal) refusals++;
          await sleep(clock, error.notBefore - clock.now());
        }
      }
    };
    return followThrough(send, first, start, shared, clock);
  };
}
