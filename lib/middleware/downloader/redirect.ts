import type { DownloaderMiddleware } from '../../spider/middleware.ts';
import { Response } from '../../spider/response.ts';

export const redirect: DownloaderMiddleware = async (request, next) => {
  const result = await next(request);
  if (!(result instanceof Response) || ![301, 302, 303, 307, 308].includes(result.status)) return result;
  const { location } = result.headers;
  return location === undefined ? result : { ...request, url: result.urljoin(location) };
};
