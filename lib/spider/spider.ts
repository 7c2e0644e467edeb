import type { z } from 'zod';
import type { Changes, Stats } from '../model/crawl.ts';
import type { Alert, Destination } from '../model/destinations.ts';
import type { AnyItemType, Item } from '../model/item.ts';
import type { CarriedObject } from '../model/request/carried.ts';
import type { Remember } from '../model/request/remember.ts';
import type { CallbackName, Request, Routes } from '../model/request/request.ts';
import type { Settings } from '../model/settings/settings.ts';
import type { Functions } from './call.ts';
import { checkSpider } from './check.ts';
import type { Checks } from './checks.ts';
import type { Failure, SpiderContext } from './context.ts';
import type { Action, DownloadOptions } from './download-options.ts';
import type { Placement, SpiderMiddleware, SpiderMiddlewareName } from './middleware.ts';
import type { PipelineEntry } from './pipeline.ts';
import type { Response } from './response/response.ts';
import type { Rule } from './rules.ts';
import type { SitemapOptions } from './sitemap.ts';

/** What a spider's function may give: a generator or an array, async or not, or nothing. */
export type Yields<T> = Iterable<T> | AsyncIterable<T> | Promise<Iterable<T> | void> | void;

/** `this` is the spider's context, so write it as a method or a `function`, not as an arrow. */
export type Callback<R extends Routes, Args, I, Kwargs> = (
  this: SpiderContext<R, Args>,
  response: Response<R>,
  cbKwargs: Kwargs,
) => Yields<I | Request<CallbackName<R>>>;

export type Errback<R extends Routes, Args, I> = (
  this: SpiderContext<R, Args>,
  failure: Failure,
) => Yields<I | Request<CallbackName<R>>>;

/** A list, or a function that makes it from the spider's arguments. */
export type FromArgs<Args> = readonly string[] | ((args: Args) => readonly string[]);

/** How a crawl went, as `closed()` is told. */
export interface CrawlOutcome {
  readonly failed: boolean;
  /** Why it counts as failed. */
  readonly problems: readonly string[];
  /** Absent if it was not published. */
  readonly changes?: Changes;
}

/** All of a spider but the parts that its types are inferred from. */
export interface SpiderOptions<R extends Routes, Args, I extends Item>
  extends DownloadOptions<R, Args>, SitemapOptions<R, Args> {
  /** Up to 64 letters, digits, `_`, `.` and `-`. */
  readonly name: string;
  /** Links to other domains are dropped. Subdomains are allowed, and a port narrows a domain to that port. */
  readonly allowedDomains?: FromArgs<Args>;
  /** Their pages go to the callback `parse`; in a spider with rules, to the rules and to any `parseStartUrl`. */
  readonly startUrls?: FromArgs<Args>;
  /** Runs once, after `startUrls`, in a crawl that was seeded with no URLs. */
  startRequests?(this: SpiderContext<R, Args>): Yields<Request<CallbackName<R>>>;
  /** The request for a start URL or a seeded one, in place of the usual. */
  requestFromUrl?(this: SpiderContext<R, Args>, url: string): Request;
  /** Links to follow from the start URLs. */
  readonly rules?: readonly Rule<R, Args>[];
  /** Over the project's settings, and under those given with `-s`. */
  readonly settings?: Settings;
  /** `html5` builds the tree that a browser would, more slowly than the default. */
  readonly parser?: 'default' | 'html5';
  /** Wraps callbacks, the first outermost. With no stated place, it goes inside the built-in middleware. */
  readonly spiderMiddleware?: readonly Placement<SpiderMiddleware, SpiderMiddlewareName>[];
  /** The steps that each valid item takes, in order, before it is stored. */
  readonly pipelines?: readonly PipelineEntry<I>[];
  /** What is kept equal to the current rows: each is sent what has changed whenever a crawl is published. */
  readonly destinations?: readonly Destination<I>[];
  /** The webhooks that hear of failures and recoveries, and tests for the changes that they should hear of too. */
  readonly alerts?: readonly Alert<I>[];
  /** Whether pages that an earlier crawl stored are skipped or revalidated. A rule or a request may say otherwise. Defaults to false. */
  readonly remember?: Remember;
  /** What a crawl must achieve not to count as failed. */
  readonly checks?: Checks<I['table']>;
  /** Requests for which this gives the same text are duplicates. It replaces method, canonical URL and body. */
  readonly fingerprint?: (request: Request) => string;
  /**
   * Runs when the crawl has finished and been judged; again if its worker dies just then. If it throws, the crawl counts
   * as failed, though what has been published stays so.
   */
  closed?(this: SpiderContext<R, Args>, reason: string, stats: Stats, outcome: CrawlOutcome): void | Promise<void>;
}

type AnyArgs = Readonly<Record<string, unknown>>;

/** A spider, as `defineSpider` returns it. */
export interface Spider extends SpiderOptions<Routes, AnyArgs, Item> {
  readonly args?: z.ZodRawShape;
  /** The values of its base's parameters. */
  readonly params?: AnyArgs;
  readonly hooks?: Functions;
  readonly items: readonly AnyItemType[];
  readonly cbKwargs?: Readonly<Record<string, z.ZodType>>;
  readonly callbacks: Readonly<Record<string, Callback<Routes, AnyArgs, Item, unknown>>>;
  readonly errbacks?: Readonly<Record<string, Errback<Routes, AnyArgs, Item>>>;
}

export type None = Record<never, never>;
export type KwargsSchemas = Record<string, z.ZodType<CarriedObject<Date>, CarriedObject<Date>>>;

/** The types of a base or a spider that its children build on. */
export interface Traits<
  Callbacks extends string = string,
  Schemas = unknown,
  Errbacks extends string = string,
  Shape = unknown,
  I extends Item = Item,
  Params = unknown,
  Hooks = unknown,
> {
  readonly callbacks: Callbacks;
  readonly cbKwargs: Schemas;
  readonly errbacks: Errbacks;
  readonly args: Shape;
  readonly item: I;
  readonly params: Params;
  readonly hooks: Hooks;
}

/** Only the compiler sees this member. */
export interface Typed<T extends Traits> {
  readonly '~types'?: T;
}

export interface RoutesOf<
  Name extends string,
  Schemas,
  ErrbackName extends string,
  ActionName extends string = string,
> {
  readonly callbacks: { [N in Name]: N extends keyof Schemas ? z.output<Schemas[N]> : undefined };
  readonly errbacks: ErrbackName;
  readonly actions: ActionName;
  readonly params: unknown;
  readonly hooks: unknown;
  readonly super: unknown;
}
type ArgsOf<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** Declares a spider. Callbacks have names, not closures, because a request has to cross a queue as JSON. */
export function defineSpider<
  Name extends string,
  Items extends AnyItemType,
  Schemas extends KwargsSchemas = None,
  ErrbackName extends string = never,
  Shape extends z.ZodRawShape = None,
  ActionName extends string = never,
>(
  // Names come from the keys of `callbacks` and `errbacks` alone, never from the bodies, so nothing is circular.
  spider: {
    /** The schemas of the `-a` arguments. */
    readonly args?: Shape;
    /** The item types that it yields. */
    readonly items: readonly Items[];
    /** For each callback that takes arguments, their schema. */
    readonly cbKwargs?: Schemas & NoInfer<Record<Exclude<keyof Schemas, Name>, never>>;
    /** Each takes a response, and yields items and requests. */
    readonly callbacks: {
      [N in Name]: NoInfer<
        Callback<
          RoutesOf<Name, Schemas, ErrbackName, ActionName>,
          ArgsOf<Shape>,
          ReturnType<Items>,
          RoutesOf<Name, Schemas, ErrbackName, ActionName>['callbacks'][N]
        >
      >;
    };
    /** Each takes a failed request that names it, and yields as a callback does. */
    readonly errbacks?: {
      [E in ErrbackName]: NoInfer<
        Errback<RoutesOf<Name, Schemas, ErrbackName, ActionName>, ArgsOf<Shape>, ReturnType<Items>>
      >;
    };
    /** What can be done to a rendered page, by the names that `render: { action }` takes. */
    readonly actions?: { [A in ActionName]: NoInfer<Action<RoutesOf<Name, Schemas, ErrbackName>, ArgsOf<Shape>>> };
  } & NoInfer<
    Omit<SpiderOptions<RoutesOf<Name, Schemas, ErrbackName, ActionName>, ArgsOf<Shape>, ReturnType<Items>>, 'actions'>
  >,
): Spider & Typed<Traits<Name, Schemas, ErrbackName, Shape, ReturnType<Items>, None, None>> {
  return checkSpider(spider);
}
