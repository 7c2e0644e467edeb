import { toError } from '../../base/errors.ts';
import { merged } from '../../base/merged.ts';
import { referrerPolicies } from '../../content/links/referrer-policy.ts';
import { saveFiles } from '../../download/files/save.ts';
import { limitRetries, OutOfRetries } from '../../download/middleware/retry.ts';
import { withoutConditions } from '../../model/conditional.ts';
import { isItem } from '../../model/item.ts';
import type { PageJob, Report, Step } from '../../model/jobs.ts';
import type { ResponseMessage, Scraped } from '../../model/messages.ts';
import { packCarried, withUnpacked } from '../../model/request/carried.ts';
import { CloseSpider, PortError, RetryRequest } from '../../model/request/errors.ts';
import { assertRequest } from '../../model/request/request.ts';
import { urlProblem } from '../../model/web/url.ts';
import type { SpiderContext } from '../../spider/context.ts';
import { routingError, runErrback } from '../../spider/invoke.ts';
import type { Output } from '../../spider/middleware.ts';
import { createScrape, type Scrape } from '../../spider/middleware/chain.ts';
import { HttpError } from '../../spider/middleware/http-error.ts';
import { filesOf, gatheringOf, Response } from '../../spider/response/response.ts';
import { type BatchContext, type CrawlContext, withCallbackTimeout } from '../../worker/context.ts';
import { reportOf, retried } from '../shared/failures.ts';
import { closeSpider } from '../shared/limits.ts';
import { childMaker, hasSession, redirectChild } from './children.ts';
import { compareWithRemembered, policyOf } from './incremental.ts';
import type { ItemParts } from './item-parts.ts';
import { claimedLinksOf } from './schedule.ts';
import { judgeLinks } from './traps.ts';

function scrapeOf({ spider, context }: CrawlContext): Scrape {
  return createScrape(spider, context);
}

/**
 * Runs a callback or errback, and acts on what it threw to steer the crawl. A `RetryRequest` with a retry left is thrown
 * on, and one without becomes the request's failure.
 */
async function run(
  batch: BatchContext,
  job: PageJob,
  work: (call: SpiderContext) => Promise<Output[]>,
  steps?: Step[],
): Promise<Output[]> {
  const output = await withCallbackTimeout(batch, work, job.id, steps);
  const thrown = output.find((value) => value instanceof CloseSpider || value instanceof RetryRequest);
  if (!thrown) return output;
  if (thrown instanceof CloseSpider)
    return closeSpider(batch, thrown).then(() => output.filter((one) => one !== thrown));
  const failure = limitRetries(thrown, job.request, { retries: job.retries ?? 0, settings: batch.settings });
  if (failure === thrown) throw thrown;
  return [failure as Error];
}

/** Sorts a callback's output. What came before an error is kept, as in Scrapy, and the first error fails the request. */
function sortOutput(
  batch: BatchContext,
  { job, page }: ResponseMessage,
  output: readonly Output[],
  report: Report,
  reason: string,
  parts: ItemParts,
  response?: Response,
): Scraped {
  const toJob = childMaker(batch, job, page?.url ?? job.request.url, response && referrerPolicies(response));
  const children: PageJob[] = [];
  // A page that is remembered keeps all its requests, as another page may no longer give them next time.
  const isClaimed = policyOf(batch, job.request) ? undefined : batch.once(claimedLinksOf);
  let [failure, duplicates] = [undefined as Error | undefined, 0];
  for (const value of output) {
    try {
      if (value instanceof Error) failure ??= value;
      else if (isItem(value)) parts.add(value);
      else if (value && isClaimed?.(value, job.id) && !routingError(batch.spider, value)) duplicates++;
      else if (value !== undefined && value !== null) {
        // It may be a copy that the spider has changed, or the request that an errback was shown.
        const request = packCarried(value);
        assertRequest(request);
        const unroutable = routingError(batch.spider, request);
        if (unroutable) failure ??= unroutable;
        else if (urlProblem(request.url)) batch.tally.inc('dropped/invalid url');
        else children.push(toJob(request));
      }
    } catch (error) {
      failure ??= toError(error);
    }
  }
  batch.tally.inc('dropped/duplicate', duplicates);
  return { children, items: parts.items, report: failure ? { ...report, ...reportOf(failure, reason) } : report };
}

async function withErrback(
  batch: BatchContext,
  message: ResponseMessage,
  report: Report,
  parts: ItemParts,
  response?: Response,
): Promise<Scraped> {
  const { reason = report.outcome, error = reason } = report;
  const failure = { request: withUnpacked(message.request ?? message.job.request), reason, message: error, response };
  // A request that a stop swept away has not failed, and its errback could schedule nothing anyway.
  const output =
    reason === batch.crawl.stopping
      ? []
      : await run(batch, message.job, (call) => runErrback(batch.spider, call, failure));
  return sortOutput(batch, message, output, report, 'errback error', parts, response);
}

async function scrapeOrThrow(
  batch: BatchContext,
  message: ResponseMessage,
  parts: ItemParts,
  body?: Uint8Array,
): Promise<Scraped> {
  const { job, page, report, replacement, request = job.request } = message;
  if (replacement)
    return { children: [redirectChild(batch, job, withoutConditions(job, replacement))], items: [], report };
  if (!page) return withErrback(batch, message, report, parts);
  const unroutable = batch.fault ?? routingError(batch.spider, request);
  if (unroutable) throw unroutable;
  const response = new Response(
    request,
    merged(page, { body, status: report.status, depth: job.depth, parser: batch.spider.parser }),
  );
  gatheringOf(response).hasSession = hasSession(batch, job);
  const steps: Step[] | undefined = policyOf(batch, job.request) && [];
  const output = await run(batch, job, (call) => batch.once(scrapeOf)(response, call, parts.drain), steps);
  const refusal = output.find((value) => value instanceof HttpError || value instanceof OutOfRetries);
  let scraped = refusal
    ? await withErrback(batch, message, { ...report, ...reportOf(refusal, refusal.reason) }, parts, response)
    : sortOutput(batch, message, output, report, 'callback error', parts, response);
  const judging = judgeLinks(batch, job, response, scraped.children);
  const judged = judging && (await judging);
  if (judged) scraped = { ...scraped, children: judged.children };
  if (steps) scraped = await compareWithRemembered(batch, job, response, scraped, steps, judged?.isBarren);
  const { unsaved } = filesOf(response);
  if (unsaved.length === 0) return scraped;
  try {
    return { ...scraped, files: await saveFiles(batch, job.id, unsaved) };
  } catch (error) {
    if (error instanceof PortError) throw error;
    // Its items would name a file that it did not store. Its links are as good as any.
    return { children: scraped.children, items: [], report: { ...report, ...reportOf(error, 'callback error') } };
  }
}

/** Runs the user's code on one outcome of the fetch stage. It throws only if a port does: any other fault fails the request. */
export function scrape(
  batch: BatchContext,
  message: ResponseMessage,
  parts: ItemParts,
  body?: Uint8Array,
): Promise<Scraped | 'retried'> {
  return scrapeOrThrow(batch, message, parts, body).catch(async (error: unknown) => {
    if (error instanceof PortError) throw error;
    if (!(error instanceof RetryRequest))
      return { children: [], items: [], report: { ...message.report, ...reportOf(error, 'callback error') } };
    await batch.ports.queues.send('requests', [retried(batch, { ...message.job, isRefreshed: true }, error)]);
    return 'retried' as const;
  });
}
