import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { z } from 'zod';
import { aFunction } from '../spider/check-options.ts';
import { collect } from '../spider/collect.ts';
import type { SpiderContext } from '../spider/context.ts';
import type { CallbackName, Request, Routes } from '../spider/request.ts';
import type { Response } from '../spider/response.ts';
import type { Callback, Yields } from '../spider/spider.ts';
import { feedText, gunzipped, inEncoding } from './feed-text.ts';

/** Routes by their parts. TypeScript cannot infer them whole from a spider that has no `cbKwargs` or no errbacks. */
export interface RoutesFrom<Callbacks, Errbacks> {
  /** In such a spider, each callback's `cbKwargs` are inferred as `never`. */
  readonly callbacks: { [N in keyof Callbacks]: [Callbacks[N]] extends [never] ? undefined : Callbacks[N] };
  readonly errbacks: Errbacks;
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
  partsOf: (text: string, warn: (message: string) => void) => Iterable<Part> | AsyncIterable<Part>,
  parse: ParsePart<R, Args, I, Kwargs, Part>,
  emptyWarning: string,
): Callback<R, Args, I, Kwargs> {
  return async function* (given, cbKwargs) {
    const plain = inEncoding(gunzipped(given, this.settings), options.encoding);
    const response = (await options.adaptResponse?.call(this, plain)) ?? plain;
    let failure: Error | undefined;
    let isEmpty = true;
    const warn = (message: string): void => this.log.warning(`${response.url} ${message}`);
    for await (const part of partsOf(feedText(response, options.encoding === undefined), warn)) {
      isEmpty = false;
      const parsed = await collect(() => parse.call(this, response, part, cbKwargs));
      const { values, error } = options.processResults
        ? await collect(() => options.processResults!.call(this, response, parsed.values))
        : parsed;
      yield* values;
      failure ??= parsed.error ?? error;
    }
    if (failure) throw failure;
    if (isEmpty) warn(emptyWarning);
  };
}
