import { z } from 'zod';
import { UsageError } from '../base/errors.ts';

/** Names one value or one set that a crawl's workers share. `defineState` makes it. */
export interface State<Schema extends z.ZodType = z.ZodType> {
  readonly name: string;
  readonly schema: Schema;
  /** One of many with this schema, such as one for each shop. */
  at(key: string | number): State<Schema>;
}

type SetOf<Member extends z.ZodType> = State<z.ZodSet<Member>>;
type NoSet<Schema> = Schema extends z.ZodSet ? 'A set is only added to. Use add()' : unknown;

/**
 * What a crawl's workers share. A call sees all that was written before its request was queued. A write need not be
 * awaited: the call's requests and items go on only once it is safe.
 */
export interface SharedState {
  /** All the members of a set. */
  get<Member extends z.ZodType>(state: SetOf<Member>): Promise<ReadonlySet<z.output<Member>>>;
  /** The value, frozen, or undefined if there is none. */
  get<Schema extends z.ZodType>(state: State<Schema>): Promise<z.output<Schema> | undefined>;
  /** The last write stands. A callback that is repeated writes again, perhaps over a later value. */
  set<Schema extends z.ZodType>(state: State<Schema> & NoSet<Schema>, value: z.input<Schema>): Promise<void>;
  /** The first write stands, and every caller is given that value. */
  setIfAbsent<Schema extends z.ZodType>(
    state: State<Schema> & NoSet<Schema>,
    value: z.input<Schema>,
  ): Promise<z.output<Schema>>;
  /** True for the one request of the crawl that adds this member first, and for each repeat of that request. */
  add<Member extends z.ZodType>(state: SetOf<Member>, member: z.input<Member>): Promise<boolean>;
  has<Member extends z.ZodType>(state: SetOf<Member>, member: z.input<Member>): Promise<boolean>;
}

function named<Schema extends z.ZodType>(name: string, schema: Schema): State<Schema> {
  return { name, schema, at: (key) => named(`${name}[${JSON.stringify(String(key))}]`, schema) };
}

/** Declares state for `this.state`: a set if the schema is `z.set(…)`, and otherwise a value. Each crawl has its own. */
export function defineState<Schema extends z.ZodType>(name: string, schema: Schema): State<Schema> {
  if (typeof name !== 'string' || !/^[\w.-]{1,100}$/.test(name) || !(schema instanceof z.ZodType))
    throw new UsageError(
      "defineState takes a name of letters, digits, _, . and -, and a schema: ('seen', z.set(z.string())).",
    );
  return named(name, schema);
}
