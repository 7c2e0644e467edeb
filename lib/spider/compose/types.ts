import type { z } from 'zod';
import type { Stats } from '../../model/crawl.ts';
import type { AnyItemType } from '../../model/item.ts';
import type { Request } from '../../model/request/request.ts';
import type { Failure, SpiderContext } from '../context.ts';
import type { Response } from '../response/response.ts';
import type { Callback, Errback, None, RoutesOf, SpiderOptions, Traits, Typed, Yields } from '../spider.ts';

type Over<Inherited, Own> = {
  [K in keyof Inherited | keyof Own]: K extends keyof Own ? Own[K] : Inherited[K & keyof Inherited];
};
type Values<Shape> = Shape extends z.ZodRawShape ? z.output<z.ZodObject<Shape>> : never;

/** What a base with no parent inherits. */
export type NoTraits = Traits<never, None, never, None, never, None, None>;

/** A parent's types with a child's over them. A hook keeps the type that its base gave it. */
export type Extended<
  Parent extends Traits,
  Name extends string,
  Items extends AnyItemType,
  Schemas,
  ErrbackName extends string,
  Shape,
  Params = None,
  Hooks = None,
> = Traits<
  Parent['callbacks'] | Name,
  Over<Parent['cbKwargs'], Schemas>,
  Parent['errbacks'] | ErrbackName,
  Over<Parent['args'], Shape>,
  Parent['item'] | ReturnType<Items>,
  Over<Parent['params'], Params>,
  Over<Hooks, Parent['hooks']>
>;

type Results<T extends Traits> = T['item'] | Request<T['callbacks']>;
type PlainRoutes<T extends Traits> = RoutesOf<T['callbacks'], T['cbKwargs'], T['errbacks']>;
/** For `yield*` and `for await`, in an async generator. */
type Yielded<T> = Iterable<T> | AsyncIterable<T>;

/** The parent's own functions, whatever the child has put in their place. */
type Originals<T extends Traits> = {
  readonly [N in T['callbacks']]: (
    response: Response,
    ...cbKwargs: N extends keyof T['cbKwargs'] ? [cbKwargs: z.output<T['cbKwargs'][N]>] : []
  ) => Yielded<Results<T>>;
} & { readonly [N in T['errbacks']]: (failure: Failure) => Yielded<Results<T>> } & T['hooks'] & {
    startRequests(): Yielded<Request<T['callbacks']>>;
    closed(reason: string, stats: Stats): void | Promise<void>;
  };

interface RoutesIn<T extends Traits, Parent extends Traits> extends PlainRoutes<T> {
  readonly params: Values<T['params']>;
  readonly hooks: T['hooks'];
  readonly super: Originals<Parent>;
}

/** `this` in the functions of a base, of a spider, and of all that extend it: for a helper in another place. */
export type ContextOf<Parent> =
  Parent extends Typed<infer T extends Traits>
    ? SpiderContext<Omit<RoutesIn<T, NoTraits>, 'super'>, Values<T['args']>>
    : never;

type Spread<Value, T extends Traits> = [Value] extends [Results<Traits>] ? Results<T> : Value;
/** A hook that yields items or requests may, in a child, yield the child's too. */
type Widened<Result, T extends Traits> =
  Result extends Generator<infer Value>
    ? Iterable<Spread<Value, T>>
    : Result extends AsyncGenerator<infer Value>
      ? Yielded<Spread<Value, T>>
      : Result;
type Routed<Given, T extends Traits> = {
  [K in keyof Given]: Given[K] extends Response ? Response<PlainRoutes<T>> : Given[K];
};

type Context<T extends Traits, Parent extends Traits> = SpiderContext<RoutesIn<T, Parent>, Values<T['args']>>;

export type Overrides<T extends Traits, Parent extends Traits> = {
  readonly [K in keyof Parent['hooks']]?: Parent['hooks'][K] extends (...given: infer Given) => infer Result
    ? (this: Context<T, Parent>, ...given: Routed<Given, T>) => Widened<Result, T>
    : never;
};

export type NewHooks<Hooks, T extends Traits, Parent extends Traits> = Hooks & ThisType<NoInfer<Context<T, Parent>>>;

/** The parameters of a spider, which has values for them that a child need not repeat. */
export type Filled<Shape> = { [K in keyof Shape]: Shape[K] extends z.ZodType ? z.ZodPrefault<Shape[K]> : never };

export type GivenParams<Shape> = Shape extends z.ZodRawShape
  ? None extends z.input<z.ZodObject<Shape>>
    ? { readonly params?: z.input<z.ZodObject<Shape>> }
    : { readonly params: z.input<z.ZodObject<Shape>> }
  : never;

type List<T extends Traits> =
  | readonly string[]
  | ((args: Values<T['args']>, params: Values<T['params']>) => readonly string[]);
type ListName = 'startUrls' | 'allowedDomains' | 'sitemapUrls';

/** With `NoInfer` inside a function's type and not around it, the compiler first infers the hooks that stand above. */
type Settled<T extends Traits, Parent extends Traits> = NoInfer<RoutesIn<T, Parent>>;

/** What a base and a child both may say. `T` is the outcome, and the other types are inferred from the keys. */
export type Layer<
  T extends Traits,
  Parent extends Traits,
  Name extends string,
  Items extends AnyItemType,
  Schemas,
  ErrbackName extends string,
  Shape,
> = {
  /** More `-a` arguments. */
  readonly args?: Shape;
  /** More item types. */
  readonly items?: readonly Items[];
  /** For each new callback that takes arguments, their schema. */
  readonly cbKwargs?: Schemas & NoInfer<Record<Exclude<keyof Schemas, Name>, never>>;
  /** One with an inherited name takes its place, and finds the original in `this.super`. */
  readonly callbacks?: {
    [N in Name]: Callback<
      Settled<T, Parent>,
      NoInfer<Values<T['args']>>,
      NoInfer<T['item']>,
      NoInfer<N extends keyof T['cbKwargs'] ? z.output<T['cbKwargs'][N]> : undefined>
    >;
  };
  readonly errbacks?: {
    [E in ErrbackName]: Errback<Settled<T, Parent>, NoInfer<Values<T['args']>>, NoInfer<T['item']>>;
  };
  /** Runs once, after `startUrls`, in a crawl that was seeded with no URLs. */
  startRequests?(
    this: SpiderContext<Settled<T, Parent>, NoInfer<Values<T['args']>>>,
  ): Yields<Request<NoInfer<T['callbacks']>>>;
} & NoInfer<
  Omit<SpiderOptions<RoutesIn<T, Parent>, Values<T['args']>, T['item']>, 'name' | 'startRequests' | ListName> & {
    readonly [K in ListName]?: List<T>;
  }
>;
