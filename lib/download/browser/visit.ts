import { methodOf } from '../../model/request/encode-body.ts';
import { RequestError } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import { routeOf } from '../../model/web/rendered.ts';
import { markupOf } from '../../model/web/sniff.ts';
import { Call, newCall } from '../../spider/call.ts';
import type { PageVisit } from '../../worker/browser.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { type ConnectRules, openSocket } from '../http/connect.ts';
import { parseProxy } from '../http/dial/proxy.ts';
import { limitsOf, type Transport } from '../transport/transport.ts';

/** One crawl's ways to the network. */
export interface Reach {
  readonly http: Transport;
  readonly rules: ConnectRules;
  /** Whether robots.txt is known to forbid a request. */
  forbids(request: Request): boolean;
}

type Given = Pick<PageVisit, 'request' | 'context' | 'document' | 'plan' | 'jar'>;

/** A copy of a context whose signal aborts when `signal` does. */
function until<C extends PageVisit['context']>(signal: AbortSignal, context: C): C {
  const call = newCall(context);
  signal.addEventListener('abort', () => Call.abort(call, signal.reason as Error), { once: true });
  return call;
}

/** Gives the browser the crawl's ways to the network and the spider's action, for one page. */
export function visitOf(
  ctx: CrawlContext,
  reach: Reach,
  given: Given,
  reveal: (secret: string) => Promise<string>,
): PageVisit {
  const { spider, ports } = ctx;
  const { request, context, plan } = given;
  const { settings, depth } = context;
  // What a page loads has limits of its own, and takes no part in the transfer of its document.
  const aside = newCall(ctx.context, { depth, referrer: request.url, retries: 0, redirects: 0 });
  const { proxy, dontObeyRobotstxt } = request;
  const downloadTimeout = plan.timeout ?? settings.renderTimeout;
  const forbids = (url: string): boolean => settings.robotstxtObey && reach.forbids({ url, dontObeyRobotstxt });

  /**
   * A script may change the URL with no new document. If it names another page that can be asked for, that is taken as
   * a redirect, so that the page gives its rows once however it was reached.
   */
  async function namesAnotherPage(url: string): Promise<boolean> {
    const [from, to] = [new URL(request.url), new URL(url)];
    if (methodOf(request) !== 'GET' || context.redirects >= settings.redirectMaxTimes) return false;
    if (from.pathname === to.pathname) {
      const [before, after] = [from, to].map(({ href }) => routeOf(href).split('?', 1)[0]);
      return before !== after;
    }
    if (forbids(url)) return false;
    const answer = await reach.http({ url, proxy, headers: request.headers }, aside).catch(() => undefined);
    return answer?.status === 200 && markupOf(answer.headers['content-type'], answer.body) === 'html';
  }

  const action = plan.action === undefined ? undefined : spider.actions?.[plan.action];
  if (plan.action !== undefined && !action)
    throw new RequestError('unknown action', `Spider ${spider.name} has no action "${plan.action}".`);
  const secrets: string[] = [];
  return {
    ...given,
    secrets,
    get timeoutMs() {
      return limitsOf({ ...request, downloadTimeout }, settings, ports).timeoutMs;
    },
    fetch: (asked, signal) => reach.http({ ...asked, proxy, downloadTimeout }, aside, undefined, undefined, signal),
    tunnel: (url, signal) => openSocket(url, proxy ? parseProxy(proxy as string) : undefined, reach.rules, signal),
    forbids,
    isRedirect: async (url, isLoaded) =>
      settings.redirectEnabled && !request.dontRedirect && (!isLoaded || (await namesAnotherPage(url))),
    act:
      action &&
      ((page, signal) =>
        action.call(until(signal, context), page, {
          request,
          async reveal({ secret, prefix = '' }) {
            const value = await reveal(secret);
            if (value) secrets.push(value);
            return prefix + value;
          },
        })),
  };
}
