import { tooLarge } from '../../content/decompress.ts';
import { methodOf } from '../../model/request/encode-body.ts';
import { RequestError } from '../../model/request/errors.ts';
import type { RenderOptions } from '../../model/request/render.ts';
import type { Request } from '../../model/request/request.ts';
import { RENDERED_HEADER, renderedParts, routeOf } from '../../model/web/rendered.ts';
import { markupOf } from '../../model/web/sniff.ts';
import { decodeBody } from '../../model/web/text.ts';
import type { DownloadContext } from '../../spider/middleware.ts';
import { unsavedFile } from '../../spider/response/files.ts';
import { renderPlanOf } from '../../worker/render-plan.ts';
import { type Browser, NeedsBrowser, NO_RENDER_STAGE } from '../../worker/browser.ts';
import type { CrawlContext } from '../../worker/context.ts';
import type { Attempt } from '../middleware/attempt.ts';
import { Redactor, revealSecret } from '../transport/secrets.ts';
import { type Answer, limitsOf, type Transport } from '../transport/transport.ts';
import { AutoRender, type Choice } from './auto.ts';
import { lookAt } from '../../content/shell.ts';
import { type Reach, visitOf } from './visit.ts';

const autoRenderOf = (ctx: CrawlContext): AutoRender => new AutoRender(ctx);

function withoutBrowser({ worker }: CrawlContext, { url }: Request): Error {
  return worker.browser ? new NeedsBrowser(new URL(url).host) : new RequestError('no browser', NO_RENDER_STAGE);
}

/** Whether a worker with no browser is to hand a request on without downloading it. */
function goesStraightToBrowser(ctx: CrawlContext, request: Request, plan: RenderOptions): boolean {
  // What is not a GET must not be sent once here and again there.
  if (!plan.auto || methodOf(request) !== 'GET' || routeOf(request.url)) return true;
  return ctx.once(autoRenderOf).expectsShell(request);
}

/** A redirect, a file and an answer that is about to be retried are left as they are. An app may be served as a 404. */
function isPage({ status, headers, body }: Answer, { settings }: DownloadContext): boolean {
  const isShown = (status < 300 || status >= 400) && !settings.retryHttpCodes.includes(status);
  return isShown && body.length > 0 && markupOf(headers['content-type'], body) === 'html';
}

function answerOf(page: Awaited<ReturnType<Browser['render']>>, why: string): Answer {
  if ('location' in page) return { status: 302, headers: { location: page.location }, body: Buffer.alloc(0) };
  const { url, status, headers, html, captured, screenshot, setback } = page;
  // A page that stayed blank because a server failed is tried again, and is not taken for an empty page.
  if (setback !== undefined && lookAt(html).isBlank)
    throw new RequestError('render incomplete', `The page stayed blank. ${setback}`, { retryable: true });
  const attachment =
    screenshot && unsavedFile(url, screenshot, { filename: 'screenshot.png', contentType: 'image/png' });
  const notes = { why, screenshot: attachment?.file.path };
  return { url, status, attachment, ...renderedParts(headers, html, captured, notes) };
}

/**
 * The transport for one attempt at a rendered page. `download` gets the document, so it is downloaded once and by the
 * same rules as any other; the browser is handed it, and only if it is a page that needs one.
 */
function browserTransport(
  ctx: CrawlContext,
  download: Transport,
  reach: Reach,
  plan: RenderOptions,
  attempt: Attempt,
): Transport {
  const { worker, spiderTally, ports } = ctx;

  async function choose(request: Request, document: Answer): Promise<Choice | { why: 'asked' } | undefined> {
    if (!plan.auto) return { why: 'asked' };
    const html = document.status < 300 ? decodeBody(document.body, document.headers['content-type']).text : undefined;
    return ctx.once(autoRenderOf).choose(request, html, plan.waitFor);
  }

  async function render(request: Request, context: DownloadContext, document: Answer, why: string): Promise<Answer> {
    const { browser } = worker;
    if (typeof browser !== 'object') throw withoutBrowser(ctx, request);
    const redactor = attempt.redactor ?? new Redactor();
    const reveal = (name: string): Promise<string> => {
      attempt.revealed = [...(attempt.revealed ?? []), name];
      return revealSecret(name, ports, redactor);
    };
    const page = await browser
      .render(visitOf(ctx, reach, { request, context, document, plan, jar: attempt.jar?.() }, reveal))
      .catch((error: unknown) => Promise.reject(redactor.error(error)));
    attempt.areCookiesKept = true;
    spiderTally.inc('rendered');
    spiderTally.inc(`rendered/${why}`);
    const answer = answerOf(page, why);
    const { maxBytes } = limitsOf(request, context.settings, ports);
    if (answer.body.length > maxBytes) throw tooLarge(maxBytes);
    // A login may need what the site echoes, and queues none of it.
    return attempt.redactor ? answer : { ...answer, ...redactor.answer(answer) };
  }

  return async (request, context, ...rest) => {
    const document = await download(request, context, ...rest);
    const choice = isPage(document, context) ? await choose(request, document) : undefined;
    if (!choice) return document;
    let answer: Answer | undefined;
    try {
      answer = await render(request, context, document, choice.why);
      return { ...answer, request: document.request };
    } finally {
      if ('end' in choice) await choice.end?.(answer?.url ? answer.body.toString() : undefined);
    }
  };
}

/**
 * Picks the transport for an attempt at a page: `plain`, or the browser over it. It throws for a page that this worker
 * cannot render, before that takes a turn at its host's gate.
 */
export function renderingOf(
  ctx: CrawlContext,
  plain: Transport,
  reach: Reach,
): (request: Request, attempt: Attempt) => Transport {
  const { spider, settings, worker } = ctx;
  // In a test, the pages that stand in for the network are those that a browser would give.
  if (worker.network) return () => plain;
  // No server may pass its answer off as a rendered one.
  const download: Transport = async (...args) => {
    const answer = await plain(...args);
    if (!(RENDERED_HEADER in answer.headers)) return answer;
    const { [RENDERED_HEADER]: _, ...headers } = answer.headers;
    return { ...answer, headers };
  };
  return (request, attempt) => {
    const plan = renderPlanOf(request, spider, settings);
    if (!plan) return download;
    if (typeof worker.browser !== 'object' && goesStraightToBrowser(ctx, request, plan))
      throw withoutBrowser(ctx, request);
    return browserTransport(ctx, download, reach, plan, attempt);
  };
}
