import { toError } from '../../base/errors.ts';

/** Thrown by downloader middleware to skip a request. Its errback runs, and its outcome is `skipped`. */
export class IgnoreRequest extends Error {
  override readonly name = 'IgnoreRequest';
  readonly reason: string;

  constructor(reason = 'ignored', message = reason) {
    super(message);
    this.reason = reason;
  }
}

/** Thrown by a callback, an errback or downloader middleware to download a page again. Past `RETRY_TIMES` it fails, with this reason. */
export class RetryRequest extends Error {
  override readonly name = 'RetryRequest';
  readonly delayMs: number;

  constructor(reason = 'retry requested', options: { delayMs?: number } = {}) {
    super(reason);
    this.delayMs = options.delayMs ?? 0;
  }
}

const MAX_REASON_LENGTH = 100;

/** Thrown by a spider's code to stop its crawl, which then finishes with this reason. What was yielded before is kept. */
export class CloseSpider extends Error {
  override readonly name = 'CloseSpider';
  readonly reason: string;

  constructor(reason = 'cancelled') {
    super(reason);
    this.reason = this.message.slice(0, MAX_REASON_LENGTH) || 'cancelled';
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
