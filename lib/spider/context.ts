import type { JsonObject } from '../base/json.ts';
import type { CallbackName, OptionsFor, Request, Routes } from '../model/request/request.ts';
import type { ResolvedSettings } from '../model/settings/settings.ts';
import type { SharedState } from '../model/shared-state.ts';
import type { FileOptionsFor, FileRequest } from './response/files.ts';
import type { Response } from './response/response.ts';

/** Writes to stderr locally and to CloudWatch when deployed, from `LOG_LEVEL` up. */
export type Log = Readonly<
  Record<'debug' | 'info' | 'warning' | 'error', (message: string, fields?: JsonObject) => void>
>;

/** Each callback as what takes its `cbKwargs`. The `-?` makes the compiler compare two contexts member by member. */
type Takers<Callbacks> = {
  readonly [N in keyof Callbacks]-?: unknown extends Callbacks[N] ? unknown : (cbKwargs: Callbacks[N]) => void;
};

/** `this` in a spider's own functions, and the last argument of middleware and pipelines. */
export interface SpiderContext<R extends Routes = Routes, Args = Readonly<Record<string, unknown>>> {
  readonly name: string;
  readonly crawlId: string;
  /** The `-a` arguments, validated by the spider's `args`. */
  readonly args: Args;
  /** The values that the spider gave for its base's `params`. */
  readonly params: R['params'];
  /** Its base's `hooks`, or those that have taken their place. */
  readonly hooks: R['hooks'];
  /** The callbacks, errbacks and hooks of the base or spider that this function's own extends. */
  readonly super: R['super'];
  readonly settings: ResolvedSettings;
  readonly log: Log;
  /** Counters shared by all workers. They are approximate: work that is repeated after a crash counts again. */
  readonly stats: {
    inc(name: string, by?: number): void;
    /** Keeps the highest value that is given under this name. */
    max(name: string, value: number): void;
    min(name: string, value: number): void;
  };
  /** Values and sets that all of the crawl's workers share. */
  readonly state: SharedState;
  /** Aborts when this call has run out of time. Pass it to `fetch` and the like, so that they stop too. */
  readonly signal: AbortSignal;
  /** Only the compiler sees it. It keeps a spider from a helper that names a callback which the spider lacks. */
  readonly '~callbacks'?: Takers<R['callbacks']>;
  /** A secret's value, in a pipeline or in `closed`. In a request use `secret()`, which keeps the value from being stored. */
  secret(name: string): Promise<string>;
  /** A request for an absolute URL. */
  request<N extends CallbackName<R>>(url: string, callback: N, ...options: OptionsFor<R, N>): Request<N>;
  /** A request to store an absolute URL as a file. */
  download<N extends CallbackName<R> = never>(url: string, ...options: FileOptionsFor<R, N>): FileRequest<NoInfer<N>>;
}

/** What an errback is told. */
export interface Failure {
  readonly request: Request;
  /** The cause in a few words, as in the `requests` table: `http 404`, `timeout`, `robots.txt`. */
  readonly reason: string;
  readonly message: string;
  /** Present when the server answered with a status that the callback does not handle. */
  readonly response?: Response;
}
