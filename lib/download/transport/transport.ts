import { constants } from 'node:buffer';
import { IgnoreRequest, RequestError } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import type { DownloadContext } from '../../spider/middleware.ts';
import type { UnsavedFile } from '../../spider/response/files.ts';
import type { Spider } from '../../spider/spider.ts';

export interface Answer {
  /** Defaults to the request's. */
  readonly url?: string;
  /** Set by a transport that changes what the callback is to see. */
  readonly request?: Request;
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly body: Buffer;
  /** Bytes to store as a file beside the page. */
  readonly attachment?: UnsavedFile;
}

export interface Limits {
  readonly timeoutMs: number;
  readonly stallMs: number;
  readonly maxBytes: number;
}

/** Takes a body piece by piece, as it was sent: still compressed if `content-encoding` says so. A promise holds back the next.
 * The limit on a body's size is one on memory, so it does not apply. */
export type BodySink = (chunk: Buffer) => Promise<void> | void;

/**
 * Decides from the head of an answer what becomes of its body. With nothing it is collected as usual, with `false` it is
 * not downloaded, and with a sink it goes there; in the last two cases the answer's body is empty. What this or the sink
 * throws fails the exchange as it is. A transport that has the whole body at once may leave it uncalled.
 */
export type OnHead = (status: number, headers: Readonly<Record<string, string>>) => BodySink | false | undefined;

/** Ends a download whose body the spider does not want. */
export function refuser(spider: Spider, request: Request, context: DownloadContext): OnHead | undefined {
  if (!spider.wantsBody) return undefined;
  return (status, headers) => {
    if (status < 200 || status > 299 || spider.wantsBody!.call(context, request, headers)) return undefined;
    throw new IgnoreRequest('unwanted body', `Its type is ${headers['content-type']?.slice(0, 100) ?? 'not stated'}.`);
  };
}

/**
 * Makes one exchange, with no redirects or retries, for a request that has its final headers and its secrets' values.
 * robots.txt, the host gate, cookies, retries and counters all sit above it, so no transport can leave them out.
 * It calls `onSent` as the request leaves, and may give up once `signal` aborts.
 */
export type Transport = (
  request: Request,
  context: DownloadContext,
  onSent?: () => void,
  onHead?: OnHead,
  signal?: AbortSignal,
) => Promise<Answer>;

/** Time that the fetch stage needs to send its results on before the process may be killed. */
const WIND_DOWN_MS = 10_000;

export function limitsOf(request: Request, settings: ResolvedSettings, ports: WorkerPorts): Limits {
  const wantedMs =
    (request.downloadTimeout ?? (request.file ? settings.filesTimeout : settings.downloadTimeout)) * 1000;
  return {
    timeoutMs: Math.min(wantedMs, Math.max(1000, ports.remainingMs() - WIND_DOWN_MS)),
    stallMs: settings.downloadStallTimeout * 1000,
    maxBytes: Math.min((request.downloadMaxsize ?? settings.downloadMaxsize) || Infinity, constants.MAX_LENGTH),
  };
}

export function timedOut(timeoutMs: number, setting = 'DOWNLOAD_TIMEOUT'): RequestError {
  return new RequestError('timeout', `The download did not end within ${timeoutMs / 1000} s (${setting}).`, {
    retryable: true,
  });
}
