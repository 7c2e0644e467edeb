import type { Request } from '../../model/request/request.ts';
import type { SpiderMiddleware } from '../middleware.ts';
import type { Response } from '../response/response.ts';

export function looksLikeRequest(value: unknown): value is Request {
  return typeof (value as Partial<Request> | null | undefined)?.url === 'string' && !(value instanceof Error);
}

/** Middleware that takes unwanted requests out of a callback's output and counts them under `reason`.
 * As in Scrapy, it leaves downloads alone: a page's files may be anywhere. */
export function dropRequests(
  reason: string,
  isUnwanted: (request: Request, response: Response) => boolean,
): SpiderMiddleware {
  return async (response, next, spider) => {
    const output = await next(response);
    const kept = output.filter((value) => !(looksLikeRequest(value) && !value.file && isUnwanted(value, response)));
    spider.stats.inc(`dropped/${reason}`, output.length - kept.length);
    return kept;
  };
}
