import { RequestError, RetryRequest } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import { type Clock, sleep } from '../../ports/clock.ts';
import { newCall } from '../../spider/call.ts';
import type { DownloadContext } from '../../spider/middleware.ts';
import { Response } from '../../spider/response/response.ts';
import type { Attempt, Download } from './attempt.ts';

/** Takes a request through its redirects and retries here and now, where a crawl would queue each of them. */
export async function followThrough(
  download: Download,
  request: Request,
  context: DownloadContext,
  attempt: Attempt,
  clock: Clock,
): Promise<Response> {
  const { redirectMaxTimes } = context.settings;
  let { redirects } = context;
  let retries = 0;
  while (redirects <= redirectMaxTimes) {
    try {
      const result = await download(request, newCall(context, { redirects, retries }), { ...attempt });
      if (result instanceof Response) return result;
      [request, redirects, retries] = [result, redirects + 1, 0];
    } catch (error) {
      if (!(error instanceof RetryRequest)) throw error;
      context.log.debug(`Trying again after ${error.message}.`);
      retries++;
      await sleep(clock, error.delayMs);
    }
  }
  throw new RequestError('too many redirects', `It passed REDIRECT_MAX_TIMES (${redirectMaxTimes}).`);
}
