import type { JsonObject } from '../base/json.ts';
import type { ResolvedSettings } from '../settings/settings.ts';
import type { CallbackName, OptionsFor, Request, Routes } from './request.ts';

/** Writes to stderr locally and to CloudWatch when deployed, from `LOG_LEVEL` up. */
export type Log = Readonly<
  Record<'debug' | 'info' | 'warning' | 'error', (message: string, fields?: JsonObject) => void>
>;

/** A crawl's counts by name, such as `items` or `dropped/offsite`. */
export type Stats = Readonly<Record<string, number>>;

/** `this` in a spider's own functions, and the last argument of middleware and pipelines. */
export interface SpiderContext<R extends Routes = Routes, Args = Readonly<Record<string, unknown>>> {
  readonly name: string;
  readonly crawlId: string;
  /** The `-a` arguments, validated by the spider's `args`. */
  readonly args: Args;
  readonly settings: ResolvedSettings;
  readonly log: Log;
  /** Counters shared by all workers. They are approximate: work that is repeated after a crash counts again. */
  readonly stats: { inc(name: string, by?: number): void };
  /** A request for an absolute URL. */
  request<N extends CallbackName<R>>(url: string, callback: N, ...options: OptionsFor<R, N>): Request<N>;
}
