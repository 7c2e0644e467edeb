import { toError } from '../base/errors.ts';
import type { Request } from './request.ts';
import type { Response } from './response.ts';

/** What an errback is told. */
export interface Failure {
  readonly request: Request;
  /** The cause in a few words, as in the `requests` table: `http 404`, `timeout`, `robots.txt`. */
  readonly reason: string;
  readonly message: string;
  /** Present when the server answered with a status that the callback does not handle. */
  readonly response?: Response;
}

/** Thrown by downloader middleware to skip a request. Its errback runs, and its outcome is `skipped`. */
export class IgnoreRequest extends Error {
  override readonly name = 'IgnoreRequest';
  readonly reason: string;

  constructor(reason = 'ignored', message = reason) {
    super(message);
    this.reason = reason;
  }
}

/** Thrown by downloader middleware to try a request again later. Past `RETRY_TIMES` it fails, with this reason. */
export class RetryRequest extends Error {
  override readonly name = 'RetryRequest';
  readonly delayMs: number;

  constructor(reason: string, options: { delayMs?: number } = {}) {
    super(reason);
    this.delayMs = options.delayMs ?? 0;
  }
}

/** A request that failed for a known cause. Failures are grouped by `reason`, so it holds no URL or other detail. */
export class RequestError extends Error {
  override readonly name = 'RequestError';
  readonly reason: string;
  /** Whether another attempt could succeed. */
  readonly retryable: boolean;

  constructor(reason: string, message: string, options: { retryable?: boolean; cause?: unknown } = {}) {
    super(message, options);
    this.reason = reason;
    this.retryable = options.retryable ?? false;
  }
}

/** A port failed under middleware. That is no fault of the request's, so its batch fails and is delivered again. */
export class PortError extends Error {
  override readonly name = 'PortError';
}

export function throughPort<T>(call: Promise<T>): Promise<T> {
  return call.catch((cause: unknown) => {
    throw cause instanceof PortError ? cause : new PortError(toError(cause).message, { cause });
  });
}
