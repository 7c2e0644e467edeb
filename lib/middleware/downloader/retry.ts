import { RequestError, RetryRequest } from '../../spider/failure.ts';
import type { DownloaderMiddleware } from '../../spider/middleware.ts';
import { Response } from '../../spider/response.ts';

const RETRIED_STATUSES = [500, 502, 503, 504, 522, 524, 408, 429];

export const retry: DownloaderMiddleware = async (request, next, { retries, settings }) => {
  if (retries >= settings.retryTimes) return next(request);
  const again = (reason: string): RetryRequest => new RetryRequest(reason, { delayMs: 500 * 2 ** retries });
  const result = await next(request).catch((error: unknown) => {
    throw error instanceof RequestError && error.retryable ? again(error.reason) : error;
  });
  if (result instanceof Response && RETRIED_STATUSES.includes(result.status)) throw again(`http ${result.status}`);
  return result;
};
