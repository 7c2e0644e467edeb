import { toError } from '../../base/errors.ts';
import { kindOf } from '../../base/json.ts';
import { listFrom } from '../../spider/args.ts';
import type { SpiderContext } from '../../spider/context.ts';
import { runCallback } from '../../spider/invoke.ts';
import type { Output, SpiderMiddleware } from '../../spider/middleware.ts';
import type { Response } from '../../spider/response.ts';
import type { Spider } from '../../spider/spider.ts';
import { arrange } from '../arrange.ts';
import { offsiteLinks } from '../offsite.ts';
import { dropRequests } from './drop-requests.ts';
import { httpError } from './http-error.ts';
import type { SpiderMiddlewareName } from './names.ts';

/** Takes a response through the spider middleware to its callback. It never rejects. */
export type Scrape = (response: Response) => Promise<Output[]>;

export function createScrape(spider: Spider, context: SpiderContext): Scrape {
  const { urllengthLimit, depthLimit } = context.settings;
  const builtIn: Record<SpiderMiddlewareName, SpiderMiddleware | undefined> = {
    httpError,
    offsite: offsiteLinks(listFrom(spider.allowedDomains, context.args)),
    urlLength: urllengthLimit > 0 ? dropRequests('url too long', ({ url }) => url.length > urllengthLimit) : undefined,
    depth: depthLimit > 0 ? dropRequests('too deep', (_, { depth }) => depth >= depthLimit) : undefined,
  };
  return arrange(builtIn, spider.spiderMiddleware).reduceRight<Scrape>(
    (next, middleware) => async (response) => {
      try {
        const output: unknown = await middleware(response, next, context);
        if (Array.isArray(output)) return output as Output[];
        throw new TypeError(
          `Spider middleware must return an array, such as next(response) gives, not ${kindOf(output)}.`,
        );
      } catch (error) {
        return [toError(error)];
      }
    },
    (response) => runCallback(spider, context, response),
  );
}
