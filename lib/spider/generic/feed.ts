import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { z } from 'zod';
import { CloseSpider, RetryRequest } from '../../model/request/errors.ts';
import type { CallbackName, Request, Routes } from '../../model/request/request.ts';
import { Call, collect } from '../call.ts';
import { aFunction } from '../check-options.ts';
import type { SpiderContext } from '../context.ts';
import { feedText, gunzipped, inEncoding } from '../response/feed-text.ts';
import type { Response } from '../response/response.ts';
import type { Callback, Yields } from '../spider.ts';

/** Routes by their parts. TypeScript cannot infer them whole from a spider that has no `cbKwargs` or no errbacks. */
export interface RoutesFrom<Callbacks, Errbacks, Params, Hooks, Super> {
  /** In such a spider, each callback's `cbKwargs` are inferred as `never`. */
  readonly callbacks: { [N in keyof Callbacks]: [Callbacks[N]] extends [never] ? undefined : Callbacks[N] };
  readonly errbacks: Errbacks;
  readonly params: Params;
  readonly hooks: Hooks;
  readonly super: Super;
}

type Result<R extends Routes, I> = I | Request<CallbackName<R>>;

/** What XML and CSV feeds have in common. */
export interface FeedOptions<R extends Routes, Args, I> {
  /** Such as `windows-1252`, for a file whose encoding is not declared, or is declared wrongly. */
  readonly encoding?: string;
  /** Mends or replaces the response before it is read. */
  adaptResponse?(this: SpiderContext<R, Args>, response: Response<R>): Response<R> | Promise<Response<R>>;
  /** Changes what one node or row gave. */
  processResults?(this: SpiderContext<R, Args>, response: Response<R>, results: Result<R, I>[]): Yields<Result<R, I>>;
}

export const feedShape = {
  encoding: z.string().refine(normalizeEncoding, 'expected an encoding, such as windows-1252').optional(),
  adaptResponse: aFunction.optional(),
  processResults: aFunction.optional(),
} satisfies Record<keyof FeedOptions<Routes, unknown, unknown>, z.ZodType>;

/** Handles one node or row of a feed, as a callback does a page. */
export type ParsePart<R extends Routes, Args, I, Kwargs, Part> = (
  this: SpiderContext<R, Args>,
  response: Response<R>,
  part: Part,
  cbKwargs: Kwargs,
) => Yields<Result<R, I>>;

/** A callback that hands each part to `parse`. One part's error spares the rest, and fails the request at the end. */
export function feedCallback<R extends Routes, Args, I, Kwargs, Part>(
  options: FeedOptions<R, Args, I>,
  partsOf: (text: Iterable<string>, warn: (message: string) => void) => Iterable<Part> | AsyncIterable<Part>,
  parse: ParsePart<R, Args, I, Kwargs, Part>,
  emptyWarning: string,
): Callback<R, Args, I, Kwargs> {
  return async function* (given, cbKwargs) {
    const plain = inEncoding(gunzipped(given, this.settings), options.encoding);
    const response = (await options.adaptResponse?.call(this, plain)) ?? plain;
    let failure: Error | undefined;
    let isEmpty = true;
    const warn = (message: string): void => this.log.warning(`${response.url} ${message}`);
    for await (const part of partsOf(feedText(response, options.encoding !== undefined, warn), warn)) {
      if (Call.hasTimedOut(this)) return;
      isEmpty = false;
      const parsed = await collect(this, () => parse.call(this, response, part, cbKwargs));
      const { values, error } = options.processResults
        ? await collect(this, () => options.processResults!.call(this, response, parsed.values))
        : parsed;
      yield* values;
      const thrown = parsed.error ?? error;
      if (thrown instanceof CloseSpider || thrown instanceof RetryRequest) throw thrown;
      failure ??= thrown;
    }
    if (failure) throw failure;
    if (isEmpty) warn(emptyWarning);
  };
}
