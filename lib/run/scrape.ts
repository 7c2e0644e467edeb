import { Cache } from '../base/collections.ts';
import { toError, UsageError } from '../base/errors.ts';
import { installedBrowser } from '../download/browser/chromium/installed.ts';
import { type PageDownloader, pageDownloader } from '../download/single-page.ts';
import { hostLimits } from '../frontier/limits.ts';
import { localFrontier } from '../frontier/local/index.ts';
import { memoryGate, newPaces } from '../frontier/local/memory-gate.ts';
import { splitLogin, withoutLogin } from '../model/request/credentials.ts';
import { IgnoreRequest, RequestError } from '../model/request/errors.ts';
import { actionOf } from '../model/request/render.ts';
import { assertRequest, createRequest, type Request, type RequestOptions } from '../model/request/request.ts';
import { politenessSettings } from '../model/settings/politeness.ts';
import { type ResolvedSettings, scrapyName, type Settings } from '../model/settings/settings.ts';
import { urlProblem } from '../model/web/url.ts';
import { memoryPorts } from '../runtime/in-process/memory-ports.ts';
import { localWorker, toStderr } from '../runtime/in-process/worker.ts';
import { httpErrorOf } from '../spider/middleware/http-error.ts';
import { Response } from '../spider/response/response.ts';
import { markSeeded } from '../state/seeded-hosts.ts';
import type { Browser } from '../worker/browser.ts';
import { type CrawlContext, createCrawlContext } from '../worker/context.ts';
import type { HostGate } from '../worker/frontier.ts';
import type { Worker } from '../worker/worker.ts';

/** A request's options, but for those that only a crawl can act on. */
export interface ScrapeOptions extends Omit<
  RequestOptions<never, never>,
  'errback' | 'priority' | 'dontFilter' | 'remember' | 'followRules'
> {
  /** As with `-s`. */
  readonly settings?: Settings;
}

/** What the calls with the same settings use. */
interface Client {
  readonly ctx: CrawlContext;
  readonly download: PageDownloader;
  readonly gate: HostGate;
}

/** An open browser keeps the process alive, so it waits only this long for another page. */
const BROWSER_IDLE_MS = 1000;
const CACHED_CLIENTS = 50;
const NEED_A_STORE = ['httpcacheEnabled', 'archive', 'replay'] as const;

const clients = new Cache<Client>(CACHED_CLIENTS);
const gates = new Cache<{ ctx: CrawlContext; gate: HostGate }>(CACHED_CLIENTS);
const paces = newPaces();
let worker: Worker | undefined;
let lastId = 0;

function closingWhenIdle(browser: Browser): Browser {
  let pages = 0;
  let timer: NodeJS.Timeout | undefined;
  return {
    ...browser,
    render(visit) {
      pages++;
      clearTimeout(timer);
      return browser.render(visit).finally(() => {
        if (--pages === 0) timer = setTimeout(() => void browser.close(), BROWSER_IDLE_MS).unref();
      });
    },
  };
}

/** Calls stand in one line for a host if their politeness settings are the same, whatever their others are. */
function gateFor(ctx: CrawlContext): HostGate {
  const key = JSON.stringify(
    Object.keys(politenessSettings).map((name) => ctx.settings[name as keyof ResolvedSettings]),
  );
  const line = gates.get(key) ?? { ctx, gate: memoryGate(ctx, paces) };
  gates.set(key, line);
  if (line.ctx === ctx) return line.gate;
  return {
    admit: (host, origin) => line.gate.admit(host, origin),
    pass(host, passage) {
      const limits = line.ctx.once(hostLimits)(host);
      limits.crawlDelayMs = Math.max(limits.crawlDelayMs, ctx.once(hostLimits)(host).crawlDelayMs);
      return line.gate.pass(host, passage);
    },
  };
}

function createClient(settings: Settings): Client {
  worker ??= localWorker(memoryPorts(), { spiders: [{ name: 'scrape', items: [], callbacks: {} }] }, toStderr, {
    browser: closingWhenIdle(installedBrowser()),
    frontier: { ...localFrontier(() => false), sharesRobots: true },
  });
  const ctx = createCrawlContext(worker, { id: `scrape-${++lastId}`, spider: 'scrape', args: {}, settings });
  const refused = NEED_A_STORE.find((name) => ctx.settings[name]);
  if (refused) throw new UsageError(`scrape() stores nothing, so it cannot have ${scrapyName(refused)}. Use crawl().`);
  return { ctx, download: pageDownloader(ctx), gate: gateFor(ctx) };
}

function failure(url: string, cause: unknown): RequestError {
  const error = toError(cause);
  const isKnown = error instanceof RequestError || error instanceof IgnoreRequest;
  const reason = isKnown ? error.reason : 'middleware error';
  const detail = error.message === reason ? '' : ` ${error.message}`;
  const retryable = error instanceof RequestError && error.retryable;
  return new RequestError(reason, `${withoutLogin(url)} was not downloaded (${reason}).${detail}`, {
    cause,
    retryable,
  });
}

/** Downloads one page as a crawl would, and gives what a callback would get. Rejects with a `RequestError` if there is none. */
export async function scrape(url: string | URL, { settings = {}, ...options }: ScrapeOptions = {}): Promise<Response> {
  const href = String(url);
  const problem = urlProblem(href);
  if (problem) throw new RequestError('invalid url', problem);
  const request: Request = createRequest(href, undefined, options);
  assertRequest(request);
  if (actionOf(request.render) !== undefined) throw new UsageError('Only a spider has actions. Use crawl().');
  // A crawl goes on sending a password that came in a URL, which here would give it to other calls.
  const key = JSON.stringify([settings, splitLogin(href).login]);
  let client = clients.get(key);
  if (!client) clients.set(key, (client = createClient(settings)));
  const { ctx, download, gate } = client;
  await markSeeded(ctx.ports.ledger, ctx.context.crawlId, [href]);
  // Calls may be made for different people, so each has a jar of its own unless it names one.
  const login = request.cookiejar === undefined ? `call ${++lastId}` : undefined;
  try {
    let last = request;
    const { url: at, status, headers, body } = await download(request, { gate, login }, (asked) => (last = asked));
    // As in a crawl, its request has none of the cookies and passwords that middleware added.
    const response = new Response({ ...last, url: withoutLogin(last.url) }, { url: at, status, headers, body });
    const error = httpErrorOf(response, ctx.settings);
    if (error) throw error;
    return response;
  } catch (error) {
    throw failure(href, error);
  }
}
