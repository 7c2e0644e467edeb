import { toError } from '../base/errors.ts';
import { kindOf } from '../base/json.ts';
import type { Yields } from './spider.ts';

/** All that a spider's function gives, up to the error that ends it if one does. */
export async function collect<T>(produce: () => Yields<T>): Promise<{ values: T[]; error?: Error }> {
  const values: T[] = [];
  try {
    const yielded = (await produce()) ?? [];
    // Awaiting each value of a plain generator would cost more than making it.
    if (typeof yielded === 'object' && Symbol.iterator in yielded) for (const value of yielded) values.push(value);
    else if (Symbol.asyncIterator in Object(yielded)) for await (const value of yielded) values.push(value);
    else throw new TypeError(`It returned ${kindOf(yielded)}. Yield items and requests, or return an array of them.`);
    return { values };
  } catch (error) {
    return { values, error: toError(error) };
  }
}
