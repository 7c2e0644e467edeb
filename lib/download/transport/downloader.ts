import { tooLarge } from '../../content/decompress.ts';
import { PortError } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import { Call, newCall, withDeadline } from '../../spider/call.ts';
import type { Downloader } from '../../spider/middleware.ts';
import { Response } from '../../spider/response/response.ts';
import { transferOf } from '../../worker/transfer.ts';
import { limitsOf, timedOut, type Transport } from './transport.ts';

/** A spider's own `downloader` as a transport, held to the limits on time and size. */
export function downloaderTransport(downloader: Downloader, http: Transport, ports: WorkerPorts): Transport {
  return async (request, context, onSent) => {
    const { timeoutMs, maxBytes } = limitsOf(request, context.settings, ports);
    let portFailure: PortError | undefined;
    const call = newCall(context);
    let isOver = false;
    let breakOff!: (error: Error) => void;
    const brokenOff = new Promise<never>((_, reject) => (breakOff = reject));
    // The downloader is not asked what it would make of that.
    transferOf(context)?.cancellers.push((error) => {
      if (isOver) return;
      breakOff(error);
      Call.abort(call, error);
    });
    const builtIn = (passed: Request): Promise<Response> =>
      http(passed, context).then(
        (answer) => new Response(passed, answer),
        (error: unknown) => Promise.reject(error instanceof PortError ? (portFailure = error) : error),
      );
    onSent?.();
    const response = await withDeadline(
      ports.clock,
      call,
      () => Promise.race([brokenOff, downloader(request, call, builtIn)]),
      timeoutMs,
      () => timedOut(timeoutMs),
    )
      .finally(() => (isOver = true))
      // Whatever the downloader made of a port's failure, the request is tried again.
      .finally(() => portFailure && Promise.reject(portFailure));
    if (!(response instanceof Response)) throw new TypeError("A spider's downloader must give a Response.");
    const { url, status, headers, body } = response;
    if (body.length > maxBytes) throw tooLarge(maxBytes);
    return {
      url,
      request: response.request,
      status,
      headers,
      body: Buffer.from(body.buffer, body.byteOffset, body.length),
    };
  };
}
