import { z } from 'zod';
import { describeIssues } from '../base/errors.ts';
import { assertJson, type JsonObject } from '../base/json.ts';

/** What may be said about a request besides its URL, callback and callback arguments. */
export interface RequestOptions<Errback extends string = string> {
  /** Defaults to GET. */
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  /** Yours alone: it comes back as `response.meta`, and Dragline never reads it. */
  readonly meta?: JsonObject;
  /** The errback that runs if the request fails or is ignored. */
  readonly errback?: Errback;
  /** Fetch it even if the crawl has seen it or it is off site. */
  readonly dontFilter?: boolean;
  /** Statuses besides 2xx that reach the callback. */
  readonly handleHttpstatusList?: readonly number[];
}

/** Plain data: exactly what travels through the queue. */
export interface Request<Callback extends string = string> extends RequestOptions {
  readonly url: string;
  /** Absent when only the spider's rules look at the page. */
  readonly callback?: Callback;
  readonly cbKwargs?: JsonObject;
  /** Whether the spider's rules are applied to the page. */
  readonly followRules?: boolean;
}

/** A spider's callbacks, each with its `cbKwargs` or undefined, and the names of its errbacks. */
export interface Routes {
  readonly callbacks: Record<string, unknown>;
  readonly errbacks: string;
}
export type CallbackName<R extends Routes> = Extract<keyof R['callbacks'], string>;
export type Kwargs<Args> = unknown extends Args
  ? { readonly cbKwargs?: JsonObject }
  : [Args] extends [undefined]
    ? { readonly cbKwargs?: never }
    : { readonly cbKwargs: Args };
/** The last argument of whatever builds a request: required only if the callback takes `cbKwargs`. */
export type OptionsFor<
  R extends Routes,
  N extends CallbackName<R>,
  Extra = unknown,
> = undefined extends R['callbacks'][N]
  ? [options?: RequestOptions<R['errbacks']> & Kwargs<R['callbacks'][N]> & Extra]
  : [options: RequestOptions<R['errbacks']> & Kwargs<R['callbacks'][N]> & Extra];

/** The one place where options become a request. */
export function createRequest<N extends string>(
  url: string,
  callback: N | undefined,
  options?: RequestOptions,
): Request<N> {
  return { ...options, url, callback };
}

/** A request is stored in its ledger row, and DynamoDB takes 400 KB an item. */
const MAX_REQUEST_BYTES = 256 * 1024;

const data = z.record(z.string(), z.unknown());
const requestSchema = z.strictObject({
  url: z.string(),
  callback: z.string().optional(),
  cbKwargs: data.optional(),
  followRules: z.boolean().optional(),
  method: z
    .string()
    .regex(/^[A-Za-z]+$/)
    .optional(),
  headers: z.record(z.string(), z.string()).optional(),
  body: z.string().optional(),
  meta: data.optional(),
  errback: z.string().optional(),
  dontFilter: z.boolean().optional(),
  handleHttpstatusList: z.array(z.int()).optional(),
} satisfies Record<keyof Request, z.ZodType>);

/** Throws unless the value is a request that can cross a queue, so that what works locally works deployed. */
export function assertRequest(value: unknown): asserts value is Request {
  const { error } = requestSchema.safeParse(value);
  if (error) {
    throw new TypeError(
      `Expected a request, or an item made by one of the spider's item types. ${describeIssues(error.issues)}`,
    );
  }
  const request = value as Request;
  if (request.meta) assertJson(request.meta, 'meta');
  if (request.cbKwargs) assertJson(request.cbKwargs, 'cbKwargs');
  const bytes = Buffer.byteLength(JSON.stringify(request));
  if (bytes > MAX_REQUEST_BYTES) {
    throw new RangeError(
      `The request for ${request.url.slice(0, 200)} takes ${bytes} bytes; the limit is ${MAX_REQUEST_BYTES}.`,
    );
  }
}
