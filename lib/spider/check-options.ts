import { z } from 'zod';
import { describeIssues, UsageError } from '../base/errors.ts';
import { isPlainObject, kindOf } from '../base/json.ts';
import { spelling } from '../base/spelling.ts';
import { suggest } from '../base/suggest.ts';

export const aFunction = z.custom((value) => typeof value === 'function', 'expected a function');

/** Accepts any object with this method. */
export function having(method: string, message: string): z.ZodType {
  return z.custom((value) => typeof (value as Record<string, unknown> | null)?.[method] === 'function', message);
}

/**
 * Refuses an option that is unknown or of the wrong kind. `subject` starts the message, as in "Spider books".
 * `advice` says what to do in place of a name that users bring from Scrapy.
 */
export function checkOptions(
  subject: string,
  options: unknown,
  shape: Readonly<Record<string, z.ZodType>>,
  advice: Readonly<Record<string, string>> = {},
): void {
  if (!isPlainObject(options)) throw new UsageError(`${subject} takes an object of options, not ${kindOf(options)}.`);
  const names = Object.keys(shape);
  for (const name of Object.keys(options)) {
    if (names.includes(name)) continue;
    const advised = Object.entries(advice).find(([known]) => spelling(known) === spelling(name));
    throw new UsageError(`${subject} has no option "${name}".${advised ? ` ${advised[1]}` : suggest(name, names)}`);
  }
  for (const [name, schema] of Object.entries(shape)) {
    const { error } = schema.safeParse(options[name]);
    if (!error) continue;
    const issues = error.issues.map(({ path, message }) => ({ path: [name, ...path], message }));
    throw new UsageError(
      options[name] === undefined ? `${subject} needs "${name}".` : `${subject} has a bad ${describeIssues(issues)}.`,
    );
  }
}
