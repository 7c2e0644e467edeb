import type { JsonObject } from '../base/json.ts';
import { isItem, type Item } from '../model/item.ts';
import { type CarriedObject, packCarried, withUnpacked } from '../model/request/carried.ts';
import { assertRequest, type Request } from '../model/request/request.ts';
import { localWorker } from '../runtime/in-process/worker.ts';
import { withTemporaryPorts } from '../runtime/local/ports.ts';
import { listFrom } from '../spider/args.ts';
import { readConfig } from '../spider/compose/config.ts';
import { routingError } from '../spider/invoke.ts';
import { createScrape } from '../spider/middleware/chain.ts';
import { Response } from '../spider/response/response.ts';
import type { Spider } from '../spider/spider.ts';
import { createCrawlContext } from '../worker/context.ts';
import { checkItem } from './check-item.ts';
import { createRecorder, type TestInput, type TestOutput } from './harness.ts';
import { type Page, responseInit } from './page.ts';

export interface CallbackOptions extends TestInput {
  /** Defaults to the page's own, or else to the root of the first allowed domain. */
  readonly url?: string;
  readonly cbKwargs?: CarriedObject<Date>;
  readonly meta?: JsonObject;
  /** Whether the spider's rules are applied to the page too. Defaults to false. */
  readonly followRules?: boolean;
}

export interface CallbackResult extends TestOutput {
  /** Those that the spider middleware let through, with any duplicates. */
  readonly requests: readonly Request[];
}

function assertRoutable(spider: Spider, request: unknown): asserts request is Request {
  assertRequest(request);
  const error = routingError(spider, request);
  if (error) throw error;
}

async function validated(spider: Spider, yielded: Item): Promise<Item> {
  const { invalid, ...item } = await checkItem(spider, yielded);
  if (invalid !== undefined) throw new TypeError(`An item of ${item.table} is invalid. ${invalid}`);
  return item;
}

/**
 * Takes one page through the spider middleware to a callback. Pipelines do not run.
 * It rejects with the callback's own error, and if an item is invalid or a request could not be queued.
 */
export function runCallback(
  spider: Spider,
  callback: string,
  page: Page | string,
  { url, args = {}, settings = {}, config = {}, ...options }: CallbackOptions = {},
): Promise<CallbackResult> {
  return withTemporaryPorts(async (ports) => {
    const { output, items, log } = createRecorder();
    const crawl = { id: 'test', spider: spider.name, args, settings: settings as JsonObject };
    const project = { ...readConfig(config, 'The config'), spiders: [spider] };
    const { context, spider: whole } = createCrawlContext(localWorker(ports, project, log), crawl);
    const init = responseInit(page);
    // Were it on another domain, the page's relative links would all be dropped as offsite.
    const [domain = 'example.com'] = listFrom(spider.allowedDomains, context.args);
    const request = {
      ...packCarried(options),
      url: url ?? init.url ?? `https://${domain.replace(/^\./, '')}/`,
      callback,
    };
    assertRoutable(spider, request);
    const response = new Response(request, { ...init, url: request.url, parser: spider.parser });
    const requests: Request[] = [];
    for (const value of await createScrape(whole, context)(response, context)) {
      if (value instanceof Error) throw value;
      if (isItem(value)) items.push(await validated(spider, value));
      else if (value !== undefined && value !== null) {
        assertRoutable(spider, packCarried(value));
        requests.push(withUnpacked(value));
      }
    }
    return { ...output, requests };
  });
}
