import { toError } from '../base/errors.ts';
import { kindOf } from '../base/json.ts';
import { RequestError } from '../model/request/errors.ts';
import { type Clock, within } from '../ports/clock.ts';
import type { SpiderContext } from './context.ts';
import type { Yields } from './spider.ts';

export type Functions = Readonly<Record<string, (this: unknown, ...given: unknown[]) => unknown>>;

/** The members of a context that belong to one call, and are made when asked for: few calls ask, and each costs. */
export type OfTheCall = 'signal' | 'hooks' | 'super';

/** The key under which a context has its spider's hooks. */
export const HOOKS = Symbol('hooks');

function boundTo(call: Call, functions: Functions = {}): Functions {
  return Object.fromEntries(Object.entries(functions).map(([name, act]) => [name, act.bind(call)]));
}

/** The context of one call into the user's code. */
export class Call {
  declare readonly [HOOKS]?: Functions;
  #controller: AbortController | undefined;
  /** The call that this is a part of, and whose time it shares. */
  #whole: Call = this;
  #originals: Functions | undefined;

  get signal(): AbortSignal {
    return (this.#whole.#controller ??= new AbortController()).signal;
  }

  get hooks(): unknown {
    return boundTo(this, this[HOOKS]);
  }

  get super(): unknown {
    return boundTo(this, this.#originals);
  }

  /** The same call, as seen by a function that has taken the place of one of `originals`. */
  static withSuper(call: Call, originals: Functions): Call {
    const part = Object.assign(new Call(), call);
    [part.#whole, part.#originals] = [call.#whole, originals];
    return part;
  }

  /** The same call, with the hooks of another copy of its spider. */
  static withHooks(call: Call, hooks: Functions | undefined): Call {
    return Object.assign(Call.withSuper(call, {}), { [HOOKS]: hooks });
  }

  static abort(call: Call, reason: Error): void {
    (call.#controller ??= new AbortController()).abort(reason);
  }

  static hasTimedOut(context: object): boolean {
    return #whole in context && context.#whole.#controller?.signal.aborted === true;
  }
}

/** A copy of a context with these fields added, and with a signal of its own. A spread would lose the signal. */
export function newCall<C extends Omit<SpiderContext, OfTheCall>, More extends object = object>(
  context: C,
  more?: More,
): Call & C & More {
  return Object.assign(new Call(), context, more);
}

export function callbackTimeout(seconds: number): RequestError {
  return new RequestError('callback timeout', `It did not end within CALLBACK_TIMEOUT (${seconds} s).`);
}

/**
 * Gives up on user code that awaits for too long, and aborts the signal of its call. The limit defaults to
 * `CALLBACK_TIMEOUT`. Code that spins is ended from outside the process.
 */
export function withDeadline<C extends Call & SpiderContext, T>(
  clock: Clock,
  call: C,
  work: (call: C) => T | Promise<T>,
  limitMs = call.settings.callbackTimeout * 1000,
  tooLate = (): Error => callbackTimeout(call.settings.callbackTimeout),
): Promise<T> {
  const abort = (): Error => {
    const error = tooLate();
    Call.abort(call, error);
    return error;
  };
  return within(clock, limitMs, abort, () => work(call));
}

/** Takes the values that it wants, while a callback is still giving more, and gives back the rest. */
export type Drain<T> = (values: readonly T[]) => T[];

const DRAINED_AT_ONCE = 1000;

/** All that a spider's function gives, up to the error that ends it if one does. One that has timed out is not asked for more. */
export async function collect<T>(
  context: object,
  produce: () => Yields<T>,
  drain?: Drain<T>,
): Promise<{ values: T[]; error?: Error }> {
  const values: T[] = [];
  let kept = 0;
  const add = (value: T): void => {
    if (values.push(value) - kept >= DRAINED_AT_ONCE && drain) kept = values.push(...drain(values.splice(kept)));
  };
  try {
    const yielded = (await produce()) ?? [];
    // Awaiting each value of a plain generator would cost more than making it.
    if (typeof yielded === 'object' && Symbol.iterator in yielded) for (const value of yielded) add(value);
    else if (Symbol.asyncIterator in Object(yielded)) {
      for await (const value of yielded) {
        if (Call.hasTimedOut(context)) break;
        add(value);
      }
    } else throw new TypeError(`It returned ${kindOf(yielded)}. Yield items and requests, or return an array of them.`);
    return { values };
  } catch (error) {
    return { values, error: toError(error) };
  }
}
