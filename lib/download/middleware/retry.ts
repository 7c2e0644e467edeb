import { RequestError, RetryRequest } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import type { Clock } from '../../ports/clock.ts';
import type { DownloadContext, DownloaderMiddleware } from '../../spider/middleware.ts';
import { Response } from '../../spider/response/response.ts';

/** Back-off stops doubling at this many times `RETRY_DELAY`. */
const MAX_FACTOR = 64;

/** A retry whose thrower knows when to stop. */
export class BuiltInRetry extends RetryRequest {}

export class OutOfRetries extends RequestError {}

/** What a user's `RetryRequest` becomes once its request has no retry left. Other errors stay as they are. */
export function limitRetries(
  error: unknown,
  request: Request,
  { retries, settings }: Pick<DownloadContext, 'retries' | 'settings'>,
): unknown {
  if (!(error instanceof RetryRequest) || error instanceof BuiltInRetry) return error;
  if (retries < (request.maxRetryTimes ?? settings.retryTimes)) return error;
  return new OutOfRetries(
    error.message,
    `It was still "${error.message}" at attempt ${retries + 1}, the last that RETRY_TIMES allows.`,
  );
}

/** Tries again after a passing fault. The last attempt's response or error goes on as it is. */
export function retry(clock: Clock): DownloaderMiddleware {
  return async (request, next, { retries, settings }) => {
    if (retries >= (request.maxRetryTimes ?? settings.retryTimes)) return next(request);
    const again = (reason: string): RetryRequest => {
      // Jitter keeps requests that failed together from coming back together.
      const factor = Math.min(2 ** retries, MAX_FACTOR) * (1 + clock.random() / 4);
      return new BuiltInRetry(reason, { delayMs: Math.round(settings.retryDelay * 1000 * factor) });
    };
    let result: Response | Request;
    try {
      result = await next(request);
    } catch (error) {
      throw error instanceof RequestError && error.retryable ? again(error.reason) : error;
    }
    if (result instanceof Response && settings.retryHttpCodes.includes(result.status))
      throw again(`http ${result.status}`);
    return result;
  };
}
