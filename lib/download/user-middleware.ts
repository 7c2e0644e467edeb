import { PortError } from '../model/request/errors.ts';
import type { Request } from '../model/request/request.ts';
import { hostOf } from '../model/web/host-name.ts';
import { type Clock, countDown } from '../ports/clock.ts';
import { Call, callbackTimeout, newCall } from '../spider/call.ts';
import type { DownloaderMiddleware } from '../spider/middleware.ts';
import { Response } from '../spider/response/response.ts';
import { Wait } from '../worker/frontier.ts';
import type { BuiltIn } from './middleware/attempt.ts';
import { BuiltInRetry } from './middleware/retry.ts';

/** What Dragline throws to say that the request will be made again later. None of it is the user's to handle. */
function isNotNow(error: unknown): boolean {
  return error instanceof Wait || error instanceof BuiltInRetry || error instanceof PortError;
}

/**
 * Gives a request its place at the host's gate before the user's middleware runs, or parks it without running that.
 * `mayNeedHost` spares a request that is likely to be answered with no download.
 */
export function admission(mayNeedHost: (request: Request) => boolean): BuiltIn {
  return async (request, next, _context, attempt) => {
    if (!attempt.gate || attempt.isPatient || attempt.isOffline || !mayNeedHost(request)) return next(request);
    const url = new URL(request.url);
    const leave = await attempt.gate.admit(hostOf(url), url.origin);
    attempt.isAdmitted = true;
    try {
      return await next(request);
    } finally {
      leave();
    }
  };
}

/**
 * Runs one of the user's middleware. If its request has to be made again later, `next` gives it the request back, as
 * Scrapy does for a retry, and what it then returns or throws is ignored. So no `catch` of theirs can lose a page.
 * `CALLBACK_TIMEOUT` applies to each stretch of its own, before and after `next`.
 */
export function guarded(middleware: DownloaderMiddleware, clock: Clock): BuiltIn {
  return (request, next, context, attempt) =>
    new Promise((resolve, reject) => {
      const call = newCall(context);
      const seconds = context.settings.callbackTimeout;
      let [inner, notNow, calls, isOver]: [Response | undefined, unknown, number, boolean] = [
        undefined,
        undefined,
        0,
        false,
      ];
      const end = (settle: () => void): void => {
        isOver = true;
        stopTimer();
        if (notNow) reject(notNow);
        else settle();
      };
      const timeOut = (): void => {
        Call.abort(call, callbackTimeout(seconds));
        end(() => reject(call.signal.reason));
      };
      let stopTimer = countDown(clock, seconds * 1000, timeOut);
      const onward = async (passed: Request): Promise<Response | Request> => {
        // Middleware that would go on asking is told to stop.
        if (notNow || isOver) throw new Error('This attempt at the request is over.');
        calls++;
        stopTimer();
        try {
          const result = await next(passed);
          return result instanceof Response ? (inner = result) : result;
        } catch (error) {
          if (!isNotNow(error)) throw error;
          notNow = error;
          return passed;
        } finally {
          if (--calls === 0 && !isOver) stopTimer = countDown(clock, seconds * 1000, timeOut);
        }
      };
      (async () => middleware(request, onward, call))().then(
        (result) => {
          if (result instanceof Response && result.request !== inner?.request && result.request !== request)
            attempt.isRequestReplaced = true;
          end(() => resolve(result));
        },
        (error: unknown) => end(() => reject(error)),
      );
    });
}
