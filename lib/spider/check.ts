import { UsageError } from '../base/errors.ts';
import { isPlainObject } from '../base/json.ts';
import { checkSettings } from '../settings/settings.ts';
import type { Spider } from './spider.ts';

/** Spiders are loaded without a type check, so what the compiler would have caught is caught here. */
export function checkSpider(value: unknown): Spider {
  if (!isPlainObject(value) || typeof value.name !== 'string' || !/^[A-Za-z\d][\w.-]{0,63}$/.test(value.name)) {
    throw new UsageError('A spider needs a name of up to 64 letters, digits, _, . and -.');
  }
  if (!Array.isArray(value.items) || !isPlainObject(value.callbacks)) {
    throw new UsageError(
      `Spider ${value.name} needs "items", a list of item types, and "callbacks", an object of functions.`,
    );
  }
  const spider = value as unknown as Spider;
  checkSettings(spider.settings ?? {});
  return spider;
}
