import type { Client, Dispatcher } from 'undici';
import { toError } from '../base/errors.ts';
import type { Clock } from '../ports/clock.ts';
import { PortError, RequestError } from '../spider/failure.ts';
import { codingsOf, decompress, tooLarge } from './decompress.ts';

export interface Answer {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly body: Buffer;
}

export interface Limits {
  readonly timeoutMs: number;
  readonly stallMs: number;
  readonly maxBytes: number;
}

/** A body must grow by this much in each stall period. */
const LEAST_PROGRESS = 1024;
/** The most that deflate can expand. */
const DEFLATE_RATIO = 1032;

export function timedOut(timeoutMs: number): RequestError {
  return new RequestError('timeout', `The download did not end within ${timeoutMs / 1000} s (DOWNLOAD_TIMEOUT).`, {
    retryable: true,
  });
}

function joinHeaders(raw: Record<string, string | string[] | undefined>): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const name of Object.keys(raw)) {
    const value = raw[name]!;
    if (typeof value === 'string') headers[name] = value;
    // Two URLs joined by a comma would be taken for one.
    else headers[name] = name === 'location' ? value[0]! : value.join(name === 'set-cookie' ? '\n' : ', ');
  }
  return headers;
}

function explain(thrown: unknown, hasAnswered: boolean): Error {
  const cause = toError(thrown instanceof AggregateError ? thrown.errors[0] : thrown);
  if (cause instanceof RequestError || cause instanceof PortError) return cause;
  const { code = '', message } = cause as Error & { code?: string };
  if (code === 'UND_ERR_INVALID_ARG' || code === 'UND_ERR_NOT_SUPPORTED') {
    return new RequestError('bad request', `The request cannot be sent: ${message}.`, { cause });
  }
  const options = { retryable: true, cause };
  if (hasAnswered) return new RequestError('truncated', `The body ended early: ${message}.`, options);
  const isGarbled = cause.name === 'HTTPParserError' || message === 'bad response' || /OVERFLOW|MISMATCH/.test(code);
  return new RequestError(isGarbled ? 'bad response' : 'connection error', message, options);
}

/** Sends one request and reads the whole answer, decompressed, within the limits. */
export function exchange(
  client: Client,
  options: Dispatcher.DispatchOptions,
  { timeoutMs, stallMs, maxBytes }: Limits,
  clock: Clock,
  onSent?: () => void,
): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let status = 0;
    let headers: Record<string, string> = {};
    let codings: string[] = [];
    let isSent = false;
    let isOver = false;
    let sizeAtStallCheck = 0;
    let sizeAtBombCheck = 0;
    let cancelStall = clock.after(stallMs, checkProgress);
    const cancelTimeout = clock.after(timeoutMs, () => fail(timedOut(timeoutMs)));

    function end(): void {
      isOver = true;
      cancelStall();
      cancelTimeout();
    }

    function endWithoutBody(): void {
      end();
      queueMicrotask(() => client.destroy(null, () => {}));
      resolve({ status, headers, body: Buffer.alloc(0) });
    }

    function fail(error: unknown): void {
      // Browsers do not read a redirect's body, so servers get away with a broken one.
      if (status >= 300 && status < 400 && headers.location) return endWithoutBody();
      end();
      reject(explain(error, status > 0));
    }

    function checkProgress(): void {
      const limit = `${stallMs / 1000} s (DOWNLOAD_STALL_TIMEOUT)`;
      if (!isSent)
        return fail(new RequestError('timeout', `There was no connection within ${limit}.`, { retryable: true }));
      // A server may think for as long as the timeout allows before it begins to answer.
      if (status === 0) return;
      if (size - sizeAtStallCheck < LEAST_PROGRESS) {
        return fail(new RequestError('timeout', `Less than 1 KB of the body came in ${limit}.`, { retryable: true }));
      }
      sizeAtStallCheck = size;
      cancelStall = clock.after(stallMs, checkProgress);
    }

    client.dispatch(options, {
      onRequestStart() {
        isSent = true;
        onSent?.();
      },
      onResponseStart(_controller, code, raw) {
        if (code < 200 || isOver) return;
        status = code;
        headers = joinHeaders(raw);
        const length = options.method === 'HEAD' ? 0 : Number(headers['content-length']);
        // These have no body, whatever length they state. undici would take that for truncation.
        if (length > 0 && (status === 304 || status === 204)) return endWithoutBody();
        if (length > maxBytes) return fail(tooLarge(maxBytes));
        codings = codingsOf(headers['content-encoding']);
        cancelStall();
        cancelStall = clock.after(stallMs, checkProgress);
      },
      onResponseData(_controller, chunk) {
        if (isOver) return;
        chunks.push(chunk);
        size += chunk.length;
        if (size > maxBytes) return fail(tooLarge(maxBytes));
        // One call of zlib at the end costs far less than a stream. A bomb may never end, though, so what has come is
        // tried each time that it has doubled, from the size at which it could pass the limit.
        const couldPass =
          size * DEFLATE_RATIO > maxBytes || codings.length > 1 || !/gzip|deflate/.test(codings[0] ?? 'gzip');
        if (codings.length === 0 || chunks.length === 1 || !couldPass || size < 2 * sizeAtBombCheck) return;
        sizeAtBombCheck = size;
        decompress(Buffer.concat(chunks, size), codings, maxBytes, true);
      },
      onResponseEnd() {
        if (isOver) return;
        end();
        try {
          const body = decompress(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks, size), codings, maxBytes);
          if (codings.length > 0) delete headers['content-encoding'];
          resolve({ status, headers, body });
        } catch (error) {
          fail(error);
        }
      },
      onResponseError: (_controller, error) => fail(error),
    });
  });
}
