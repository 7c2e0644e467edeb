import { z } from 'zod';
import { UsageError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';

/** One row, tagged with the table that it belongs to. */
export interface Item<Table extends string = string, Data = unknown> {
  readonly table: Table;
  readonly data: Data;
}

type DayField = z.ZodISODate | { unwrap(): DayField };
type DayNames<Shape> = {
  [Name in keyof Shape]: Shape[Name] extends z.ZodArray ? never : Shape[Name] extends DayField ? Name : never;
}[keyof Shape];
/** A field that is a `z.iso.date()` also takes what `parseDate` gives. */
type Fields<Schema extends z.ZodObject, Input = z.input<Schema>, Days = DayNames<Schema['shape']>> = [Days] extends [
  never,
]
  ? Input
  : { [Name in keyof Input]: Input[Name] | (Name extends Days ? Date & { readonly day: string } : never) };

function isDayField({ _zod: { def } }: z.core.$ZodType): boolean {
  return 'innerType' in def ? isDayField(def.innerType as z.core.$ZodType) : 'format' in def && def.format === 'date';
}

function withDays(data: Record<string, unknown>, names: readonly string[]): unknown {
  const days = names.flatMap((name) =>
    data[name] instanceof Date && 'day' in data[name] ? [[name, data[name].day]] : [],
  );
  return { ...data, ...Object.fromEntries(days) };
}

/** Builds items. It is a call because TypeScript does not check a yielded literal for stray fields. */
export interface ItemType<Table extends string, Schema extends z.ZodObject> {
  (fields: Fields<Schema>): Item<Table, z.output<Schema>>;
  readonly table: Table;
  readonly schema: Schema;
  readonly key?: readonly string[];
}
export type AnyItemType = ((fields: never) => Item) & {
  readonly table: string;
  readonly schema: z.ZodObject;
  readonly key?: readonly string[];
};

function checkKey(table: string, fields: readonly string[], options: object): readonly string[] | undefined {
  const { key, ...others } = options as { key?: unknown };
  const [stray] = Object.keys(others);
  if (stray !== undefined)
    throw new UsageError(`The item ${table} has the unknown option "${stray}". There is only: key.`);
  if (key === undefined) return undefined;
  const names = [key].flat().map(String);
  const unknown = names.length === 0 ? '' : names.find((name) => !fields.includes(name));
  if (unknown === undefined) return names;
  throw new UsageError(
    `The key of item ${table} must name its fields, and "${unknown}" is none.${suggest(unknown, fields) || ` There are: ${fields.join(', ')}.`}`,
  );
}

/**
 * Declares a table: its TypeScript type, its validation and its SQL columns.
 * An item is validated in the pipeline stage, so that an invalid one does not fail its page.
 */
export function defineItem<Table extends string, Shape extends z.ZodRawShape>(
  table: Table,
  fields: Shape,
  options: {
    /** The field or fields that tell one row from another from crawl to crawl. By default, a row's page does. */
    readonly key?: NoInfer<Extract<keyof Shape, string> | readonly Extract<keyof Shape, string>[]>;
  } = {},
): ItemType<Table, z.ZodObject<Shape, z.core.$strict>> {
  if (!/^[a-z][a-z\d_]{0,99}$/.test(table)) {
    throw new UsageError(
      `"${table}" cannot name a table. Use lower-case letters, digits and _, starting with a letter.`,
    );
  }
  const schema = z.strictObject(fields);
  const days = Object.keys(fields).filter((name) => fields[name]?._zod && isDayField(fields[name]));
  const build = (data: Record<string, unknown>): Item<Table, z.output<typeof schema>> => ({
    table,
    data: (days.length > 0 ? withDays(data, days) : data) as z.output<typeof schema>,
  });
  const key = checkKey(table, Object.keys(fields), options);
  return Object.assign(build, { table, schema, key }) as ItemType<Table, z.ZodObject<Shape, z.core.$strict>>;
}

export function isItem(value: unknown): value is Item {
  return typeof value === 'object' && value !== null && 'table' in value && 'data' in value;
}

/** Half of Athena's limit for a row. */
export const MAX_ROW_BYTES = 16_000_000;
