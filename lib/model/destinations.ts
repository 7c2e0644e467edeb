import { z } from 'zod';
import { describeIssues, UsageError } from '../base/errors.ts';
import { sha1 } from '../base/hash.ts';
import type { Item } from './item.ts';
import { Secret, secret } from './request/secret.ts';

/** A value as it is stored: a time is ISO 8601 text. */
type Stored<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Stored<T[K]> } : T;

/** What has become of one row. */
export type Change<I extends Item = Item> = I extends Item
  ? {
      readonly change: 'added' | 'changed' | 'removed';
      readonly table: I['table'];
      /** The URL of the page that yields the row, or that did. */
      readonly page: string | null;
      /** As it is now, or if removed as it was. */
      readonly row: Stored<I['data']>;
      /** Of a changed row, the fields that differ. */
      readonly fields?: {
        readonly [K in keyof I['data']]?: Readonly<Record<'old' | 'new', Stored<I['data'][K]>>>;
      };
    }
  : never;

/** Some changes of one table. After a crash or a failure a batch may come again, with the same `id`. */
export interface ChangeBatch<I extends Item = Item> {
  readonly id: string;
  readonly spider: string;
  /** The published crawl that the delivery leads up to. */
  readonly crawl: string;
  readonly changes: readonly Change<I>[];
}

export interface DeliveryContext {
  /** Aborts when this call has run out of time. */
  readonly signal: AbortSignal;
  /** A secret's value. */
  secret(this: void, name: string): Promise<string>;
}

export type ChunkItem = Item<
  'chunks',
  { id: string; url: string; title: string | null; headings: string[]; markdown: string }
>;

/** It has taken the batch once it returns. */
export type DestinationFunction<I extends Item = Item> = {
  take(batch: ChangeBatch<I>, context: DeliveryContext): void | Promise<void>;
}['take'];

export interface DestinationOptions {
  /** What `status` calls it. Under a new name it starts from nothing. */
  readonly name?: string;
  /** Follow only this table. */
  readonly table?: string;
  /** Follow the chunks of `documents` in place of rows. A number is their size in characters. */
  readonly chunks?: true | number;
}

/** What `toPostgres`, `toWebhook`, `toFile` and `toFunction` give. */
export type Target<I extends Item = Item> = DestinationOptions & { readonly name: string } & (
    | { readonly kind: 'postgres'; readonly url: string | Secret }
    | { readonly kind: 'webhook'; readonly url: string | Secret; readonly secret?: Secret }
    | { readonly kind: 'file'; readonly path: string }
    | { readonly kind: 'function'; readonly take: DestinationFunction<I> }
  );

export type Destination<I extends Item = Item> = Target<I> | DestinationFunction<I>;

/** A webhook's URL, or a test for the changes to tell those webhooks of. */
export type Alert<I extends Item = Item> = string | Secret | { when(change: Change<I>): unknown };

const address = z.union([z.string().min(1), z.instanceof(Secret)], 'expected a URL or a secret()');
const aFunction = z.custom((value) => typeof value === 'function', 'expected a function');
const common = {
  name: z.string().min(1).max(200).optional(),
  table: z.string().optional(),
  chunks: z.union([z.literal(true), z.int().min(1)]).optional(),
};

function check(subject: string, options: unknown, shape: z.ZodRawShape): void {
  const { error } = z.strictObject({ ...common, ...shape }).safeParse(options, { jitless: true });
  if (error) throw new UsageError(`${subject} has bad options: ${describeIssues(error.issues)}.`);
}

const SCHEMES = { postgres: /^postgres(?:ql)?:\/\//i, webhook: /^https?:\/\//i };

export const kindOfUrl = (url: string): keyof typeof SCHEMES | undefined =>
  SCHEMES.postgres.test(url) ? 'postgres' : SCHEMES.webhook.test(url) ? 'webhook' : undefined;

/** The error does not quote the text, which may hold a password. */
export function parseAddress(kind: keyof typeof SCHEMES, text: string): URL {
  const url = kindOfUrl(text) === kind && URL.parse(text);
  if (url) return url;
  const start = kind === 'postgres' ? 'postgres://' : 'https:// or http://';
  throw new UsageError(
    `A destination's URL must start with ${start} and name a host, and its password must be percent-encoded.`,
  );
}

export function withoutPassword(url: URL): string {
  const bare = new URL(url);
  bare.password = '';
  if (bare.searchParams.has('password')) bare.searchParams.delete('password');
  return bare.href;
}

export const hasPassword = (url: URL): boolean => withoutPassword(url) !== url.href;

/** A query is left out, as it often holds a token. Its digest tells two such URLs apart. */
function nameOfAddress(kind: keyof typeof SCHEMES, given: string | Secret): string {
  if (given instanceof Secret) return `secret:${given.secret}`;
  const { protocol, host, pathname, search } = new URL(withoutPassword(parseAddress(kind, given)));
  return `${protocol}//${host}${pathname}${search && `?${sha1(search).slice(0, 6)}`}`;
}

function named(place: string, { name, table, chunks }: DestinationOptions): { name: string } {
  return { name: name ?? (chunks ? `${place} (chunks)` : table ? `${place} (${table})` : place) };
}

/** Keeps a table for each item in a PostgreSQL database. */
export function toPostgres(options: DestinationOptions & { readonly url: string | Secret }): Target {
  check('toPostgres', options, { url: address });
  return { ...options, ...named(nameOfAddress('postgres', options.url), options), kind: 'postgres' };
}

/** Posts batches of changes as JSON, and with a `secret` signs them by the Standard Webhooks scheme. */
export function toWebhook(
  options: DestinationOptions & { readonly url: string | Secret; readonly secret?: Secret },
): Target {
  check('toWebhook', options, { url: address, secret: z.instanceof(Secret).optional() });
  return { ...options, ...named(nameOfAddress('webhook', options.url), options), kind: 'webhook' };
}

/** Keeps the current rows in a file of any export format, on disk or at `s3://`. */
export function toFile(options: DestinationOptions & { readonly path: string }): Target {
  check('toFile', options, { path: z.string().min(1) });
  return { ...options, ...named(options.path, options), kind: 'file' };
}

/** Your own function, with a name or a part of the rows to follow. */
export function toFunction(
  options: DestinationOptions & { readonly chunks: true | number },
  take: DestinationFunction<ChunkItem>,
): Target;
export function toFunction<I extends Item = Item>(
  options: DestinationOptions,
  take: DestinationFunction<I>,
): Target<NoInfer<I>>;
export function toFunction(options: DestinationOptions, take: DestinationFunction): Target {
  check('toFunction', { ...options, take }, { take: aFunction });
  return { ...options, ...named(`function ${take.name}`.trim(), options), kind: 'function', take };
}

export const asTarget = (destination: Destination): Target =>
  typeof destination === 'function' ? toFunction({}, destination) : destination;

/** Two of one name would share a cursor, and each miss what the other got. */
export function targetsOf(destinations: readonly Destination[] = []): Target[] {
  const targets = destinations.map(asTarget);
  const twin = targets.find(({ name }, at) => targets.findIndex((other) => other.name === name) < at);
  if (!twin) return targets;
  throw new UsageError(
    `Two destinations are called "${twin.name}". Give one a "name", for a function as in toFunction({ name: 'index' }, …).`,
  );
}

export const deliveryShape = {
  destinations: z
    .array(
      z.union(
        [aFunction, z.looseObject({ kind: z.enum(['postgres', 'webhook', 'file', 'function']), name: z.string() })],
        'expected a function, or what toPostgres, toWebhook, toFile or toFunction gives',
      ),
    )
    .optional(),
  alerts: z
    .array(
      z.union(
        [z.string().regex(SCHEMES.webhook), z.instanceof(Secret), z.strictObject({ when: aFunction })],
        "expected a webhook's URL, a secret() or { when }",
      ),
    )
    .optional(),
};

/** The variable in which the command line keeps a URL that has a password, so that only the rest is stored. */
export const passwordVariable = (bareUrl: string): string => `DRAGLINE_TO_${sha1(bareUrl).slice(0, 16)}`;

/** Whether `--to` could store this text. */
export function isStorable(text: string): boolean {
  const url = URL.parse(text);
  return url ? !hasPassword(url) : !text.includes('://');
}

/** What `--to` names: a database, a webhook, a file, or with `secret:NAME` a URL that is kept secret. */
export async function targetNamed(
  text: string,
  reveal: (name: string) => Promise<string | undefined>,
): Promise<Target> {
  if (text.startsWith('secret:')) {
    const url = secret(text.slice('secret:'.length));
    // If it cannot be read, that is this destination's failure, and shows when it is opened.
    const value = await reveal(url.secret).catch(() => '');
    return kindOfUrl(value ?? '') === 'webhook' ? toWebhook({ url }) : toPostgres({ url });
  }
  const kind = kindOfUrl(text);
  if (!kind) return toFile({ path: text });
  const url = (await reveal(passwordVariable(text))) ?? text;
  return kind === 'webhook' ? toWebhook({ url }) : toPostgres({ url });
}
