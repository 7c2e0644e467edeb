import {
  type ActionName,
  type CallbackName,
  createRequest,
  type Kwargs,
  type Request,
  type RequestOptions,
  type Routes,
} from '../model/request/request.ts';
import type { SpiderContext } from './context.ts';
import { LinkExtractor } from './response/link-extractor.ts';
import type { Link, LinkSource } from './response/link.ts';
import type { Response } from './response/response.ts';

interface RuleOptions<R extends Routes, Args> {
  /** Defaults to one that takes every link. */
  readonly linkExtractor?: LinkSource;
  /** Whether the rules are applied to the pages that this rule finds. Defaults to true only if it has no callback. */
  readonly follow?: boolean;
  /** Picks or changes a page's links. One that it leaves out can still match a later rule. */
  processLinks?(this: SpiderContext<R, Args>, links: Link[], response: Response<R>): Iterable<Link>;
  /** Changes a link's request, or gives nothing to drop it. */
  processRequest?(
    this: SpiderContext<R, Args>,
    request: Request,
    response: Response<R>,
    link: Link,
  ): Request | null | undefined;
}

/** Which links to follow, and where their pages go. It also takes the options of a request, such as `errback`. */
export type Rule<R extends Routes = Routes, Args = Readonly<Record<string, unknown>>> = RuleOptions<R, Args> &
  (
    | Route<R>
    | (RequestOptions<R['errbacks'], ActionName<R>> & { readonly callback?: never; readonly cbKwargs?: never })
  );

const EVERY_LINK = new LinkExtractor();

/** The requests for a page's links. A link belongs to the first rule that takes it. */
export function* followRules(rules: readonly Rule[], context: SpiderContext, response: Response): Generator<Request> {
  const taken = new Set<string>();
  for (const rule of rules) {
    // oxlint-disable-next-line typescript/unbound-method -- they are called on the context
    const { linkExtractor = EVERY_LINK, callback, follow, processLinks, processRequest, ...rest } = rule;
    const options = (follow ?? callback === undefined) ? { ...rest, followRules: true } : rest;
    const links = [...linkExtractor.extractLinks(response)].filter(({ url }) => !taken.has(url));
    for (const link of processLinks ? processLinks.call(context, links, response) : links) {
      taken.add(link.url);
      const made = createRequest(link.url, callback, options);
      const request = processRequest ? processRequest.call(context, made, response, link) : made;
      if (request) yield request;
    }
  }
}

/** Where a rule sends its pages: a callback, the `cbKwargs` that it takes, and any other option of a request. */
export type Route<R extends Routes> = RequestOptions<R['errbacks'], ActionName<R>> &
  { [N in CallbackName<R>]: { readonly callback: N } & Kwargs<R['callbacks'][N]> }[CallbackName<R>];
