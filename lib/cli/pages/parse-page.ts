import { describeError, UsageError } from '../../base/errors.ts';
import { suggest } from '../../base/suggest.ts';
import { isItem } from '../../model/item.ts';
import { RequestError } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import { routingError, startRequest } from '../../spider/invoke.ts';
import { createScrape } from '../../spider/middleware/chain.ts';
import { type CheckedItem, checkItem } from '../../testing/check-item.ts';
import { checkUrl } from '../input/target.ts';
import type { Visit } from './visit.ts';

/** All that one page gives. */
export interface ParsedPage {
  readonly url: string;
  readonly status: number;
  readonly callback: string | undefined;
  readonly items: readonly CheckedItem[];
  readonly requests: readonly Request[];
  /** The links that spider middleware took out, by reason. */
  readonly dropped: Readonly<Record<string, number>>;
  readonly errors: readonly string[];
}

/** Downloads a page and takes it through the spider middleware to a callback. */
export async function parsePage(
  { ctx: { spider, context, spiderTally }, download, requestFor }: Visit,
  url: string,
  { callback, cbKwargs, meta }: Pick<Request, 'callback' | 'cbKwargs' | 'meta'>,
): Promise<ParsedPage> {
  const start: Request =
    callback === undefined
      ? ((await requestFor?.(checkUrl(url))) ?? startRequest(spider, url, context))
      : { url, callback };
  const request = { ...start, ...(cbKwargs && { cbKwargs }), ...(meta && { meta }) };
  if (routingError(spider, request)) {
    const names = Object.keys(spider.callbacks);
    const hint = suggest(request.callback ?? '', names) || ` Choose one with --callback: ${names.join(', ')}.`;
    throw new UsageError(`Spider ${spider.name} has no callback "${request.callback}".${hint}`);
  }
  const response = await download(request);
  const items: CheckedItem[] = [];
  const requests: Request[] = [];
  const errors: Error[] = [];
  for (const value of await createScrape(spider, context)(response, context)) {
    if (value instanceof Error) errors.push(value);
    else if (isItem(value)) items.push(await checkItem(spider, value));
    else if (value) {
      requests.push(value);
      const unroutable = routingError(spider, value);
      if (unroutable) errors.push(unroutable);
    }
  }
  const dropped = Object.entries(spiderTally.take()).flatMap(([name, count]) =>
    name.startsWith('dropped/') ? [[name.slice('dropped/'.length), count] as const] : [],
  );
  return {
    url: response.url,
    status: response.status,
    callback: request.callback,
    items,
    requests,
    dropped: Object.fromEntries(dropped),
    errors: [...new Set(errors.map((error) => (error instanceof RequestError ? error.message : describeError(error))))],
  };
}
