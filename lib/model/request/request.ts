import { z } from 'zod';
import { describeIssues } from '../../base/errors.ts';
import { assertJson, isPlainObject, type JsonObject, kindOf } from '../../base/json.ts';
import { merged } from '../../base/merged.ts';
import { suggest } from '../../base/suggest.ts';
import { type WantedFile, wantedFileSchema } from '../files/file.ts';
import { pathProblem } from '../files/paths.ts';
import { type CarriedObject, packCarried } from './carried.ts';
import { type Form, type FormFields, formFields, methodOf, withQuery } from './encode-body.ts';
import { MAX_PRIORITY } from './priority.ts';
import { type Remember, rememberSchema } from './remember.ts';
import { queuedRender, type Render, renderSchema } from './render.ts';
import { type JsonWithSecrets, sealSecrets, Secret, SECRET_OPTIONS, type SecretPlace } from './secret.ts';

/** A user name and password for HTTP basic authentication. */
export interface Credentials {
  readonly username: string | Secret;
  readonly password: string | Secret;
}

/** What may be said about a request besides its URL, callback and callback arguments. */
export interface RequestOptions<Errback extends string = string, Action extends string = string> {
  /** Defaults to GET, or to POST with `form` or `json`. */
  readonly method?: string;
  /** They replace default headers of the same name, in any case. An empty value leaves the header out. */
  readonly headers?: Readonly<Record<string, string | Secret>>;
  /** Text is sent as UTF-8. */
  readonly body?: string | Uint8Array;
  /** Form fields by name, or as ordered pairs. With the method GET they replace the URL's query. */
  readonly form?: Form;
  /** The character encoding of `form`. Defaults to UTF-8. */
  readonly formEncoding?: string;
  /** Sends `form` as multipart/form-data. Defaults to whether it holds a file. */
  readonly multipart?: boolean;
  /** A value to send as JSON. */
  readonly json?: JsonWithSecrets;
  /** `json` asks the server for JSON, in the `Accept` header. Defaults to that if the request has `json`. */
  readonly accept?: 'json';
  /** Cookies for this URL's host. They join the jar, so later requests send them too; a secret does not join it. */
  readonly cookies?: Readonly<Record<string, string | Secret>>;
  /** The jar to use, or false to use none. Requests made by the callback do not inherit it. */
  readonly cookiejar?: string | false;
  readonly auth?: Credentials;
  /** The URL of an HTTP, HTTPS or SOCKS5 proxy, or false to connect directly. Defaults to the setting `PROXIES`. */
  readonly proxy?: string | Secret | false;
  /** Seconds, in place of `DOWNLOAD_TIMEOUT`. */
  readonly downloadTimeout?: number;
  /** Bytes, in place of `DOWNLOAD_MAXSIZE`. */
  readonly downloadMaxsize?: number;
  /** In place of `DOWNLOAD_FAIL_ON_DATALOSS`: false accepts a body that was cut short. */
  readonly downloadFailOnDataloss?: boolean;
  /** In place of `RETRY_TIMES`. */
  readonly maxRetryTimes?: number;
  /** Follow neither a redirect nor a meta refresh. */
  readonly dontRedirect?: boolean;
  /** Neither read nor write the HTTP cache. */
  readonly dontCache?: boolean;
  /** Fetch it whatever robots.txt says. */
  readonly dontObeyRobotstxt?: boolean;
  /** Whether and how the page is rendered in a browser. Defaults to the spider's `render`, or the setting `RENDER`. */
  readonly render?: Render<Action>;
  /** Yours alone: it comes back as `response.meta`, and Dragline never reads it. */
  readonly meta?: CarriedObject;
  /** The errback that runs if the request fails or is ignored. */
  readonly errback?: Errback;
  /** A whole number. Higher ones are fetched sooner. Defaults to 0, and `DEPTH_PRIORITY` adjusts it. */
  readonly priority?: number;
  /** Fetch it even if the crawl has seen it or it is off site. */
  readonly dontFilter?: boolean;
  /** Whether the page is skipped or revalidated if an earlier crawl stored it. Defaults to the spider's `remember`. */
  readonly remember?: Remember;
  /** Whether the spider's rules are applied to the page. */
  readonly followRules?: boolean;
  /** Statuses besides 2xx that reach the callback. */
  readonly handleHttpstatusList?: readonly number[];
}

/** Plain data: exactly what travels through the queue. */
export interface Request<Callback extends string = string> extends RequestOptions {
  readonly url: string;
  /** Absent when only the spider's rules look at the page. */
  readonly callback?: Callback;
  readonly cbKwargs?: JsonObject;
  readonly meta?: JsonObject;
  readonly body?: string;
  /** A body that was given as bytes. */
  readonly bodyBase64?: string;
  readonly form?: FormFields;
  /** When a sitemap says that the page last changed, in epoch milliseconds. */
  readonly lastmod?: number;
  /** Where secrets go at download time. Until then, those places hold only their names. */
  readonly secrets?: readonly SecretPlace[];
  /** Set by `download()`: where the file is to be stored, and what it must be like. */
  readonly path?: string;
  readonly file?: WantedFile;
}

/** A spider's callbacks, each with its `cbKwargs` or undefined, and the names of its errbacks. */
export interface Routes<Callbacks extends object = Record<string, unknown>, Errbacks extends string = string> {
  readonly callbacks: Callbacks;
  readonly errbacks: Errbacks;
  readonly actions?: string;
  /** The types of these members of `this`, in a base and what extends it. */
  readonly params?: unknown;
  readonly hooks?: unknown;
  readonly super?: unknown;
}
export type CallbackName<R extends Routes> = Extract<keyof R['callbacks'], string>;
export type ActionName<R extends Routes> = NonNullable<(R & Routes)['actions']>;
export type Kwargs<Args> = unknown extends Args
  ? { readonly cbKwargs?: CarriedObject<Date> }
  : [Args] extends [undefined]
    ? { readonly cbKwargs?: never }
    : { readonly cbKwargs: Args };
/** The last argument of whatever builds a request: required only if the callback takes `cbKwargs`. */
export type OptionsFor<
  R extends Routes,
  N extends CallbackName<R>,
  Extra = unknown,
> = undefined extends R['callbacks'][N]
  ? [options?: RequestOptions<R['errbacks'], ActionName<R>> & Kwargs<R['callbacks'][N]> & Extra]
  : [options: RequestOptions<R['errbacks'], ActionName<R>> & Kwargs<R['callbacks'][N]> & Extra];

/** The one place where options become a request. */
export function createRequest<N extends string>(
  url: string,
  callback: N | undefined,
  options?: RequestOptions,
): Request<N> {
  if (!options) return { url, callback } as Request<N>;
  let request = merged(options, { url, callback }) as Request<N>;
  const { body, form, json } = options;
  if (body instanceof Uint8Array) {
    request = { ...request, body: undefined, bodyBase64: Buffer.from(body).toString('base64') };
  }
  if (options.render) request = { ...request, render: queuedRender(options.render) };
  if (form !== undefined) request = { ...request, form: formFields(form) };
  if (form !== undefined || json !== undefined) request = { ...request, method: methodOf(request) };
  request = sealSecrets(packCarried(request));
  // A query that holds a secret has to wait for the download.
  return request.secrets?.some(({ path }) => path[0] === 'form') ? request : withQuery(request);
}

/** A request is stored in its ledger row, and DynamoDB takes 400 KB an item. */
const MAX_REQUEST_BYTES = 256 * 1024;

const LOOSE_SECRET = 'A secret can be queued only in a request made by request() or follow()';
const text = z.string({ error: ({ input }) => (input instanceof Secret ? LOOSE_SECRET : undefined) });
const data = z.record(z.string(), z.unknown());
const flag = z.boolean();
const file = z.strictObject({ filename: z.string(), contentType: z.string().optional(), base64: z.string() });
const queuedShape = {
  url: z.string(),
  callback: z.string(),
  cbKwargs: data,
  followRules: flag,
  method: z.string().regex(/^[A-Za-z-]+$/),
  headers: z.record(z.string(), text),
  body: z.string(),
  bodyBase64: z.string(),
  form: z.array(z.tuple([z.string(), z.union([text, file])])),
  formEncoding: z.string(),
  multipart: flag,
  json: z.unknown(),
  accept: z.literal('json'),
  cookies: z.record(z.string(), text),
  cookiejar: z.union([z.string(), z.literal(false)]),
  auth: z.strictObject({ username: text, password: text }),
  proxy: z.union([text, z.literal(false)]),
  secrets: z.array(z.strictObject({ path: z.array(z.string()), name: z.string(), prefix: z.string().optional() })),
  downloadTimeout: z.number().positive(),
  downloadMaxsize: z.int().min(0),
  downloadFailOnDataloss: flag,
  maxRetryTimes: z.int().min(0),
  dontRedirect: flag,
  dontCache: flag,
  dontObeyRobotstxt: flag,
  render: renderSchema,
  meta: data,
  errback: z.string(),
  priority: z.int().min(-MAX_PRIORITY).max(MAX_PRIORITY),
  dontFilter: flag,
  remember: rememberSchema,
  lastmod: z.number(),
  handleHttpstatusList: z.array(z.int()),
  path: z.string().refine((path) => !pathProblem(path), 'Give a path to download(), which checks it'),
  file: wantedFileSchema,
} satisfies Record<keyof Request, z.ZodType>;
const schemas = new Map<string, z.ZodType>(Object.entries(queuedShape));

/** Checks `RequestOptions` as a user gives them. Those that `createRequest` converts are checked after it. */
export const requestOptionsShape: z.ZodRawShape = Object.fromEntries(
  [...schemas]
    .filter(
      ([name]) => !['url', 'callback', 'cbKwargs', 'bodyBase64', 'lastmod', 'secrets', 'path', 'file'].includes(name),
    )
    .map(([name, schema]) => [
      name,
      (name === 'body' || SECRET_OPTIONS.includes(name) ? z.unknown() : schema).optional(),
    ]),
);

function refuse(problem: string): never {
  throw new TypeError(`Expected a request, or an item made by one of the spider's item types. ${problem}`);
}

/** Throws unless the value is a request that can cross a queue, so that what works locally works deployed. */
export function assertRequest(value: unknown): asserts value is Request {
  if (!isPlainObject(value)) refuse(`This is ${kindOf(value)}.`);
  if (typeof value.url !== 'string') refuse('It has no url.');
  // This runs for every link, and most have no more than these.
  let isBare = value.url.length < MAX_REQUEST_BYTES / 8;
  for (const key in value) {
    const field = value[key];
    if (field === undefined || key === 'url') continue;
    if (key === 'callback' ? typeof field === 'string' : key === 'followRules' && typeof field === 'boolean') continue;
    isBare = false;
    const schema = schemas.get(key) ?? refuse(`A request has no option "${key}".${suggest(key, schemas.keys())}`);
    const { error } = schema.safeParse(field);
    if (error) refuse(describeIssues(error.issues.map((issue) => ({ ...issue, path: [key, ...issue.path] }))));
    if (key === 'meta' || key === 'cbKwargs' || key === 'json') assertJson(field, key);
  }
  if (isBare) return;
  const request = value as unknown as Request;
  const { body, bodyBase64, form, json, path, file } = request;
  if (!path !== !file) refuse('Only download() can make a request for a file.');
  if ([body, bodyBase64, form, json].filter((part) => part !== undefined).length > 1) {
    throw new TypeError('A request can have only one of body, form and json.');
  }
  const bytes = Buffer.byteLength(JSON.stringify(request));
  if (bytes > MAX_REQUEST_BYTES) {
    throw new RangeError(
      `The request for ${request.url.slice(0, 200)} takes ${bytes} bytes; the limit is ${MAX_REQUEST_BYTES}.`,
    );
  }
}

/** The options that say what becomes of a response, and nothing about how it is downloaded. */
const ROUTE_OPTIONS = ['callback', 'errback', 'cbKwargs', 'meta', 'followRules', 'handleHttpstatusList'] as const;

/** `request` with the callback, `meta` and so on of `source`. It is `request` itself if it has them already. */
export function withRouteOf(source: Request, request: Request): Request {
  if (ROUTE_OPTIONS.every((name) => source[name] === request[name])) return request;
  return { ...request, ...Object.fromEntries(ROUTE_OPTIONS.map((name) => [name, source[name]])) };
}
