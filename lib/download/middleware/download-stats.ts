import { RequestError } from '../../model/request/errors.ts';
import type { DownloaderMiddleware } from '../../spider/middleware.ts';
import { Response } from '../../spider/response/response.ts';
import { Tally } from '../../state/counters.ts';

/** Counts each use of the network, retries and robots.txt included. A request that is told to wait has made none. */
export const downloadStats =
  (stats: Tally): DownloaderMiddleware =>
  async (request, next) => {
    try {
      const result = await next(request);
      if (result instanceof Response) {
        stats.inc('downloader/request_count');
        stats.inc(`downloader/response_status_count/${result.status}`);
        stats.inc('downloader/response_bytes', result.body.length);
      }
      return result;
    } catch (error) {
      if (error instanceof RequestError) {
        stats.inc('downloader/request_count');
        stats.inc(`downloader/exception_count/${error.reason}`);
      }
      throw error;
    }
  };
