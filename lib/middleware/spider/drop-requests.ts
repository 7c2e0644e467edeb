import type { SpiderMiddleware } from '../../spider/middleware.ts';
import type { Request } from '../../spider/request.ts';
import type { Response } from '../../spider/response.ts';

function looksLikeRequest(value: unknown): value is Request {
  return typeof (value as Partial<Request> | null | undefined)?.url === 'string' && !(value instanceof Error);
}

/** Middleware that takes unwanted requests out of a callback's output and counts them under `reason`. */
export function dropRequests(
  reason: string,
  isUnwanted: (request: Request, response: Response) => boolean,
): SpiderMiddleware {
  return async (response, next, spider) => {
    const output = await next(response);
    const kept = output.filter((value) => !(looksLikeRequest(value) && isUnwanted(value, response)));
    spider.stats.inc(`dropped/${reason}`, output.length - kept.length);
    return kept;
  };
}
