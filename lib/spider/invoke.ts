import { describeIssues, toError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import { listFrom } from './args.ts';
import type { SpiderContext } from './context.ts';
import { type Failure, RequestError } from './failure.ts';
import type { Item } from './item.ts';
import type { Output } from './middleware.ts';
import type { Request } from './request.ts';
import type { Response } from './response.ts';
import type { Spider, Yields } from './spider.ts';

function unknownName(spider: Spider, kind: string, name: string | undefined, known: object): RequestError | undefined {
  if (name === undefined || Object.hasOwn(known, name)) return undefined;
  const hint = suggest(name, Object.keys(known)) || ' Was it removed or renamed after the request was made?';
  return new RequestError(`unknown ${kind}`, `Spider ${spider.name} has no ${kind} "${name}".${hint}`);
}

/** Why the spider cannot take this request's response, if it cannot. */
export function routingError(spider: Spider, request: Request): RequestError | undefined {
  return (
    unknownName(spider, 'callback', request.callback, spider.callbacks) ??
    unknownName(spider, 'errback', request.errback, spider.errbacks ?? {})
  );
}

async function collect(produce: () => Yields<Item | Request>): Promise<Output[]> {
  const output: Output[] = [];
  try {
    const yielded = (await produce()) ?? [];
    // Awaiting each value of a plain generator would cost more than making it.
    if (Symbol.asyncIterator in yielded) for await (const value of yielded) output.push(value);
    else for (const value of yielded) output.push(value);
  } catch (error) {
    output.push(toError(error));
  }
  return output;
}

/** Runs the callback that the response's request names. */
export function runCallback(spider: Spider, context: SpiderContext, response: Response): Promise<Output[]> {
  const { callback, cbKwargs } = response.request;
  return collect(() => {
    if (callback === undefined) return [];
    const checked = spider.cbKwargs?.[callback]?.safeParse(cbKwargs ?? {});
    if (checked?.error) {
      throw new RequestError('bad cbKwargs', `Bad cbKwargs for "${callback}": ${describeIssues(checked.error.issues)}`);
    }
    return spider.callbacks[callback]!.call(context, response, checked ? checked.data : cbKwargs);
  });
}

/** Runs the errback that the failed request names, if it names one. */
export function runErrback(spider: Spider, context: SpiderContext, failure: Failure): Promise<Output[]> {
  const { errback } = failure.request;
  return collect(() => (errback === undefined ? [] : spider.errbacks?.[errback]?.call(context, failure)));
}

/** The request for a start URL, or for a URL that was seeded. */
export function startRequest(_spider: Spider, url: string): Request {
  return { url, callback: 'parse' };
}

/** The requests that begin a crawl which was given no URLs. */
export async function* startRequests(spider: Spider, context: SpiderContext): AsyncGenerator<Request> {
  for (const url of listFrom(spider.startUrls, context.args)) yield startRequest(spider, url);
  yield* (await spider.startRequests?.call(context)) ?? [];
}
