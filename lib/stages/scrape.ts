import { toError } from '../base/errors.ts';
import { extended } from '../base/extended.ts';
import { urlProblem } from '../http/url.ts';
import { withoutConditions } from '../memory/validators.ts';
import { createScrape, type Scrape } from '../middleware/spider/chain.ts';
import { HttpError } from '../middleware/spider/http-error.ts';
import type { PageJob, Report } from '../protocol/jobs.ts';
import type { PackedItem, ResponseMessage, Scraped } from '../protocol/messages.ts';
import { packItem } from '../protocol/packed-items.ts';
import { routingError, runErrback } from '../spider/invoke.ts';
import { isItem } from '../spider/item.ts';
import type { Output } from '../spider/middleware.ts';
import { assertRequest } from '../spider/request.ts';
import { Response } from '../spider/response.ts';
import { childMaker, redirectChild } from './children.ts';
import { reportOf, withCallbackTimeout } from './failures.ts';
import { compareWithMemory, fromMemory } from './incremental.ts';
import type { Run, Setup } from './run.ts';

function scrapeOf({ spider, context }: Setup): Scrape {
  return createScrape(spider, context);
}

/** Sorts a callback's output. What came before an error is kept, as in Scrapy, and the first error fails the request. */
function sortOutput(
  run: Run,
  { job, page }: ResponseMessage,
  output: readonly Output[],
  report: Report,
  reason: string,
): Scraped {
  const toJob = childMaker(run, job, page?.url ?? job.request.url);
  const children: PageJob[] = [];
  const items: PackedItem[] = [];
  let failure: Error | undefined;
  for (const value of output) {
    try {
      if (value instanceof Error) failure ??= value;
      else if (isItem(value)) items.push(packItem(value));
      else if (value !== undefined && value !== null) {
        assertRequest(value);
        const unroutable = routingError(run.spider, value);
        if (unroutable) failure ??= unroutable;
        else if (urlProblem(value.url)) run.tally.inc('dropped/invalid url');
        else children.push(toJob(value));
      }
    } catch (error) {
      failure ??= toError(error);
    }
  }
  return { children, items, report: failure ? { ...report, ...reportOf(failure, reason) } : report };
}

async function withErrback(run: Run, message: ResponseMessage, report: Report, response?: Response): Promise<Scraped> {
  const { reason = report.outcome, error = reason } = report;
  // A request that a stop swept away has not failed, and its errback could schedule nothing anyway.
  const output =
    reason === run.crawl.stopping
      ? []
      : await withCallbackTimeout(run, () =>
          runErrback(run.spider, run.context, { request: message.job.request, reason, message: error, response }),
        );
  return sortOutput(run, message, output, report, 'errback error');
}

async function scrapeOrThrow(run: Run, message: ResponseMessage): Promise<Scraped> {
  const { job, page, report, replacement } = message;
  if (replacement)
    return { children: [redirectChild(run, job, withoutConditions(job, replacement))], items: [], report };
  const remembered = fromMemory(message);
  if (remembered) return remembered;
  if (!page) return withErrback(run, message, report);
  const unroutable = run.fault ?? routingError(run.spider, job.request);
  if (unroutable) throw unroutable;
  const response = new Response(
    job.request,
    extended(page, { status: report.status, depth: job.depth, parser: run.spider.parser }),
  );
  const output = await withCallbackTimeout(run, () => run.once(scrapeOf)(response));
  const refusal = output.find((value) => value instanceof HttpError);
  if (refusal) return withErrback(run, message, { ...report, ...reportOf(refusal, refusal.reason) }, response);
  return compareWithMemory(run, message, sortOutput(run, message, output, report, 'callback error'));
}

/** Runs the user's code on one outcome of the fetch stage. It calls no port and never throws: a fault fails the request. */
export function scrape(run: Run, message: ResponseMessage): Promise<Scraped> {
  return scrapeOrThrow(run, message).catch((error: unknown) => ({
    children: [],
    items: [],
    report: { ...message.report, ...reportOf(error, 'callback error') },
  }));
}
