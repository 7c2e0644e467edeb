import { z } from 'zod';
import { describeIssues, UsageError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import { suggest } from '../base/suggest.ts';
import { valueFromText } from '../model/settings/from-text.ts';
import type { FromArgs, Spider } from './spider.ts';

export type Args = Readonly<Record<string, unknown>>;

/** Validates a crawl's arguments. Text, as `-a` gives it, is read as the type that the spider declares. */
export function parseArgs(spider: Spider, given: JsonObject): Args {
  const shape = spider.args ?? {};
  const values = Object.entries(given).map(([name, value]): [string, unknown] => {
    if (!Object.hasOwn(shape, name)) {
      throw new UsageError(
        `Spider ${spider.name} has no argument ${name}.${suggest(name, Object.keys(shape)) || ' Declare it in "args".'}`,
      );
    }
    return [name, typeof value === 'string' ? valueFromText(shape[name] as z.ZodType, value) : value];
  });
  const { data, error } = z.object(shape).safeParse(Object.fromEntries(values));
  if (error)
    throw new UsageError(
      `Bad arguments for spider ${spider.name}: ${describeIssues(error.issues)}. Give each as -a name=value.`,
    );
  return data;
}

export function listFrom(list: FromArgs<Args> | undefined, args: Args): readonly string[] {
  return typeof list === 'function' ? list(args) : (list ?? []);
}
