import { z } from 'zod';
import { describeIssues, UsageError } from '../../base/errors.ts';
import { isPlainObject, kindOf } from '../../base/json.ts';
import { suggest } from '../../base/suggest.ts';
import type { AnyItemType } from '../../model/item.ts';
import { checkSettings } from '../../model/settings/settings.ts';
import { Call, type Functions } from '../call.ts';
import { checkLayer, checkSpider } from '../check.ts';
import type { KwargsSchemas, None, Spider, Traits, Typed, Yields } from '../spider.ts';
import { joinSteps } from './steps.ts';
import type { Extended, Filled, GivenParams, Layer, NewHooks, NoTraits, Overrides } from './types.ts';

/** What spiders share. It is not run by itself: `extendSpider` makes a spider of it. */
export interface Base<T extends Traits = Traits> extends Typed<T> {
  readonly isBase: true;
}

/** A base or a spider, with all that it inherits, and before its parameters are filled in. */
type Definition = Partial<Omit<Spider, 'params'>> & {
  readonly params?: z.ZodRawShape;
  readonly given?: object;
};

const definitions = new WeakMap<object, Definition>();

const LISTS = ['startUrls', 'allowedDomains', 'sitemapUrls'] as const;

function definitionOf(parent: unknown): Definition {
  if (isPlainObject(parent) && (definitions.has(parent) || 'callbacks' in parent))
    return definitions.get(parent) ?? (checkSpider(parent) as Definition);
  throw new UsageError(`Only a base or a spider can be extended, and this is ${kindOf(parent)}. Check its import.`);
}

function mapValues<A, B>(record: Readonly<Record<string, A>> = {}, map: (value: A) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));
}

/** A callback may give nothing, or a promise, neither of which `yield*` takes. */
function iterable(result: Yields<unknown>): Iterable<unknown> | AsyncIterable<unknown> {
  if (!(result instanceof Promise)) return result ?? [];
  return (async function* () {
    yield* (await result) ?? [];
  })();
}

/** What `this.super` has in the functions of a child of `parent`. */
function originalsOf({ callbacks, errbacks, hooks, ...parent }: Definition): Functions {
  const yielding = { ...errbacks, ...callbacks, startRequests: parent.startRequests ?? (() => {}) } as Functions;
  return {
    ...mapValues(
      yielding,
      (original) =>
        function (this: unknown, ...given: unknown[]) {
          return iterable(original.apply(this, given) as Yields<unknown>);
        },
    ),
    ...hooks,
    closed: (parent.closed ?? (() => {})) as Functions[string],
  };
}

function extend(subject: string, parent: Definition, own: Definition): Definition {
  const originals = originalsOf(parent);
  const withSuper = (act: unknown): never =>
    function (this: Call, ...given: unknown[]) {
      return (act as Functions[string]).apply(Call.withSuper(this, originals), given);
    } as never;
  const all: Definition = {
    ...parent,
    ...own,
    ...joinSteps(parent, own),
    items: [...new Set([...(parent.items ?? []), ...(own.items ?? [])])],
    args: { ...parent.args, ...own.args },
    params: { ...parent.params, ...own.params },
    cbKwargs: { ...parent.cbKwargs, ...own.cbKwargs },
    settings: { ...checkSettings(parent.settings ?? {}), ...checkSettings(own.settings ?? {}) },
    callbacks: { ...parent.callbacks, ...mapValues(own.callbacks, withSuper) },
    errbacks: { ...parent.errbacks, ...mapValues(own.errbacks, withSuper) },
    actions: { ...parent.actions, ...own.actions },
    hooks: { ...parent.hooks, ...mapValues(own.hooks, withSuper) },
    ...Object.fromEntries(
      (['startRequests', 'requestFromUrl', 'sitemapFilter', 'closed'] as const).flatMap((name) =>
        own[name] ? [[name, withSuper(own[name])]] : [],
      ),
    ),
  };
  const twin = Object.keys(all.hooks!).find((name) => Object.hasOwn({ ...all.callbacks, ...all.errbacks }, name));
  if (twin) throw new UsageError(`${subject} has both a hook and a callback named ${twin}. Rename one.`);
  return all;
}

function assertKnown(subject: string, kind: string, given: object = {}, known: object = {}): void {
  const names = Object.keys(known);
  const name = Object.keys(given).find((name) => !names.includes(name));
  if (name === undefined) return;
  const hint = suggest(name, names) || (names.length > 0 ? ` There are: ${names.join(', ')}.` : '');
  throw new UsageError(`${subject} gives the ${kind} "${name}", which its base does not have.${hint}`);
}

/** Declares what spiders share: any of a spider's options but its name, with `params` and `hooks` for what differs. */
export function defineBase<
  Name extends string = never,
  Items extends AnyItemType = never,
  Schemas extends KwargsSchemas = None,
  ErrbackName extends string = never,
  Shape extends z.ZodRawShape = None,
  Params extends z.ZodRawShape = None,
  Hooks = None,
>(
  base: BaseOptions<NoTraits, Name, Items, Schemas, ErrbackName, Shape, Params, Hooks>,
): Base<Extended<NoTraits, Name, Items, Schemas, ErrbackName, Shape, Params, Hooks>>;
/** A base on another base, or on a spider. To give one of its parameters a value, declare it again with a default. */
export function defineBase<
  Parent extends Traits,
  Name extends string = never,
  Items extends AnyItemType = never,
  Schemas extends KwargsSchemas = None,
  ErrbackName extends string = never,
  Shape extends z.ZodRawShape = None,
  Params extends z.ZodRawShape = None,
  Hooks = None,
>(
  parent: Typed<Parent>,
  base: BaseOptions<Parent, Name, Items, Schemas, ErrbackName, Shape, Params, Hooks>,
): Base<Extended<Parent, Name, Items, Schemas, ErrbackName, Shape, Params, Hooks>>;
export function defineBase(...given: unknown[]): Base {
  const own = given.at(-1);
  checkLayer('A base', own, 'base');
  const base = { isBase: true } as const;
  definitions.set(base, extend('A base', given.length > 1 ? definitionOf(given[0]) : {}, own as Definition));
  return base;
}

type BaseOptions<
  Parent extends Traits,
  Name extends string,
  Items extends AnyItemType,
  Schemas,
  ErrbackName extends string,
  Shape,
  Params,
  Hooks,
  T extends Traits = Extended<Parent, Name, Items, Schemas, ErrbackName, Shape, Params, Hooks>,
> = Layer<T, Parent, Name, Items, Schemas, ErrbackName, Shape> & {
  /** The schemas of the values that each spider gives, and that functions find in `this.params`. */
  readonly params?: Params;
  /** Functions that a spider may replace, called through `this.hooks`. List them before the functions that call them. */
  readonly hooks?: NewHooks<Hooks, T, Parent> &
    NoInfer<Overrides<Extended<Parent, Name, Items, Schemas, ErrbackName, Shape, Params>, Parent>>;
};

/**
 * Makes a spider from a base or from another spider. Items, arguments, callbacks, errbacks, actions, hooks, settings, pipelines
 * and middleware add to the parent's. Any other option takes the place of the parent's.
 */
export function extendSpider<
  Parent extends Traits,
  Name extends string = never,
  Items extends AnyItemType = never,
  Schemas extends KwargsSchemas = None,
  ErrbackName extends string = never,
  Shape extends z.ZodRawShape = None,
>(
  parent: Typed<Parent>,
  spider: ChildOptions<Parent, Name, Items, Schemas, ErrbackName, Shape>,
): Spider & Typed<Extended<Parent, Name, Items, Schemas, ErrbackName, Shape, Filled<Parent['params']>>>;
export function extendSpider(parent: unknown, spider: unknown): Spider {
  const inherited = definitionOf(parent);
  const subject = isPlainObject(spider) && typeof spider.name === 'string' ? `Spider ${spider.name}` : 'A spider';
  checkLayer(subject, spider, 'child');
  const { params: values, ...own } = spider as Spider;
  assertKnown(subject, 'parameter', values, inherited.params);
  assertKnown(subject, 'hook', own.hooks, inherited.hooks);
  const definition = extend(subject, inherited, { ...own, given: { ...inherited.given, ...values } });
  const { given, ...options } = definition;
  const { data: params, error } = z.object(definition.params).safeParse(given, { jitless: true });
  if (error) throw new UsageError(`${subject} has bad params: ${describeIssues(error.issues)}.`);
  const lists = LISTS.flatMap((name) => {
    const list = options[name] as unknown;
    return typeof list === 'function' ? [[name, (args: object): unknown => list(args, params)]] : [];
  });
  const made = checkSpider({ ...options, ...Object.fromEntries(lists), params }, true);
  definitions.set(made, definition);
  return made;
}

type ChildOptions<
  Parent extends Traits,
  Name extends string,
  Items extends AnyItemType,
  Schemas,
  ErrbackName extends string,
  Shape,
  T extends Traits = Extended<Parent, Name, Items, Schemas, ErrbackName, Shape>,
> = Layer<T, Parent, Name, Items, Schemas, ErrbackName, Shape> &
  NoInfer<GivenParams<Parent['params']>> & {
    readonly name: string;
    /** Each takes the place of the base's, and finds that in `this.super`. */
    readonly hooks?: NoInfer<Overrides<T, Parent>>;
  };
