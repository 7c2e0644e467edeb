import { toError } from '../../base/errors.ts';
import { kindOf } from '../../base/json.ts';
import { listFrom } from '../args.ts';
import { arrange } from '../arrange.ts';
import type { Drain } from '../call.ts';
import type { SpiderContext } from '../context.ts';
import { runCallback } from '../invoke.ts';
import type { Output, SpiderMiddleware, SpiderMiddlewareName } from '../middleware.ts';
import type { Response } from '../response/response.ts';
import type { Spider } from '../spider.ts';
import { dropRequests } from './drop-requests.ts';
import { httpError } from './http-error.ts';
import { offsiteLinks } from './offsite.ts';
import { robotsTags } from './robots-tags.ts';
import { traps } from './traps.ts';

/** Takes a response through the spider middleware to its callback. It never rejects. */
export type Scrape = (response: Response, context: SpiderContext, drain?: Drain<Output>) => Promise<Output[]>;

const failed = (error: unknown): Output[] => [toError(error)];

function checked(output: unknown): Output[] {
  if (Array.isArray(output)) return output as Output[];
  return [
    new TypeError(`Spider middleware must return an array, such as next(response) gives, not ${kindOf(output)}.`),
  ];
}

export function createScrape(spider: Spider, context: SpiderContext): Scrape {
  const { urllengthLimit, depthLimit, pathRepeatLimit, robotsTagsObey } = context.settings;
  const builtIn: Record<SpiderMiddlewareName, SpiderMiddleware | undefined> = {
    httpError,
    offsite: offsiteLinks(listFrom(spider.allowedDomains, context.args)),
    urlLength: urllengthLimit > 0 ? dropRequests('url too long', ({ url }) => url.length > urllengthLimit) : undefined,
    depth: depthLimit > 0 ? dropRequests('too deep', (_, { depth }) => depth >= depthLimit) : undefined,
    robotsTags: robotsTagsObey ? robotsTags : undefined,
    traps: pathRepeatLimit ? traps(pathRepeatLimit) : undefined,
  };
  // The user's middleware is given all of a callback's output at once.
  const mayDrain = !spider.spiderMiddleware?.length;
  return arrange(builtIn, spider.spiderMiddleware).reduceRight<Scrape>(
    (next, middleware) => (response, call, drain) => {
      let inner: Promise<Output[]> | undefined;
      try {
        const output = middleware(response, (passed) => (inner = next(passed, call, drain)), call);
        return inner && output === inner ? inner : Promise.resolve(output).then(checked, failed);
      } catch (error) {
        return Promise.resolve(failed(error));
      }
    },
    (response, call, drain) => runCallback(spider, call, response, mayDrain ? drain : undefined),
  );
}
